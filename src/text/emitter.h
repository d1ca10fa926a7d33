// Writes typed rows in the order of the source.
//
// Types flow upward only. A literal, and an op whose result has the type of nothing but literals, is written
// as an *open* row. Whatever uses it then *settles* it, which gives the whole open tree its type. So `1 + x`
// needs no second pass, and an open row has exactly one use.
//
// A row is *constant* while it is a part of a constant expression. Whatever else uses it then *closes* it,
// which checks the whole expression, and makes it a value like any other.
#pragma once

#include <utility>

#include "ir/exact_integers.h"
#include "text/literal.h"
#include "text/sources.h"

namespace lockstep::text {

/// A value that is known before the kernel runs.
struct Constant {
  Type type = Type::Void;
  u64 bits = 0;
  bool is_exact = true;  ///< No step wrapped, or divided by zero.
  bool is_f32_by_default = false;
};

/// Whether new rows can be parts of constant expressions.
enum class Checks : u8 {
  On,
  Wrapping,  ///< Inside `wrapping(...)`, which does not reach into the constants and functions that it uses.
  Off,       ///< In code that cannot run, and in sizes and lengths, which have their own checks.
};

/// What the emitter knows of a row, as bits.
namespace trait {
inline constexpr u8 constant = 1;
inline constexpr u8 f32_by_default =
    2;  ///< A constant that was computed in `f32`, though nothing asked for that.
inline constexpr u8 integer_constant =
    4;                                ///< The value of a `const` that has no type, and is made of integers.
inline constexpr u8 untyped_let = 8;  ///< The value of a `let` whose type comes from its numbers alone.
}  // namespace trait

class Emitter {
 public:
  explicit Emitter(const Sources& sources) : sources_(sources) { program.files = sources.files(); }

  ProgramData program;
  Checks checks = Checks::On;
  /// The terms that have been expanded or computed, which the expander bounds.
  mutable u64 work = 0;

  /// Runs `expand` with other checks.
  template <class Expand>
  auto with_checks(Checks inner, Expand expand) {
    const Checks outer = std::exchange(checks, inner);
    const auto result = expand();
    checks = outer;
    return result;
  }
  /// Those for the definition of a constant or a function that is used here.
  Checks checks_of_definitions() const { return checks == Checks::Wrapping ? Checks::On : checks; }
  /// Those for code that runs only where `can_run`.
  Checks checks_if(bool can_run) const { return can_run ? checks : Checks::Off; }

  RowId next_row() const { return program.rows.size(); }
  /// For an open row, the type that it takes if nothing asks for one.
  Type type_of(RowId id) const { return program.rows.types[id]; }
  bool is_open(RowId id) const { return openness_[id] != settled; }
  /// Null unless the row is an open literal.
  const Literal* open_literal(RowId id) const;

  RowId literal(const Literal& literal, SourcePosition at);
  RowId constant(Type type, u64 bits, SourcePosition at);

  /// Any other row. Settles the operands as the op table asks, and checks their types.
  RowId emit(Op op, std::span<const RowId> operands, SourcePosition at, u64 immediate = 0,
             Type named_type = Type::Void);
  RowId emit(Op op, std::initializer_list<RowId> operands, SourcePosition at, u64 immediate = 0,
             Type named_type = Type::Void) {
    return emit(op, std::span(operands.begin(), operands.size()), at, immediate, named_type);
  }

  /// `type(value)`. It emits nothing if the value is open and can have that type itself.
  RowId convert(RowId value, Type type, SourcePosition at);

  /// A row that gives the same value, for one more use: a copy of an open or constant row, or else the row.
  RowId for_another_use(RowId id);
  /// Changes the type that an open row takes if nothing asks for one.
  void set_default_type(RowId id, Type type) { program.rows.types[id] = type; }

  /// Gives an open row this type, and leaves any other as it is.
  void settle(RowId id, Type type);
  RowId settle(RowId id);
  /// Settles a row, and throws unless it then has this type. `what` names it in the message.
  RowId require(RowId id, Type type, SourcePosition at, std::string_view what);

  bool is_constant(RowId id) const { return (traits_[id] & trait::constant) != 0; }
  bool is_f32_by_default(RowId id) const { return (traits_[id] & trait::f32_by_default) != 0; }
  /// Nothing unless the row is a constant `bool`.
  std::optional<bool> known_truth(RowId condition) const;
  /// The bits of a settled row that is a literal or a constant expression.
  std::optional<u64> known_bits(RowId id) const;
  /// Settles a row. Throws P003 if it is constant, and its rows would not give its true value.
  RowId close(RowId id);
  void set_traits(RowId id, u8 traits) { traits_[id] = checks == Checks::On ? traits : 0; }
  /// `trait` is `integer_constant` or `untyped_let`.
  void note_name(RowId id, Name name, u8 trait);
  std::optional<Name> untyped_name(RowId id) const {
    return (traits_[id] & trait::untyped_let) != 0 ? std::optional(names_.at(id)) : std::nullopt;
  }
  [[noreturn]] void refuse_widening(SourcePosition at) const;

  /// The type in which open rows with these two default types meet.
  static Type common_default(Type a, Type b);

  void mark(RowId id, u8 marks) { program.rows.marks[id] |= marks; }
  void truncate(RowId size);
  /// Growing the columns step by step takes as long as filling them.
  void reserve(std::size_t rows);

  /// The value of a settled row. Throws P006 if it is not constant.
  Constant fold(RowId id, SourcePosition at, std::string_view what) const;
  /// The bits of settled rows, or nothing if one is not constant.
  std::optional<std::vector<u64>> fold_all(std::span<const RowId> ids) const;

 private:
  /// The openness of a row is one of these, or the number of its open literal.
  static constexpr u32 settled = ~u32{0};
  static constexpr u32 open_op = settled - 1;

  /// Computing a row takes a fraction of the time of expanding a term.
  static constexpr u32 rows_in_a_term = 8;

  /// A constant expression, computed.
  struct Reading {
    ExactInteger value{};
    u64 device_bits = 0;        ///< What its rows give, which wrap.
    RowId first_wrap = no_row;  ///< The first step whose result on a device is not the true one.
    ExactInteger first_wrap_value{};
  };

  /// With `open_type` as the type of its open rows. Nothing if they cannot have it.
  std::optional<Reading> read(RowId root, Type open_type = Type::Void) const;
  u8 traits_of(const Row& row) const;
  void close_operands(RowId id);
  [[noreturn]] void refuse_wrap(const Reading& reading) const;
  void require_all_digits(RowId id, Type type, SourcePosition at) const;
  void require_one_value(RowId id, Type type) const;

  RowId append(const Row& row, SourcePosition at, u32 openness);
  void check(RowId id) const;
  void settle_literal(RowId id, const Literal& literal, Type type);
  std::optional<Constant> try_fold(RowId id) const;
  std::optional<Constant> fold_row(const Row& row, const std::array<Constant, 3>& operands) const;

  const Sources& sources_;
  std::vector<u32> openness_;
  std::vector<u8> traits_;
  std::unordered_map<RowId, Name> names_;  // Valid where a trait says so.
  std::vector<Literal> literals_;
  std::vector<RowId> to_settle_;
};

}  // namespace lockstep::text
