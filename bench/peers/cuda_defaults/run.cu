// Moves a problem to the GPU and back, for any of the peers in this folder.
#include <memory>
#include <vector>

#include "launch.h"

namespace bench {

extern "C" void run_on_gpu(KernelPeer* peer, const KernelCall& call, const Timer& timer) {
  KernelCall resident = call;
  std::vector<std::unique_ptr<DeviceMemory>> copies;
  for (KernelCall::Array& array : resident.arrays) {
    if (array.bytes == 0) break;
    copies.push_back(std::make_unique<DeviceMemory>(array.bytes));
    copies.back()->upload(array.data);
    array.data = copies.back()->as<void>();
  }
  const auto work = [&] {
    peer(resident);
    finish();
  };
  work();
  for (std::size_t i = 0; i < copies.size(); ++i) {
    if (call.arrays[i].is_result) copies[i]->read(call.arrays[i].data);
  }
  timer(work);
}

}  // namespace bench
