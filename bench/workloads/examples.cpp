// The kernels of examples/, against the same work in OpenMP C++, OpenCL on PoCL, and CUDA C++.
#include <fmt/core.h>
#include <lockstep/commands.h>
#include <lockstep/text.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>

#include "harness/data.h"
#include "harness/workload.h"
#include "ir/program_data.h"

namespace bench {
namespace {

using namespace lockstep;

constexpr double least_on_cpu = 0.7;
constexpr double least_on_gpu = 0.9;
constexpr double least_of_cuda = 0.5;
constexpr double least_of_copy_rate = 0.95;

/// One example at one size. Its parameters are `numbers`, `rate`, `inputs` and one output, in this order.
struct Example {
  std::string name;
  std::vector<u32> numbers;
  std::optional<float> rate;
  std::array<Words, 2> inputs;
  u64 output_words = 0;
  double work = 0;  ///< In `work_unit`s, for the rate.
  const char* work_unit = "B";
  /// One word of the output, computed plainly. Where that is slow, only `samples` words are checked against
  /// it; the peer's whole output must equal Lockstep's besides.
  std::function<u32(const Example&, u64 index)> expected;
  u64 samples = ~u64{0};

  float input_float(std::size_t input, u64 index) const { return std::bit_cast<float>(inputs[input][index]); }
};

Example xor_example(u64 words) {
  return {.name = "xor",
          .inputs = {Words::random(words, 1), Words::random(words, 2)},
          .output_words = words,
          .work = 12.0 * static_cast<double>(words),
          .expected = [](const Example& self, u64 i) { return self.inputs[0][i] ^ self.inputs[1][i]; }};
}

Example mandelbrot_example(u32 side) {
  constexpr u32 limit = 256;
  const auto escape_time = [side](const Example&, u64 i) {
    const u64 row = i / side;
    const float cx = static_cast<float>(i % side) * (3.0F / static_cast<float>(side)) - 2.0F;
    const float cy = static_cast<float>(row) * (2.5F / static_cast<float>(side)) - 1.25F;
    u32 steps = 0;
    for (float x = 0, y = 0; steps < limit && x * x + y * y <= 4.0F; ++steps) {
      const float next_x = x * x - y * y + cx;
      y = 2.0F * x * y + cy;
      x = next_x;
    }
    return steps;
  };
  return {.name = "mandelbrot",
          .numbers = {side, side, limit},
          .output_words = u64{side} * side,
          .work = 1.0 * side * side,
          .work_unit = "pixel",
          .expected = escape_time,
          .samples = 1 << 16};
}

Example histogram_example(u64 bytes) {
  Words data = Words::random(bytes / 4, 3);
  std::array<u32, 256> counts{};
  std::mutex mutex;
  in_parallel(bytes, [&](u64 begin, u64 end) {
    std::array<u32, 256> part{};
    for (const std::byte byte : data.bytes().subspan(begin, end - begin)) ++part[static_cast<u8>(byte)];
    const std::lock_guard lock(mutex);
    std::ranges::transform(counts, part, counts.begin(), std::plus{});
  });
  return {.name = "histogram",
          .inputs = {std::move(data), Words()},
          .output_words = counts.size(),
          .work = static_cast<double>(bytes),
          .expected = [counts](const Example&, u64 i) { return counts[i]; }};
}

Example matmul_example(u32 side) {
  const u64 elements = u64{side} * side;
  const auto dot_product = [side](const Example& self, u64 i) {
    float sum = 0;
    for (u64 p = 0; p < side; ++p) {
      sum = std::fma(self.input_float(0, i / side * side + p), self.input_float(1, p * side + i % side), sum);
    }
    return std::bit_cast<u32>(sum);
  };
  return {.name = "matmul",
          .numbers = {side, side, side},
          .inputs = {Words::random_floats(elements, 4), Words::random_floats(elements, 5)},
          .output_words = elements,
          .work = 2.0 * side * side * side,
          .work_unit = "flop",
          .expected = dot_product,
          .samples = 1 << 12};
}

Example stencil_example(u32 width, u32 height) {
  const u64 cells = u64{width} * height;
  const auto next_heat = [width, height](const Example& self, u64 i) {
    const auto heat = [&](u64 at) { return self.input_float(0, at); };
    if (i % width == 0 || i % width == width - 1 || i < width || i / width == height - 1)
      return self.inputs[0][i];
    const float around = (heat(i - 1) + heat(i + 1)) + (heat(i - width) + heat(i + width));
    return std::bit_cast<u32>(heat(i) + *self.rate * (around - 4.0F * heat(i)));
  };
  return {.name = "stencil",
          .numbers = {width, height},
          .rate = 0.2F,
          .inputs = {Words::random_floats(cells, 6), Words()},
          .output_words = cells,
          .work = 8.0 * static_cast<double>(cells),
          .expected = next_heat};
}

Example hash_example(u64 keys) {
  constexpr u32 zeros = 8;
  const auto first_nonce = [](const Example& self, u64 i) {
    for (u32 nonce = 0;; ++nonce) {
      u32 h = self.inputs[0][i] + nonce * 0x9E3779B9;
      h = (h ^ (h >> 16)) * 0x85EBCA6B;
      h = (h ^ (h >> 13)) * 0xC2B2AE35;
      if ((h ^ (h >> 16)) >> (32 - zeros) == 0) return nonce;
    }
  };
  return {.name = "hash",
          .numbers = {zeros},
          .inputs = {Words::random(keys, 7), Words()},
          .output_words = keys,
          .work = static_cast<double>(keys),
          .work_unit = "key",
          .expected = first_nonce,
          .samples = 1 << 16};
}

void check(const Example& example, const Words& output) {
  // An odd step, so that the samples fall in every column.
  const u64 step = (example.output_words / example.samples) | 1;
  in_parallel((example.output_words + step - 1) / step, [&](u64 begin, u64 end) {
    for (u64 i = begin * step; i < end * step; i += step) {
      if (output[i] != example.expected(example, i))
        require_correct(false, fmt::format("Lockstep's word {}", i));
    }
  });
}

Program program_of(const Example& example) { return parse_file("examples/" + example.name + ".lk"); }

struct Measured {
  double seconds;
  Words output;
};

Measured time_ours(const Run& run, const Example& example, const Program& program, bool with_transfers) {
  const Kernel kernel = compile(run.device, program);
  Measured measured{0, Words::poisoned(example.output_words)};
  std::vector<Argument> arguments(example.numbers.begin(), example.numbers.end());
  if (example.rate) arguments.emplace_back(*example.rate);
  const auto next_type = [&] { return program.parameters()[arguments.size()].type; };

  std::array<AnyBuffer, 2> inputs;
  for (std::size_t i = 0; i < inputs.size() && !example.inputs[i].bytes().empty(); ++i) {
    const HostSpan elements(next_type(), example.inputs[i].bytes());
    if (!with_transfers) inputs[i] = run.device.upload(elements);
    arguments.push_back(with_transfers ? Argument(elements) : Argument(inputs[i]));
  }
  const WritableHostSpan storage(next_type(), measured.output.bytes());
  if (with_transfers) {
    arguments.push_back(into(storage));
    measured.seconds = median_seconds([&] { kernel.run(std::span<const Argument>(arguments)); });
  } else {
    const AnyBuffer output = run.device.upload(HostSpan(storage.type, storage.bytes));
    arguments.emplace_back(output);
    measured.seconds = median_seconds([&] { kernel.run(std::span<const Argument>(arguments)); });
    output.read(storage);
  }
  check(example, measured.output);
  return measured;
}

std::optional<double> time_peer(const Run& run, const Example& example, const std::string& module,
                                const Words& right_output, bool with_transfers) {
  const Words output = Words::poisoned(example.output_words);
  ExampleCall call{.rate = example.rate.value_or(0),
                   .output = output.bytes().data(),
                   .output_bytes = output.bytes().size(),
                   .threads = run.threads(),
                   .with_transfers = with_transfers};
  std::ranges::copy(example.numbers, call.numbers);
  std::ranges::transform(example.inputs, call.inputs, [](const Words& words) {
    return ExampleCall::Input{words.bytes().data(), words.bytes().size()};
  });
  double seconds = 0;
  if (!call_peer<ExamplePeer>(module, "example_" + example.name, call, timer_into(seconds)))
    return std::nullopt;
  require_correct(std::ranges::equal(output.span(), right_output.span()), "the result of the peer " + module);
  return seconds;
}

Row row_of(const Example& example, const std::string& suffix, double seconds) {
  return {.workload = example.name + suffix,
          .ours = seconds,
          .note = rate(example.work, seconds, example.work_unit)};
}

void compare(const Run& run, const Example& example) {
  const Program program = program_of(example);
  const auto add = [&](const Measured& ours, const std::string& suffix, const std::string& module,
                       const std::string& peer, double least_ratio, bool with_transfers) {
    Row row = row_of(example, suffix, ours.seconds);
    row.peer = peer;
    row.theirs = time_peer(run, example, module, ours.output, with_transfers);
    row.least_ratio = least_ratio;
    run.add(row);
  };
  const Measured resident = time_ours(run, example, program, false);
  if (run.on_gpu()) {
    add(resident, "", "cuda", "CUDA C++", least_on_gpu, false);
    add(time_ours(run, example, program, true), ", with transfers", "cuda", "CUDA C++", 0, true);
  } else {
    add(resident, "", "openmp", "OpenMP", least_on_cpu, false);
    add(resident, ", against PoCL", "opencl", "PoCL", least_on_cpu, false);
  }
}

/// The peer is Lockstep's own CUDA back end.
void compare_with_cuda(const Run& run, const Example& example) {
  const Program program = program_of(example);
  const Measured ours = time_ours(run, example, program, false);
  Row row = row_of(example, "", ours.seconds);
  row.peer = "Lockstep on CUDA";
  row.least_ratio = example.name == "xor" || example.name == "histogram" ? least_on_gpu : least_of_cuda;
  if (const std::optional<Run> cuda = run.on_cuda()) {
    const Measured theirs = time_ours(*cuda, example, program, false);
    require_correct(std::ranges::equal(ours.output.span(), theirs.output.span()),
                    "the result, beside CUDA's,");
    row.theirs = theirs.seconds;
  }
  run.add(row);
}

/// Adds nothing unless all of these examples ran.
void add_geometric_mean(const Run& run, const std::vector<std::string>& names, bool with_pocl) {
  Row mean{.workload = fmt::format("geometric mean of {} examples", names.size()),
           .ours = 1,
           .peer = with_pocl ? "the better one" : "OpenMP",
           .theirs = 1,
           .least_ratio = 1,
           .unit = Unit::None};
  for (const std::string& name : names) {
    const Row* openmp = run.table.find(run.device.name(), name);
    const Row* other = with_pocl ? run.table.find(run.device.name(), name + ", against PoCL") : openmp;
    if (openmp == nullptr || other == nullptr) return;
    if (!openmp->theirs || !other->theirs) mean.theirs.reset();
    if (!mean.theirs) continue;
    *mean.theirs *=
        std::pow(std::min(*openmp->ratio(), *other->ratio()), 1.0 / static_cast<double>(names.size()));
  }
  run.add(mean);
}

/// The copy moves as many bytes as the xor, counting reads and writes.
void compare_xor_with_copy(const Run& run) {
  const Example example = xor_example(u64{1} << 28);
  double copy_seconds = 0;
  const bool has_peer =
      call_peer<DeviceCopyPeer>("cuda", "device_copy", example.output_words * 6, timer_into(copy_seconds));
  for (const u32 workgroup : {64, 256}) {
    ProgramData data = program_of(example).data();
    data.workgroup = {workgroup, 1, 1};
    const Measured ours = time_ours(run, example, Program(std::move(data)), false);
    Row row = row_of(example, fmt::format(", workgroups of {}", workgroup), ours.seconds);
    row.peer = "device copy";
    if (has_peer) row.theirs = copy_seconds;
    row.least_ratio = least_of_copy_rate;
    run.add(row);
  }
}

void time_interpreter(const Run& run) {
  constexpr double least_elements_a_second = 30e6;
  Example example = xor_example(u64{1} << 22);
  example.work = static_cast<double>(example.output_words);
  example.work_unit = "element";
  Row row = row_of(example, "", time_ours(run, example, program_of(example), false).seconds);
  row.limit = example.work / least_elements_a_second;
  run.add(row);
}

/// `make` gets whether the device is a GPU, which takes larger sizes.
Registration example(const std::string& name, Example (*make)(bool)) {
  return {"examples/" + name, {"cpu", "cuda", "vulkan"}, [make](const Run& run) {
            (run.on_vulkan() ? compare_with_cuda : compare)(run, make(run.on_gpu()));
          }};
}

const std::array registrations = {
    Registration("examples/xor", {"reference"}, time_interpreter),
    Registration("examples/xor-against-copy", {"cuda"}, compare_xor_with_copy),
    example("xor", [](bool gpu) { return xor_example(gpu ? 1 << 26 : 1 << 25); }),
    example("mandelbrot", [](bool gpu) { return mandelbrot_example(gpu ? 8192 : 1024); }),
    example("histogram", [](bool gpu) { return histogram_example(gpu ? 1 << 30 : 1 << 27); }),
    example("matmul", [](bool gpu) { return matmul_example(gpu ? 4096 : 1024); }),
    example("stencil",
            [](bool gpu) { return gpu ? stencil_example(16384, 8192) : stencil_example(8192, 4096); }),
    example("hash", [](bool gpu) { return hash_example(gpu ? 1 << 24 : 1 << 18); }),
    Registration("examples/mean", {"cpu"}, [](const Run& run) {
      add_geometric_mean(run, {"xor", "mandelbrot", "histogram"}, false);
      add_geometric_mean(run, {"xor", "mandelbrot", "histogram", "matmul", "stencil", "hash"}, true);
    })};

}  // namespace
}  // namespace bench
