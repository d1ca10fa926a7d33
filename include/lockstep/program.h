// A kernel as data: one flat table of typed rows in execution order, and the symbols that they name.
#pragma once

#include <lockstep/error.h>
#include <lockstep/ops.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace lockstep {

/// What every device accepts. The validator refuses a program that asks for more.
namespace limits {
inline constexpr u32 statements = 100'000;
inline constexpr u32 expression_depth = 1024;
inline constexpr u32 block_depth = 256;
inline constexpr u32 workgroup_invocations = 1024;
inline constexpr u32 shared_bytes = 32 * 1024;
inline constexpr u32 local_bytes = 16 * 1024;
inline constexpr u32 table_bytes = 16 * 1024 * 1024;
inline constexpr u32 parameters = 200;  ///< CUDA passes at most 4 KiB of arguments.
}  // namespace limits

using RowId = u32;
using SymbolId = u32;
inline constexpr RowId no_row = ~RowId{0};

/// A place in one of a program's source files. Line 0 means unknown.
struct SourcePosition {
  u32 file = 0;
  u32 line = 0;
  u32 column = 0;
};

/// One instruction. Its operands are earlier rows that are in scope.
struct Row {
  Op op = Op::Const;
  Type type = Type::Void;  ///< Of the result.
  std::array<RowId, 3> operands = {no_row, no_row, no_row};
  u64 immediate =
      0;  ///< A constant's bits (zero-extended), a symbol, an axis, or the number of a trap's text.

  SymbolId symbol() const { return static_cast<SymbolId>(immediate); }
  std::size_t operand_count() const { return info(op).operands.size(); }
  friend bool operator==(const Row&, const Row&) = default;
};

/// A size that the host computes before a launch, exactly and so without wrapping. Its rows are constants,
/// scalars, lengths of inputs and integer arithmetic; operands index this list, and the last row is the
/// result.
using SizeExpression = std::vector<Row>;

enum class SymbolKind : u8 { In, InOut, Out, Scratch, Scalar, Shared, Local, Table, Variable };

struct ArrayForm;

/// A parameter, an array or a variable.
struct Symbol {
  std::string name;
  SymbolKind kind = SymbolKind::Variable;
  Type type = Type::Void;           ///< Of the elements, or of the value.
  u32 length = 0;                   ///< `Shared`, `Local` and `Table` only.
  SizeExpression size;              ///< `Out` and `Scratch` only.
  std::vector<std::byte> contents;  ///< `Table` only: little-endian elements.
  SourcePosition position;
  /// `Shared` and `Local` only: the axes and records that the elements stand for, if any. Messages use it.
  std::shared_ptr<const ArrayForm> form{};
  /// The range that is bound to this buffer may hold several copies of it. If there is one for each of a
  /// CPU's threads, each may take its own, and needs no locks. Only the runtime sets this.
  bool may_have_copies = false;

  bool is_parameter() const { return kind <= SymbolKind::Scalar; }
  bool is_buffer() const { return kind <= SymbolKind::Scratch; }
  bool is_array() const { return kind >= SymbolKind::Shared && kind <= SymbolKind::Table; }
  bool is_read_only() const { return kind == SymbolKind::In || kind == SymbolKind::Table; }
  /// The caller supplies its contents or value.
  bool is_input() const {
    return kind == SymbolKind::In || kind == SymbolKind::InOut || kind == SymbolKind::Scalar;
  }
  /// A launch returns it.
  bool is_result() const { return kind == SymbolKind::InOut || kind == SymbolKind::Out; }
  /// A launch starts by zeroing this buffer.
  bool is_zeroed() const { return kind == SymbolKind::Out || kind == SymbolKind::Scratch; }
};

/// How many invocations a launch has, unless the caller gives the grid.
struct Threads {
  bool resident = false;             ///< As many as the device runs at once.
  std::vector<SizeExpression> axes;  ///< With neither, the length of the longest result.
};

struct ProgramData;

/// An immutable kernel. Copies are cheap and may be shared between threads.
class Program {
 public:
  /// For front ends. Moves the parameters to the front of the symbols, keeping their order.
  explicit Program(ProgramData data);

  const std::string& name() const;
  Extent workgroup() const;
  const Threads& threads() const;

  /// Parameter i is also symbol i.
  std::span<const Symbol> parameters() const;
  std::optional<u32> find_parameter(std::string_view name) const;
  std::span<const Symbol> symbols() const;

  u32 row_count() const;
  Row row(RowId id) const;
  SourcePosition position(RowId id) const;
  SourceLocation locate(SourcePosition position) const;

  bool uses(Op op) const;
  bool has_grid_barrier() const { return uses(Op::GridBarrier); }

  /// The error for a launch that reached the trap whose `immediate` is `number`.
  Error trap_error(u32 number) const;

  /// The layout is private to Lockstep.
  const ProgramData& data() const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

/// Throws `Error` for the first broken rule of types, scopes, uniformity or limits.
void validate(const Program& program);

}  // namespace lockstep
