// One kernel with all its buffers on its device, so that a launch can be timed apart from the transfers.
#pragma once

#include <lockstep/commands.h>

#include "cli/inputs.h"
#include "ir/signature.h"
#include "support/host_memory.h"

namespace lockstep::cli {

struct Result {
  std::string_view name;
  HostSpan elements;                      ///< Flat.
  const ArrayParameter* array = nullptr;  ///< Null for a flat buffer of numbers.
  ArrayShape shape{};                     ///< With `array`.

  ElementType element() const;
  /// Those of the array, and then those of one element.
  std::vector<u32> all_extents() const;
};

class ResidentJob {
 public:
  /// A device that works in the host's memory uses the inputs where they lie. It even writes `inout` ones
  /// there, unless `keep_inputs` is set, which a second launch or a second job needs.
  ResidentJob(const Kernel& kernel, Inputs& inputs, bool keep_inputs);

  /// Launches from the inputs' first contents, and gives the seconds that the launch alone took.
  f64 launch();

  /// The `out` and `inout` buffers, in the kernel's order. They last as long as the job and its inputs.
  std::vector<Result> results();

 private:
  Kernel kernel_;
  bool is_on_host_;
  std::vector<AnyBuffer> buffers_;  ///< By parameter.
  std::vector<ArrayShape> shapes_;  ///< As in `LaunchShape`.
  CommandList restore_;
  std::vector<Argument> arguments_;
  CommandList launch_;  ///< Empty if the kernel has lists or a plan, which a command list cannot hold.
  std::optional<Results> lists_;  ///< Of the last launch.
  std::vector<HostBlock> downloads_;
};

}  // namespace lockstep::cli
