#include "backends/cuda/submission_queue.h"

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

#include "backends/cuda/driver.h"

namespace lockstep::cuda {
namespace {

class Queued final : public backend::Pending {
 public:
  explicit Queued(std::future<void> outcome) : outcome_(std::move(outcome)) {}

  bool is_done() override {
    return is_forked() || outcome_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }
  void wait() override {
    driver();  // Throws in a forked child, where no thread would ever finish the work.
    outcome_.get();
  }

 private:
  std::future<void> outcome_;
};

}  // namespace

struct SubmissionQueue::Worker {
  std::mutex mutex;
  std::condition_variable has_work;
  std::deque<std::packaged_task<void()>> tasks;
  bool closing = false;
  std::thread thread;
};

SubmissionQueue::SubmissionQueue() : worker_(std::make_unique<Worker>()) {}

SubmissionQueue::~SubmissionQueue() {
  if (is_forked()) {
    // The thread stayed in the parent, and destroying what it waits on would block.
    std::ignore = worker_.release();
    return;
  }
  if (!worker_->thread.joinable()) return;
  {
    const std::lock_guard lock(worker_->mutex);
    worker_->closing = true;
  }
  worker_->has_work.notify_one();
  worker_->thread.join();
}

std::unique_ptr<backend::Pending> SubmissionQueue::start(std::function<void()> work) {
  std::packaged_task<void()> task(std::move(work));
  auto pending = std::make_unique<Queued>(task.get_future());
  const std::lock_guard lock(worker_->mutex);
  if (!worker_->thread.joinable()) worker_->thread = std::thread([this] { serve(); });
  worker_->tasks.push_back(std::move(task));
  ++started_;
  worker_->has_work.notify_one();
  return pending;
}

void SubmissionQueue::drain() const {
  const u64 started = started_;
  for (u64 finished = finished_; finished < started; finished = finished_) finished_.wait(finished);
}

void SubmissionQueue::serve() {
  for (;;) {
    std::unique_lock lock(worker_->mutex);
    worker_->has_work.wait(lock, [this] { return worker_->closing || !worker_->tasks.empty(); });
    if (worker_->tasks.empty()) return;
    std::packaged_task<void()> task = std::move(worker_->tasks.front());
    worker_->tasks.pop_front();
    lock.unlock();
    task();
    ++finished_;
    finished_.notify_all();
  }
}

}  // namespace lockstep::cuda
