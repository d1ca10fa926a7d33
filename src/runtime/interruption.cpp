#include "runtime/interruption.h"

#include <lockstep/stop.h>

#include <cfenv>

namespace lockstep {
namespace {

/// The user's code may change the rounding or load a library that flushes subnormals, and that in the middle
/// of a launch.
class KeptFloatMode {
 public:
  KeptFloatMode() { fegetmode(&mode_); }
  KeptFloatMode(const KeptFloatMode&) = delete;
  KeptFloatMode& operator=(const KeptFloatMode&) = delete;
  ~KeptFloatMode() { fesetmode(&mode_); }

 private:
  femode_t mode_{};
};

class StopCondition final : public runtime::Interruption {
 public:
  explicit StopCondition(std::function<bool()> should_stop) : should_stop_(std::move(should_stop)) {}

 private:
  void throw_if_due() override {
    if (should_stop_ && should_stop_()) throw Stopped();
  }

  std::function<bool()> should_stop_;
};

}  // namespace

void runtime::Interruption::ask_all() {
  Interruption* next = current_;
  const Shield from_calls_in_the_answer;
  const KeptFloatMode mode;
  for (; next != nullptr; next = next->outer_) next->throw_if_due();
}

StopWhen::StopWhen(std::function<bool()> should_stop)
    : interruption_(std::make_unique<StopCondition>(std::move(should_stop))) {}

StopWhen::~StopWhen() = default;

struct Unstoppable::Shield : runtime::Interruption::Shield {};

Unstoppable::Unstoppable() : shield_(std::make_unique<Shield>()) {}
Unstoppable::~Unstoppable() = default;

}  // namespace lockstep
