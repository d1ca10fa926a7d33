#include "lower/written_prefix.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/evaluate.h"

namespace lockstep::lower {
namespace {

using Kind = DigitConstraint::Kind;
using Numbers = std::array<u32, most_launch_values>;

constexpr u64 all_indices = u64{1} << 32;

/// The multiples of `step` below `count * step`.
struct Progression {
  u64 step;
  u64 count;
};

/// The numbers below the result are sums of one term from each progression.
u64 gapless_sums(std::span<Progression> progressions) {
  std::ranges::sort(progressions, {}, &Progression::step);
  u64 end = 1;
  for (const auto [step, count] : progressions) {
    if (step <= end) end = std::min(end + step * (count - 1), all_indices);
  }
  return end;
}

/// One group of stores in one launch. Each constraint joins its digits into one, until only the index is
/// left.
class Coverage {
 public:
  Coverage(const SureStores& stores, const Numbers& numbers, Extent workgroup, Extent groups)
      : stores_(stores), numbers_(numbers) {
    const u32 lanes = lanes_in_a_row(workgroup);
    counts_ = {lanes, workgroup.x / lanes, workgroup.y, workgroup.z, groups.x, groups.y, groups.z};
    std::fill(counts_.begin() + digit::outermost_loop, counts_.end(), all_indices);
    for (u32 i = 0; i <= stores.constraint_count; ++i) {
      const DigitForm& form = i < stores.constraint_count ? stores.constraints[i].form : stores.index;
      std::ranges::transform(form.factors, factors_[i].begin(), [&](ValueId id) { return numbers[id]; });
    }
  }

  u64 written_elements() {
    if (std::ranges::count(counts_, 0) != 0) return 0;
    for (u32 i = 0; i < stores_.constraint_count; ++i) {
      if (!apply(i)) return 0;
    }
    std::array<u32, SureStores::most_bases> storage{};
    std::span bases(storage.data(), stores_.base_count);
    std::ranges::transform(stores_.bases.begin(), stores_.bases.begin() + std::ssize(bases), bases.begin(),
                           [&](ValueId id) { return numbers_[id]; });
    std::ranges::sort(bases);
    if (bases[0] != 0) return 0;
    gather(factors_[stores_.constraint_count]);
    while (bases.size() > 1) bases = without_first_progression(bases);
    return gapless_sums({progressions_.data(), progression_count_});
  }

 private:
  using Factors = std::array<u32, digit::count>;

  bool moves(const Factors& factors, u32 place) const { return factors[place] != 0 && counts_[place] > 1; }

  void gather(const Factors& factors, u32 unit = 1) {
    progression_count_ = 0;
    for (u32 place = 0; place < digit::count; ++place) {
      if (moves(factors, place))
        progressions_[progression_count_++] = {factors[place] / unit, counts_[place]};
    }
  }

  /// Leaves the starts of those runs of bases that repeat the first run.
  std::span<u32> without_first_progression(std::span<u32> bases) {
    const u64 step = bases[1];
    const auto run_from = [&](std::size_t first, std::size_t longest) {
      std::size_t length = 1;
      while (length < longest && first + length < bases.size() &&
             bases[first + length] == bases[first] + length * step)
        ++length;
      return length;
    };
    const std::size_t length = run_from(0, bases.size());
    progressions_[progression_count_++] = {step, length};
    std::size_t kept = 0;
    while (kept * length < bases.size() && run_from(kept * length, length) == length) {
      bases[kept] = bases[kept * length];
      ++kept;
    }
    return bases.first(kept);
  }

  /// Makes one digit of those that a constraint has. It takes the place of the one with the least factor.
  /// False if a later form tells them apart.
  bool join(u32 constraint, u32 least) {
    const Factors own = factors_[constraint];
    for (u32 place = 0; place < digit::count; ++place) {
      if (!moves(own, place)) continue;
      if (own[place] % own[least] != 0) return false;
      for (u32 later = constraint + 1; later <= stores_.constraint_count; ++later) {
        if (factors_[later][place] != factors_[later][least] * (own[place] / own[least])) return false;
      }
    }
    gather(own, own[least]);
    for (u32 place = 0; place < digit::count; ++place) {
      if (moves(own, place)) counts_[place] = 1;
    }
    counts_[least] = gapless_sums({progressions_.data(), progression_count_});
    return true;
  }

  bool apply(u32 number) {
    const DigitConstraint& constraint = stores_.constraints[number];
    const Factors& own = factors_[number];
    const u32 base = numbers_[constraint.form.base];
    const u32 limit = numbers_[constraint.limit];
    const bool divides = constraint.kind == Kind::Divides || constraint.kind == Kind::DividesByPowerOfTwo;
    if (base >= limit || (constraint.kind != Kind::Below && limit >= all_indices / 2)) return false;
    u32 least = digit::count;
    for (u32 place = 0; place < digit::count; ++place) {
      if (moves(own, place) && (least == digit::count || own[place] < own[least])) least = place;
    }
    if (least == digit::count) return !divides;
    if (!join(number, least)) return false;
    if (!divides) {
      counts_[least] = std::min<u64>(counts_[least], (limit - base - 1) / own[least] + 1);
      return true;
    }

    if (base != 0 || own[least] != 1) return false;
    if (constraint.kind == Kind::DividesByPowerOfTwo && !std::has_single_bit(limit)) return false;
    // A signed division gives the same below this.
    const u64 dividends = std::min(std::exchange(counts_[least], 1), all_indices / 2);
    counts_[constraint.quotient] = std::max<u64>(dividends / limit, 1);
    counts_[constraint.quotient + 1] = std::min<u64>(dividends, limit);
    for (u32 later = number + 1; later <= stores_.constraint_count; ++later) {
      factors_[later][constraint.quotient] += factors_[later][least] * limit;
      factors_[later][constraint.quotient + 1] += factors_[later][least];
    }
    return true;
  }

  const SureStores& stores_;
  const Numbers& numbers_;
  std::array<u64, digit::count> counts_{};
  std::array<Factors, SureStores::most_constraints + 1>
      factors_;  // Of each constraint, and then of the index.
  std::array<Progression, digit::count + SureStores::most_bases> progressions_;
  std::size_t progression_count_ = 0;
};

u32 number_of(const LaunchValue& value, const Numbers& earlier, const backend::Launch& launch) {
  if (value.op == Op::Const) return value.immediate;
  if (value.op == Op::GroupCount) return launch.groups[value.immediate];
  if (value.op == Op::Scalar || value.op == Op::Len)
    return static_cast<u32>(launch.bindings[value.immediate].value);
  return static_cast<u32>(
      evaluate(value.op, value.type, value.type, earlier[value.left], earlier[value.right], 0));
}

}  // namespace

backend::Range WrittenPrefixes::to_zero(u32 parameter, const backend::Launch& launch) const {
  const backend::Binding& buffer = launch.bindings[parameter];
  if (buffer.value == 0 || std::ranges::count(sure_.stores, parameter, &SureStores::parameter) == 0)
    return buffer.range;
  Numbers numbers;
  for (std::size_t i = 0; i < sure_.values.size(); ++i)
    numbers[i] = number_of(sure_.values[i], numbers, launch);
  u64 elements = 0;
  for (const SureStores& stores : sure_.stores) {
    if (stores.parameter == parameter && elements < buffer.value)
      elements = std::max(elements, Coverage(stores, numbers, workgroup_, launch.groups).written_elements());
  }
  const u64 written = std::min(elements, buffer.value) * (buffer.range.bytes / buffer.value);
  return {buffer.range.memory, buffer.range.offset + written, buffer.range.bytes - written};
}

}  // namespace lockstep::lower
