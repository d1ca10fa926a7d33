// `accumulate` and `append`, which are exact and ordered, against plain atomics, which are neither.
#include "peers/scatter.h"

#include <fmt/core.h>
#include <lockstep/text.h>

#include <algorithm>
#include <cmath>

#include "harness/data.h"
#include "harness/workload.h"

namespace bench {
namespace {

using namespace lockstep;

/// A nearby index is one of this many around the place that is as far through the cells as its add is
/// through the adds.
constexpr u64 neighbourhood = 64;

struct Pattern {
  u32 log_cells;
  bool is_nearby;
  double gpu_ratio;
};

/// OpenMP takes seconds where its threads fight over a few cache lines.
u32 log_adds(const Run& run, u32 log_cells = 0) { return run.on_gpu() || log_cells > 8 ? 26 : 22; }

template <class T>
std::span<T> elements_of(const HostBlock& block) {
  return {reinterpret_cast<T*>(block.bytes().data()), block.bytes().size() / sizeof(T)};
}

/// The sum of two uniform draws with all their digits, so that the values have both signs and many exponents.
template <class T>
T addend(u64 i) {
  return static_cast<T>(std::ldexp(static_cast<f64>(static_cast<i64>(random_bits(2, i))), -63) +
                        std::ldexp(static_cast<f64>(static_cast<i64>(random_bits(3, i))), -63));
}

template <class T>
void compare_scatter_add(const Run& run, const Kernel& kernel, const Pattern& pattern) {
  const u64 count = u64{1} << log_adds(run, pattern.log_cells);
  const u64 cells = u64{1} << pattern.log_cells;
  const Words indices(count);
  const HostBlock value_block(count * sizeof(T));
  const std::span<T> values = elements_of<T>(value_block);
  in_parallel(count, [&](u64 begin, u64 end) {
    for (u64 i = begin; i < end; ++i) {
      const u64 bits = random_bits(1, i);
      indices.span()[i] = (pattern.is_nearby ? i * cells / count + bits % neighbourhood : bits) % cells;
      values[i] = addend<T>(i);
    }
  });

  const Buffer<u32> resident_indices = run.device.upload(indices.span());
  const Buffer<T> resident_values = run.device.upload(values);
  const Buffer<T> totals = run.device.allocate<T>(cells);
  kernel.run(resident_indices, resident_values, totals);
  const std::vector<T> ours = totals.read();
  Row row{.workload =
              fmt::format("scatter-add 2^{} {} into 2^{} {}", log_adds(run, pattern.log_cells),
                          name_of(type_of<T>), pattern.log_cells, pattern.is_nearby ? "nearby" : "random"),
          .ours = median_seconds([&] { kernel.run(resident_indices, resident_values, totals); }),
          .peer = run.on_gpu() ? "atomicAdd" : "OpenMP atomic",
          .least_ratio = run.on_vulkan() ? 0 : (run.on_gpu() ? pattern.gpu_ratio : 1.5)};
  row.note = rate(static_cast<double>(count), row.ours, "adds");

  const HostBlock theirs(cells * sizeof(T));
  const ScatterCall call{indices.span().data(), values.data(), count,
                         theirs.bytes().data(), cells,         run.threads()};
  double seconds = 0;
  if (call_peer<ScatterPeer>(run.on_gpu() ? "cuda" : "openmp",
                             fmt::format("scatter_add_{}", name_of(type_of<T>)), call, timer_into(seconds))) {
    // Each of the peer's adds rounds a partial sum, whose size grows with the root of their number.
    const T tolerance =
        16 * std::numeric_limits<T>::epsilon() * static_cast<T>((count >> pattern.log_cells) + 16);
    require_correct(std::ranges::equal(ours, elements_of<T>(theirs),
                                       [&](T a, T b) { return std::abs(a - b) <= tolerance; }),
                    row.workload);
    row.theirs = seconds;
  }
  run.add(row);
}

template <class T>
void measure_scatter_add(const Run& run, std::initializer_list<Pattern> patterns) {
  const Kernel kernel = run.device.load(parse(fmt::format(
      "kernel scatter_add(indices: in u32[], values: in {0}[], totals: inout {0}[]) threads(len(values)) {{"
      "  if gid.x < len(values) {{ accumulate(totals[indices[gid.x]], values[gid.x]); }}"
      "}}",
      name_of(type_of<T>))));
  for (const Pattern& pattern : patterns) compare_scatter_add<T>(run, kernel, pattern);
}

void measure_append(const Run& run) {
  const u64 count = u64{1} << log_adds(run);
  const Words values = Words::random(count, 1);
  const Buffer<u32> resident = run.device.upload(values.span());
  const Kernel kernel = run.device.load(
      parse("kernel keep_below(values: in u32[], limit: u32, kept: out u32[]) over(i < len(values)) {"
            "  if values[i] < limit { append(kept, values[i]); }"
            "}"));
  for (const u32 percent : {1, 50, 99}) {
    const u32 limit = all_ones(Type::U32) / 100 * percent;
    const auto keep = [&] { return kernel.run(resident, limit, Buffer<u32>()).list<u32>("kept"); };
    std::vector<u32> expected;
    std::ranges::copy_if(values.span(), std::back_inserter(expected),
                         [&](u32 value) { return value < limit; });
    Row row{.workload = fmt::format("append {}% of 2^{}", percent, log_adds(run)),
            .ours = median_seconds(keep),
            .peer = run.on_gpu() ? "atomicAdd" : "OpenMP atomic",
            .least_ratio = run.on_gpu() && !run.on_vulkan() ? 0.5 : 0};
    require_correct(keep().read() == expected, row.workload);
    row.note = rate(static_cast<double>(count), row.ours, "elements");
    if (auto* peer =
            reinterpret_cast<AppendPeer*>(find_peer(run.on_gpu() ? "cuda" : "openmp", "append_below"))) {
      const std::size_t found =
          peer(values.span().data(), count, limit, run.threads(), timer_into(row.theirs.emplace()));
      require_correct(found == expected.size(), "the peer's list");
    }
    run.add(row);
  }
}

const Registration narrow("scatter/f32", {"cpu", "cuda", "vulkan"}, [](const Run& run) {
  measure_scatter_add<f32>(run, {{0, false, 0},
                                 {8, false, 1.5},
                                 {14, false, 0.5},
                                 {20, false, 0.5},
                                 {22, false, 0.5},
                                 {24, false, 0.5},
                                 {14, true, 0.5},
                                 {20, true, 0.5},
                                 {24, true, 0.25}});
});
const Registration wide("scatter/f64", {"cpu", "cuda", "vulkan"}, [](const Run& run) {
  measure_scatter_add<f64>(run, {{14, false, 0.35}, {20, false, 0.35}, {24, false, 0.35}});
});
const Registration lists("scatter/append", {"cpu", "cuda", "vulkan"}, measure_append);

}  // namespace
}  // namespace bench
