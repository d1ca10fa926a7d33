// What the runtime too must know of `lower/deferred_writes.h`.
#include <bit>

#include "ir/signature.h"
#include "lower/deferred_writes.h"

namespace lockstep::lower {

PlaneFormat format_of(const Channel& channel) {
  const bool is_wide = size_of(channel.type) == 8;
  const u32 fraction_bits = is_wide ? 52 : 23;
  if (!channel.is_float_sum()) return {fraction_bits, 1, 1, 0};
  return is_wide ? PlaneFormat{fraction_bits, 66, 2, 32} : PlaneFormat{fraction_bits, 9, 1, 4};
}

Type Channel::mask_type() const { return format_of(*this).carry_bit() < 32 ? Type::U32 : Type::U64; }

u32 Channel::mark_bytes() const { return format_of(*this).carry_bit() / 8 * 8 + 8; }

u64 Channel::all_planes() const { return is_float_sum() ? (u64{2} << format_of(*this).carry_bit()) - 1 : 1; }

u64 Channel::usual_planes() const {
  const PlaneFormat format = format_of(*this);
  return is_float_sum() ? u64{3} << (format.plane_of_one / format.group - 1) : 1;
}

u32 Channel::plane_count(u64 mask) const {
  const PlaneFormat format = format_of(*this);
  const u64 carries = mask & u64{1} << format.carry_bit();
  return std::popcount(mask ^ carries) * format.group * (carries != 0 ? 2 : 1);
}

bool has_deferred_writes(const Program& program) {
  return !Signature::of(program).lists.empty() || program.uses(Op::Accumulate) ||
         program.uses(Op::AccumulateMin) || program.uses(Op::AccumulateMax);
}

}  // namespace lockstep::lower
