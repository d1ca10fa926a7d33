// Runs a back end's started submissions, in order, on a thread of its own.
#pragma once

#include <lockstep/backend.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>

namespace lockstep::runtime {

class SubmissionQueue {
 public:
  SubmissionQueue();
  ~SubmissionQueue();

  /// `Pending::wait` throws what the work threw. If that wait is interrupted, so is the work: it is dropped,
  /// or its next poll throws.
  std::unique_ptr<backend::Pending> start(std::function<void()> work);

  bool is_idle() const { return finished_ == started_; }
  /// An interruption ends this wait, and none of the work.
  void wait_for_all() { wait_for(started_); }

 private:
  struct Job;

  void wait_for(u64 number);
  void cancel(Job& job);
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job*> jobs_;  ///< Null for one that was cancelled.
  std::atomic<u64> started_ = 0;
  std::atomic<u64> finished_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace lockstep::runtime
