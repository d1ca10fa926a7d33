// The calls on host arrays: each records the call of the same name on resident buffers, and waits.
#include <lockstep/stop.h>

#include <algorithm>

#include "library/parallel/codes.h"
#include "library/parallel/engine.h"

namespace lockstep::parallel {
namespace {

void require_segments(std::span<const u32> offsets, u64 length) {
  const auto fall = std::ranges::is_sorted_until(offsets);
  if (fall == offsets.end() && (offsets.empty() || offsets.back() <= length)) return;
  const auto wrong = fall == offsets.end() ? fall - 1 : fall;
  throw Error(codes::bad_segments,
              "offset " + std::to_string(wrong - offsets.begin()) + " is " + std::to_string(*wrong) +
                  (fall == offsets.end() ? ", but there are only " + std::to_string(length) + " values"
                                         : ", which is less than the one before it"),
              "list where each segment starts, in order, and then where the last one ends.");
}

}  // namespace

AnyBuffer Algorithms::Job::input(HostSpan elements) const { return kit::share(list.device(), elements); }

AnyBuffer Algorithms::Job::output(WritableHostSpan elements, bool keeps_contents) {
  const Device& device = list.device();
  const u64 length = element_count(elements.bytes.size(), elements.type);
  if (device.shares_host_memory())
    return device.wrap(elements.type, reinterpret_cast<u64>(elements.bytes.data()), length);
  AnyBuffer buffer = keeps_contents ? device.upload(HostSpan(elements.type, elements.bytes))
                                    : device.allocate(elements.type, length);
  reads_.emplace_back(elements, buffer);
  return buffer;
}

void Algorithms::Job::run() {
  for (const auto& [elements, buffer] : reads_) list.read(elements, buffer);
  list.submit();
}

u32 Algorithms::argmin(HostSpan values) {
  Job job(device());
  argmin(job.list, job.input(values), job.count());
  return job.run<u32>();
}

u32 Algorithms::argmax(HostSpan values) {
  Job job(device());
  argmax(job.list, job.input(values), job.count());
  return job.run<u32>();
}

void Algorithms::prefix_sum(HostSpan values, WritableHostSpan sums, Prefix prefix) {
  Job job(device());
  prefix_sum(job.list, job.input(values), job.output(sums), prefix);
  job.run();
}

void Algorithms::reduce_segments(Reduction reduction, HostSpan values, std::span<const u32> offsets,
                                 WritableHostSpan results) {
  require_segments(offsets, element_count(values.bytes.size(), values.type));
  Job job(device());
  reduce_segments(job.list, reduction, job.input(values), Buffer<u32>(job.input(offsets)),
                  job.output(results));
  job.run();
}

void Algorithms::gather(HostSpan values, std::span<const u32> indices, WritableHostSpan results) {
  Job job(device());
  gather(job.list, job.input(values), job.input(indices), job.output(results));
  job.run();
}

void Algorithms::scatter(HostSpan values, std::span<const u32> indices, WritableHostSpan target) {
  Job job(device());
  scatter(job.list, job.input(values), job.input(indices), job.output(target, true));
  job.run();
}

void Algorithms::scatter_add(HostSpan values, std::span<const u32> indices, WritableHostSpan target,
                             u32 row_length) {
  Job job(device());
  scatter_add(job.list, job.input(values), job.input(indices), job.output(target, true), row_length);
  job.run();
}

void Algorithms::reduce(Reduction reduction, HostSpan values, Axis axis, WritableHostSpan results) {
  Job job(device());
  reduce(job.list, reduction, job.input(values), axis, job.output(results));
  job.run();
}

void Algorithms::matmul(HostSpan a, const Layout& a_layout, HostSpan b, const Layout& b_layout,
                        WritableHostSpan product) {
  Job job(device());
  matmul(job.list, job.input(a), a_layout, job.input(b), b_layout, job.output(product));
  job.run();
}

void Algorithms::sort(WritableHostSpan keys) {
  const Unstoppable runs_to_its_end;  // Half a sort would lose some of the keys.
  Job job(device());
  const AnyBuffer resident = job.output(keys, true);
  sort(job.list, resident, resident);
  job.run();
}

void Algorithms::sort(WritableHostSpan keys, WritableHostSpan values) {
  const Unstoppable runs_to_its_end;
  Job job(device());
  const AnyBuffer resident_keys = job.output(keys, true);
  const AnyBuffer resident_values = job.output(values, true);
  sort(job.list, resident_keys, resident_values, resident_keys, resident_values);
  job.run();
}

std::vector<u32> Algorithms::combine_sets(SetOperation operation, std::span<const u32> a,
                                          std::span<const u32> b) {
  std::vector<u32> result(a.size());
  Job job(device());
  combine_sets(job.list, operation, Buffer<u32>(job.input(a)), Buffer<u32>(job.input(b)),
               Buffer<u32>(job.output(result)));
  job.run();
  return result;
}

u32 Algorithms::count_members(std::span<const u32> set) {
  Job job(device());
  count_members(job.list, Buffer<u32>(job.input(set)), job.count());
  return job.run<u32>();
}

bool Algorithms::has_members(std::span<const u32> set) { return count_members(set) != 0; }

bool Algorithms::is_subset(std::span<const u32> part, std::span<const u32> whole) {
  Job job(device());
  is_subset(job.list, Buffer<u32>(job.input(part)), Buffer<u32>(job.input(whole)), job.count());
  return job.run<u32>() != 0;
}

std::vector<u32> Algorithms::to_indices(std::span<const u32> set) {
  Job job(device());
  const Buffer<u32> resident(job.input(set));
  const Buffer<u32> count = job.count();
  count_members(job.list, resident, count);
  std::vector<u32> indices(job.run<u32>());
  job.list.clear();
  to_indices(job.list, resident, Buffer<u32>(job.output(indices)), count);
  job.run();
  return indices;
}

std::vector<u32> Algorithms::from_indices(std::span<const u32> indices, u32 words) {
  std::vector<u32> set(words);
  Job job(device());
  from_indices(job.list, job.input(indices), Buffer<u32>(job.output(set)));
  job.run();
  return set;
}

}  // namespace lockstep::parallel
