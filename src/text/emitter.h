// Writes typed rows in the order of the source.
//
// Types flow upward only. A literal, and an op whose result has the type of nothing but literals, is written
// as an *open* row. Whatever uses it then *settles* it, which gives the whole open tree its type. So `1 + x`
// needs no second pass, and an open row has exactly one use.
#pragma once

#include "text/literal.h"
#include "text/sources.h"

namespace lockstep::text {

/// A value that is known before the kernel runs.
struct Constant {
  Type type = Type::Void;
  u64 bits = 0;
  bool is_exact = true;  ///< No step wrapped, or divided by zero.
};

class Emitter {
 public:
  explicit Emitter(const Sources& sources) : sources_(sources) { program.files = sources.files(); }

  ProgramData program;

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

  /// Gives an open row this type, and leaves any other as it is.
  void settle(RowId id, Type type);
  RowId settle(RowId id);
  /// Settles a row, and throws unless it then has this type. `what` names it in the message.
  RowId require(RowId id, Type type, SourcePosition at, std::string_view what);

  /// The type in which open rows with these two default types meet.
  static Type common_default(Type a, Type b);

  void mark(RowId id, u8 marks) { program.rows.marks[id] |= marks; }
  void truncate(RowId size);
  /// Growing the columns step by step takes as long as filling them.
  void reserve(std::size_t rows);

  /// The value of a settled row. Throws P006 if it is not constant. Adds the rows visited to `work`.
  Constant fold(RowId id, SourcePosition at, std::string_view what, u64& work) const;

 private:
  /// The openness of a row is one of these, or the number of its open literal.
  static constexpr u32 settled = ~u32{0};
  static constexpr u32 open_op = settled - 1;

  RowId append(const Row& row, SourcePosition at, u32 openness);
  void check(RowId id) const;
  void settle_literal(RowId id, const Literal& literal, Type type);
  std::optional<Constant> fold_row(const Row& row, const std::array<Constant, 3>& operands) const;

  const Sources& sources_;
  std::vector<u32> openness_;
  std::vector<Literal> literals_;
  std::vector<RowId> to_settle_;
};

}  // namespace lockstep::text
