#include "runtime/submission_queue.h"

#include <lockstep/stop.h>

#include <algorithm>
#include <exception>

#include "runtime/codes.h"
#include "runtime/interruption.h"
#include "support/fork.h"

namespace lockstep::runtime {

struct SubmissionQueue::Job final : backend::Pending {
  Job(SubmissionQueue& owner, std::function<void()> its_work) : queue(owner), work(std::move(its_work)) {}

  bool is_done() override { return has_run() || generation != fork_generation(); }

  void wait() override {
    if (!has_run() && generation != fork_generation()) {
      throw Error(codes::lost_in_fork,
                  "these commands were still running in the parent when this process was forked",
                  "wait for submissions before `fork`, or submit the commands again in the child.");
    }
    try {
      queue.wait_for(number);
    } catch (...) {
      queue.cancel(*this);
      throw;
    }
    if (failure) std::rethrow_exception(failure);
  }

  void run() noexcept {
    try {
      const StopWhen stop([this] { return is_cancelled.load(); });
      work();
    } catch (...) {
      failure = std::current_exception();
    }
  }

  bool has_run() const { return queue.finished_ >= number; }

  SubmissionQueue& queue;
  std::function<void()> work;
  u32 generation = fork_generation();
  u64 number = 0;
  std::atomic<bool> is_cancelled = false;
  std::exception_ptr failure;
};

SubmissionQueue::SubmissionQueue() : thread_(&SubmissionQueue::serve, this) {}

SubmissionQueue::~SubmissionQueue() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

std::unique_ptr<backend::Pending> SubmissionQueue::start(std::function<void()> work) {
  auto job = std::make_unique<Job>(*this, std::move(work));
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(job.get());
    job->number = ++started_;
  }
  changed_.notify_all();
  return job;
}

void SubmissionQueue::wait_for(u64 number) {
  if (finished_ >= number) return;
  std::unique_lock lock(mutex_);
  wait_interruptibly(changed_, lock, [&] { return finished_ >= number; });
}

// Afterwards the queue's thread has no more use for the job, or for what its work points to.
void SubmissionQueue::cancel(Job& job) {
  std::unique_lock lock(mutex_);
  if (const auto waiting = std::ranges::find(jobs_, &job); waiting != jobs_.end()) {
    *waiting = nullptr;
    return;
  }
  job.is_cancelled = true;
  changed_.wait(lock, [&] { return job.has_run(); });
}

void SubmissionQueue::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    Job* const job = jobs_.front();
    jobs_.pop_front();
    lock.unlock();
    if (job != nullptr) job->run();
    lock.lock();
    ++finished_;
    changed_.notify_all();
  }
}

}  // namespace lockstep::runtime
