// Transfers that run beside a device's other work, where it can do both at once.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::runtime {

/// What a back end also derives from if it has such transfers. They wait, and any thread may call them.
class SideTransfers {
 public:
  virtual ~SideTransfers() = default;
  virtual void transfer(const backend::Upload& upload) = 0;
  virtual void transfer(const backend::Read& read) = 0;
};

}  // namespace lockstep::runtime
