#include "runtime/submission_queue.h"

#include <exception>

#include "runtime/codes.h"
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
    queue.wait_for(number);
    if (failure) std::rethrow_exception(failure);
  }

  bool has_run() const { return queue.finished_ >= number; }

  SubmissionQueue& queue;
  std::function<void()> work;
  u32 generation = fork_generation();
  u64 number = 0;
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
  changed_.wait(lock, [&] { return finished_ >= number; });
}

void SubmissionQueue::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    Job& job = *jobs_.front();
    jobs_.pop_front();
    lock.unlock();
    try {
      job.work();
    } catch (...) {
      job.failure = std::current_exception();
    }
    lock.lock();
    ++finished_;
    changed_.notify_all();
  }
}

}  // namespace lockstep::runtime
