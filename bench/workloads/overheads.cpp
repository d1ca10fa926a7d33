// What the runtime costs around a kernel: launches and transfers.
#include <lockstep/commands.h>
#include <lockstep/text.h>

#include <algorithm>

#include "harness/data.h"
#include "harness/workload.h"

namespace bench {
namespace {

using namespace lockstep;

constexpr const char* counting_kernel =
    "kernel count(counter: inout u32[]) workgroup(32) threads(32) { if gid.x == 0 { counter[0] += 1; } }";
constexpr unsigned queue_length = 500;

/// The time of one launch. The timed work makes `batch` of them, and each adds 1 to a counter.
double time_launches(unsigned batch, const std::string& whose,
                     const std::function<u32(const Timer&)>& launch_and_read_counter) {
  u32 launches = 0;
  double seconds = 0;
  const u32 counted = launch_and_read_counter([&](const std::function<void()>& work) {
    seconds = median_seconds([&] {
      work();
      launches += batch;
    });
  });
  require_correct(counted == launches, whose + " count of launches");
  return seconds / batch;
}

void compare_launches(const Run& run) {
  const Kernel kernel = compile(run.device, parse(counting_kernel));
  for (const unsigned batch : {1U, queue_length}) {
    Row row{.workload = batch == 1 ? "small launch, awaited" : "small launch, queued"};
    row.ours = time_launches(batch, "Lockstep's", [&](const Timer& timer) {
      const Buffer<u32> counter = run.device.allocate<u32>(1);
      CommandList list(run.device);
      for (unsigned i = 0; i < batch; ++i) list.launch(kernel, counter);
      if (batch == 1) timer([&] { kernel.run(counter); });
      if (batch != 1) timer([&] { list.submit(); });
      return counter.read()[0];
    });
    if (run.on_gpu()) {
      row.peer = "CUDA's driver";
      if (!run.on_vulkan()) row.least_ratio = 1 / 1.2;
      if (auto* peer = reinterpret_cast<SmallLaunchesPeer*>(find_peer("cuda", "small_launches"))) {
        row.theirs =
            time_launches(batch, "the driver's", [&](const Timer& timer) { return peer(batch, timer); });
      }
    } else {
      row.limit = 2e-6;
    }
    run.add(row);
  }
}

void time_fills_and_launches(const Run& run) {
  const Kernel kernel = compile(run.device, parse(counting_kernel));
  const Buffer<u32> counter = run.device.allocate<u32>(1);
  std::array<u32, 1> last{};
  CommandList list(run.device);
  for (u32 i = 0; i < queue_length; ++i) list.fill(counter, i).launch(kernel, counter);
  list.read(last, counter);
  const double seconds = median_seconds([&] { list.submit(); });
  require_correct(last[0] == queue_length, "the counter");
  run.add({.workload = "small fill and launch, queued", .ours = seconds / queue_length});
}

void compare_transfers(const Run& run) {
  constexpr std::size_t words = std::size_t{1} << 26;
  constexpr double bytes = words * sizeof(u32);
  constexpr double least_rate = 15e9;
  const Words sent = Words::random(words, 8);
  const Buffer<u32> buffer = run.device.allocate<u32>(words);
  // A plain vector, without huge pages, as most callers have.
  const std::vector<u32> from(sent.span().begin(), sent.span().end());
  std::vector<u32> to(words);

  const std::array ours = {median_seconds([&] { buffer.write(from); }),
                           median_seconds([&] { buffer.read(to); })};
  require_correct(to == from, "what Lockstep read back");
  std::ranges::fill(to, 0);
  std::array<double, 2> theirs{};
  const bool has_peer =
      call_peer<TransfersPeer>("cuda", "transfers", from.data(), to.data(), words * sizeof(u32),
                               timer_into(theirs[0]), timer_into(theirs[1]));
  require_correct(!has_peer || to == from, "what CUDA read back");
  for (std::size_t way = 0; way < 2; ++way) {
    run.add({.workload = way == 0 ? "upload from ordinary memory" : "read into ordinary memory",
             .ours = ours[way],
             .note = rate(bytes, ours[way], "B"),
             .peer = "cudaMemcpy",
             .theirs = has_peer ? std::optional(theirs[way]) : std::nullopt,
             .limit = bytes / least_rate});
  }
}

const Registration launches("overheads/launches", {"cpu", "cuda", "vulkan"}, compare_launches);
const Registration fills("overheads/fills", {"cpu", "cuda"}, time_fills_and_launches);
const Registration transfers("overheads/transfers", {"cuda", "vulkan"}, compare_transfers);

}  // namespace
}  // namespace bench
