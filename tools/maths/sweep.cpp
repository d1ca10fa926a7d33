#include "sweep.h"

#include <fmt/core.h>
#include <lockstep/text.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <future>

#include "hardest.h"

namespace lockstep::maths {
namespace {

/// Enough to hide a launch, and few enough for a core's caches.
constexpr u32 block_magnitudes = 1 << 17;

Program sweep_program(std::string_view call) {
  return parse(fmt::format(R"(
      kernel sweep(first: u32, step: u32, magnitudes: u32, y: out u32[2 * magnitudes]) {{
        let x = bitcast<f32>((first + (gid.x >> 1) * step) | (gid.x << 31));
        y[gid.x] = bitcast<u32>({});
      }})",
                           call));
}

/// One worker's share of a sweep.
class Share {
 public:
  Share(const Oracle& function, u32 step, std::vector<Kernel> kernels)
      : function_(function), step_(step), kernels_(std::move(kernels)) {
    found.verdicts.resize(kernels_.size());
  }

  void check_block(u32 first, u32 magnitudes) {
    expected_.resize(std::size_t{2} * magnitudes);
    results_.resize(expected_.size());
    for (std::size_t i = 0; i < expected_.size(); i += 2) {
      const u32 input = input_at(first, i);
      expected_[i] = expect(input);
      expected_[i + 1] = function_.symmetry == Symmetry::None ? expect(input | sign_bit)
                                                              : mirrored(function_.symmetry, expected_[i]);
    }
    for (std::size_t device = 0; device < kernels_.size(); ++device) {
      kernels_[device].run(first, step_, magnitudes, into(results_));
      compare(first, found.verdicts[device]);
    }
  }

  SweepResult found;

 private:
  u32 input_at(u32 first, u32 index) const { return (first + (index >> 1) * step_) | (index << 31); }

  u32 expect(u32 input) {
    const auto x = std::bit_cast<f32>(input);
    if (const std::optional<u32> clear = function_.rounded_if_clear(x)) return *clear;
    ++found.near_ties;
    if (function_.distance_to_tie(x) < hard_distance) found.hardest.push_back(input);
    return function_.rounded(x);
  }

  void compare(u32 first, Verdict& verdict) const {
    verdict.checked += results_.size();
    if (results_ == expected_) return;
    for (u32 i = 0; i < results_.size(); ++i) {
      if (results_[i] != expected_[i] && ++verdict.wrong <= Verdict::most_listed)
        verdict.mistakes.push_back({input_at(first, i), results_[i], expected_[i]});
    }
  }

  const Oracle& function_;
  u32 step_;
  std::vector<Kernel> kernels_;
  std::vector<u32> expected_;
  std::vector<u32> results_;
};

template <class T>
void append_and_sort(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
  std::ranges::sort(all);
}

void merge(SweepResult& total, const SweepResult& part) {
  total.near_ties += part.near_ties;
  append_and_sort(total.hardest, part.hardest);
  total.verdicts.resize(part.verdicts.size());
  for (std::size_t device = 0; device < part.verdicts.size(); ++device) {
    Verdict& verdict = total.verdicts[device];
    verdict.checked += part.verdicts[device].checked;
    verdict.wrong += part.verdicts[device].wrong;
    append_and_sort(verdict.mistakes, part.verdicts[device].mistakes);
    verdict.mistakes.resize(std::min(verdict.mistakes.size(), Verdict::most_listed));
  }
}

}  // namespace

SweepResult sweep(const Oracle& function, std::string_view call, std::span<const Worker> workers, u32 step) {
  const Program program = sweep_program(call);
  const u64 magnitudes = (u64{sign_bit} + step - 1) / step;
  std::atomic<u64> next = 0;
  const auto work = [&](std::vector<Kernel> kernels) {
    Share share(function, step, std::move(kernels));
    for (u64 begin = 0; (begin = next.fetch_add(block_magnitudes)) < magnitudes;)
      share.check_block(begin * step, std::min<u64>(block_magnitudes, magnitudes - begin));
    mpfr_free_cache();  // Of this thread.
    return std::move(share.found);
  };

  std::vector<std::future<SweepResult>> parts;
  for (const Worker& worker : workers) {
    // One after another, so that all but the first find their code in the kernel cache.
    std::vector<Kernel> kernels;
    for (const Device& device : worker) kernels.push_back(device.load(program));
    parts.push_back(std::async(std::launch::async, work, std::move(kernels)));
  }
  SweepResult total;
  for (std::future<SweepResult>& part : parts) merge(total, part.get());
  return total;
}

}  // namespace lockstep::maths
