#include "runtime/host_backend.h"

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <exception>
#include <thread>

#include "runtime/codes.h"
#include "support/float_mode.h"
#include "support/host_memory.h"

namespace lockstep::runtime {
namespace {

/// Fills and copies are shared out in pieces of this many bytes.
constexpr LoopHints in_pieces{.grain = u64{256} << 10};

class HostMemory final : public backend::Memory {
 public:
  explicit HostMemory(u64 bytes) : block_(bytes) {}
  u64 address() const override { return reinterpret_cast<u64>(block_.bytes().data()); }
  bool starts_zeroed() const override { return true; }

 private:
  HostBlock block_;
};

}  // namespace

/// Runs started submissions, in order, on a thread of its own.
class HostBackend::Queue {
 public:
  explicit Queue(HostBackend& backend) : backend_(backend), thread_(&Queue::serve, this) {}

  ~Queue() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  std::unique_ptr<backend::Pending> start(std::span<const backend::Command> commands,
                                          backend::Receipt& receipt) {
    auto job = std::make_unique<Job>(*this, commands, receipt);
    {
      const std::lock_guard lock(mutex_);
      jobs_.push_back(job.get());
      job->number = ++started_;
    }
    changed_.notify_all();
    return job;
  }

  void wait_for_all() { wait_for(started_); }

 private:
  struct Job final : backend::Pending {
    Job(Queue& owner, std::span<const backend::Command> list, backend::Receipt& results)
        : queue(owner), commands(list), receipt(results) {}

    bool is_done() override { return has_run() || generation != fork_generation(); }

    void wait() override {
      if (!has_run() && generation != fork_generation()) {
        throw Error(codes::lost_in_fork,
                    "these commands were still running in the parent when this process was forked",
                    "wait for submissions before `fork`, or submit the commands again in the child.");
      }
      queue.wait_for(number);
      if (failure) std::rethrow_exception(failure);
    }

    bool has_run() const { return queue.finished_ >= number; }

    Queue& queue;
    std::span<const backend::Command> commands;
    backend::Receipt& receipt;
    u32 generation = fork_generation();
    u64 number = 0;
    std::exception_ptr failure;
  };

  void wait_for(u64 number) {
    if (finished_ >= number) return;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return finished_ >= number; });
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
      if (jobs_.empty()) return;
      Job& job = *jobs_.front();
      jobs_.pop_front();
      lock.unlock();
      try {
        backend_.execute(job.commands, job.receipt);
      } catch (...) {
        job.failure = std::current_exception();
      }
      lock.lock();
      ++finished_;
      changed_.notify_all();
    }
  }

  HostBackend& backend_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job*> jobs_;
  std::atomic<u64> started_ = 0;
  std::atomic<u64> finished_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

HostBackend::HostBackend(u32 threads) : pool_(threads) {}

HostBackend::~HostBackend() = default;

std::unique_ptr<backend::Memory> HostBackend::allocate(u64 bytes) {
  return std::make_unique<HostMemory>(bytes);
}

backend::Memory* HostBackend::address_space() { return &whole_memory_; }

void HostBackend::submit(std::span<const backend::Command> commands, backend::Receipt& receipt) {
  if (Queue* queue = queue_.find()) queue->wait_for_all();
  execute(commands, receipt);
}

std::unique_ptr<backend::Pending> HostBackend::start(std::span<const backend::Command> commands,
                                                     backend::Receipt& receipt) {
  return queue_.get(*this).start(commands, receipt);
}

void HostBackend::execute(std::span<const backend::Command> commands, backend::Receipt& receipt) {
  const DefaultFloatMode mode;
  for (const backend::Command& command : commands) {
    if (const auto* launched = std::get_if<backend::Launch>(&command)) {
      launch(*launched);
    } else if (const auto* filled = std::get_if<backend::Fill>(&command)) {
      fill(*filled);
    } else if (const auto* upload = std::get_if<backend::Upload>(&command)) {
      copy(pointer_to(upload->to), upload->from, upload->to.bytes);
    } else if (const auto* copied = std::get_if<backend::Copy>(&command)) {
      copy(pointer_to(copied->to), pointer_to(copied->from), copied->to.bytes);
    } else {
      const auto& read = std::get<backend::Read>(command);
      copy(read.to, pointer_to(read.from), read.from.bytes);
      receipt.add_read(read.from.bytes);
    }
  }
}

void HostBackend::zero(const backend::Range& range) { fill({range, 0, 1}); }

void HostBackend::fill(const backend::Fill& command) {
  std::array<std::byte, 64> line;
  for (std::size_t i = 0; i < line.size() && command.pattern != 0; ++i) {
    line[i] = static_cast<std::byte>(command.pattern >> (8 * (i & (command.pattern_bytes - 1))));
  }
  std::byte* const to = pointer_to(command.to);
  const auto fill_piece = [&](u64 begin, u64 end, u32) {
    if (command.pattern == 0) {
      std::memset(to + begin, 0, end - begin);
      return;
    }
    for (; end - begin >= line.size(); begin += line.size())
      std::memcpy(to + begin, line.data(), line.size());
    std::memcpy(to + begin, line.data(), end - begin);
  };
  pool_.parallel_for(command.to.bytes, fill_piece, in_pieces);
}

void HostBackend::copy(std::byte* to, const std::byte* from, u64 bytes) {
  // A buffer that wraps the caller's array may be read into that same array.
  if (bytes != 0 && std::less<>()(to, from + bytes) && std::less<>()(from, to + bytes)) {
    std::memmove(to, from, bytes);
    return;
  }
  pool_.parallel_for(
      bytes, [&](u64 begin, u64 end, u32) { std::memcpy(to + begin, from + begin, end - begin); }, in_pieces);
}

}  // namespace lockstep::runtime
