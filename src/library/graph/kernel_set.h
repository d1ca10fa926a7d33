// The kernels under kernels/, loaded on one device as they are needed.
#pragma once

#include <lockstep/parallel.h>

#include <map>
#include <mutex>

namespace lockstep::graph {

/// Which edges count, in the order of the constants in kernels/edges.lk.
enum class Filter : u8 { AllEdges, ByMask, ByLabel };

enum class KernelName : u8 { Search, Batch, Collect, Path, Components, Dataflow };

/// `group` is `Schedule::group`.
Program graph_program(KernelName name, u32 group, Filter filter);

class KernelSet {
 public:
  explicit KernelSet(const Device& device) : device_(device), algorithms_(device) {}

  const Device& device() const { return device_; }
  const Kernel& get(KernelName name, u32 group, Filter filter);
  /// `Algorithms::from_indices`. It needs no scratch memory, so any number of graphs may share it.
  void record_set(CommandList& list, const Buffer<u32>& members, const Buffer<u32>& set);

 private:
  Device device_;
  std::mutex mutex_;
  parallel::Algorithms algorithms_;
  std::map<std::tuple<KernelName, u32, Filter>, Kernel> kernels_;
};

}  // namespace lockstep::graph
