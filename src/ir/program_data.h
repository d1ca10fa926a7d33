// The private layout of a program, which front ends and passes write.
#pragma once

#include <lockstep/program.h>

#include <initializer_list>

namespace lockstep {

/// What the limits need to know of the source, as bits of `Rows::marks`.
namespace mark {
inline constexpr u8 statement = 1;  ///< One source statement is counted here.
inline constexpr u8 named = 2;      ///< The value has a name, so expression depth starts again from it.
}  // namespace mark

/// Rows as columns, so that kernels can read them as they are.
class Rows {
 public:
  u32 size() const { return static_cast<u32>(ops.size()); }
  Row operator[](RowId id) const {
    return {ops[id], types[id], {operands[0][id], operands[1][id], operands[2][id]}, immediates[id]};
  }

  RowId append(const Row& row, SourcePosition position = {}, u8 row_marks = 0);
  /// Drops the rows from `new_size` on.
  void truncate(u32 new_size);

  std::vector<Op> ops;
  std::vector<Type> types;
  std::array<std::vector<RowId>, 3> operands;
  std::vector<u64> immediates;
  std::vector<u32>
      depths;  ///< The ranges around the row. A range's own `If`, `Else` and `End` are outside it.
  std::vector<u8> marks;
  std::vector<SourcePosition> positions;
};

struct SourceFile {
  std::string name;
  std::shared_ptr<const std::string> text;  ///< May be null.
};

/// Each `Trap` row has its own entry, so that its number finds the position however rows are rewritten.
struct TrapSite {
  std::string text;
  SourcePosition position;
  std::string calls{};  ///< Ends the message: the calls that the trap was inlined at, if any.
};

/// The rows that a call of a function became.
struct InlinedCall {
  std::string function;
  SourcePosition position;
  RowId begin = 0;
  RowId end = 0;
};

struct Signature;

struct ProgramData {
  std::string name;
  Extent workgroup{256, 1, 1};
  Threads threads;
  SourcePosition position;  ///< Of the kernel's header.
  std::vector<Symbol> symbols;
  Rows rows;
  std::vector<TrapSite> traps;
  std::vector<SourceFile> files;
  std::shared_ptr<const Signature> signature{};  ///< Null if callers see the parameters as they are.
  /// For the validator's messages, each after the calls inside it. A pass's output has none.
  std::vector<InlinedCall> calls{};

  SymbolId add_symbol(Symbol symbol);
  const Symbol& symbol_of(RowId id) const { return symbols[rows.immediates[id]]; }

  /// Appends a row whose result type follows from the op table. `named_type` is the R of ops that have one.
  RowId append(Op op, std::initializer_list<RowId> operands = {}, u64 immediate = 0,
               Type named_type = Type::Void, SourcePosition at = {});
  RowId append_constant(Type type, u64 bits) { return append(Op::Const, {}, bits & all_ones(type), type); }

  /// The T of the op table for this row, whose operands and symbol must exist.
  Type operand_type(const Row& row) const;

  /// The bits of a `Const` row.
  std::optional<u64> constant(RowId id) const;

  u32 workgroup_invocations() const { return workgroup.x * workgroup.y * workgroup.z; }
  u32 parameter_count() const;
  bool uses(Op op) const;
  SourceLocation locate(SourcePosition at) const;

  /// Everything but the rows: the start of a pass's output.
  ProgramData without_rows() const;
};

constexpr bool is_loop(Op op) { return op == Op::Loop || op == Op::For; }
constexpr bool opens_range(Op op) { return op == Op::If || is_loop(op); }
constexpr bool ends_invocation(Op op) { return op == Op::Return || op == Op::Trap; }
constexpr bool is_jump(Op op) { return op == Op::Break || op == Op::Continue || ends_invocation(op); }
constexpr bool is_barrier(Op op) { return op == Op::Barrier || op == Op::GridBarrier; }

/// Loads, stores, atomics and accumulations: their first operand is an index into their symbol.
inline bool is_access(Op op) {
  return op == Op::Load || op == Op::LoadWide || op == Op::Store || is_accumulation(op) ||
         info(op).group == OpGroup::Atomic;
}
inline bool writes_memory(Op op) {
  return op == Op::Store || is_deferred(op) || (info(op).group == OpGroup::Atomic && op != Op::AtomicLoad);
}

}  // namespace lockstep
