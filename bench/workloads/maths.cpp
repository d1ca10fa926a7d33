// The correctly rounded functions, against glibc's and CUDA's own, which are not.
#include "peers/maths.h"

#include <fmt/core.h>
#include <lockstep/text.h>

#include <atomic>
#include <bit>
#include <cmath>

#include "harness/data.h"
#include "harness/workload.h"

namespace bench {
namespace {

using namespace lockstep;

constexpr u32 most_units_apart = 4;  // CUDA's least exact function, `tanf`, is specified to this.

/// The inputs are spread evenly over a range in which the peer has no slow path.
struct Range {
  std::string_view function;
  float low;
  float high;
};

constexpr std::array<Range, 13> ranges = {{{"exp", -10, 10},
                                           {"exp2", -10, 10},
                                           {"log", 0.001F, 100},
                                           {"log2", 0.001F, 100},
                                           {"sin", -10, 10},
                                           {"cos", -10, 10},
                                           {"tan", -10, 10},
                                           {"asin", -1, 1},
                                           {"acos", -1, 1},
                                           {"atan", -10, 10},
                                           {"sinh", -10, 10},
                                           {"cosh", -10, 10},
                                           {"tanh", -5, 5}}};

std::span<float> floats(const Words& words) {
  return {reinterpret_cast<float*>(words.span().data()), words.span().size()};
}

bool nearly_equal(const Words& ours, const Words& theirs) {
  std::atomic<bool> holds = true;
  in_parallel(ours.span().size(), [&](u64 begin, u64 end) {
    for (u64 i = begin; i < end; ++i) {
      if (std::max(ours[i], theirs[i]) - std::min(ours[i], theirs[i]) > most_units_apart) holds = false;
    }
  });
  return holds;
}

void measure_maths(const Run& run) {
  const u64 count = run.on_gpu() ? 1 << 28 : 1 << 24;
  const Words fractions = Words::random_floats(count, 1);
  const Words inputs(count);
  const Words ours(count);
  const Words theirs(count);
  const Buffer<float> x = run.device.allocate<float>(count);
  const Buffer<float> y = run.device.allocate<float>(count);
  for (const Range& range : ranges) {
    in_parallel(count, [&](u64 begin, u64 end) {
      for (u64 i = begin; i < end; ++i)
        floats(inputs)[i] = range.low + floats(fractions)[i] * (range.high - range.low);
    });
    x.write(floats(inputs));
    const Kernel kernel = run.device.load(parse(fmt::format(
        "kernel map(x: in f32[], y: out f32[len(x)]) {{ y[gid.x] = {}(x[gid.x]); }}", range.function)));

    Row row{.workload = fmt::format("{} 2^{}", range.function, std::countr_zero(count)),
            .ours = median_seconds([&] { kernel.run(x, y); }),
            .peer = run.on_gpu() ? "CUDA C++" : "glibc",
            .least_ratio = run.on_gpu() ? 0.5 : 1};
    row.note = rate(static_cast<double>(count), row.ours, "value");
    const MathsCall call{range.function, floats(inputs).data(), floats(theirs).data(), count, run.threads()};
    double seconds = 0;
    if (call_peer<MathsPeer>(run.on_gpu() ? "cuda" : "openmp", "maths_map", call, timer_into(seconds))) {
      y.read(floats(ours));
      require_correct(nearly_equal(ours, theirs), std::string(range.function));
      row.theirs = seconds;
    }
    run.add(row);
  }
}

const Registration maths_functions("maths/functions", {"cpu", "cuda"}, measure_maths);

}  // namespace
}  // namespace bench
