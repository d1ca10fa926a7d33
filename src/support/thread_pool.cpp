#include "support/thread_pool.h"

#include <lockstep/bytes.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <system_error>
#include <thread>
#include <utility>

#include "support/float_mode.h"
#include "support/system_files.h"

namespace lockstep {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// A few times what it costs to sleep and be woken. Any longer would starve threads that share the core.
constexpr auto longest_spin = 60us;
/// Less work than this does not pay for a wake-up call.
constexpr auto worth_waking = 15us;
/// Less work than this is not worth staying awake for, and is too little to extrapolate from.
constexpr auto noticeable = 2us;
constexpr auto longest_sleep_of_a_leader = 10ms;
constexpr u32 most_threads = 1024;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Whether the condition came true in time.
template <class Condition>
bool spin_until(Clock::time_point deadline, const Condition& condition) {
  do {
    for (int i = 0; i < 16; ++i) {
      if (condition()) return true;
      relax();
    }
  } while (Clock::now() < deadline);
  return false;
}

}  // namespace

/// The workers, and the one loop that they can help with at a time. A claim is a single change of
/// `unclaimed_`, and the loop is read only after it, so a worker that is late or descheduled holds nobody up.
class ThreadPool::Crew {
 public:
  struct Loop {
    Chunk call;
    const void* context;
    u64 count;
    u64 grain;
    u64 grains;

    void run(u64 first_grain, u64 end_grain, u32 worker) const {
      call(context, first_grain * grain, end_grain == grains ? count : end_grain * grain, worker);
    }
  };

  explicit Crew(u32 size) : size_(size) {}

  ~Crew() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    work_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void run(const Loop& loop, const LoopHints& hints) {
    Pace pace(loop.grains, hints.is_long);
    for (u64 done = 0; done < loop.grains;) {
      const bool wants_help = pace.is_long() || awake_.load(std::memory_order_relaxed) != 0;
      if (wants_help && !is_forked() && !taken_.exchange(true, std::memory_order_acquire))
        return lead(loop, done, pace, hints);
      const u64 rest = loop.grains - done;
      const u64 grains = pace.is_long() ? share_of(rest) : std::min(rest, pace.probe());
      loop.run(done, done + grains, 0);
      done += grains;
      pace.note(grains, rest - grains);
    }
  }

 private:
  /// Times the caller's first chunks, which grow quickly, to tell whether the rest is worth waking workers
  /// for.
  class Pace {
   public:
    Pace(u64 grains, bool is_long) : is_long_(is_long), largest_probe_(std::max<u64>(grains / 4, 4)) {}

    bool is_long() const { return is_long_; }
    u64 probe() const { return std::min(3 * done_ + 1, largest_probe_); }

    void note(u64 grains, u64 rest) {
      done_ += grains;
      if (is_long_ || rest == 0) return;
      const std::chrono::duration<double> spent = Clock::now() - start_;
      is_long_ = spent > noticeable &&
                 spent * (static_cast<double>(rest) / static_cast<double>(done_)) > worth_waking;
    }

   private:
    bool is_long_;
    u64 largest_probe_;
    u64 done_ = 0;
    Clock::time_point start_ = Clock::now();
  };

  /// Chunks shrink toward the end, so that uneven work still ends together.
  u64 share_of(u64 rest) const { return std::max<u64>(rest / (u64{4} * size_), 1); }

  void lead(const Loop& loop, u64 done, Pace& pace, const LoopHints& hints) {
    loop_ = loop;
    unfinished_.store(loop.grains - done, std::memory_order_relaxed);
    unclaimed_ = loop.grains - done;
    while (!pace.is_long() && awake_.load(std::memory_order_relaxed) + 1 < size_) {
      const u64 grains = run_chunk(0, pace.probe());
      if (grains == 0) break;
      pace.note(grains, unclaimed_.load(std::memory_order_relaxed));
    }
    if (pace.is_long() && !is_forked()) wake_workers();
    run_chunks(0);
    wait_for_workers(hints);
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    taken_.store(false, std::memory_order_release);
    if (failure) std::rethrow_exception(failure);
  }

  /// The caller's chunk, or what it does while it waits, has forked. This child has none of the workers.
  bool is_forked() const { return fork_generation() != generation_; }

  void wait_for_workers(const LoopHints& hints) {
    const auto is_finished = [&] { return unfinished_ == 0; };
    if (is_finished() || spin_until(Clock::now() + longest_spin, is_finished)) return;
    while (!is_forked()) {
      std::unique_lock lock(mutex_);
      leader_sleeps_ = true;
      const bool has_finished = finished_.wait_for(lock, longest_sleep_of_a_leader, is_finished);
      leader_sleeps_ = false;
      if (has_finished) return;
      lock.unlock();
      if (hints.while_waiting != nullptr) (*hints.while_waiting)();
    }
  }

  /// The grains that it ran: 0 if none were left.
  u64 run_chunk(u32 worker, u64 most_grains) {
    u64 rest = unclaimed_.load(std::memory_order_relaxed);
    u64 grains = 0;
    do {
      if (rest == 0) return 0;
      grains = std::min(share_of(rest), most_grains);
    } while (!unclaimed_.compare_exchange_weak(rest, rest - grains));

    u64 settled = grains;
    try {
      loop_.run(loop_.grains - rest, loop_.grains - rest + grains, worker);
    } catch (...) {
      settled += unclaimed_.exchange(0);
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    if (unfinished_.fetch_sub(settled) == settled && leader_sleeps_) {
      const std::lock_guard lock(mutex_);
      finished_.notify_one();
    }
    return grains;
  }

  void run_chunks(u32 worker) {
    while (run_chunk(worker, ~u64{0}) != 0) {
    }
  }

  void wake_workers() noexcept {
    if (awake_ + 1 == size_) return;
    {
      const std::lock_guard lock(mutex_);
      ++wake_calls_;
    }
    work_.notify_all();
    try {
      while (threads_.size() + 1 < size_ && unclaimed_ > 1) {
        threads_.emplace_back(&Crew::serve, this, static_cast<u32>(threads_.size() + 1));
      }
    } catch (const std::exception&) {
      return;  // The loop runs on the threads that there are.
    }
  }

  void serve(u32 worker) {
    const auto has_work = [&] { return unclaimed_ != 0; };
    while (true) {
      ++awake_;
      for (auto deadline = Clock::now() + longest_spin; spin_until(deadline, has_work);) {
        const auto start = Clock::now();
        run_chunks(worker);
        const auto end = Clock::now();
        if (end - start > noticeable) deadline = end + longest_spin;
        if (end > deadline) break;
      }
      std::unique_lock lock(mutex_);
      --awake_;
      // A leader that counted this worker as awake does not call, so its work must be looked for once more.
      if (!has_work()) work_.wait(lock, [&, seen = wake_calls_] { return stopping_ || wake_calls_ != seen; });
      if (stopping_) return;
    }
  }

  const u32 size_;
  const u32 generation_ = fork_generation();
  alignas(64) std::atomic<u64> unclaimed_ = 0;  // The last grains of `loop_`.
  std::atomic<u64> unfinished_ = 0;
  Loop loop_{};
  alignas(64) std::atomic<bool> taken_ = false;
  std::atomic<u32> awake_ = 0;
  std::vector<std::thread> threads_;  // The leader's.
  alignas(64) std::atomic<bool> leader_sleeps_ = false;
  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable finished_;
  u64 wake_calls_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
};

u32 available_threads() {
  cpu_set_t allowed;
  u64 threads = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? static_cast<u32>(CPU_COUNT(&allowed))
                                                                    : std::thread::hardware_concurrency();
  const auto bound_by = [&](std::optional<u64> quota, std::optional<u64> period) {
    if (quota && period) threads = std::min(threads, ceil_divide(*quota, *period));
  };
  bound_by(system_number("/sys/fs/cgroup/cpu.max"), system_number("/sys/fs/cgroup/cpu.max", " "));
  bound_by(system_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"),
           system_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us"));
  return static_cast<u32>(std::max<u64>(threads, 1));
}

ThreadPool::ThreadPool(u32 threads)
    : size_(threads != 0 ? std::min(threads, most_threads) : available_threads()) {}

ThreadPool::~ThreadPool() = default;

void ThreadPool::run(u64 count, Chunk call, const void* context, LoopHints hints) {
  if (count == 0) return;
  const DefaultFloatMode mode;  // The workers inherit it when they start.
  if (size_ == 1 || count <= hints.grain) return call(context, 0, count, 0);
  crew_.get(size_).run({call, context, count, hints.grain, ceil_divide(count, hints.grain)}, hints);
}

}  // namespace lockstep
