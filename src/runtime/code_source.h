// Where a kernel's code comes from: the compiler, or a bundle. The runtime asks it for all that takes a
// compiler to make, which includes the other programs that a launch may need.
#pragma once

#include <lockstep/backend.h>

#include "lower/deferred_writes.h"
#include "lower/grid_split.h"

namespace lockstep::runtime {

struct DeviceState;
struct Plan;

/// A kernel of the library's own, which launches of other kernels need.
struct Helper {
  /// Brings the planes of a channel to its target. `lanes` invocations share an element.
  struct Landing {
    lower::Channel channel;
    u32 lanes;
  };
  /// A kernel of `lower/append.lk`.
  struct OfLists {
    std::string kernel;
  };
  /// For fixpoints.
  struct ComparingCopy {
    Type bits;
  };

  static Helper gather(const lower::List& list);

  /// Equal for equal programs. Bundles find their helpers by it.
  std::string name() const;

  std::variant<Landing, OfLists, ComparingCopy> kind;
};

/// Each program that it is asked about is valid, and is one that it gave or was made for.
class CodeSource {
 public:
  virtual ~CodeSource() = default;

  virtual std::unique_ptr<backend::Executable> load(DeviceState& device, const Program& program) const = 0;
  virtual lower::GridSplit split(const Program& program) const = 0;
  virtual lower::DeferredWrites lower_deferred_writes(const Program& program,
                                                      lower::Spreading spreading) const = 0;
  virtual Program helper(const Helper& which) const = 0;
  /// Null unless the program only declares the parameters of a plan.
  virtual const Plan* plan_of(const Program& /*program*/) const { return nullptr; }
};

/// It goes through the device's kernel cache. `Lockstep::runtime` lacks it.
std::shared_ptr<const CodeSource> compiler();

}  // namespace lockstep::runtime
