#include "backends/cpu/repeated_gathers.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/lane_memory.h"
#include "ir/structure.h"

namespace lockstep::cpu {
namespace {

constexpr u32 kept_vectors = 64;
constexpr u32 most_memos_at_once = 4;

/// What a value is computed from by pure rows.
struct Inputs {
  RowId counter = no_row;  ///< The last one.
  RowId last_other = 0;
};

std::vector<Inputs> find_inputs(const lower::Predicated& code) {
  const Rows& rows = code.program.rows;
  std::vector<Inputs> all(rows.size());
  for (RowId id = 0; id < rows.size(); ++id) {
    const Row row = rows[id];
    Inputs& own = all[id];
    if ((rows.marks[id] & mark::counter) != 0 && code.shapes[id].is_uniform() && size_of(row.type) == 4) {
      own.counter = id;
    } else if (!info(row.op).is_pure) {
      own.last_other = id;
    }
    for (std::size_t i = 0; info(row.op).is_pure && i < row.operand_count(); ++i) {
      const Inputs& more = all[row.operands[i]];
      own.last_other = std::max(own.last_other, more.last_other);
      if (more.counter == no_row || more.counter == own.counter) continue;
      if (own.counter != no_row)
        own.last_other = std::max(own.last_other, std::min(own.counter, more.counter));
      own.counter = own.counter == no_row ? more.counter : std::max(own.counter, more.counter);
    }
  }
  return all;
}

}  // namespace

RepeatedGathers::RepeatedGathers(Ir& ir, Frame& frame, const lower::Predicated& code, u32 width) : ir_(ir) {
  const Rows& rows = code.program.rows;
  // A workgroup that may stop and resume has a workspace of its own, which should stay small.
  if (width == 1 || frame.is_resumable() || !code.program.uses(Op::Loop)) return;
  const Structure structure(rows);
  const std::vector<Inputs> inputs = find_inputs(code);
  RowId last_nest = no_row;
  u32 in_nest = 0;
  for (RowId id = 0; id < rows.size(); ++id) {
    if (rows.ops[id] != Op::Load || !code.program.symbol_of(id).is_read_only()) continue;
    const Shape& shape = code.shapes[rows.operands[0][id]];
    const Inputs& index = inputs[rows.operands[0][id]];
    if ((!shape.is_varying() && shape.stride <= most_vectors_of_a_strided_load) || index.counter == no_row)
      continue;
    RowId outer = no_row;
    const RowId inner = structure.loop_around(index.counter);
    for (RowId loop = inner == no_row ? no_row : structure.loop_around(inner);
         loop != no_row && loop > index.last_other; loop = structure.loop_around(loop))
      outer = loop;
    if (outer == no_row) continue;
    RowId nest = outer;
    while (structure.loop_around(nest) != no_row) nest = structure.loop_around(nest);
    if (std::exchange(last_nest, nest) != nest) in_nest = 0;
    if (in_nest == most_memos_at_once) continue;
    const codegen::IrType type = LLVMVectorType(ir.type(rows.types[id]), width);
    memos_[id] = {index.counter, type,
                  frame.room_of_a_loop_nest(in_nest++, kept_vectors * subgroup_size * sizeof(u64)),
                  ir.slot(ir.integer(64))};
    flags_of_loop_[outer].push_back(memos_[id].is_kept);
  }
}

void RepeatedGathers::forget_those_of(RowId loop) {
  for (const Value is_kept : flags_of_loop_[loop]) ir_.store(ir_.wide(0), is_kept);
}

RowId RepeatedGathers::counter_of(RowId load) const {
  const auto found = memos_.find(load);
  return found == memos_.end() ? no_row : found->second.counter;
}

Value RepeatedGathers::recall_or(RowId load, Value counter, const std::function<Value()>& gather) {
  const Memo& memo = memos_.at(load);
  const Value place = ir_.resize(counter, 64);
  const Value has_room = ir_.compare(LLVMIntULT, place, kept_vectors);
  const Value bit = ir_.binary(LLVMShl, ir_.wide(1), ir_.binary(LLVMAnd, place, kept_vectors - 1));
  const Value kept = ir_.load(ir_.integer(64), memo.is_kept);
  const Value address = ir_.offset(memo.vectors, memo.type, place);
  const auto gather_and_keep = [&] {
    const Value vector = gather();
    ir_.when(has_room, [&] {
      ir_.store(vector, address, sizeof(u32));
      ir_.store(ir_.binary(LLVMOr, kept, bit), memo.is_kept);
    });
    return vector;
  };
  return ir_.choose(
      ir_.both(has_room, ir_.compare(LLVMIntNE, ir_.binary(LLVMAnd, kept, bit), u64{0})),
      [&] { return ir_.load(memo.type, address, sizeof(u32)); }, gather_and_keep, codegen::Odds::Likely);
}

}  // namespace lockstep::cpu
