// A GPU cannot be stopped, so a launch whose wait was interrupted runs on by itself.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::runtime {

/// What a back end also derives from if its launches can outlast an interrupted `submit`.
class AbandonsWork {
 public:
  virtual ~AbandonsWork() = default;
  /// Waits for those launches. An `Interruption` can end this wait too.
  virtual void finish_abandoned_work() = 0;
};

inline void finish_abandoned_work(backend::Backend& backend) {
  if (auto* gpu = dynamic_cast<AbandonsWork*>(&backend)) gpu->finish_abandoned_work();
}

}  // namespace lockstep::runtime
