// Runs started submissions in order, on a thread that exists from the first of them on.
#pragma once

#include <lockstep/backend.h>

#include <atomic>

namespace lockstep::cuda {

class SubmissionQueue {
 public:
  SubmissionQueue();
  ~SubmissionQueue();

  /// `Pending::wait` throws what the work threw.
  std::unique_ptr<backend::Pending> start(std::function<void()> work);

  bool is_idle() const { return finished_ == started_; }
  /// Waits for all that was started before this call.
  void drain() const;

 private:
  struct Worker;

  void serve();

  std::atomic<u64> started_ = 0;
  std::atomic<u64> finished_ = 0;
  std::unique_ptr<Worker> worker_;
};

}  // namespace lockstep::cuda
