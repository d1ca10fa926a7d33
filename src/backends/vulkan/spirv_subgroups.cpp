#include "backends/vulkan/spirv_subgroups.h"

#include "lower/predicate.h"

namespace lockstep::vulkan {
namespace {

using enum spv::Op;

bool is_word(Type type) { return type == Type::U32 || type == Type::I32; }

bool is_vote(const Row& row) { return row.op == Op::Ballot && row.immediate == lower::workgroup_vote; }

bool needs_exchange(Op op, Type type) {
  return op == Op::Shuffle || op == Op::SubgroupPrefixAdd || (type != Type::Bool && !is_word(type));
}

spv::Op native_reduction(Op op, bool has_sign) {
  if (op == Op::Add) return OpGroupNonUniformIAdd;
  if (op == Op::Min) return has_sign ? OpGroupNonUniformSMin : OpGroupNonUniformUMin;
  if (op == Op::Max) return has_sign ? OpGroupNonUniformSMax : OpGroupNonUniformUMax;
  if (op == Op::And) return OpGroupNonUniformBitwiseAnd;
  return op == Op::Or ? OpGroupNonUniformBitwiseOr : OpGroupNonUniformBitwiseXor;
}

Op atomic_reduction(Op op) {
  if (op == Op::Add) return Op::AtomicAdd;
  if (op == Op::Min || op == Op::Max) return Op::AtomicMax;
  return op == Op::Xor ? Op::AtomicXor : Op::AtomicOr;
}

}  // namespace

Subgroups::Subgroups(Module& module, Arithmetic& arithmetic, Accesses& accesses, const Block& block,
                     const ProgramData& program)
    : m_(module),
      arithmetic_(arithmetic),
      accesses_(accesses),
      block_(block),
      lane_(module.masked(block.thread, subgroup_size - 1)) {
  bool tallies = false;
  bool exchanges = false;
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    if (info(row.op).group != OpGroup::Subgroup || row.op == Op::SubgroupBarrier) continue;
    if (is_vote(row) || !block.is_native)
      (needs_exchange(row.op, program.operand_type(row)) ? exchanges : tallies) = true;
  }
  if (exchanges) letters_ = add_rotation(2, block.threads);
  if (!tallies) return;
  tallies_ = add_rotation(3, (block.threads + subgroup_size - 1) / subgroup_size);
  accesses_.zero(tallies_.array);
}

Id Subgroups::native_thread(Module& module) {
  using enum spv::Capability;
  for (const auto capability :
       {GroupNonUniform, GroupNonUniformBallot, GroupNonUniformShuffle, GroupNonUniformArithmetic}) {
    module.require(capability);
  }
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
  if (is_vote(row)) return tally(Op::AtomicOr, m_.resize(operand, 32), m_.word(0));
  if (row.op == Op::Ballot) return ballot(operand);
  if (row.op == Op::SubgroupPrefixAdd) return sum_of_lower_lanes(type, operand);
  if (row.op != Op::Shuffle) return reduce(combining_op(row.op).value(), type, operand);
  const Id value = exchange(operand, m_.masked(source_lane, subgroup_size - 1));
  return m_.or_zero(m_.below(source_lane, m_.word(subgroup_size)), value);
}

Subgroups::Rotation Subgroups::add_rotation(u32 rows, u32 row_length) {
  const Id start = m_.variable(spv::StorageClass::Function, m_.integer(32));
  m_.store(start, m_.word(0));
  return {accesses_.add_array(SymbolKind::Shared, Type::U32, rows * row_length), rows, row_length, start};
}

std::pair<Id, Id> Subgroups::rotate(const Rotation& rotation) {
  const Id current = m_.load(m_.integer(32), rotation.start);
  const Id following = m_.add(current, m_.word(rotation.row_length));
  const Id next = m_.or_zero(m_.below(following, rotation.array.length), following);
  m_.store(rotation.start, next);
  return {current, next};
}

Id Subgroups::own_slot() { return m_.binary(OpUDiv, block_.thread, m_.word(subgroup_size)); }

// Combines the values of all threads that name this slot, starting from 0. Clears the row for the next call.
Id Subgroups::tally(Op atomic, Id value, Id slot) {
  const auto [current, next] = rotate(tallies_);
  const Id index = m_.add(current, slot);
  accesses_.atomic(tallies_.array, atomic, index, value, 0, m_.is_nonzero(value));
  const Id clears = m_.below(block_.thread, m_.word(tallies_.row_length));
  accesses_.store(tallies_.array, m_.add(next, block_.thread), m_.word(0), clears);
  accesses_.barrier(spv::Scope::Workgroup);
  return accesses_.load(tallies_.array, index, 0);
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
  const Id own = m_.add(rotate(letters_).first, block_.thread);
  accesses_.store(letters_.array, own, value, 0);
  accesses_.barrier(spv::Scope::Workgroup);
  return accesses_.load(letters_.array, m_.add(m_.binary(OpISub, own, lane_), lane), 0);
}

Id Subgroups::ballot(Id condition) {
  if (!block_.is_native) {
    const Id bit = m_.binary(OpShiftLeftLogical, m_.resize(condition, 32), lane_);
    return tally(Op::AtomicOr, bit, own_slot());
  }
  const Id words = native(OpGroupNonUniformBallot, m_.type(OpTypeVector, {m_.integer(32), 4}), {condition});
  return m_.op(OpCompositeExtract, m_.integer(32), {words, 0});
}

Id Subgroups::reduce(Op op, Type type, Id value) {
  if (type == Type::Bool) {
    if (op == Op::And) return m_.invert(m_.is_nonzero(ballot(m_.invert(value))));
    const Id lanes = ballot(value);
    return m_.is_nonzero(op == Op::Or ? lanes : m_.masked(m_.op(OpBitCount, m_.integer(32), {lanes}), 1));
  }
  if (is_word(type)) return reduce_words(op, type, value);
  for (u32 distance = subgroup_size / 2; distance > 0; distance /= 2) {
    const Id other = exchange(value, m_.binary(OpBitwiseXor, lane_, m_.word(distance)));
    value = arithmetic_.combine(op, type, value, other);
  }
  return value;
}

Id Subgroups::reduce_words(Op op, Type type, Id value) {
  if (block_.is_native)
    return native(native_reduction(op, is_signed(type)), m_.integer(32),
                  {raw(spv::GroupOperation::Reduce), value});
  // With the identity's bits flipped, 0 is the identity, `and` is `or`, and every order is that of `max` on
  // `u32`.
  const Id identity = m_.word(identity_of(op, type));
  const Id flipped = m_.binary(OpBitwiseXor, value, identity);
  return m_.binary(OpBitwiseXor, tally(atomic_reduction(op), flipped, own_slot()), identity);
}

Id Subgroups::sum_of_lower_lanes(Type type, Id value) {
  if (block_.is_native && is_word(type))
    return native(OpGroupNonUniformIAdd, m_.integer(32), {raw(spv::GroupOperation::ExclusiveScan), value});
  const auto from_below = [&](Id sum, u32 distance) {
    return exchange(sum, m_.masked(m_.binary(OpISub, lane_, m_.word(distance)), subgroup_size - 1));
  };
  Id sum = value;
  for (u32 distance = 1; distance < subgroup_size; distance *= 2) {
    const Id longer = arithmetic_.combine(Op::Add, type, sum, from_below(sum, distance));
    sum = m_.select(m_.below(lane_, m_.word(distance)), sum, longer);
  }
  if (!is_float(type)) return m_.binary(OpISub, sum, value);
  const Id lower = from_below(sum, 1);
  return m_.or_zero(m_.is_nonzero(lane_), lower);
}

}  // namespace lockstep::vulkan
