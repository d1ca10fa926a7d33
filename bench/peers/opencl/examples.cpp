// The kernels of examples/, line for line in OpenCL C, on PoCL.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "../peer.h"

namespace bench {
namespace {

constexpr const char* source = R"(
#pragma OPENCL FP_CONTRACT OFF

kernel void xor_words(global const uint* a, global const uint* b, global uint* out, uint count) {
  size_t i = get_global_id(0);
  if (i < count) out[i] = a[i] ^ b[i];
}

kernel void mandelbrot(global uint* image, uint width, uint height, uint limit) {
  uint px = get_global_id(0), py = get_global_id(1);
  if (px >= width || py >= height) return;
  float cx = px * (3.0f / width) - 2.0f, cy = py * (2.5f / height) - 1.25f, x = 0, y = 0;
  uint steps = 0;
  for (; steps < limit && x * x + y * y <= 4.0f; ++steps) {
    float next_x = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next_x;
  }
  image[py * width + px] = steps;
}

kernel void histogram(global const uchar* data, global uint* counts, uint size) {
  local uint table[256];
  uint lx = get_local_id(0), ly = get_local_id(1), bin = ly * 32 + lx;
  table[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  uint start = get_group_id(0) * 65536 + ly * 8192;
  if (sub_sat(size, start) >= 8192) {
    for (uint step = 0; step < 64; ++step) {
      uint word = ((global const uint*)(data + start))[step * 32 + lx];
      atomic_inc(&table[word & 0xFF]);
      atomic_inc(&table[(word >> 8) & 0xFF]);
      atomic_inc(&table[(word >> 16) & 0xFF]);
      atomic_inc(&table[word >> 24]);
    }
  } else {
    for (uint at = start + lx; at < size; at += 32) atomic_inc(&table[data[at]]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&counts[bin], table[bin]);
}

kernel void matmul(global const float* a, global const float* b, global float* c, uint m, uint n, uint k) {
  local float a_tile[64 * 32], b_tile[32 * 32];
  uint lx = get_local_id(0), ly = get_local_id(1), column = get_global_id(0), top = get_global_id(1) * 8;
  float sums[8] = {0};
  for (uint along = 0; along < k; along += 32) {
    for (uint i = 0; i < 8; ++i) {
      a_tile[(ly * 8 + i) * 32 + lx] = top + i < m && along + lx < k ? a[(top + i) * k + along + lx] : 0;
    }
    for (uint i = 0; i < 4; ++i) {
      uint row = i * 8 + ly;
      b_tile[row * 32 + lx] = along + row < k && column < n ? b[(along + row) * n + column] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint j = 0; j < 32; ++j) {
      float factor = b_tile[j * 32 + lx];
      for (uint i = 0; i < 8; ++i) sums[i] = fma(a_tile[(ly * 8 + i) * 32 + j], factor, sums[i]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  for (uint i = 0; i < 8; ++i) {
    if (top + i < m && column < n) c[(top + i) * n + column] = sums[i];
  }
}

kernel void stencil(global const float* heat, global float* next, uint width, uint height, float rate) {
  size_t x = get_global_id(0), y = get_global_id(1), at = y * width + x;
  if (x >= width || y >= height) return;
  float cell = heat[at];
  if (x > 0 && x < width - 1 && y > 0 && y < height - 1) {
    cell += rate * ((heat[at - 1] + heat[at + 1]) + (heat[at - width] + heat[at + width]) - 4.0f * cell);
  }
  next[at] = cell;
}

uint hash(uint key, uint nonce) {
  uint h = key + nonce * 0x9E3779B9;
  h = (h ^ (h >> 16)) * 0x85EBCA6B;
  h = (h ^ (h >> 13)) * 0xC2B2AE35;
  return h ^ (h >> 16);
}

kernel void search(global const uint* keys, global uint* nonces, uint count, uint zeros) {
  size_t i = get_global_id(0);
  if (i >= count) return;
  uint nonce = 0;
  while (hash(keys[i], nonce) > 0xFFFFFFFF >> zeros) ++nonce;
  nonces[i] = nonce;
}
)";

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

/// Calls a function whose last parameter receives the status.
template <class Handle, class Create, class... Arguments>
Owned<Handle> create(cl_int (*release)(Handle), Create function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Owned<Handle> handle(function(arguments..., &status), release);
  check(status);
  return handle;
}

cl_device_id find_pocl(unsigned threads) {
  // PoCL reads these once, when it starts. The name changed in version 4.
  for (const char* name : {"POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"}) {
    setenv(name, std::to_string(threads).c_str(), 1);
  }
  std::array<cl_platform_id, 16> platforms{};
  clGetPlatformIDs(platforms.size(), platforms.data(), nullptr);
  for (cl_platform_id platform : platforms) {
    if (platform == nullptr) break;
    std::array<char, 256> name{};
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr));
    if (std::string_view(name.data()) != "Portable Computing Language") continue;
    cl_device_id device = nullptr;
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
    return device;
  }
  throw PeerMissing();
}

struct Launch {
  const char* kernel;
  std::array<std::size_t, 2> threads;
  std::array<std::size_t, 2> workgroup;
  bool zeroes_output = false;
};

/// The kernel takes the inputs, the output, and then these scalars.
template <class... Scalars>
void run(const ExampleCall& call, const Timer& timer, Launch launch, Scalars... scalars) {
  cl_device_id device = find_pocl(call.threads);
  const char* text = source;
  const auto context = create(clReleaseContext, clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  const auto queue = create(clReleaseCommandQueue, clCreateCommandQueue, context.get(), device, 0);
  const auto program = create(clReleaseProgram, clCreateProgramWithSource, context.get(), 1, &text, nullptr);
  check(
      clBuildProgram(program.get(), 1, &device, "-cl-fp32-correctly-rounded-divide-sqrt", nullptr, nullptr));
  const auto kernel = create(clReleaseKernel, clCreateKernel, program.get(), launch.kernel);

  std::vector<Owned<cl_mem>> buffers;
  const auto share = [&](const void* data, std::size_t bytes) {
    buffers.push_back(create(clReleaseMemObject, clCreateBuffer, context.get(), CL_MEM_USE_HOST_PTR, bytes,
                             const_cast<void*>(data)));
  };
  for (const ExampleCall::Input& input : call.inputs) {
    if (input.data != nullptr) share(input.data, input.bytes);
  }
  share(call.output, call.output_bytes);
  cl_mem output = buffers.back().get();

  cl_uint position = 0;
  const auto pass = [&]<class T>(T value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): OpenCL wants the size of the handle.
    check(clSetKernelArg(kernel.get(), position++, sizeof(T), static_cast<const void*>(&value)));
  };
  for (const auto& buffer : buffers) pass(buffer.get());
  (pass(scalars), ...);
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::size_t size = launch.workgroup[axis];
    launch.threads[axis] = (launch.threads[axis] + size - 1) / size * size;
  }

  timer([&] {
    const cl_uint zero = 0;
    if (launch.zeroes_output) {
      check(clEnqueueFillBuffer(queue.get(), output, &zero, sizeof zero, 0, call.output_bytes, 0, nullptr,
                                nullptr));
    }
    check(clEnqueueNDRangeKernel(queue.get(), kernel.get(), 2, nullptr, launch.threads.data(),
                                 launch.workgroup.data(), 0, nullptr, nullptr));
    check(clFinish(queue.get()));
  });
  check(clEnqueueReadBuffer(queue.get(), output, CL_TRUE, 0, call.output_bytes, call.output, 0, nullptr,
                            nullptr));
}

cl_uint output_words(const ExampleCall& call) { return call.output_bytes / sizeof(cl_uint); }

}  // namespace

extern "C" void example_xor(const ExampleCall& call, const Timer& timer) {
  run(call, timer, {"xor_words", {output_words(call), 1}, {256, 1}}, output_words(call));
}

extern "C" void example_mandelbrot(const ExampleCall& call, const Timer& timer) {
  const auto [width, height, limit] = call.numbers;
  run(call, timer, {"mandelbrot", {width, height}, {32, 4}}, width, height, limit);
}

extern "C" void example_histogram(const ExampleCall& call, const Timer& timer) {
  const std::size_t size = call.inputs[0].bytes;
  run(call, timer, {"histogram", {(size + 65535) / 65536 * 32, 8}, {32, 8}, true},
      static_cast<cl_uint>(size));
}

extern "C" void example_matmul(const ExampleCall& call, const Timer& timer) {
  const auto [m, n, k] = call.numbers;
  run(call, timer, {"matmul", {n, (m + 7) / 8}, {32, 8}}, m, n, k);
}

extern "C" void example_stencil(const ExampleCall& call, const Timer& timer) {
  const std::uint32_t width = call.numbers[0];
  const std::uint32_t height = call.numbers[1];
  run(call, timer, {"stencil", {width, height}, {256, 1}}, width, height, call.rate);
}

extern "C" void example_hash(const ExampleCall& call, const Timer& timer) {
  run(call, timer, {"search", {output_words(call), 1}, {256, 1}}, output_words(call), call.numbers[0]);
}

}  // namespace bench
