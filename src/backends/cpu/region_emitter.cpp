#include "backends/cpu/region_emitter.h"

#include <lockstep/bytes.h>

#include <algorithm>
#include <map>

#include "backends/cpu/adjacent_accesses.h"
#include "backends/cpu/lanes.h"
#include "backends/cpu/local_arrays.h"
#include "backends/cpu/lookahead.h"
#include "backends/cpu/metered_emitter.h"
#include "backends/cpu/phased_arrays.h"
#include "backends/cpu/repeated_gathers.h"
#include "backends/llvm/arithmetic.h"
#include "ir/ssa.h"
#include "lower/bounds.h"
#include "lower/deferred_writes.h"
#include "lower/row_order.h"

namespace lockstep::cpu {
namespace {

// A varying row's value is a vector. Any other's is a scalar: the base of its shape.
class RegionEmitter : public MeteredEmitter {
 public:
  RegionEmitter(Ir& target, Frame& frame, const lower::Region<lower::Predicated>& region)
      : MeteredEmitter(target, region.code.program, frame.fuel(), region.width),
        frame_(frame),
        region_(region),
        origin_(region.origin),
        code_(region.code),
        width_(region.width),
        memory_(target, frame, width_),
        is_used_(find_used_rows(program)),
        adjacent_(find_adjacent_accesses(code_)),
        repeated_(target, frame, code_, width_),
        variables_(program.symbols.size()),
        scalars_(program.symbols.size()) {
    for (RowId id = 0; id < program.rows.size(); ++id) {
      const Row row = program.rows[id];
      tests_parity_ |= (row.op == Op::And || row.op == Op::RemUnchecked) && is_integer(row.type) &&
                       code_.shapes[row.operands[0]].stride == 1 &&
                       program.constant(row.operands[1]) == (row.op == Op::And ? 1U : 2U);
      if (row.op == Op::Scalar) scalars_[row.symbol()] = frame.read_scalar(origin_[row.symbol()]);
      if (row.op != Op::Get || variables_[row.symbol()] != nullptr) continue;
      const codegen::IrType type = ir.type(row.type);
      variables_[row.symbol()] = ir.slot(is_varying(id) ? LLVMVectorType(type, width_) : type);
    }
  }

  void emit_from(Value first_invocation) {
    first_ = first_invocation;
    for (SymbolId id = 0; id < origin_.size(); ++id) {
      if (program.symbols[id].kind == SymbolKind::Local)
        locals_[id] = frame_.local_array(origin_[id], width_, first_);
    }
    if (width_ == 1 && !region_.runs_once)
      prefetch_ahead(ir, frame_, region_, [&](RowId id) { return source(id, program.rows[id]); });
    emit_rows();
  }

 private:
  bool is_varying(RowId id) const { return code_.shapes[id].is_varying(); }
  Value lanes(RowId id) { return memory_.spread(values[id], code_.shapes[id].stride); }
  Value lanes(const Row& row, std::size_t i) {
    return i < row.operand_count() ? lanes(row.operands[i]) : nullptr;
  }
  // A scalar only if all lanes agree.
  Value narrowest(const Row& row, std::size_t i) {
    return i < row.operand_count() && code_.shapes[row.operands[i]].is_uniform() ? operand(row, i)
                                                                                 : lanes(row, i);
  }
  Value mask(RowId id) { return code_.guards[id] == no_row ? nullptr : lanes(code_.guards[id]); }
  Value shaped(RowId id, Value value) { return is_varying(id) ? memory_.spread(value) : value; }

  Value local_id(RowId id, u64 axis) {
    const Extent size = program.workgroup;
    if (axis != linear_axis && size[axis] == 1) return ir.word(0);
    Value position = is_varying(id) ? memory_.spread(first_, 1) : first_;
    if (axis == linear_axis || size[axis] == program.workgroup_invocations()) return position;
    for (u64 faster = 0; faster < axis; ++faster) position = ir.binary(LLVMUDiv, position, size[faster]);
    return ir.binary(LLVMURem, position, size[axis]);
  }

  Value source(RowId id, const Row& row) override {
    if (row.op == Op::Scalar) return scalars_[row.symbol()];
    if (row.op == Op::Len) return frame_.array(origin_[row.symbol()]).length;
    if (row.op == Op::GroupId) return frame_.group_ids[row.immediate];
    if (row.op == Op::GroupCount) return frame_.group_counts[row.immediate];
    if (row.op == Op::Lane)
      return width_ == subgroup_size ? ir.word(0) : ir.binary(LLVMURem, first_, subgroup_size);
    if (row.op == Op::LocalId) return local_id(id, row.immediate);
    const Value start = ir.binary(LLVMMul, frame_.group_ids[row.immediate], program.workgroup[row.immediate]);
    return ir.add(shaped(id, start), local_id(id, row.immediate));
  }

  Value compute(RowId id, const Row& row) override {
    if (width_ == 1 && (row.op == Op::Min || row.op == Op::Max) && is_float(row.type))
      return scalar_extreme(id, row);
    if (!is_varying(id)) return RowEmitter::compute(id, row);
    const Value first = row.op == Op::Select ? narrowest(row, 0) : lanes(row, 0);
    return codegen::arithmetic(ir, row, program.operand_type(row), first, lanes(row, 1), lanes(row, 2));
  }

  // Only a NaN or two zeros need more than one instruction, and one comparison rules out both. With a
  // constant operand, equal values may be common, and LLVM drops most of the rest anyway.
  Value scalar_extreme(RowId id, const Row& row) {
    const Value a = operand(row, 0);
    const Value b = operand(row, 1);
    const auto exact = [&] { return RowEmitter::compute(id, row); };
    if (LLVMIsConstant(a) != 0 || LLVMIsConstant(b) != 0) return exact();
    const auto plain = [&] {
      return ir.select(ir.compare(row.op == Op::Min ? LLVMRealOLT : LLVMRealOGT, a, b), a, b);
    };
    return ir.choose(ir.compare(LLVMRealONE, a, b), plain, exact, codegen::Odds::Likely);
  }

  Value variable(RowId id, const Row& row) override {
    if (program.symbols[row.symbol()].kind == SymbolKind::Scalar) {
      const Value value = narrowest(row, 0);
      frame_.write_scalar(origin_[row.symbol()],
                          Ir::lanes_of(value) == 0 ? value : first_active(ir, value, mask(id)));
      return nullptr;
    }
    const Value slot = variables_[row.symbol()];
    if (slot == nullptr) return nullptr;
    const codegen::IrType type = LLVMGetAllocatedType(slot);
    if (row.op == Op::Get) return ir.load(type, slot);
    ir.store(LLVMGetTypeKind(type) == LLVMVectorTypeKind ? lanes(row, 0) : operand(row, 0), slot);
    return nullptr;
  }

  Value access(RowId id, const Row& row) override {
    const auto local = locals_.find(row.symbol());
    if (local != locals_.end()) return access_local(id, row, local->second);
    const LaneAccess at = describe(id, row, frame_.array(origin_[row.symbol()]));
    if (lower::is_sum_queue(program.symbols[row.symbol()])) {
      memory_.enqueue(at, narrowest(row, 1));
      return nullptr;
    }
    if (const u32 phases = frame_.phases[origin_[row.symbol()]]; phases > 1) {
      PhasedArray array(ir, memory_, width_, phases, program.symbols[row.symbol()].length);
      if (row.op == Op::Load) return shaped(id, array.load(at));
      array.store(at, narrowest(row, 1));
      return nullptr;
    }
    if (adjacent_.stream_heads.contains(id)) memory_.prefetch_stream(at, row.op == Op::Store);
    if (row.op == Op::Load) return shaped(id, load(id, at));
    if (row.op == Op::LoadWide) return shaped(id, memory_.load_wide(at, row.type));
    if (row.op != Op::Store)
      return shaped(id, memory_.atomic(at, row.op, narrowest(row, 1), narrowest(row, 2), is_used_[id]));
    const auto group = adjacent_.store_groups.find(id);
    if (group == adjacent_.store_groups.end()) memory_.store(at, narrowest(row, 1));
    if (group != adjacent_.store_groups.end() && id == std::ranges::max(group->second))
      store_group(group->second);
    return nullptr;
  }

  void before_row(RowId id) override {
    if (program.rows.ops[id] == Op::Loop) repeated_.forget_those_of(id);
    MeteredEmitter::before_row(id);
  }

  Value load(RowId id, const LaneAccess& at) {
    const auto pair = adjacent_.load_pairs.find(id);
    if (pair != adjacent_.load_pairs.end()) {
      const auto [lower, higher] = pair->second;
      if (id == std::max(lower, higher)) return values[id];
      const Value indices = memory_.spread(at.index, at.stride);
      const auto [first, second] =
          memory_.load_pair(at.array, id == lower ? indices : ir.binary(LLVMSub, indices, 1));
      values[lower] = first;
      values[higher] = second;
      return values[id];
    }
    const RowId counter = repeated_.counter_of(id);
    if (counter == no_row) return memory_.load(at);
    return repeated_.recall_or(id, values[counter],
                               [&] { return memory_.load({at.array, at.index, at.stride}); });
  }

  void store_group(const std::vector<RowId>& stores) {
    const Row first = program.rows[stores[0]];
    LaneAccess at = describe(stores[0], first, frame_.array(origin_[first.symbol()]));
    std::vector<Value> parts;
    for (const RowId id : stores) {
      at.is_in_bounds &= (program.rows.marks[id] & mark::in_bounds) != 0;
      parts.push_back(lanes(program.rows[id], 1));
    }
    memory_.store_parts(at, parts);
  }

  Value access_local(RowId id, const Row& row, const Frame::LocalArray& local) {
    LocalArrayLanes array(ir, memory_, width_, local);
    if (row.op == Op::Load) return array.load(describe(id, row, local.array));
    if (row.op == Op::LoadWide) return array.load_wide(describe(id, row, local.array), row.type);
    if (row.op == Op::Store) array.store(describe(id, row, local.array), narrowest(row, 1));
    if (row.op == Op::DeclareArray) array.zero(program.symbols[row.symbol()].length);
    return nullptr;
  }

  LaneAccess describe(RowId id, const Row& row, const Array& array) {
    const u8 marks = program.rows.marks[id];
    return {array,
            operand(row, 0),
            code_.shapes[row.operands[0]].stride,
            (marks & mark::unmasked) != 0 ? nullptr : mask(id),
            (marks & mark::in_bounds) != 0,
            tests_parity_};
  }

  Value subgroup(RowId id, const Row& row) override {
    if (row.op == Op::FirstLane) return operand(row, 0);
    return shaped(id, subgroup_op(ir, row.op, program.operand_type(row), lanes(row, 0), narrowest(row, 1)));
  }

  void trap(RowId /*id*/, const Row& row) override { frame_.report_trap(row.immediate); }
  void barrier(const Row& /*row*/) override { throw InternalError("a barrier inside a region"); }

  Frame& frame_;
  const lower::Region<lower::Predicated>& region_;
  const std::vector<SymbolId>& origin_;
  const lower::Predicated& code_;
  u32 width_;
  LaneMemory memory_;
  std::vector<bool> is_used_;
  AdjacentAccesses adjacent_;
  RepeatedGathers repeated_;
  std::vector<Value> variables_;
  std::vector<Value> scalars_;
  std::map<SymbolId, Frame::LocalArray> locals_;
  bool tests_parity_ = false;
  Value first_ = nullptr;
};

Value even_vectors_first(Ir& ir, Value position, u32 width, u32 invocations) {
  const Value twice = ir.add(position, position);
  return ir.select(ir.compare(LLVMIntULT, twice, invocations), twice,
                   ir.binary(LLVMSub, twice, invocations - width));
}

}  // namespace

u64 emit_region(Ir& ir, Frame& frame, const lower::Region<lower::Predicated>& region) {
  const u32 width = region.width;
  RegionEmitter emitter(ir, frame, region);
  const u32 invocations = region.runs_once ? 1 : region.code.program.workgroup_invocations();
  if (invocations <= width) {
    emitter.emit_from(ir.word(0));
    return emitter.unpaid_cost();
  }
  u64 cost = 0;
  const std::optional<SymbolId> needed = region.needed_invocations;
  // A load that overlaps part of the previous vector's store would wait until that has reached the cache.
  const bool alternates =
      !needed && width > 1 && invocations % (8 * width) == 0 && lower::updates_in_place(region.code.program);
  if (needed) frame.write_scalar(*needed, ir.word(invocations));
  const Value backward = ir.repeat(ir.word(0), [&](Value first, Value& again) {
    emitter.emit_from(alternates ? even_vectors_first(ir, first, width, invocations) : first);
    cost = emitter.pay_unless_short(emitter.unpaid_cost(), ceil_divide(invocations, width));
    const Value next = LLVMBuildNUWAdd(ir.builder(), first, ir.word(width), "");
    again = ir.compare(LLVMIntULT, next, invocations);
    if (needed) again = ir.both(again, ir.compare(LLVMIntULT, next, frame.read_scalar(*needed)));
    return next;
  });
  ir.hint_loop(backward, "llvm.loop.unroll.disable");
  return cost;
}

}  // namespace lockstep::cpu
