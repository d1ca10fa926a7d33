// What the conformance suite knows of an op or a kernel: how to call it, and what it must give.
#pragma once

#include <lockstep/program.h>

#include <cstring>
#include <functional>

namespace lockstep {
class Device;
}

namespace lockstep::conform {

/// Elements of one type on the host. A scalar is one element.
struct Values {
  Type type = Type::U32;
  std::vector<std::byte> bytes;

  static Values zeros(Type type, std::size_t size) {
    return {type, std::vector<std::byte>(size * size_of(type))};
  }

  template <class T>
  static Values of(const std::vector<T>& elements) {
    const auto view = std::as_bytes(std::span(elements));
    return {type_of<T>, {view.begin(), view.end()}};
  }

  template <class T>
  static Values scalar(T value) {
    const auto view = std::as_bytes(std::span(&value, 1));
    return {type_of<T>, {view.begin(), view.end()}};
  }

  std::size_t size() const { return bytes.size() / size_of(type); }

  /// Element `index`, zero-extended. Throws `Error` past the end.
  u64 bits(std::size_t index = 0) const;
  /// Keeps the low bits.
  void set_bits(std::size_t index, u64 value);

  template <class T>
  T at(std::size_t index = 0) const {
    const u64 element = bits(index);
    T value;
    std::memcpy(&value, &element, sizeof value);
    return value;
  }

  template <class T>
  std::vector<T> to_vector() const {
    std::vector<T> elements(size());
    for (std::size_t i = 0; i < elements.size(); ++i) elements[i] = at<T>(i);
    return elements;
  }

  friend bool operator==(const Values&, const Values&) = default;
};

using ValueList = std::vector<Values>;

/// One of a spec's inputs.
struct Operand {
  enum class Shape : u8 { Scalar, Array, Table };

  std::string name;
  Type type = Type::U32;
  Shape shape = Shape::Scalar;
  u32 min_length = 0;  ///< `Array` only. The arrays of one case are equally long.
  Values table;        ///< `Table` only: what every case passes.
};

/// `inputs` are the program's `in`, `inout` and scalar parameters, and `outputs` its `inout` and `out` ones,
/// each in the program's order.
struct Signature {
  std::vector<Operand> inputs;
  std::vector<Type> outputs;
};

/// Every buffer input is an `Array` of any length.
Signature signature_of(const Program& program);

struct Case {
  std::string label;  ///< `generator/label`.
  ValueList inputs;
  u32 workgroup = 1;  ///< Set by the suite.
};

/// An equation that the device's own results must satisfy. f is the spec, and x, y and z are any values.
struct Law {
  enum class Kind : u8 {
    Commutative,   ///< f(x, y) = f(y, x)
    Associative,   ///< f(f(x, y), z) = f(x, f(y, z))
    Identity,      ///< f(x, element) = x
    Absorbing,     ///< f(x, element) = element
    Idempotent,    ///< f(x, x) = x, or with one input f(f(x)) = f(x)
    SelfInverse,   ///< f(x, x) = element
    Involution,    ///< f(f(x)) = x
    Distributive,  ///< f(x, other(y, z)) = other(f(x, y), f(x, z))
    Inverse,       ///< other(f(x, y), y) = x, or with one input other(f(x)) = x
  };

  Kind kind = Kind::Commutative;
  u64 element = 0;    ///< As bits.
  std::string other;  ///< A spec's id.
};

/// Gives the outputs for a case. It may be called from several threads at once.
using Reference = std::function<ValueList(const Case&)>;

/// What a reference throws for a case on which the kernel must trap.
struct ExpectedTrap : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Spec {
  std::string id;   ///< By convention `name.type`, as in `add.u32`.
  u32 version = 1;  ///< Raise it when the right answers change: older saved failures are then set aside.
  Signature signature;

  /// If `is_elementwise`, a kernel for one case: it stores element 0 of each `out` buffer, and uses no ids,
  /// `len`, atomics, subgroups, barriers, `return` or `trap`. Otherwise any kernel, launched once for each
  /// case.
  std::optional<Program> program;
  /// Its inputs are scalars and tables, and each output is one element. The suite then runs many cases in a
  /// launch, and also with constants for operands. The reference may not depend on the workgroup.
  bool is_elementwise = false;

  Reference reference;
  std::vector<Law> laws;  ///< For elementwise specs with one output.

  /// The sizes that replace the program's own workgroup in turn. Its own size keeps its own shape.
  std::vector<u32> workgroups = {1, 7, 32, 64, 256};

  /// If set, replaces the built-in generators. Gives about `count` cases, from `seed` alone.
  std::function<std::vector<Case>(u64 seed, u32 count)> generator;

  /// If set, replaces `program`: for an algorithm of several launches.
  std::function<ValueList(const Device&, const Case&)> runner;
};

/// Elementwise specs with one output in a row. Each step's first input is the previous step's result; the
/// chain's inputs are all of the first step's, then the remaining ones of each later step.
struct Chain {
  std::string id;
  std::vector<std::string> steps;
  Reference reference;  ///< Optional: gives the last step's result.
};

}  // namespace lockstep::conform
