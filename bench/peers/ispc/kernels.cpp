// Shares the rows and blocks of kernels.ispc among OpenMP's threads.
#include "../kernels.h"

#include <algorithm>

extern "C" {
void heat_row(const float* u, int n, int row, float* next);
void filter_row(const float* image, const float* weights, int n, int side, int i, float* filtered);
void nearest_centres(const float* points, const float* centres, int count, int dimensions, int begin, int end,
                     int* nearest);
void pulls(const float* bodies, int n, int begin, int end, float* pull);
void interpolate(const float* positions, const float* field, int n, int begin, int end, float* values);
void cast_row(const void* nodes, int n, int i, float* depth);
}

namespace bench {
namespace {

int size(const KernelCall& call, int index) { return static_cast<int>(call.sizes[index]); }

template <class Body>
void for_each_row(const KernelCall& call, int count, const Body& body) {
#pragma omp parallel for num_threads(call.threads) schedule(guided)
  for (int row = 0; row < count; ++row) body(row);
}

template <class Body>
void for_each_block(const KernelCall& call, const Body& body) {
  constexpr int length = 256;
  const int count = size(call, 0);
  for_each_row(call, (count + length - 1) / length,
               [&](int block) { body(block * length, std::min((block + 1) * length, count)); });
}

}  // namespace

extern "C" void kernel_heat(const KernelCall& call) {
  const int n = size(call, 0);
  for_each_row(call, n * n, [&](int row) { heat_row(call.array<float>(0), n, row, call.array<float>(1)); });
}

extern "C" void kernel_image_filter(const KernelCall& call) {
  for_each_row(call, size(call, 0), [&](int i) {
    filter_row(call.array<float>(0), call.array<float>(1), size(call, 0), size(call, 1), i,
               call.array<float>(2));
  });
}

extern "C" void kernel_nearest_centre(const KernelCall& call) {
  for_each_block(call, [&](int begin, int end) {
    nearest_centres(call.array<float>(0), call.array<float>(1), size(call, 1), size(call, 2), begin, end,
                    call.array<int>(2));
  });
}

extern "C" void kernel_n_body(const KernelCall& call) {
  for_each_block(call, [&](int begin, int end) {
    pulls(call.array<float>(0), size(call, 0), begin, end, call.array<float>(1));
  });
}

extern "C" void kernel_interpolate(const KernelCall& call) {
  for_each_block(call, [&](int begin, int end) {
    interpolate(call.array<float>(0), call.array<float>(1), size(call, 1), begin, end, call.array<float>(2));
  });
}

extern "C" void kernel_ray_cast(const KernelCall& call) {
  for_each_row(call, size(call, 0),
               [&](int i) { cast_row(call.arrays[0].data, size(call, 0), i, call.array<float>(1)); });
}

}  // namespace bench
