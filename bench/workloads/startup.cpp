// What a user waits for before any data moves: the command line, the C++ compiler, and Lockstep's own
// compiler.
#include <fmt/core.h>
#include <lockstep/text.h>

#include <algorithm>

#include "harness/data.h"
#include "harness/workload.h"
#include "support/files.h"

namespace bench {
namespace {

using namespace lockstep;

constexpr const char* first_program = R"(#include <lockstep/lockstep.h>
using lockstep::u32;

std::vector<u32> exclusive_or(const std::vector<u32>& xs, const std::vector<u32>& ys) {
  lockstep::Builder k("xor");
  auto a = k.in<u32>("a"), b = k.in<u32>("b");
  auto out = k.out<u32>("out", a.len());
  out[k.gid_x()] = a[k.gid_x()] ^ b[k.gid_x()];
  return lockstep::compile(lockstep::open_device("auto"), k.finish()).run(xs, ys).get<u32>("out");
}
)";

Finished run_xor(const Run& run, const std::string& cache, const std::vector<std::string>& arguments) {
  std::vector<std::string> words = {
      beside_program("lockstep"), "run", "examples/xor.lk", "--json", "--device", run.device.name()};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return run_program(words, {"LOCKSTEP_CACHE_DIR=" + cache});
}

void time_small_runs(const Run& run) {
  constexpr int repeats = 9;
  const ScratchFolder scratch;
  wait_until_idle();
  // The second round finds the caches that the first one filled.
  for (const bool cached : {false, true}) {
    std::vector<double> seconds;
    for (int i = 0; i < repeats; ++i) {
      Finished finished = run_xor(run, scratch.path(std::to_string(i)), {"a=1,2,3", "b=3,3,3"});
      std::erase_if(finished.output, [](char c) { return c == ' ' || c == '\n'; });
      require_correct(finished.output.find(R"("out":[2,1,0])") != std::string::npos, "the printed result");
      seconds.push_back(finished.seconds);
    }
    run.add({.workload = cached ? "small `run`, cached" : "small `run`, cold",
             .ours = median(seconds),
             .limit = cached ? 0.04 : 0.1});
  }
}

/// The whole process of a C program that links only the runtime.
void time_bundle_start(const Run& run) {
  const ScratchFolder scratch;
  const std::string bundle = scratch.path("saxpy.lkb");
  run_program({beside_program("lockstep"), "bundle", "examples/bundle/saxpy.lk", "-o", bundle});
  wait_until_idle();
  std::vector<double> seconds;
  for (int i = 0; i < 31; ++i) {
    const Finished finished = run_program({beside_program("lockstep-bench-saxpy"), bundle});
    require_correct(finished.output == "12 24 36\n", "the printed result");
    seconds.push_back(finished.seconds);
  }
  run.add({.workload = "a C program with a bundle", .ours = median(seconds), .limit = 0.005});
}

void measure_peak_memory(const Run& run) {
  constexpr std::size_t words = std::size_t{1} << 25;
  constexpr double buffer_bytes = 3.0 * words * sizeof(u32);
  const ScratchFolder scratch;
  write_file(scratch.path("a.bin"), {Words::random(words, 1).bytes()});
  write_file(scratch.path("b.bin"), {Words::random(words, 2).bytes()});
  const Finished finished = run_xor(run, scratch.path("cache"),
                                    {"a=@" + scratch.path("a.bin"), "b=@" + scratch.path("b.bin"), "--out",
                                     scratch.path("results"), "--raw"});

  const Words expected = Words::random(words, 1);
  std::ranges::transform(expected.span(), Words::random(words, 2).span(), expected.span().begin(),
                         std::bit_xor{});
  require_correct(std::ranges::equal(MappedFile(scratch.path("results/out.bin")).bytes(), expected.bytes()),
                  "the output file");
  run.add({.workload = "peak memory of `run`",
           .ours = finished.peak_bytes,
           .note = fmt::format("buffers {:+.0f} MB", (finished.peak_bytes - buffer_bytes) / 1e6),
           .limit = buffer_bytes + 150e6,
           .unit = Unit::Bytes});
}

void time_header(const Run& run) {
  const ScratchFolder scratch;
  const std::string source = scratch.write("first.cpp", first_program);
  const double seconds = median_seconds([&] {
    run_program({"c++", "-std=c++20", "-O2", "-Iinclude", "-c", source, "-o", scratch.path("first.o")});
  });
  run.add({.workload = "compiling C++ with lockstep.h", .ours = seconds, .limit = 3});
}

/// Parses and compiles a chain of statements, none of which can be folded away. Timed once, as it takes
/// seconds.
double time_long_kernel(const Device& device, u32 statements) {
  const Words constants = Words::random(statements, statements);
  const Words inputs = Words::random(1000, 9);
  std::string source =
      "kernel chain(a: in u32[], out: out u32[len(a)]) {\nvar x = a[gid.x];\nvar y = gid.x;\n";
  for (u32 i = 0; i < statements; i += 2) {
    source += fmt::format("x = x * {} + y;\ny ^= x >> {};\n", constants[i] | 1, constants[i + 1] % 31 + 1);
  }
  source += "out[gid.x] = x ^ y;\n}\n";

  std::optional<Kernel> kernel;
  const double seconds = seconds_of([&] { kernel = compile(device, parse(source)); });
  const std::vector<u32> output = kernel->run(inputs.span()).get<u32>("out");
  for (u32 id = 0; id < inputs.span().size(); ++id) {
    u32 x = inputs[id];
    u32 y = id;
    for (u32 i = 0; i < statements; i += 2) {
      x = x * (constants[i] | 1) + y;
      y ^= x >> (constants[i + 1] % 31 + 1);
    }
    require_correct(output.at(id) == (x ^ y), "the long kernel's result");
  }
  return seconds;
}

void time_long_kernels(const Run& run) {
  const Device uncached = open_device(run.device.name(), {.kernel_cache_bytes = 0});
  time_long_kernel(uncached, 100);
  const double shorter = time_long_kernel(uncached, 10'000);
  run.add({.workload = "compiling 10,000 statements", .ours = shorter});
  // About linear: quadratic growth would give 0.25.
  run.add({.workload = "compiling 40,000 statements",
           .ours = time_long_kernel(uncached, 40'000),
           .peer = "4 x 10,000",
           .theirs = 4 * shorter,
           .least_ratio = 0.7});
}

const Registration small_runs("startup/small-run", {"cpu"}, time_small_runs);
const Registration bundle_start("startup/bundle", {"cpu"}, time_bundle_start);
const Registration peak_memory("startup/memory", {"cpu"}, measure_peak_memory);
const Registration header("startup/header", {"cpu"}, time_header);
const Registration long_kernels("startup/long-kernels", {"cpu", "cuda"}, time_long_kernels);

}  // namespace
}  // namespace bench
