// What the CUDA peers share. They use the default stream of the first GPU.
#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "../peer.h"

namespace bench {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

/// Waits for the GPU, and reports a launch that failed.
inline void finish() {
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
}

class DeviceMemory {
 public:
  explicit DeviceMemory(std::size_t bytes) : bytes_(bytes) { check(cudaMalloc(&data_, bytes)); }
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() { cudaFree(data_); }

  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }

  void upload(const void* from) const {
    if (bytes_ != 0) check(cudaMemcpy(data_, from, bytes_, cudaMemcpyHostToDevice));
  }
  void read(void* to) const { check(cudaMemcpy(to, data_, bytes_, cudaMemcpyDeviceToHost)); }

 private:
  void* data_ = nullptr;
  std::size_t bytes_;
};

}  // namespace bench
