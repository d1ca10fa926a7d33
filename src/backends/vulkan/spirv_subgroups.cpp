#include "backends/vulkan/spirv_subgroups.h"

#include <bit>

namespace lockstep::vulkan {
namespace {

using enum spv::Op;

constexpr u32 steps = std::countr_zero(subgroup_size);

bool is_tallied(Op op, Type type) {
  return op != Op::Shuffle &&
         (type == Type::Bool || (op == Op::SubgroupAdd && is_integer(type) && size_of(type) == 4));
}

}  // namespace

Subgroups::Subgroups(Module& module, Arithmetic& arithmetic, Accesses& accesses, const Block& block,
                     const ProgramData& program)
    : m_(module),
      arithmetic_(arithmetic),
      accesses_(accesses),
      block_(block),
      lane_(module.masked(block.thread, subgroup_size - 1)) {
  bool votes = false;
  bool sums = false;
  bool exchanges = false;
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    if (info(row.op).group != OpGroup::Subgroup || row.op == Op::SubgroupBarrier) continue;
    if (row.op == Op::Vote) {
      votes = true;
    } else if (!block.is_native) {
      (is_tallied(row.op, program.operand_type(row)) ? sums : exchanges) = true;
    }
  }
  if (votes) votes_ = add_counters(1, m_.word(0));
  if (sums) {
    sums_ = add_counters(block.threads / subgroup_size,
                         m_.binary(OpShiftRightLogical, block.thread, m_.word(steps)));
  }
  if (exchanges) letters_ = add_rows(block.threads);
}

Id Subgroups::native_thread(Module& module) {
  using enum spv::Capability;
  // Not the reductions and scans of GroupNonUniformArithmetic: NVIDIA 580 miscompiles the former, and calls a
  // slow routine for the latter.
  for (const auto capability : {GroupNonUniform, GroupNonUniformBallot, GroupNonUniformShuffle})
    module.require(capability);
  module.add_extension("SPV_KHR_subgroup_uniform_control_flow");
  module.add_mode(spv::ExecutionMode::SubgroupUniformControlFlowKHR);
  const Id first =
      module.binary(OpIMul, module.built_in(spv::BuiltIn::SubgroupId), module.word(subgroup_size));
  return module.add(first, module.built_in(spv::BuiltIn::SubgroupLocalInvocationId));
}

Id Subgroups::emit(const Row& row, Type type, Id operand, Id source_lane) {
  if (row.op == Op::SubgroupBarrier) {
    accesses_.barrier(block_.is_native ? spv::Scope::Subgroup : spv::Scope::Workgroup);
    return 0;
  }
  if (row.op == Op::Vote) return tally(votes_, m_.resize(operand, 32));
  if (row.op == Op::Ballot) return ballot(operand);
  if (row.op == Op::SubgroupPrefixAdd) return sum_of_lower_lanes(type, operand);
  if (row.op != Op::Shuffle) return reduce(row.op, type, operand);
  const Id value = exchange(operand, m_.masked(source_lane, subgroup_size - 1));
  return m_.or_zero(m_.below(source_lane, m_.word(subgroup_size)), value);
}

Id Subgroups::zeroed_variable() {
  const Id variable = m_.variable(spv::StorageClass::Function, m_.integer(32));
  m_.store(variable, m_.word(0));
  return variable;
}

Subgroups::Turns Subgroups::add_rows(u32 length) {
  return {accesses_.add_array(SymbolKind::Shared, Type::U32, 2 * length), length, zeroed_variable()};
}

Subgroups::Counters Subgroups::add_counters(u32 count, Id slot) {
  const Counters counters{add_rows(count), slot, zeroed_variable(), zeroed_variable()};
  accesses_.zero(counters.rows.array);
  return counters;
}

Id Subgroups::take_turn(const Turns& rows) {
  const Id start = m_.load(m_.integer(32), rows.start);
  m_.store(rows.start, m_.binary(OpBitwiseXor, start, m_.word(rows.length)));
  return start;
}

// The sum of the values of all threads that share a counter.
Id Subgroups::tally(const Counters& counters, Id value) {
  const Id index = m_.add(take_turn(counters.rows), counters.slot);
  accesses_.atomic(counters.rows.array, Op::AtomicAdd, index, value, 0, m_.is_nonzero(value));
  accesses_.barrier(spv::Scope::Workgroup);
  const Id now = accesses_.load(counters.rows.array, index, 0);
  const Id before = m_.load(m_.integer(32), counters.in_this_row);
  m_.store(counters.in_this_row, m_.load(m_.integer(32), counters.in_other_row));
  m_.store(counters.in_other_row, now);
  return m_.binary(OpISub, now, before);
}

// Through shared memory the steps are a loop, since a driver's time to compile grows fast with the barriers.
Id Subgroups::in_five_steps(Id value, const std::function<Id(Id, Id)>& step) {
  if (block_.is_native) {
    for (u32 number = 0; number < steps; ++number) value = step(value, m_.word(number));
    return value;
  }
  const Id type = m_.type_of(value);
  const Id variable = m_.variable(spv::StorageClass::Function, type);
  m_.store(variable, value);
  const Id counter = zeroed_variable();
  m_.open_loop({raw(spv::LoopControlMask::DontUnroll)});
  const Id number = m_.load(m_.integer(32), counter);
  m_.store(variable, step(m_.load(type, variable), number));
  m_.store(counter, m_.add(number, m_.word(1)));
  m_.break_if(m_.compare(OpIEqual, number, m_.word(steps - 1)));
  m_.close_loop();
  return m_.load(type, variable);
}

Id Subgroups::native(spv::Op code, Id type, Words operands) {
  operands.insert(operands.begin(), m_.word(raw(spv::Scope::Subgroup)));
  return m_.op(code, type, operands);
}

// The value of another lane, whose number is below 32.
Id Subgroups::exchange(Id value, Id lane) {
  if (m_.bits_of(value) == 1) return m_.is_nonzero(exchange(m_.resize(value, 32), lane));
  if (m_.bits_of(value) == 64) {
    const Id low = exchange(m_.resize(value, 32), lane);
    return m_.join(low, exchange(m_.high_word(value), lane));
  }
  if (block_.is_native) return native(OpGroupNonUniformShuffle, m_.integer(32), {value, lane});
  const Id own = m_.add(take_turn(letters_), block_.thread);
  accesses_.store(letters_.array, own, value, 0);
  accesses_.barrier(spv::Scope::Workgroup);
  return accesses_.load(letters_.array, m_.add(m_.binary(OpISub, own, lane_), lane), 0);
}

Id Subgroups::ballot(Id condition) {
  if (!block_.is_native) return tally(sums_, m_.binary(OpShiftLeftLogical, m_.resize(condition, 32), lane_));
  const Id words = native(OpGroupNonUniformBallot, m_.type(OpTypeVector, {m_.integer(32), 4}), {condition});
  return m_.op(OpCompositeExtract, m_.integer(32), {words, 0});
}

Id Subgroups::reduce(Op reduction, Type type, Id value) {
  const Op op = combining_op(reduction).value();
  if (type == Type::Bool) {
    if (op == Op::And) return m_.invert(m_.is_nonzero(ballot(m_.invert(value))));
    const Id lanes = ballot(value);
    return m_.is_nonzero(op == Op::Or ? lanes : m_.masked(m_.op(OpBitCount, m_.integer(32), {lanes}), 1));
  }
  if (!block_.is_native && is_tallied(reduction, type)) return tally(sums_, value);
  return in_five_steps(value, [&](Id own, Id step) {
    const Id distance = m_.binary(OpShiftRightLogical, m_.word(subgroup_size / 2), step);
    return arithmetic_.combine(op, type, own, exchange(own, m_.binary(OpBitwiseXor, lane_, distance)));
  });
}

Id Subgroups::sum_of_lower_lanes(Type type, Id value) {
  const auto from_below = [&](Id own, Id distance) {
    return exchange(own, m_.masked(m_.binary(OpISub, lane_, distance), subgroup_size - 1));
  };
  const Id sum = in_five_steps(value, [&](Id own, Id step) {
    const Id distance = m_.binary(OpShiftLeftLogical, m_.word(1), step);
    const Id longer = arithmetic_.combine(Op::Add, type, own, from_below(own, distance));
    return m_.select(m_.below(lane_, distance), own, longer);
  });
  if (!is_float(type)) return m_.binary(OpISub, sum, value);
  const Id lower = from_below(sum, m_.word(1));
  return m_.or_zero(m_.is_nonzero(lane_), lower);
}

}  // namespace lockstep::vulkan
