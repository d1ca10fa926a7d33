// Makes specs of the checks in parallel_checks.cpp.
#include "conform/specs/parallel.h"

#include <algorithm>
#include <mutex>

#include "conform/samples.h"
#include "conform/specs/builtin.h"

namespace lockstep::conform {
namespace {

/// Around a subgroup, and around the tiles and shares of either schedule. A quick run has the first eight.
constexpr std::array<u32, 24> edge_lengths = {0,    1,    33,   257,  1025, 4609, 6145,  32769,
                                              2,    31,   32,   255,  256,  1024, 2048,  2305,
                                              3073, 4095, 4096, 4097, 4608, 6144, 16385, 200'003};
/// A case here costs as much as several of a single kernel.
constexpr u32 cost_of_a_case = 4;

/// Rises with the number that the bits stand for.
u64 rank_of(Type type, u64 bits) {
  const u64 sign = all_ones(type) / 2 + 1;
  if (is_float(type) && bits >= sign) return ~bits & all_ones(type);
  return is_float(type) || is_signed(type) ? bits ^ sign : bits;
}

Values patterned_values(Type type, DataPattern pattern, u32 length, Random& random) {
  if (pattern == DataPattern::Ordinary) return random_values(type, length, 0, random);
  if (pattern == DataPattern::Wild) return random_values(type, length, 100, random);
  if (pattern == DataPattern::Few || pattern == DataPattern::Equal) {
    const std::array choices = {random.pick(edge_values(type)), random.pick(edge_values(type)),
                                ordinary_value(type, random), small_value(type, random.below(8))};
    const u64 one = random.pick(choices);
    return tabulate(type, length,
                    [&](u32) { return pattern == DataPattern::Few ? random.pick(choices) : one; });
  }
  std::vector<u64> sorted(length);
  for (u64& bits : sorted) bits = ordinary_value(type, random);
  std::ranges::sort(sorted, {}, [&](u64 bits) { return rank_of(type, bits); });
  return tabulate(type, length,
                  [&](u32 i) { return sorted[pattern == DataPattern::Sorted ? i : length - 1 - i]; });
}

std::vector<Case> cases_of(const ParallelCheck& check, u64 seed, u32 count) {
  Random random(seed, check.id);
  std::vector<Case> cases;
  for (u32 i = 0; i < count / cost_of_a_case; ++i) {
    const u32 length = i < edge_lengths.size() ? edge_lengths[i] : random.below(u64{2} << random.below(14));
    const u32 pattern = random.below(data_pattern_names.size());
    const u32 used = random.percent(70) ? no_count : random.below(length + 2);
    cases.push_back({std::string(data_pattern_names[pattern]) + "/" + std::to_string(i),
                     parallel_inputs(check, static_cast<DataPattern>(pattern), length, used, random)});
  }
  return cases;
}

/// Keeps a spec's kernels from one case to the next.
class Runner {
 public:
  ValueList run(const ParallelCheck& check, const Device& device, const ValueList& inputs) {
    const std::scoped_lock lock(mutex_);
    if (!algorithms_ || algorithms_->device() != device) algorithms_.emplace(device);
    ValueList outputs = check.run(*algorithms_, inputs);
    algorithms_->release_scratch();
    return outputs;
  }

 private:
  std::mutex mutex_;
  std::optional<parallel::Algorithms> algorithms_;
};

Signature signature_of(const ParallelCheck& check) {
  Random random(0, check.id);
  const ValueList inputs = parallel_inputs(check, DataPattern::Ordinary, 0, no_count, random);
  Signature signature;
  for (const Values& input : inputs) {
    const auto least = static_cast<u32>(input.size());
    signature.inputs.push_back(
        {"input" + std::to_string(signature.inputs.size()), input.type, Operand::Shape::Array, least});
  }
  for (const Values& output : check.serial(inputs)) signature.outputs.push_back(output.type);
  return signature;
}

}  // namespace

ValueList parallel_inputs(const ParallelCheck& check, DataPattern pattern, u32 length, u32 count,
                          Random& random) {
  ValueList inputs = {patterned_values(check.type, pattern, length, random), Values::scalar(count)};
  if (check.complete) check.complete(inputs, random);
  return inputs;
}

std::vector<Spec> parallel_specs() {
  std::vector<Spec> specs;
  for (const ParallelCheck& check : parallel_checks()) {
    if (!check.is_standard) continue;
    specs.push_back({.id = check.id,
                     .signature = signature_of(check),
                     .reference = [check](const Case& test) { return check.serial(test.inputs); },
                     .workgroups = {1},  // The kernels have their own.
                     .generator = [check](u64 seed, u32 count) { return cases_of(check, seed, count); },
                     .runner = [check, runner = std::make_shared<Runner>()](
                                   const Device& device,
                                   const Case& test) { return runner->run(check, device, test.inputs); }});
  }
  return specs;
}

}  // namespace lockstep::conform
