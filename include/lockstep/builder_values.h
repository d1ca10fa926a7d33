// What a kernel under construction is made of: values, variables, arrays and their elements.
#pragma once

#include <lockstep/builder_core.h>
#include <lockstep/bytes.h>

#include <type_traits>
#include <utility>

namespace lockstep {

template <class T>
concept ValueType = is_value(type_of<T>);

/// The value type that elements of type `E` load as.
template <class E>
using ValueOf = std::conditional_t<
    ValueType<E>, E,
    std::conditional_t<is_float(type_of<E>), f32, std::conditional_t<is_signed(type_of<E>), i32, u32>>>;

/// What a kernel may do with an array.
enum class Access : u8 {
  ReadOnly,   ///< `in` buffers and tables.
  Local,      ///< Reads and writes, but no atomics.
  ReadWrite,  ///< The other buffers, and shared arrays.
};

template <ValueType T>
class Operand;

namespace detail {
class Index;
}

/// A value, computed once, where it was made. Assigning to the C++ variable only renames.
template <ValueType T>
class Expr {
 public:
  using Value = T;

  /// Stands for nothing until it is assigned.
  Expr() = default;
  explicit Expr(detail::Handle&& handle) : handle_(std::move(handle)) {}
  Expr(const Expr&) = default;
  Expr& operator=(const Expr&) & = default;

 private:
  friend class Operand<T>;
  friend class detail::Index;
  detail::Handle handle_;
};

/// A variable of each invocation. It is read where it is used, and `=` sets it.
template <ValueType T>
class Var {
 public:
  using Value = T;

  explicit Var(detail::Location location) : location_(std::move(location)) {}
  /// A copy would look like a snapshot and act as an alias.
  Var(const Var&) = delete;
  Var(Var&&) noexcept = default;

  /// Its value now.
  Expr<T> load(detail::Site site = {}) const { return Expr<T>(detail::read(location_, site)); }

  void operator=(const Operand<T>& value) const { detail::write(location_, value); }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): `x = x` is a statement like any other.
  void operator=(const Var& other) const { *this = Operand<T>(other, location_.index.location); }
  /// Keeps `std::swap` from compiling: its temporary would alias a variable.
  void operator=(Var&&) const = delete;

  const detail::Location& location() const { return location_; }

 private:
  detail::Location location_;
};

/// `a[i]`. It can be used only in the expression that makes it; `load()` gives a value to keep.
template <Element E, Access access>
class Place {
 public:
  using Value = ValueOf<E>;

  Place(const detail::Handle& array, const detail::Term& index) : location_{array, index} {}
  Place(const Place&) = delete;

  Expr<Value> load(detail::Site site = {}) && { return Expr<Value>(detail::read(location_, site)); }

  void operator=(const Operand<Value>& value) &&
      requires(access != Access::ReadOnly) { detail::write(location_, value); }
      /// Displaces the implicit copy assignment, which `a[i] = a[j]` would choose; no temporary binds to this
      /// one.
      void operator=(const volatile Place&) = delete;

  const detail::Location& location() const { return location_; }

 private:
  detail::Location location_;
};

namespace detail {

/// Integers may stand for any number, fractions for floats, and `bool` for itself.
template <class Literal, class T>
concept LiteralOf =
    std::is_arithmetic_v<Literal> && std::is_same_v<Literal, bool> == std::is_same_v<T, bool> &&
    (std::is_integral_v<Literal> || std::is_floating_point_v<T>);

/// The value type that a C++ number has where nothing asks for another.
template <class Literal>
using NaturalType = std::conditional_t<
    ValueType<Literal>, Literal,
    std::conditional_t<std::is_signed_v<Literal>, std::conditional_t<(sizeof(Literal) > 4), i64, i32>,
                       std::conditional_t<(sizeof(Literal) > 4), u64, u32>>>;

}  // namespace detail

/// A parameter of the builder's functions, which accepts an `Expr`, a `Var`, `a[i]`, or a C++ number that `T`
/// holds exactly. Your own functions take `Expr`.
template <ValueType T>
class Operand : public detail::Term {
 public:
  // By value, a temporary can be told from a named value.
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  Operand(Expr<T> value, detail::Site site = {}) : Term(value.handle_, site) {}
  Operand(const Var<T>& variable, detail::Site site = {})
      : Term(detail::read(variable.location(), site), site) {}

  template <class E, Access access>
    requires std::is_same_v<ValueOf<E>, T>
  Operand(Place<E, access>&& place, detail::Site site = {})
      : Term(detail::read(place.location(), site), site) {}

  template <detail::LiteralOf<T> Literal>
  Operand(Literal literal, detail::Site site = {})
      : Term(type_of<T>, static_cast<long double>(literal), site) {}

  Operand(const Operand&) = delete;
};

namespace detail {

template <class T>
concept Integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

/// As `Operand`, for an integer of any type. A C++ number must fit `u32`.
class Index : public Term {
 public:
  template <Integer T>
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  Index(Expr<T> value, Site site = {}) : Term(as_index(Term(value.handle_, site))) {}
  template <Integer T>
  Index(const Var<T>& variable, Site site = {})
      : Term(as_index(Term(read(variable.location(), site), site))) {}

  template <class E, Access access>
    requires Integer<ValueOf<E>>
  Index(Place<E, access>&& place, Site site = {})
      : Term(as_index(Term(read(place.location(), site), site))) {}

  template <LiteralOf<u32> Literal>
  Index(Literal literal, Site site = {}) : Term(Type::U32, static_cast<long double>(literal), site) {}

  Index(const Operand<u32>& operand) : Term(operand) {}
  Index(const Index&) = delete;
};

}  // namespace detail

/// A buffer, a shared or local array, or a table. Copies name the same elements.
template <Element E, Access access = Access::ReadWrite>
class Array {
 public:
  explicit Array(detail::Handle handle) : handle_(std::move(handle)) {}

  /// A function that asks for less access takes an array that allows more.
  template <Access wider>
    requires(wider > access)
  Array(const Array<E, wider>& other) : handle_(other.handle()) {}

  Place<E, access> operator[](const detail::Index& index) const { return {handle_, index}; }
  Expr<u32> len(detail::Site site = {}) const { return Expr<u32>(detail::length(handle_, site)); }

  const detail::Handle& handle() const { return handle_; }

 private:
  detail::Handle handle_;
};

}  // namespace lockstep
