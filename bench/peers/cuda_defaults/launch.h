// What the CUDA peers of bench/kernels share.
#pragma once

#include "../cuda/device.h"
#include "../kernel_elements.h"
#include "../kernels.h"

namespace bench {

constexpr unsigned block_threads = 256;
constexpr unsigned whole_warp = 0xFFFFFFFF;

inline unsigned blocks_for(unsigned count, unsigned each = block_threads) {
  return (count + each - 1) / each;
}

__device__ inline int thread_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int thread_y() { return blockIdx.y * blockDim.y + threadIdx.y; }
__device__ inline int thread_z() { return blockIdx.z * blockDim.z + threadIdx.z; }

}  // namespace bench
