// The optimizer: how fast it is, on which device, and from which size it pays.
#include <fmt/core.h>
#include <lockstep/optimizer.h>
#include <lockstep/text.h>
#include <malloc.h>

#include <algorithm>
#include <random>

#include "harness/workload.h"
#include "support/system_files.h"

namespace bench {
namespace {

using namespace lockstep;

constexpr std::string_view header = "kernel k(a: in u32[], out: out u32[len(a)]) {\n";

/// Exactly this many statements, in chains of `depth`, which also read the chain before. One step in four has
/// something to fold or simplify, and one chain in four repeats the one before.
std::string chains(u32 statements, u32 depth) {
  std::string source(header);
  for (u32 chain = 0; chain < statements / depth; ++chain) {
    const u32 model = chain - (chain % 4 == 3 ? 1 : 0);
    std::mt19937 random(model);
    source += fmt::format("let v{}_0 = a[gid.x + {}];\n", chain, model);
    for (u32 i = 1; i + 1 < depth; ++i) {
      const std::string last = fmt::format("v{}_{}", chain, i - 1);
      const std::string other = fmt::format("v{}_{}", model == 0 ? 0 : model - 1, random() % i);
      constexpr std::array forms = {"{0} * {2} + {1}", "{0} ^ {1}",  "rotl({0}, {2})", "{0} - {1}",
                                    "{0} + {2}",       "{1} + ~{0}", "{0} * 1 ^ {2}",  "{0} + (2 + {2})"};
      const char* const form = forms[random() % forms.size()];
      source += fmt::format("let v{}_{} = {};\n", chain, i,
                            fmt::format(fmt::runtime(form), last, other, random() | 1));
    }
    source += fmt::format("atomic_xor(out[gid.x], v{}_{});\n", chain, depth - 2);
  }
  return source + "}\n";
}

/// Rules of five statements that test a record's fields. With `is_redundant`, every other rule has the tests
/// of an earlier one.
std::string rule_set(u32 statements, bool is_redundant) {
  std::string source = std::string(header) + "var score = 0;\n";
  std::mt19937 choices(1);
  for (u32 rule = 0; rule < statements / 5; ++rule) {
    std::mt19937 random(is_redundant && rule % 2 == 1 ? choices() % rule / 2 * 2 : rule);
    const std::array<u64, 5> k = {random() % 64, random() % 64, random() | 1, random(), random()};
    source += fmt::format("let p{0} = a[gid.x + {1}] * {3};\nlet q{0} = a[gid.x + {2}] ^ {4};\n", rule, k[0],
                          k[1], k[2], k[3]);
    source +=
        fmt::format("let h{0} = p{0} + (q{0} >> 3);\nlet hit{0} = h{0} < {1} && p{0} != q{0};\n", rule, k[4]);
    source += fmt::format("score = score * 3 + u32(hit{});\n", rule);
  }
  return source + "out[gid.x] = score;\n}\n";
}

std::vector<u32> results_of(const Kernel& kernel) {
  std::vector<u32> input(100);
  std::ranges::generate(input, std::mt19937(2));
  return kernel.run(input, Grid{1}).get<u32>("out");
}

std::vector<u32> expected_of(const Program& program) {
  return results_of(open_device("reference").load(program));
}

Row time_warm(Optimizer& optimizer, const std::string& workload, const std::string& source) {
  const Program program = parse(source);
  Optimized result = optimizer.run(program);
  const double seconds = median_seconds([&] { result = optimizer.run(program); });
  require_correct(expected_of(result.program) == expected_of(program), "the optimized program's result");
  return {.workload = workload,
          .ours = seconds,
          .note = fmt::format("{} to {} rows; passes {:.1f} ms, host {:.1f} ms", program.row_count(),
                              result.program.row_count(), 1e3 * result.stats.device_seconds,
                              1e3 * result.stats.host_seconds)};
}

/// The sum of the `seconds` of `lockstep opt` in a new process.
double opt_seconds(const ScratchFolder& scratch, const std::string& source, const std::string& device) {
  const std::string json = run_program({beside_program("lockstep"), "opt", scratch.write("k.lk", source),
                                        "--device", device, "--json"},
                                       {"LOCKSTEP_CACHE_DIR=" + scratch.path("cache")})
                               .output;
  double seconds = 0;
  for (const std::string_view key : {"\"load\":", "\"passes\":", "\"host\":"})
    seconds += std::stod(json.substr(json.rfind(key) + key.size()));
  return seconds;
}

double median_opt_seconds(const ScratchFolder& scratch, const std::string& source, const std::string& device,
                          u32 runs) {
  std::vector<double> seconds(runs);
  std::ranges::generate(seconds, [&] { return opt_seconds(scratch, source, device); });
  return median(seconds);
}

void time_cold(const Run& run) {
  const ScratchFolder scratch;
  run.add({.workload = "optimizing 50 statements, cold",
           .ours = median_opt_seconds(scratch, chains(50, 10), "auto", 15),
           .limit = 10e-3});
}

/// How much the process grows, from an optimizer that has its kernels to one that has run.
double bytes_to_optimize(const Device& device, u32 statements) {
  const auto resident = [] {
    return 1024.0 * static_cast<double>(system_number("/proc/self/smaps_rollup", "Rss:").value());
  };
  const Program program = parse(chains(statements, 100));
  Optimizer optimizer(device);
  optimizer.run(parse(chains(100, 100)));
  malloc_trim(0);
  const double before = resident();
  const Optimized result = optimizer.run(program);
  return resident() - before;
}

void measure_memory(const Run& run) {
  const double smaller = bytes_to_optimize(run.device, 10'000);
  run.add({.workload = "memory to optimize 100,000",
           .ours = bytes_to_optimize(run.device, 100'000),
           .peer = "12 x 10,000",
           .theirs = 12 * smaller,
           .least_ratio = 1,
           .unit = Unit::Bytes});
}

void time_large(const Run& run) {
  Optimizer optimizer(run.device);
  const Row smaller = time_warm(optimizer, "optimizing 10,000 statements", chains(10'000, 100));
  run.add(smaller);
  Row wide = time_warm(optimizer, "optimizing 100,000 statements", chains(100'000, 100));
  wide.limit = run.on_gpu() ? 30e-3 : 100e-3;
  run.add(wide);
  run.add({.workload = "optimizing ten times as much",
           .ours = wide.ours,
           .peer = "12 x 10,000",
           .theirs = 12 * smaller.ours,
           .least_ratio = 1});
  Row chain = time_warm(optimizer, "optimizing a chain of 100,000", chains(100'000, 100'000));
  chain.limit = 1;
  run.add(chain);
}

/// Each device against the next smaller one: warm, and in a new process whose kernel cache is filled.
void compare_devices(const Run& run) {
  const std::string other_name = run.on_gpu() ? "cpu" : "reference";
  Optimizer ours(run.device);
  Optimizer other(open_device(other_name));
  const ScratchFolder scratch;
  run.add({.workload = "optimizing with an empty cache",
           .ours = opt_seconds(scratch, chains(100, 100), run.device.name())});
  opt_seconds(scratch, chains(100, 100), other_name);
  using Sizes = std::array<u32, 4>;
  for (const u32 size :
       run.on_gpu() ? Sizes{1'000, 10'000, 30'000, 100'000} : Sizes{100, 1'000, 3'000, 10'000}) {
    const std::string source = chains(size, 100);
    Row warm = time_warm(ours, fmt::format("optimizing {}, warm", size), source);
    warm.peer = other_name;
    warm.theirs = time_warm(other, "", source).ours;
    run.add(warm);
    const u32 runs = run.on_gpu() ? 1 : 3;
    run.add({.workload = fmt::format("optimizing {}, new process", size),
             .ours = median_opt_seconds(scratch, source, run.device.name(), runs),
             .peer = other_name,
             .theirs = median_opt_seconds(scratch, source, other_name, runs)});
  }
}

/// With no kernel cache, which is the optimizer's worst case: it may have to compile its own kernels.
Row time_compiling(const Device& device, u32 statements, bool is_redundant) {
  const Program program = parse(rule_set(statements, is_redundant));
  const std::vector<u32> expected = expected_of(program);
  const auto time = [&](Optimize choice) {
    std::optional<Kernel> kernel;
    const double seconds = seconds_of([&] { kernel = compile(device, program, choice); });
    require_correct(results_of(*kernel) == expected, "the rule set's result");
    return seconds;
  };
  return {.workload =
              fmt::format("optimize and compile {}{}", statements, is_redundant ? ", half redundant" : ""),
          .ours = time(Optimize::Always),
          .note = fmt::format("{} rows", program.row_count()),
          .peer = "compile alone",
          .theirs = time(Optimize::Never)};
}

Device without_cache(const Run& run) {
  const Device device = open_device(run.device.name(), {.kernel_cache_bytes = 0});
  time_compiling(device, 5, false);
  return device;
}

void time_rule_set(const Run& run) {
  Row row = time_compiling(without_cache(run), 20'000, true);
  row.least_ratio = 1;
  run.add(row);
}

void find_where_it_pays(const Run& run) {
  const Device device = without_cache(run);
  for (const u32 size : {50, 200, 1'000, 4'000}) {
    for (const bool is_redundant : {true, false}) run.add(time_compiling(device, size, is_redundant));
  }
}

const Registration memory("optimizer/memory", {"cpu"}, measure_memory);
const Registration cold("optimizer/cold", {"cpu"}, time_cold);
const Registration large("optimizer/large", {"cpu", "cuda"}, time_large);
const Registration devices("optimizer/devices", {"cpu", "cuda"}, compare_devices);
const Registration rules("optimizer/rule-set", {"cpu", "cuda"}, time_rule_set);
const Registration pays("optimizer/pays", {"cpu", "cuda"}, find_where_it_pays);

}  // namespace
}  // namespace bench
