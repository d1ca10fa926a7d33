// What a back end also derives from if it runs code that was compiled ahead of time.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::runtime {

/// A program of a bundle, with its code for one target.
struct BundledCode {
  Program program;
  std::span<const std::byte> bytes;
};

/// Gives one of the helper kernels that the bundle carries for the same target.
using FindHelper = std::function<BundledCode(const std::string& name)>;

class RunsBundledCode {
 public:
  virtual ~RunsBundledCode() = default;
  /// 0 if the device cannot run code for this target. Among the others, the greatest is the fastest.
  virtual u32 preference_for(std::string_view target) const = 0;
  /// What `lockstep bundle --target` takes to make code for this device.
  virtual std::string own_target() const = 0;
  virtual std::unique_ptr<backend::Executable> load_bundled(const BundledCode& code,
                                                            const FindHelper& helper) = 0;
};

}  // namespace lockstep::runtime
