#include "backends/reference/team.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/reference/deferred_writes.h"

namespace lockstep::reference {
namespace {

using Lanes = std::array<u64, subgroup_size>;

/// `Bits` is the unsigned integer as wide as an element.
template <class Bits>
u64 read(const Array& array, u32 lane, u64 index) {
  Bits bits = 0;
  if (index < array.length)
    std::memcpy(&bits, array.data + lane * array.lane_stride + index * sizeof bits, sizeof bits);
  return bits;
}

template <class Bits>
void write(const Array& array, u32 lane, u64 index, Bits bits) {
  if (index < array.length)
    std::memcpy(array.data + lane * array.lane_stride + index * sizeof bits, &bits, sizeof bits);
}

/// Whether an element's bits are its value, and a store only drops high bits.
constexpr bool is_plain(Type element) {
  return is_integer(element) && element != Type::I8 && element != Type::I16;
}

template <class Visit>
void for_each_lane_in_order(LaneMask lanes, bool descending, Visit visit) {
  while (lanes != 0) {
    const u32 lane = descending ? std::bit_width(lanes) - 1 : std::countr_zero(lanes);
    visit(lane);
    lanes ^= 1U << lane;
  }
}

/// What an atomic leaves in its element.
u64 updated(const Instruction& atomic, u64 old, u64 operand, u64 replacement) {
  if (atomic.op == Op::AtomicExchange) return operand;
  if (atomic.op == Op::AtomicCas) return old == operand ? replacement : old;
  u64 combined = 0;
  atomic.function(&combined, &old, &operand, &operand, 1);
  return combined;
}

u64 reduce(Lanes values, LaneFunction combine) {
  for (u32 half = subgroup_size / 2; half > 0; half /= 2)
    combine(values.data(), values.data(), &values[half], values.data(), half);
  return values[0];
}

Lanes sums_below(Lanes values, LaneFunction add) {
  for (u32 distance = 1; distance < subgroup_size; distance *= 2) {
    const Lanes before = values;
    add(&values[distance], &before[distance], before.data(), before.data(), subgroup_size - distance);
  }
  std::shift_right(values.begin(), values.end(), 1);
  values[0] = 0;
  return values;
}

}  // namespace

Team::Team(const Job& job, GroupState& group, DeferredWrites& deferred, Observer* observer, u32 first,
           u32 size)
    : job_(job),
      group_(group),
      deferred_(deferred),
      observer_(observer),
      first_(first),
      size_(size),
      registers_(std::size_t{job.code.registers} * size),
      locals_(std::size_t{job.code.local_bytes} * size) {}

void Team::restart() {
  state_ = State::Running;
  next_ = 0;
  active_ = ~LaneMask{0} >> (subgroup_size - size_);
}

u64 Team::run(u64 steps, bool descending) {
  descending_ = descending;
  state_ = State::Running;
  const std::vector<Instruction>& rows = job_.code.instructions;
  u64 taken = 0;
  for (; taken < steps && state_ == State::Running; ++taken) {
    execute(rows[next_++]);
    if (next_ == rows.size()) state_ = State::Ended;
  }
  return taken;
}

SourcePosition Team::position() const {
  const ProgramData& program = job_.code.program.data();
  return loops_.empty() ? program.position : program.rows.positions[loops_.back().opener];
}

// Rows without an effect run in every lane. They are total, and only lanes that are here can use the result.
void Team::execute(const Instruction& row) {
  u64* result = lanes_of(row.result);
  const u64* a = lanes_of(row.operands[0]);
  // clang-format off
  switch (row.op) {
    LOCKSTEP_CASES(SOURCE) return read_source(row);
    LOCKSTEP_CASES(ARITHMETIC)
      return row.function(result, a, lanes_of(row.operands[1]), lanes_of(row.operands[2]), size_);
    case Op::Declare:
    case Op::Get: std::copy_n(a, size_, result); return;
    case Op::Set: return for_each_lane(active_, [&](u32 lane) { result[lane] = a[lane]; });
    LOCKSTEP_CASES(MEMORY)
    LOCKSTEP_CASES(ATOMIC) return access_memory(row);
    LOCKSTEP_CASES(SUBGROUP) return exchange_in_subgroup(row);
    LOCKSTEP_CASES(CONTROL) return steer(row);
    LOCKSTEP_CASES(LOWERED) throw InternalError("a lowered op reached the interpreter");
  }
  // clang-format on
}

void Team::read_source(const Instruction& row) {
  const std::span<u64> result(lanes_of(row.result), size_);
  const auto fill = [&](u64 value) { std::fill(result.begin(), result.end(), value); };
  const u64 axis = row.immediate;
  if (row.op == Op::Const) return fill(row.immediate);
  if (row.op == Op::Scalar) return fill(job_.parameters[row.immediate].value);
  if (row.op == Op::Len) return fill(array_of(row.immediate).length);
  if (row.op == Op::GroupId) return fill(group_.id[axis]);
  if (row.op == Op::GroupCount) return fill(job_.groups[axis]);
  if (row.op == Op::Lane) {
    for (u32 lane = 0; lane < size_; ++lane) result[lane] = (first_ + lane) % subgroup_size;
    return;
  }
  if (row.op != Op::GlobalId && row.op != Op::LocalId) throw InternalError("a source op has no meaning");
  const u32 origin = row.op == Op::GlobalId ? group_.id[axis] * job_.code.program.workgroup()[axis] : 0;
  const u32* local_ids = &job_.code.local_ids[axis][first_];
  std::transform(local_ids, local_ids + size_, result.begin(), [=](u32 id) { return origin + id; });
}

Array Team::array_of(SymbolId id) {
  const Code& code = job_.code;
  const Symbol& symbol = code.program.symbols()[id];
  if (symbol.is_buffer()) return {job_.parameters[id].data, job_.parameters[id].value, symbol.type};
  if (symbol.kind == SymbolKind::Shared)
    return {group_.shared.data() + code.array_offsets[id], symbol.length, symbol.type};
  if (symbol.kind == SymbolKind::Local)
    return {locals_.data() + code.array_offsets[id], symbol.length, symbol.type, code.local_bytes};
  return {const_cast<std::byte*>(symbol.contents.data()), symbol.length, symbol.type};  // Never written.
}

void Team::access_memory(const Instruction& row) {
  const Array array = array_of(row.immediate);
  const u32 size = size_of(array.element);
  if (row.op == Op::DeclareArray) {
    return for_each_lane(active_, [&](u32 lane) {
      std::fill_n(array.data + lane * array.lane_stride, array.length * size, std::byte{0});
    });
  }
  if (row.op == Op::Append) return append(row);
  if (observer_ != nullptr) {
    observer_->access(
        {next_ - 1, group_.number, first_, active_, lanes_of(row.operands[0]), lanes_of(row.operands[1])});
  }
  if (is_accumulation(row.op)) return accumulate(row);
  if (size == 1) access_elements<u8>(row, array);
  if (size == 2) access_elements<u16>(row, array);
  if (size == 4) access_elements<u32>(row, array);
  if (size == 8) access_elements<u64>(row, array);
}

template <class Bits>
void Team::access_elements(const Instruction& row, Array array) {
  u64* result = lanes_of(row.result);
  const u64* indices = lanes_of(row.operands[0]);
  const u64* values = lanes_of(row.operands[1]);
  const bool converts = !is_plain(array.element);

  if (row.op == Op::Load || row.op == Op::AtomicLoad) {
    for_each_lane(active_, [&](u32 lane) { result[lane] = read<Bits>(array, lane, indices[lane]); });
    if (converts)
      for_each_lane(active_, [&](u32 lane) { result[lane] = loaded_value(array.element, result[lane]); });
  } else if (row.op == Op::LoadWide) {
    const u32 bytes = size_of(row.type);
    for_each_lane(active_, [&](u32 lane) {
      u64 bits = 0;
      for (u32 i = 0; i < bytes; ++i) bits |= read<u8>(array, lane, indices[lane] + i) << (8 * i);
      result[lane] = bits;
    });
  } else if (row.op == Op::Store || row.op == Op::AtomicStore) {
    for_each_lane_in_order(active_, descending_, [&](u32 lane) {
      write<Bits>(array, lane, indices[lane],
                  converts ? stored_bits(array.element, values[lane]) : values[lane]);
    });
  } else {
    const u64* replacements = lanes_of(row.operands[2]);
    for_each_lane_in_order(active_, descending_, [&](u32 lane) {
      const u64 old = read<Bits>(array, lane, indices[lane]);
      write<Bits>(array, lane, indices[lane], updated(row, old, values[lane], replacements[lane]));
      result[lane] = old;
    });
  }
}

void Team::accumulate(const Instruction& row) {
  const ProgramData& program = job_.code.program.data();
  const Type type = program.operand_type(program.rows[next_ - 1]);
  const u64* indices = lanes_of(row.operands[0]);
  const u64* values = lanes_of(row.operands[1]);
  for_each_lane(active_, [&](u32 lane) {
    deferred_.accumulate(row.op, row.immediate, type, indices[lane], values[lane]);
  });
}

void Team::append(const Instruction& row) {
  const Extent size = job_.code.program.workgroup();
  const u64* values = lanes_of(row.operands[0]);
  for_each_lane(active_, [&](u32 lane) {
    u64 invocation = 0;
    for (std::size_t axis = 3; axis-- > 0;)
      invocation = (invocation * job_.groups[axis] + group_.id[axis]) * size[axis] +
                   job_.code.local_ids[axis][first_ + lane];
    deferred_.append(row.immediate, invocation, values[lane]);
  });
}

void Team::exchange_in_subgroup(const Instruction& row) {
  if (row.op == Op::SubgroupBarrier) return report_barrier();
  u64* result = lanes_of(row.result);
  const u64* operand = lanes_of(row.operands[0]);
  if (row.op == Op::Ballot) {
    std::fill_n(result, size_, where_true(operand));
    return;
  }

  Lanes values;
  values.fill(row.op == Op::Shuffle ? 0 : subgroup_identity(row.op, row.type));
  for_each_lane(active_, [&](u32 lane) { values[lane] = operand[lane]; });
  if (row.op == Op::Shuffle) {
    const u64* from = lanes_of(row.operands[1]);
    for_each_lane(active_,
                  [&](u32 lane) { result[lane] = from[lane] < subgroup_size ? values[from[lane]] : 0; });
  } else if (row.op == Op::SubgroupPrefixAdd) {
    std::copy_n(sums_below(values, row.function).begin(), size_, result);
  } else {
    std::fill_n(result, size_, reduce(values, row.function));
  }
}

LaneMask Team::where_true(const u64* values) const {
  LaneMask lanes = 0;
  for (u32 lane = 0; lane < size_; ++lane) lanes |= static_cast<LaneMask>(values[lane] & 1) << lane;
  return lanes & active_;
}

void Team::steer(const Instruction& row) {
  if (row.op == Op::If) {
    const LaneMask taken = where_true(lanes_of(row.operands[0]));
    other_arms_.push_back(active_ & ~taken);
    active_ = taken;
  } else if (row.op == Op::Else) {
    std::swap(active_, other_arms_.back());
  } else if (row.op == Op::End && job_.code.instructions[row.opener].op == Op::If) {
    active_ |= other_arms_.back();
    other_arms_.pop_back();
  } else if (row.op == Op::End) {
    end_pass(row.opener);
  } else if (row.op == Op::Loop) {
    loops_.push_back({next_ - 1});
  } else if (row.op == Op::For) {
    loops_.push_back({next_ - 1});
    std::copy_n(lanes_of(row.operands[0]), size_, lanes_of(row.result));
    leave_at_bound(row);
  } else if (row.op == Op::Break) {
    loops_.back().left |= std::exchange(active_, 0);
  } else if (row.op == Op::Continue) {
    loops_.back().continued |= std::exchange(active_, 0);
  } else if (row.op == Op::Return) {
    active_ = 0;
  } else if (row.op == Op::Trap) {
    throw job_.code.program.trap_error(row.immediate);
  } else if (is_barrier(row.op)) {
    report_barrier();
    state_ = row.op == Op::Barrier ? State::AtBarrier : State::AtGridBarrier;
  } else {
    throw InternalError("a control op has no meaning");
  }
  if (active_ == 0) next_ = row.block_end;
}

void Team::end_pass(RowId opener) {
  const Instruction& loop = job_.code.instructions[opener];
  active_ |= std::exchange(loops_.back().continued, 0);
  if (loop.op == Op::For) {
    const u64 wrap = all_ones(loop.type);
    for (u64& count : std::span(lanes_of(loop.result), size_)) count = (count + 1) & wrap;
    leave_at_bound(loop);
  }
  if (active_ != 0) {
    next_ = opener + 1;
  } else {
    active_ = loops_.back().left;
    loops_.pop_back();
  }
}

void Team::leave_at_bound(const Instruction& loop) {
  const u64* bound = lanes_of(loop.operands[1]);
  Lanes is_below;
  loop.function(is_below.data(), lanes_of(loop.result), bound, bound, size_);
  const LaneMask staying = where_true(is_below.data());
  loops_.back().left |= active_ & ~staying;
  active_ = staying;
}

void Team::report_barrier() const {
  if (observer_ != nullptr) observer_->barrier({next_ - 1, group_.number, first_, active_, nullptr, nullptr});
}

}  // namespace lockstep::reference
