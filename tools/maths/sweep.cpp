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
        let x = bitcast<f32>(select(gid.x < magnitudes, first + gid.x * step,
                                    (first + (gid.x - magnitudes) * step) | 0x80000000));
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

  /// The positive inputs come first, and then the same with a minus.
  void check_block(u32 first, u32 magnitudes) {
    for (std::vector<u32>* words : {&inputs_, &expected_, &results_})
      words->resize(std::size_t{2} * magnitudes);
    const u32 step = step_;
    for (std::size_t i = 0; i < magnitudes; ++i) inputs_[i] = first + static_cast<u32>(i) * step;
    for (std::size_t i = 0; i < magnitudes; ++i) inputs_[magnitudes + i] = inputs_[i] | sign_bit;
    ask_oracle(magnitudes);
    for (std::size_t device = 0; device < kernels_.size(); ++device) {
      kernels_[device].run(first, step, magnitudes, into(results_));
      compare(found.verdicts[device]);
    }
  }

  SweepResult found;

 private:
  void ask_oracle(std::size_t magnitudes) {
    const Symmetry symmetry = function_.symmetry;
    const std::size_t asked = symmetry == Symmetry::None ? inputs_.size() : magnitudes;
    std::vector<u32> near_ties;
    function_.round_all(std::span(inputs_).first(asked), expected_, near_ties);
    for (std::size_t i = asked; i < inputs_.size(); ++i)
      expected_[i] = mirrored(symmetry, expected_[i - asked]);
    found.near_ties += near_ties.size();
    for (const u32 input : near_ties) {
      if (function_.distance_to_tie(std::bit_cast<f32>(input)) < hard_distance)
        found.hardest.push_back(input);
    }
  }

  void compare(Verdict& verdict) const {
    verdict.checked += results_.size();
    if (results_ == expected_) return;
    for (u32 i = 0; i < results_.size(); ++i) {
      if (results_[i] != expected_[i] && ++verdict.wrong <= Verdict::most_listed)
        verdict.mistakes.push_back({inputs_[i], results_[i], expected_[i]});
    }
  }

  const Oracle& function_;
  u32 step_;
  std::vector<Kernel> kernels_;
  std::vector<u32> inputs_;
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
    kernels.reserve(worker.size());
    for (const Device& device : worker) kernels.push_back(device.load(program));
    parts.push_back(std::async(std::launch::async, work, std::move(kernels)));
  }
  SweepResult total;
  for (std::future<SweepResult>& part : parts) merge(total, part.get());
  return total;
}

}  // namespace lockstep::maths
