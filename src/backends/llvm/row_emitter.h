// Walks a program's rows into LLVM IR. It does the control flow, which every target takes as one thread, and
// hands each other row to the target.
#pragma once

#include "backends/llvm/ir.h"
#include "ir/program_data.h"

namespace lockstep::codegen {

inline constexpr u32 rows_between_seams = 32;

class RowEmitter {
 public:
  RowEmitter(Ir& target, const ProgramData& source)
      : ir(target), program(source), values(source.rows.size()) {}
  virtual ~RowEmitter() = default;

  /// Afterwards the builder stands where `Return` leads. The program has no `For`.
  void emit_rows();

 protected:
  /// Each gives the row's value, or null if it has none. An `If` needs a scalar.
  virtual Value source(RowId id, const Row& row) = 0;
  virtual Value compute(RowId id, const Row& row);
  virtual Value variable(RowId id, const Row& row) = 0;
  virtual Value access(RowId id, const Row& row) = 0;
  virtual Value subgroup(RowId id, const Row& row) = 0;
  virtual void trap(RowId id, const Row& row) = 0;
  /// Also takes a `CallRegion`.
  virtual void barrier(const Row& row) = 0;
  /// Called every few rows, but not in short loops: a place to break up long code.
  virtual void seam() { ir.add_seam(); }
  /// Places for a target's own code: before each row, and where a loop is about to repeat.
  virtual void before_row(RowId /*id*/) {}
  virtual void end_iteration(RowId /*loop*/) {}
  /// How often a loop's rows are written out before `end_iteration` and the jump back.
  virtual u32 copies_of_body(RowId /*loop*/) const { return 1; }

  /// Null for an operand that the op lacks.
  Value operand(const Row& row, std::size_t i) const {
    return i < row.operand_count() ? values[row.operands[i]] : nullptr;
  }

  Ir& ir;
  const ProgramData& program;
  std::vector<Value> values;

 private:
  struct OpenRange {
    RowId opener;
    Block next;  // An `If`'s other arm, or the end of a loop's pass.
    Block after;
    Block head = nullptr;
    u32 copies_left = 0;
  };

  Value emit(RowId id, const Row& row);
  void open(RowId id, const Row& row);
  RowId start_next_copy();
  void close();
  void leave_for(Block target);

  std::vector<OpenRange> open_;
  std::vector<OpenRange> loops_;
  Block exit_ = nullptr;
};

}  // namespace lockstep::codegen
