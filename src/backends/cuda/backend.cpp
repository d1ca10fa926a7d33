#include "backends/cuda/backend.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "backends/cuda/executor.h"
#include "backends/cuda/queue.h"
#include "runtime/abandoned_work.h"
#include "runtime/bundled_code.h"
#include "runtime/codes.h"
#include "runtime/idle_memory.h"
#include "runtime/log.h"
#include "runtime/side_transfers.h"
#include "runtime/submission_queue.h"
#include "runtime/turn_lock.h"
#include "support/fork.h"

namespace lockstep::cuda {
namespace {

/// A longer list could fill the driver's queue, and `start` would then wait.
constexpr std::size_t most_commands_started_inline = 128;

/// CUDA 11.8, the first that takes the version of PTX that `emit_ptx` writes.
constexpr int oldest_driver = 11080;

struct Gpu {
  int handle = 0;
  u32 architecture = 0;
  bool launches_cooperatively = false;
  Traits traits;
};

u32 count_gpus() {
  int count = 0;
  check(driver().device_count(&count), "be found");
  return static_cast<u32>(count);
}

/// Throws `Error` if the GPU is absent or too old.
Gpu find_gpu(u32 index) {
  const char* action = "describe itself";
  if (const u32 count = count_gpus(); index >= count) {
    throw Error(codes::device_unavailable,
                fmt::format("there is no `cuda:{}`: the driver shows {} GPUs", index, count),
                "choose a device that `lockstep devices` lists.");
  }
  Gpu gpu;
  check(driver().device(&gpu.handle, static_cast<int>(index)), action);
  const auto attribute = [&](Attribute which) {
    int value = 0;
    check(driver().device_attribute(&value, which, gpu.handle), action);
    return static_cast<u32>(value);
  };
  std::array<char, 256> name{};
  std::size_t memory = 0;
  int version = 0;
  check(driver().device_name(name.data(), name.size(), gpu.handle), action);
  check(driver().device_memory(&memory, gpu.handle), action);
  check(driver().version(&version), action);
  gpu.architecture = 10 * attribute(Attribute::Major) + attribute(Attribute::Minor);
  if (gpu.architecture < oldest_architecture) {
    throw Error(codes::device_unavailable,
                fmt::format("{} is sm_{}, and Lockstep needs sm_{} or later", name.data(), gpu.architecture,
                            oldest_architecture),
                "use a newer GPU, or the device `cpu`.");
  }
  const std::string driver_name = fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
  if (version < oldest_driver) {
    throw Error(codes::device_unavailable,
                fmt::format("the NVIDIA driver is for {}, and Lockstep needs 11.8 or later", driver_name),
                "update the driver, or use the device `cpu`.");
  }
  gpu.launches_cooperatively = attribute(Attribute::CooperativeLaunch) != 0;
  gpu.traits = {.name = fmt::format("cuda:{}", index),
                .description = fmt::format("{}, sm_{}, {} GiB", name.data(), gpu.architecture, memory >> 30),
                .driver = driver_name,
                .target = fmt::format("cubin sm_{} driver {}", gpu.architecture, version),
                .kind = DeviceKind::Gpu,
                .compute_units = attribute(Attribute::Multiprocessors),
                .memory_bytes = memory};
  return gpu;
}

/// Commands that are all on the stream already.
class Enqueued final : public backend::Pending {
 public:
  explicit Enqueued(const Stream& stream) : context_(stream.context()), done_(stream) {}

  const Event& done() const { return done_; }

  bool is_done() override {
    if (is_forked()) return true;
    const Current current(context_);
    return done_.is_reached();
  }
  void wait() override {
    const Current current(context_);
    done_.wait();
  }

 private:
  const Context& context_;
  Event done_;
};

/// A stream that only moves bytes, one way, while the device's own runs kernels. It is made at its first use.
class SideLane {
 public:
  SideLane(int device, u32 threads) : device_(device), threads_(threads) {}

  template <class Move>
  void carry(const Move& move) {
    const std::lock_guard lock(turn_);
    if (!stream_) stream_.emplace(Context::of(device_));
    const Current current(stream_->context());
    stream_->context().finish_abandoned_work();
    if (!staging_) staging_.emplace(*stream_, threads_);
    move(*staging_);
    stream_->wait();
  }

 private:
  int device_;
  u32 threads_;
  runtime::TurnLock turn_;
  std::optional<Stream> stream_;
  std::optional<Staging> staging_;
};

class CudaBackend final : public backend::Backend,
                          public runtime::SideTransfers,
                          public runtime::KeepsIdleMemory,
                          public runtime::AbandonsWork,
                          public runtime::WatchesLogs,
                          public runtime::RunsBundledCode {
 public:
  CudaBackend(Gpu gpu, u32 threads, Compile compile)
      : gpu_(std::move(gpu)),
        compile_(compile),
        stream_(Context::of(gpu_.handle)),
        allocator_(stream_, gpu_.traits.memory_bytes / 16),
        queue_(make_queue()),
        executor_(make_executor(threads)),
        uploads_(gpu_.handle, threads),
        reads_(gpu_.handle, threads) {}

  const Traits& traits() const override { return gpu_.traits; }
  const Stream& stream() const { return stream_; }
  Queue& queue() { return queue_; }

  std::vector<std::byte> compile(const Program& program) override {
    if (compile_ == nullptr) throw InternalError("this library has no compiler");
    return assemble(stream_, compile_(program, gpu_.architecture, true));
  }

  std::unique_ptr<backend::Executable> load(const Program& program,
                                            std::span<const std::byte> code) override {
    return std::make_unique<Module>(stream_, hardware(), program, code,
                                    [this, program] { return compile_(program, gpu_.architecture, false); });
  }

  // The driver compiles PTX for any later GPU too.
  u32 preference_for(std::string_view target) const override {
    const u32 architecture = architecture_of(target).value_or(0);
    return architecture <= gpu_.architecture ? architecture : 0;
  }

  std::string own_target() const override { return "cuda"; }

  std::unique_ptr<backend::Executable> load_bundled(const runtime::BundledCode& code,
                                                    const runtime::FindHelper& /*helper*/) override {
    const auto versions = unpacked<std::vector<Code>>(code.bytes);
    const std::vector<std::byte> assembled = assemble(stream_, versions.at(0));
    return std::make_unique<Module>(stream_, hardware(), code.program, assembled,
                                    [general = versions.back()] { return general; });
  }

  std::unique_ptr<backend::Memory> allocate(u64 bytes) override {
    return std::make_unique<DeviceMemory>(allocator_, bytes);
  }

  backend::Memory* address_space() override { return &address_space_; }

  void submit(std::span<const backend::Command> commands, backend::Receipt& receipt) override {
    const Current current(stream_.context());
    if (runtime::SubmissionQueue* started = started_.find()) started->wait_for_all();
    run(commands, receipt);
  }

  std::unique_ptr<backend::Pending> start(std::span<const backend::Command> commands,
                                          backend::Receipt& receipt) override {
    const Current current(stream_.context());
    const runtime::SubmissionQueue* started = started_.find();
    if (commands.size() <= most_commands_started_inline &&
        std::ranges::all_of(commands, Executor::is_autonomous) &&
        (started == nullptr || started->is_idle()) && !stream_.context().has_abandoned_work()) {
      if (const std::unique_lock lock(executor_turn_, std::try_to_lock); lock && queue_.is_way_clear()) {
        auto pending = std::make_unique<Enqueued>(stream_);
        executor_.enqueue(commands, pending->done());
        return pending;
      }
    }
    return started_.get().start([this, commands, &receipt] {
      const Current on_queue_thread(stream_.context());
      run(commands, receipt);
    });
  }

  void transfer(const backend::Upload& upload) override {
    if (queue_.is_busy()) queue_.finish();
    const Address to = upload.to.memory->address() + upload.to.offset;
    uploads_.carry([&](Staging& staging) { staging.upload(to, {upload.from, upload.to.bytes}); });
  }

  void transfer(const backend::Read& read) override {
    if (queue_.is_busy()) queue_.finish();
    const Address from = read.from.memory->address() + read.from.offset;
    reads_.carry([&](Staging& staging) { staging.read({read.to, read.from.bytes}, from); });
  }

  void release_idle_memory() override {
    queue_.release_ended_graphs();
    allocator_.free_idle_blocks();
    stream_.context().release([&context = stream_.context()] { context.local_memory().shrink(); });
  }

  void finish_abandoned_work() override { stream_.context().finish_abandoned_work(); }

 private:
  Hardware hardware() const {
    return {gpu_.architecture, gpu_.traits.compute_units, gpu_.launches_cooperatively};
  }

  Executor make_executor(u32 threads) {
    const Current current(stream_.context());
    return {stream_, allocator_, queue_, threads};
  }

  Queue make_queue() {
    const Current current(stream_.context());
    return {stream_, allocator_, executor_turn_};
  }

  void run(std::span<const backend::Command> commands, backend::Receipt& receipt) {
    const std::lock_guard lock(executor_turn_);
    executor_.run(commands, receipt);
  }

  Gpu gpu_;
  Compile compile_;
  Stream stream_;
  Allocator allocator_;
  backend::Memory address_space_;
  runtime::TurnLock executor_turn_;
  Queue queue_;
  Executor executor_;
  SideLane uploads_;
  SideLane reads_;
  PerProcess<runtime::SubmissionQueue> started_;  ///< For started commands that need the host's help.
};

}  // namespace

std::vector<DeviceListing> list_devices() {
  u32 count = 0;
  try {
    count = count_gpus();
  } catch (const Error& error) {
    return {{"cuda", false, error.message()}};
  }
  if (count == 0) return {{"cuda", false, "the NVIDIA driver shows no GPU"}};
  std::vector<DeviceListing> listings;
  for (u32 index = 0; index < count; ++index) {
    const std::string name = fmt::format("cuda:{}", index);
    try {
      listings.push_back({name, true, find_gpu(index).traits.description});
    } catch (const Error& error) {
      listings.push_back({name, false, error.message()});
    }
  }
  return listings;
}

std::unique_ptr<backend::Backend> make_runner(u32 index, const DeviceOptions& options, Compile compile) {
  return std::make_unique<CudaBackend>(find_gpu(index), options.threads, compile);
}

std::optional<u32> architecture_of(std::string_view target) {
  constexpr std::string_view prefix = "sm_";
  if (!target.starts_with(prefix)) return std::nullopt;
  u32 number = 0;
  const char* const end = target.data() + target.size();
  const std::from_chars_result parsed = std::from_chars(target.data() + prefix.size(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end || number < oldest_architecture) return std::nullopt;
  return number;
}

const Stream& stream_of(const backend::Backend& gpu) {
  return dynamic_cast<const CudaBackend&>(gpu).stream();
}

Queue& queue_of(backend::Backend& gpu) { return dynamic_cast<CudaBackend&>(gpu).queue(); }

void wait_for_all_gpus() {
  u32 count = 0;
  try {
    count = count_gpus();
  } catch (const Error&) {
    return;  // Without a working driver nothing can be running.
  }
  for (u32 index = 0; index < count; ++index) {
    int device = 0;
    unsigned flags = 0;
    int is_active = 0;
    check(driver().device(&device, static_cast<int>(index)), "describe itself");
    check(driver().context_state(device, &flags, &is_active), "describe itself");
    if (is_active != 0) Context::of(device).wait_for_all_streams();
  }
}

}  // namespace lockstep::cuda
