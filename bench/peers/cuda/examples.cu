// The algorithms of examples/ in CUDA C++, and the driver's own copies and launches.
#include <cuda.h>
#include <dlfcn.h>

#include "device.h"

namespace bench {
namespace {

using std::uint32_t;

__global__ void xor_words(const uint32_t* __restrict__ a, const uint32_t* __restrict__ b,
                          uint32_t* __restrict__ out, uint32_t count) {
  const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = a[i] ^ b[i];
}

__global__ void mandelbrot(uint32_t width, uint32_t height, uint32_t limit, uint32_t* image) {
  const uint32_t px = blockIdx.x * blockDim.x + threadIdx.x;
  const uint32_t py = blockIdx.y * blockDim.y + threadIdx.y;
  if (px >= width || py >= height) return;
  const float cx = px * (3.0F / width) - 2.0F;
  const float cy = py * (2.5F / height) - 1.25F;
  float x = 0;
  float y = 0;
  uint32_t steps = 0;
  for (; steps < limit && x * x + y * y <= 4.0F; ++steps) {
    const float next_x = x * x - y * y + cx;
    y = 2.0F * x * y + cy;
    x = next_x;
  }
  image[py * width + px] = steps;
}

constexpr uint32_t span = 8192;
constexpr uint32_t chunk = 8 * span;

__global__ void histogram(const std::uint8_t* __restrict__ data, uint32_t size, uint32_t* counts) {
  __shared__ uint32_t table[256];
  const uint32_t bin = threadIdx.y * 32 + threadIdx.x;
  table[bin] = 0;
  __syncthreads();
  const uint32_t start = blockIdx.x * chunk + threadIdx.y * span;
  if (size > start && size - start >= span) {
    const auto* words = reinterpret_cast<const uint32_t*>(data + start);
    for (uint32_t step = 0; step < span / 128; ++step) {
      const uint32_t word = words[step * 32 + threadIdx.x];
      for (uint32_t shift = 0; shift < 32; shift += 8) atomicAdd(&table[(word >> shift) & 0xFF], 1);
    }
  } else {
    for (std::size_t at = start + threadIdx.x; at < size; at += 32) atomicAdd(&table[data[at]], 1);
  }
  __syncthreads();
  atomicAdd(&counts[bin], table[bin]);
}

__global__ void __launch_bounds__(256) matmul(uint32_t m, uint32_t n, uint32_t k, const float* __restrict__ a,
                                              const float* __restrict__ b, float* __restrict__ c) {
  __shared__ float a_tile[64][32];
  __shared__ float b_tile[32][32];
  const uint32_t lx = threadIdx.x;
  const uint32_t ly = threadIdx.y;
  const uint32_t column = blockIdx.x * 32 + lx;
  const uint32_t top = (blockIdx.y * 8 + ly) * 8;
  float sums[8] = {};
  for (uint32_t along = 0; along < k; along += 32) {
    for (uint32_t i = 0; i < 8; ++i) {
      a_tile[ly * 8 + i][lx] = top + i < m && along + lx < k ? a[(top + i) * k + along + lx] : 0;
    }
    for (uint32_t i = 0; i < 4; ++i) {
      const uint32_t row = i * 8 + ly;
      b_tile[row][lx] = along + row < k && column < n ? b[(along + row) * n + column] : 0;
    }
    __syncthreads();
#pragma unroll
    for (uint32_t j = 0; j < 32; ++j) {
      for (uint32_t i = 0; i < 8; ++i) sums[i] = fmaf(a_tile[ly * 8 + i][j], b_tile[j][lx], sums[i]);
    }
    __syncthreads();
  }
  for (uint32_t i = 0; i < 8; ++i) {
    if (top + i < m && column < n) c[(top + i) * n + column] = sums[i];
  }
}

__global__ void stencil(uint32_t width, uint32_t height, float rate, const float* __restrict__ heat,
                        float* __restrict__ next) {
  const uint32_t x = blockIdx.x * blockDim.x + threadIdx.x;
  const uint32_t y = blockIdx.y;
  if (x >= width) return;
  const uint32_t at = y * width + x;
  float cell = heat[at];
  if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
    cell += rate * ((heat[at - 1] + heat[at + 1]) + (heat[at - width] + heat[at + width]) - 4.0F * cell);
  }
  next[at] = cell;
}

__device__ uint32_t hash(uint32_t key, uint32_t nonce) {
  uint32_t h = key + nonce * 0x9E3779B9;
  h = (h ^ (h >> 16)) * 0x85EBCA6B;
  h = (h ^ (h >> 13)) * 0xC2B2AE35;
  return h ^ (h >> 16);
}

__global__ void search(uint32_t zeros, const uint32_t* __restrict__ keys, uint32_t* __restrict__ nonces,
                       uint32_t count) {
  const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const uint32_t key = keys[i];
  uint32_t nonce = 0;
  while (hash(key, nonce) > 0xFFFFFFFF >> zeros) ++nonce;
  nonces[i] = nonce;
}

__global__ void count(uint32_t* counter) {
  if (threadIdx.x == 0) *counter += 1;
}

uint32_t blocks(std::size_t threads, uint32_t block) { return (threads + block - 1) / block; }

struct Buffers {
  DeviceMemory first;
  DeviceMemory second;
  DeviceMemory output;
};

void run(const ExampleCall& call, const Timer& timer, const std::function<void(const Buffers&)>& launch) {
  const Buffers buffers{DeviceMemory(call.inputs[0].bytes), DeviceMemory(call.inputs[1].bytes),
                        DeviceMemory(call.output_bytes)};
  const auto upload = [&] {
    buffers.first.upload(call.inputs[0].data);
    buffers.second.upload(call.inputs[1].data);
  };
  if (!call.with_transfers) upload();
  timer([&] {
    if (call.with_transfers) upload();
    launch(buffers);
    if (call.with_transfers) buffers.output.read(call.output);
    finish();
  });
  if (!call.with_transfers) buffers.output.read(call.output);
}

}  // namespace

extern "C" void example_xor(const ExampleCall& call, const Timer& timer) {
  const uint32_t words = call.output_bytes / 4;
  run(call, timer, [&](const Buffers& on) {
    xor_words<<<blocks(words, 256), 256>>>(on.first.as<uint32_t>(), on.second.as<uint32_t>(),
                                           on.output.as<uint32_t>(), words);
  });
}

extern "C" void example_mandelbrot(const ExampleCall& call, const Timer& timer) {
  const uint32_t width = call.numbers[0];
  const uint32_t height = call.numbers[1];
  run(call, timer, [&](const Buffers& on) {
    mandelbrot<<<dim3(blocks(width, 32), blocks(height, 4)), dim3(32, 4)>>>(width, height, call.numbers[2],
                                                                            on.output.as<uint32_t>());
  });
}

extern "C" void example_histogram(const ExampleCall& call, const Timer& timer) {
  const uint32_t size = call.inputs[0].bytes;
  run(call, timer, [&](const Buffers& on) {
    check(cudaMemsetAsync(on.output.as<void>(), 0, call.output_bytes));
    histogram<<<blocks(size, chunk), dim3(32, 8)>>>(on.first.as<std::uint8_t>(), size,
                                                    on.output.as<uint32_t>());
  });
}

extern "C" void example_matmul(const ExampleCall& call, const Timer& timer) {
  const uint32_t m = call.numbers[0];
  const uint32_t n = call.numbers[1];
  run(call, timer, [&](const Buffers& on) {
    matmul<<<dim3(blocks(n, 32), blocks(m, 64)), dim3(32, 8)>>>(m, n, call.numbers[2], on.first.as<float>(),
                                                                on.second.as<float>(), on.output.as<float>());
  });
}

extern "C" void example_stencil(const ExampleCall& call, const Timer& timer) {
  const uint32_t width = call.numbers[0];
  const uint32_t height = call.numbers[1];
  run(call, timer, [&](const Buffers& on) {
    stencil<<<dim3(blocks(width, 256), height), 256>>>(width, height, call.rate, on.first.as<float>(),
                                                       on.output.as<float>());
  });
}

extern "C" void example_hash(const ExampleCall& call, const Timer& timer) {
  const uint32_t words = call.output_bytes / 4;
  run(call, timer, [&](const Buffers& on) {
    search<<<blocks(words, 256), 256>>>(call.numbers[0], on.first.as<uint32_t>(), on.output.as<uint32_t>(),
                                        words);
  });
}

extern "C" void device_copy(std::size_t bytes, const Timer& timer) {
  const DeviceMemory from(bytes);
  const DeviceMemory to(bytes);
  check(cudaMemset(from.as<void>(), 0x5A, bytes));
  timer([&] {
    check(cudaMemcpyAsync(to.as<void>(), from.as<void>(), bytes, cudaMemcpyDeviceToDevice));
    finish();
  });
}

extern "C" uint32_t small_launches(unsigned batch, const Timer& timer) {
  const DeviceMemory counter(sizeof(uint32_t));
  uint32_t total = 0;
  counter.upload(&total);
  finish();

  // The driver itself, without the CUDA runtime's share. Linking it would need a driver at build time.
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto launch = reinterpret_cast<decltype(&cuLaunchKernel)>(dlsym(driver, "cuLaunchKernel"));
  const auto wait = reinterpret_cast<decltype(&cuStreamSynchronize)>(dlsym(driver, "cuStreamSynchronize"));
  cudaFunction_t function = nullptr;
  check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(count)));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

  void* address = counter.as<void>();
  void* arguments[] = {&address};
  timer([&] {
    for (unsigned i = 0; i < batch; ++i) launch(function, 1, 1, 1, 32, 1, 1, 0, stream, arguments, nullptr);
    wait(stream);
  });
  check(cudaStreamDestroy(stream));
  counter.read(&total);
  return total;
}

extern "C" void transfers(const void* from, void* to, std::size_t bytes, const Timer& upload,
                          const Timer& read) {
  const DeviceMemory memory(bytes);
  upload([&] {
    memory.upload(from);
    finish();
  });
  read([&] { memory.read(to); });
}

}  // namespace bench
