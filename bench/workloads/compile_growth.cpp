// Kernels whose compile time would grow with the square of their length if LLVM got them as they are. Each
// is compiled at two sizes, ten times apart.
#include <fmt/core.h>
#include <lockstep/text.h>

#include "backends/cuda/ptx.h"
#include "harness/data.h"
#include "harness/workload.h"

namespace bench {
namespace {

using namespace lockstep;

/// In `line`, `{0}` is the line's number and `{1}` that of the next, counted around.
std::string lines(u32 count, std::string_view line) {
  std::string text;
  for (u32 i = 0; i < count; ++i) text += fmt::format(fmt::runtime(line), i, (i + 1) % count) + "\n";
  return text;
}

Program kernel_around(const std::string& body) {
  return parse("kernel k(a: in u32[], out: out u32[len(a)]) {\nvar x = a[gid.x];\n" + body +
               "out[gid.x] = x;\n}");
}

Program shuffles(u32 count) { return kernel_around(lines(count, "x += shuffle(x, x % 32);")); }

Program live_variables(u32 count) {
  return kernel_around(lines(count, "var v{0} = x + {0};") + "for i in 0..len(a) {\n" +
                       lines(count, "v{0} = v{0} * 3 + v{1};") + "}\n" + lines(count, "x ^= v{0};"));
}

Program divergent_loops(u32 count) {
  return kernel_around(lines(count, "for i in 0..x % 7 {{ x = x * 3 + i + {0}; }}"));
}

double time_for_cpu(const Program& program) {
  const Device uncached = open_device("cpu", {.kernel_cache_bytes = 0});
  std::optional<Kernel> kernel;
  const double seconds = seconds_of([&] { kernel = uncached.load(program); });
  const Words inputs = Words::random(64, 9);
  const auto result_of = [&](const Kernel& loaded) { return loaded.run(inputs.span()).get<u32>("out"); };
  require_correct(result_of(*kernel) == result_of(open_device("reference").load(program)),
                  "the long kernel's result");
  return seconds;
}

double time_for_ptx(const Program& program) {
  return seconds_of([&] { cuda::emit_ptx(program, cuda::oldest_architecture); });
}

void time_growth(const Run& run, std::string_view what, u32 count, Program (*make)(u32),
                 double (*time)(const Program&)) {
  time(make(2));  // LLVM sets itself up once.
  const double shorter = time(make(count));
  run.add({.workload = fmt::format("compiling {} {}", count, what), .ours = shorter});
  // About linear: quadratic growth would give 0.1.
  run.add({.workload = fmt::format("compiling {} {}", 10 * count, what),
           .ours = time(make(10 * count)),
           .peer = fmt::format("10 x {}", count),
           .theirs = 10 * shorter,
           .least_ratio = 0.6});
}

void time_all(const Run& run) {
  time_growth(run, "shuffles", 5, shuffles, time_for_cpu);
  time_growth(run, "live variables", 100, live_variables, time_for_cpu);
  time_growth(run, "loops to PTX", 100, divergent_loops, time_for_ptx);
}

const Registration growth("startup/compile-growth", {"cpu"}, time_all);

}  // namespace
}  // namespace bench
