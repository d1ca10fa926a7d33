#include "backends/llvm/row_emitter.h"

#include "backends/llvm/arithmetic.h"
#include "ir/structure.h"
#include "lower/unrolling.h"

namespace lockstep::codegen {
namespace {

constexpr u32 longest_seamless_loop = 1000;

}  // namespace

void RowEmitter::emit_rows() {
  exit_ = ir.add_block();
  const Structure structure(program.rows);
  for (RowId id = 0, next_seam = 0; id < program.rows.size(); ++id) {
    const RowId loop = loops_.empty() ? no_row : loops_.back().opener;
    if (id >= next_seam && (loop == no_row || structure.end_of(loop) - loop > longest_seamless_loop)) {
      seam();
      next_seam = id + rows_between_seams;
    }
    if (program.rows.ops[id] == Op::End && open_.back().copies_left != 0) {
      id = start_next_copy();
      continue;
    }
    before_row(id);
    values[id] = emit(id, program.rows[id]);
  }
  ir.jump(exit_);
  ir.enter(exit_);
}

Value RowEmitter::compute(RowId /*id*/, const Row& row) {
  return arithmetic(ir, row, program.operand_type(row), operand(row, 0), operand(row, 1), operand(row, 2));
}

Value RowEmitter::emit(RowId id, const Row& row) {
  switch (row.op) {
    // clang-format off
    LOCKSTEP_CASES(SOURCE) return row.op == Op::Const ? ir.constant(ir.type(row.type), row.immediate) : source(id, row);
    LOCKSTEP_CASES(ARITHMETIC) return compute(id, row);
    LOCKSTEP_CASES(VARIABLE) return variable(id, row);
    LOCKSTEP_CASES(MEMORY) LOCKSTEP_CASES(ATOMIC) return access(id, row);
    LOCKSTEP_CASES(SUBGROUP) return subgroup(id, row);
    // clang-format on
    case Op::If:
    case Op::Loop: open(id, row); break;
    case Op::Else:
      ir.jump(open_.back().after);
      ir.enter(open_.back().next);
      open_.back().next = nullptr;
      break;
    case Op::End: close(); break;
    case Op::Break: leave_for(loops_.back().after); break;
    case Op::Continue: leave_for(loops_.back().next); break;
    case Op::Return: leave_for(exit_); break;
    case Op::Trap: trap(id, row); break;
    case Op::DivUnchecked:
    case Op::RemUnchecked: return compute(id, row);
    case Op::Unlikely: return operand(row, 0);
    case Op::FirstLane:
    case Op::Vote: return subgroup(id, row);
    case Op::CallRegion:
    case Op::Barrier:
    case Op::GridBarrier: barrier(row); break;
    case Op::For: throw InternalError("a `for` reached code generation");
  }
  return nullptr;
}

void RowEmitter::open(RowId id, const Row& row) {
  const Block inside = ir.add_block();
  OpenRange& range = open_.emplace_back(OpenRange{id, ir.add_block(), ir.add_block(), inside});
  if (row.op == Op::If) {
    const bool is_unlikely = program.rows.ops[row.operands[0]] == Op::Unlikely;
    ir.branch(operand(row, 0), inside, range.next, is_unlikely ? Odds::Unlikely : Odds::Even);
  } else {
    ir.jump(inside);
    range.copies_left = copies_of_body(id) - 1;
    loops_.push_back(range);
  }
  ir.enter(inside);
}

// Gives the loop's first row.
RowId RowEmitter::start_next_copy() {
  OpenRange& loop = open_.back();
  ir.jump(loop.next);
  ir.enter(loop.next);
  loops_.back().next = loop.next = ir.add_block();
  --loop.copies_left;
  return loop.opener;
}

void RowEmitter::close() {
  const OpenRange range = open_.back();
  open_.pop_back();
  const bool is_loop = program.rows.ops[range.opener] == Op::Loop;
  ir.jump(is_loop ? range.next : range.after);
  if (range.next != nullptr) {
    ir.enter(range.next);
    if (is_loop) end_iteration(range.opener);
    const Value onward = ir.jump(is_loop ? range.head : range.after);
    const u8 marks = is_loop ? program.rows.marks[range.opener] : 0;
    if ((marks & mark::unrolled) != 0) {
      ir.hint_loop(onward, "llvm.loop.unroll.full");
    } else if ((marks & mark::rolled) != 0) {
      ir.hint_loop(onward, "llvm.loop.unroll.disable");
    }
  }
  if (is_loop) loops_.pop_back();
  ir.enter(range.after);
}

void RowEmitter::leave_for(Block target) {
  ir.jump(target);
  ir.enter(ir.add_block());
}

}  // namespace lockstep::codegen
