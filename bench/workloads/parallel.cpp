// The parallel building blocks on `u32`, against CUB on a GPU, and against OpenMP and Highway on the CPU.
#include "peers/parallel.h"

#include <fmt/core.h>
#include <lockstep/parallel.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/data.h"
#include "harness/workload.h"
#include "library/parallel/serial.h"

namespace bench {
namespace {

using namespace lockstep;
using parallel::Algorithms;
using parallel::Reduction;

using Results = std::span<const u32>;

struct Data {
  Words values;
  Words flag_words;

  std::span<const u8> flags() const {
    return {reinterpret_cast<const u8*>(flag_words.bytes().data()), flag_words.bytes().size()};
  }
};

struct Resident {
  AnyBuffer values;
  AnyBuffer flags;
  AnyBuffer results;
  Buffer<u32> result_count;
};

struct Problem {
  std::string name;
  std::string entry;
  std::string cpu_module = "openmp";
  Type type = Type::U32;
  bool has_one_result = false;
  double gpu_ratio = 0;
  double cpu_ratio = 0;
  double scratch_share = 0.02;  ///< Of the input's bytes.
  std::function<Data(u64 count)> make = [](u64 count) { return Data{Words::random(count, 1), {}}; };
  std::function<void(Algorithms&, CommandList&, const Resident&)> record;
  std::function<bool(const Data&, Results, bool is_ours)> is_right;
};

void compare(const Run& run, Algorithms& algorithms, const Problem& problem, u32 log_count,
             bool with_transfers) {
  const u64 count = u64{1} << log_count;
  const bool is_target = !with_transfers && log_count == (run.on_gpu() ? 28 : 26);
  const Data data = problem.make(count);
  const HostSpan values(problem.type, data.values.bytes());
  const u64 room = problem.has_one_result ? 1 : count;
  Row row{
      .workload = fmt::format("{} 2^{}{}", problem.name, log_count, with_transfers ? ", with transfers" : ""),
      .peer = run.on_gpu()                      ? "CUB"
              : problem.cpu_module == "highway" ? "Highway"
                                                : "OpenMP"};
  if (is_target) row.least_ratio = run.on_gpu() ? problem.gpu_ratio : problem.cpu_ratio;
  {
    const Resident resident{run.device.upload(values), run.device.upload(data.flags()),
                            run.device.allocate(problem.type, room),
                            run.device.upload(std::array{static_cast<u32>(room)})};
    const Words results = Words::poisoned(room);
    Results written;
    const auto read = [&] {
      const std::span<u32> part = results.span().first(resident.result_count.read()[0]);
      resident.results.reinterpret<u32>().slice(0, part.size()).read(part);
      written = part;
    };
    CommandList list(run.device);
    if (with_transfers) list.upload(resident.values, values).upload(resident.flags, data.flags());
    problem.record(algorithms, list, resident);
    row.ours = median_seconds([&] {
      list.submit();
      if (with_transfers) read();
    });
    read();
    require_correct(problem.is_right(data, written, true), "Lockstep's " + problem.name);
  }
  row.note = rate(static_cast<double>(count), row.ours, "elements");

  const Words results = Words::poisoned(room);
  const ParallelCall call{data.values.span().data(),
                          data.flags().empty() ? nullptr : data.flags().data(),
                          count,
                          results.span().data(),
                          run.threads(),
                          with_transfers};
  void* entry = find_peer(run.on_gpu() ? "cuda" : problem.cpu_module, problem.entry);
  if (auto* peer = reinterpret_cast<ParallelPeer*>(entry)) {
    const std::size_t written = peer(call, timer_into(row.theirs.emplace()));
    require_correct(problem.is_right(data, results.span().first(written), false),
                    "the peer's " + problem.name);
  }
  run.add(row);
  if (!is_target) return;
  run.add({.workload = row.workload + ", scratch",
           .ours = static_cast<double>(algorithms.scratch_bytes()),
           .limit = problem.scratch_share * static_cast<double>(values.bytes.size()),
           .unit = Unit::Bytes});
}

Registration registered(const std::string& name, const Problem& problem) {
  return {"parallel/" + name, {"cpu", "cuda"}, [problem](const Run& run) {
            Algorithms algorithms(run.device);
            for (const u32 log_count : {16, 22, run.on_gpu() ? 28 : 26})
              compare(run, algorithms, problem, log_count, false);
            if (run.on_gpu()) compare(run, algorithms, problem, 24, true);
          }};
}

void record_sum(Algorithms& algorithms, CommandList& list, const Resident& on) {
  algorithms.reduce(list, Reduction::Sum, on.values, on.results);
}

const Registration sum = registered("sum", {.name = "sum",
                                            .entry = "parallel_sum",
                                            .has_one_result = true,
                                            .gpu_ratio = 0.95,
                                            .cpu_ratio = 0.9,
                                            .record = record_sum,
                                            .is_right = [](const Data& data, Results results, bool) {
                                              return results[0] == parallel::serial::reduce<u32>(
                                                                       Reduction::Sum, data.values.span());
                                            }});

constexpr u64 float_period = 1 << 16;

/// The floats repeat, so that the serial checker needs only one period. Their magnitudes vary by `scatter`
/// binary orders beyond what uniform ones do.
Data periodic_floats(u64 count, u32 scatter) {
  const Words floats = Words::random_floats(float_period, 1);
  const Words shifts = Words::random(float_period, 2);
  for (u64 i = 0; i < float_period; ++i) {
    floats.span()[i] = std::bit_cast<u32>(
        std::ldexp(std::bit_cast<f32>(floats[i]), -static_cast<int>(shifts[i] % (scatter + 1))));
  }
  Data data{Words(count), {}};
  in_parallel(count, [&](u64 begin, u64 end) {
    for (u64 i = begin; i < end; ++i) data.values.span()[i] = floats[i % float_period];
  });
  return data;
}

/// A peer adds in `f32`, in an order of its own, and on a CPU so many terms in a row that it may lose most.
bool is_float_sum(const Data& data, Results results, bool is_ours) {
  const std::span period(reinterpret_cast<const f32*>(data.values.bytes().data()), float_period);
  const u64 periods = data.values.span().size() / float_period;
  const f32 exact = parallel::serial::reduce(Reduction::Sum, period) * static_cast<f32>(periods);
  const auto given = std::bit_cast<f32>(results[0]);
  return is_ours ? given == exact : std::abs(given - exact) < exact / 4;
}

Problem float_sum(const std::string& name, u32 scatter, double gpu_ratio) {
  return {.name = name,
          .entry = "parallel_float_sum",
          .type = Type::F32,
          .has_one_result = true,
          .gpu_ratio = gpu_ratio,
          .make = [=](u64 count) { return periodic_floats(count, scatter); },
          .record = record_sum,
          .is_right = is_float_sum};
}

const Registration exact = registered("exact", float_sum("exact f32 sum", 0, 0.5));
const Registration exact_wide = registered("exact-wide", float_sum("exact f32 sum, wide range", 120, 0));

bool is_prefix_sum(const Data& data, Results results, bool /*is_ours*/) {
  const Results values = data.values.span();
  u32 running = 0;
  return std::ranges::equal(values, results,
                            [&](u32 value, u32 result) { return (running += value) == result; });
}

const Registration prefix = registered(
    "prefix", {.name = "prefix sum",
               .entry = "parallel_prefix_sum",
               .gpu_ratio = 0.85,
               .cpu_ratio = 0.9,
               .record = [](Algorithms& algorithms, CommandList& list,
                            const Resident& on) { algorithms.prefix_sum(list, on.values, on.results); },
               .is_right = is_prefix_sum});

Data half_flagged(u64 count) {
  Data data{Words::random(count, 1), Words::random(count / 4, 2)};
  for (u32& four_flags : data.flag_words.span()) four_flags &= 0x01010101;
  return data;
}

bool is_compaction(const Data& data, Results results, bool /*is_ours*/) {
  const std::span<const u8> flags = data.flags();
  const Results values = data.values.span();
  if (std::accumulate(flags.begin(), flags.end(), u64{0}) != results.size()) return false;
  u32 differences = 0;
  for (u64 at = 0, next = 0; next < results.size(); next += flags[at++]) {
    differences |= flags[at] * (values[at] ^ results[next]);
  }
  return differences == 0;
}

const Registration compact =
    registered("compact", {.name = "compaction",
                           .entry = "parallel_compact",
                           .gpu_ratio = 0.85,
                           .make = half_flagged,
                           .record =
                               [](Algorithms& algorithms, CommandList& list, const Resident& on) {
                                 algorithms.compact(list, on.values, on.flags, on.results, on.result_count);
                               },
                           .is_right = is_compaction});

/// The same for any order of the keys.
u64 fingerprint(Results keys) {
  return std::accumulate(keys.begin(), keys.end(), u64{0}, [](u64 total, u32 key) {
    const u64 mixed = key * u64{0x9E3779B97F4A7C15};
    return total + (mixed ^ mixed >> 32) * mixed;
  });
}

const Registration sort =
    registered("sort", {.name = "sort",
                        .entry = "parallel_sort",
                        .cpu_module = "highway",
                        .gpu_ratio = 0.7,
                        .cpu_ratio = 0.7,
                        .scratch_share = 1.1,
                        .record = [](Algorithms& algorithms, CommandList& list,
                                     const Resident& on) { algorithms.sort(list, on.values, on.results); },
                        .is_right =
                            [](const Data& data, Results results, bool) {
                              return std::ranges::is_sorted(results) &&
                                     fingerprint(results) == fingerprint(data.values.span());
                            }});

}  // namespace
}  // namespace bench
