// The ordinary kernels of bench/kernels, against the same algorithms in CUDA C++, OpenMP C++ and ISPC.
#include "peers/kernels.h"

#include <fmt/core.h>
#include <lockstep/commands.h>
#include <lockstep/text.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "harness/workload.h"
#include "workloads/kernel_problems.h"

namespace bench {
namespace {

using namespace lockstep;

struct Target {
  const char* peer;
  double mean;
  double worst;
};

Target target_of(const Run& run) {
  if (run.on_vulkan()) return {"Lockstep on CUDA", 0.7, 0.4};
  return run.on_gpu() ? Target{"CUDA C++", 0.95, 0.75} : Target{"OpenMP", 1.5, 0.85};
}

/// A GPU's times are steady, so fewer runs do.
double time_work(const Run& run, const std::function<void()>& work) {
  return median_seconds(work, run.on_gpu() ? 0.04 : 0.2);
}

struct Measured {
  double seconds = 0;
  std::vector<HostBlock> results;  ///< After the first run, for each array that is a result.
};

Measured time_ours(const Run& run, const std::string& name, const Problem& problem) {
  std::vector<AnyBuffer> buffers;
  buffers.reserve(problem.arrays.size());
  for (const Problem::Array& array : problem.arrays)
    buffers.push_back(run.device.upload(HostSpan(array.type, array.memory.bytes())));

  std::map<std::string, Kernel> kernels;
  CommandList commands(run.device);
  for (const Problem::Launch& launch : problem.launches) {
    if (!kernels.contains(launch.kernel)) {
      const Program program = parse_file("bench/kernels/" + name + ".lk", {.kernel = launch.kernel});
      kernels.emplace(launch.kernel, compile(run.device, program));
    }
    std::vector<Argument> arguments;
    for (const auto& argument : launch.arguments) {
      const auto* array = std::get_if<Problem::ArrayIndex>(&argument);
      arguments.push_back(array != nullptr ? shaped(buffers[array->index], problem.arrays[array->index].shape)
                                           : Argument(std::get<u32>(argument)));
    }
    commands.launch(kernels.at(launch.kernel), std::span<const Argument>(arguments));
  }

  commands.submit();
  Measured measured;
  measured.results.resize(buffers.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (!problem.arrays[i].is_result) continue;
    measured.results[i] = HostBlock(buffers[i].size_bytes());
    buffers[i].read(WritableHostSpan(buffers[i].type(), measured.results[i].bytes()));
  }
  measured.seconds = time_work(run, [&] { commands.submit(); });
  return measured;
}

/// The share of the elements that differ by more than `tolerance` times a typical magnitude.
template <class T>
double share_of_differences(std::span<const std::byte> ours, std::span<const std::byte> theirs,
                            double tolerance) {
  const auto* a = reinterpret_cast<const T*>(ours.data());
  const auto* b = reinterpret_cast<const T*>(theirs.data());
  const u64 count = ours.size() / sizeof(T);
  constexpr u64 samples = 1001;
  double typical = 0;
  for (u64 i = 0; i < samples; ++i) {
    const u64 place = i * count / samples;
    typical += std::abs(static_cast<double>(b[place])) / samples;
  }
  const double allowed = tolerance * typical;
  std::atomic<u64> differences = 0;
  in_parallel(count, [&](u64 begin, u64 end) {
    u64 found = 0;
    for (u64 i = begin; i < end; ++i) {
      if (a[i] != b[i] && !(std::abs(static_cast<double>(a[i]) - static_cast<double>(b[i])) < allowed))
        ++found;
    }
    differences += found;
  });
  return static_cast<double>(differences) / static_cast<double>(count);
}

/// A peer may fuse and reorder float arithmetic, so its floats need only be close.
void require_agreement(const Problem& problem, const Measured& ours, const std::string& peer) {
  for (std::size_t i = 0; i < problem.arrays.size(); ++i) {
    const Problem::Array& array = problem.arrays[i];
    if (!array.is_result) continue;
    const std::span<const std::byte> a = ours.results[i].bytes();
    const std::span<const std::byte> b = array.memory.bytes();
    const double share = array.type == Type::F32   ? share_of_differences<f32>(a, b, 1e-3)
                         : array.type == Type::F64 ? share_of_differences<f64>(a, b, 1e-9)
                                                   : share_of_differences<u32>(a, b, 0);
    require_correct(share <= problem.outliers,
                    fmt::format("a share of {:.2g} of Lockstep's result or of {}'s", share, peer));
  }
}

KernelCall call_of(const Run& run, const Problem& problem) {
  KernelCall call{.threads = run.threads()};
  std::ranges::copy(problem.sizes, call.sizes);
  std::ranges::transform(problem.arrays, call.arrays, [](const Problem::Array& array) {
    return KernelCall::Array{array.memory.bytes().data(), array.memory.bytes().size(), array.is_result};
  });
  return call;
}

/// The peer works in the problem's own arrays. Gives nothing if it is missing.
std::optional<double> time_peer(const Run& run, const std::string& module, const std::string& name,
                                const Problem& problem, const Measured& ours) {
  auto* peer = reinterpret_cast<KernelPeer*>(find_peer(module, "kernel_" + name));
  if (peer == nullptr) return std::nullopt;
  const KernelCall call = call_of(run, problem);
  std::optional<double> seconds;
  const Timer check_and_time = [&](const std::function<void()>& work) {
    require_agreement(problem, ours, module);
    seconds = time_work(run, work);
  };
  if (run.on_gpu()) {
    call_peer<GpuRunner>(module, "run_on_gpu", peer, call, check_and_time);
  } else {
    peer(call);
    check_and_time([&] { peer(call); });
  }
  return seconds;
}

/// Without CUDA, the CPU gives the bytes to compare with, and there is no time.
std::optional<double> time_on_cuda(const Run& run, const std::string& name, const Problem& problem,
                                   const Measured& ours) {
  const std::optional<Run> cuda = run.on_cuda();
  const Run other = cuda ? *cuda : Run{open_device("cpu"), run.table, run.peer_paths};
  const Measured theirs = time_ours(other, name, problem);
  for (std::size_t i = 0; i < ours.results.size(); ++i) {
    const std::span<const std::byte> bytes = ours.results[i].bytes();
    require_correct(
        bytes.empty() || std::memcmp(bytes.data(), theirs.results[i].bytes().data(), bytes.size()) == 0,
        "the result, beside that of " + other.device.name() + ",");
  }
  return cuda ? std::optional(theirs.seconds) : std::nullopt;
}

void compare(const Run& run, const OrdinaryKernel& kernel) {
  const Problem problem = kernel.problem(run.on_gpu() && !run.device.traits().is_software);
  const Measured ours = time_ours(run, kernel.name, problem);
  const Target target = target_of(run);
  run.add({.workload = kernel.name,
           .ours = ours.seconds,
           .peer = target.peer,
           .theirs = run.on_vulkan() ? time_on_cuda(run, kernel.name, problem, ours)
                                     : time_peer(run, run.on_gpu() ? "cuda_defaults" : "openmp", kernel.name,
                                                 problem, ours),
           .least_ratio = target.worst});
  if (run.on_gpu() || run.on_vulkan() || !kernel.has_ispc_peer) return;
  for (const Problem::Array& array : problem.arrays) {
    if (array.is_result) std::ranges::fill(array.memory.bytes(), std::byte{0xFF});
  }
  run.add({.workload = kernel.name + ", against ISPC",
           .ours = ours.seconds,
           .peer = "ISPC",
           .theirs = time_peer(run, "ispc", kernel.name, problem, ours)});
}

/// Over the kernels that have a row with this suffix and a peer's time.
void add_summary(const Run& run, const std::string& suffix, const Target& target) {
  std::vector<Row> rows;
  double logarithms = 0;
  for (const OrdinaryKernel& kernel : ordinary_kernels()) {
    const Row* row = run.table.find(run.device.name(), kernel.name + suffix);
    if (row == nullptr || !row->theirs) continue;
    rows.push_back(*row);
    logarithms += std::log(*row->theirs / row->ours);
  }
  if (rows.empty()) return;
  run.add({.workload = fmt::format("geometric mean of {} kernels", rows.size()),
           .ours = 1,
           .peer = target.peer,
           .theirs = std::exp(logarithms / static_cast<double>(rows.size())),
           .least_ratio = target.mean,
           .unit = Unit::None});
  Row worst = std::ranges::min(rows, {}, &Row::ratio);
  worst.workload = "worst: " + worst.workload;
  run.add(worst);
}

const bool is_registered = [] {
  const std::vector<std::string> devices = {"cpu", "cuda", "vulkan"};
  for (const OrdinaryKernel& kernel : ordinary_kernels()) {
    const Registration one("kernels/" + kernel.name, devices,
                           [&kernel](const Run& run) { compare(run, kernel); });
  }
  const Registration summary("kernels/summary", devices, [](const Run& run) {
    add_summary(run, ", against ISPC", {"ISPC", 0, 0});
    add_summary(run, "", target_of(run));
  });
  return true;
}();

}  // namespace
}  // namespace bench
