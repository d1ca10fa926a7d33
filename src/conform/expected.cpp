#include "conform/expected.h"

#include <fmt/core.h>

#include <algorithm>
#include <cfenv>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "support/host_memory.h"

namespace lockstep::conform {
namespace {

/// Outlives the caller if the reference does.
struct Progress {
  std::mutex mutex;
  std::condition_variable ended;
  u32 index = 0;
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  bool is_done = false;
  bool is_abandoned = false;
  bool is_exhausted = false;
  std::optional<ReferenceFault> fault;
};

Outcome answer(const Reference& reference, const Case& test) {
  try {
    return {.outputs = reference(test)};
  } catch (const ExpectedTrap& trap) {
    return {.kind = Outcome::Kind::Trapped, .text = trap.what()};
  } catch (const std::exception&) {
    throw;
  } catch (...) {
    throw std::runtime_error("it threw something that is no `std::exception`");
  }
}

}  // namespace

std::optional<ReferenceFault> call_reference(const Reference& reference, u32 count,
                                             std::chrono::milliseconds budget,
                                             const std::function<void(u32, Case&)>& prepare,
                                             const std::function<void(u32, Outcome&)>& accept) {
  const auto progress = std::make_shared<Progress>();
  std::thread worker([progress, reference, count, &prepare, &accept] {
    std::fesetenv(FE_DFL_ENV);
    std::unique_lock lock(progress->mutex);
    try {
      for (Case test; progress->index < count; ++progress->index) {
        prepare(progress->index, test);
        progress->started = std::chrono::steady_clock::now();
        lock.unlock();
        Outcome outcome = answer(reference, test);
        lock.lock();
        if (progress->is_abandoned) return;
        accept(progress->index, outcome);
      }
    } catch (const std::exception& error) {
      if (!lock.owns_lock()) lock.lock();
      progress->is_exhausted = is_host_exhausted(error);
      progress->fault = {progress->index, fmt::format("the reference failed: {}", error.what())};
    }
    progress->is_done = true;
    progress->ended.notify_one();
  });

  std::unique_lock lock(progress->mutex);
  while (!progress->ended.wait_for(lock, budget / 4, [&] { return progress->is_done; })) {
    if (std::chrono::steady_clock::now() < progress->started + budget) continue;
    progress->is_abandoned = true;
    worker.detach();
    return ReferenceFault{progress->index, fmt::format("the reference took more than {} ms", budget.count())};
  }
  lock.unlock();
  worker.join();
  if (progress->is_exhausted) throw std::bad_alloc();
  return progress->fault;
}

std::optional<ReferenceFault> expect_columns(const Reference& reference, std::span<const Type> outputs,
                                             const Columns& cases, std::chrono::milliseconds budget,
                                             ValueList& columns) {
  columns.clear();
  for (const Type type : outputs) columns.push_back(Values::zeros(type, cases.size()));
  const auto is_one_element = [](const Values& values, Type type) {
    return values.type == type && values.bytes.size() == size_of(type);
  };
  return call_reference(
      reference, cases.size(), budget, [&](u32 index, Case& test) { cases.read(index, test); },
      [&](u32 index, Outcome& outcome) {
        if (!std::ranges::equal(outcome.outputs, outputs, is_one_element)) {
          throw std::length_error("it did not give one element of each output's type");
        }
        for (std::size_t i = 0; i < columns.size(); ++i)
          columns[i].set_bits(index, outcome.outputs[i].bits());
      });
}

}  // namespace lockstep::conform
