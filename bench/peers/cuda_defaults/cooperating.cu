// The peers of those kernels in bench/kernels whose threads share memory or shuffle.
#include "launch.h"

namespace bench {
namespace {

struct Sum {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};
struct Largest {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

template <class Combine, class T>
__device__ T warp_reduce(T value) {
  for (int gap = 16; gap > 0; gap /= 2) value = Combine{}(value, __shfl_xor_sync(whole_warp, value, gap));
  return value;
}

/// A kernel may call each instance once, since nothing orders a second use of `parts` after the first.
template <class Combine, class T>
__device__ T block_reduce(T value) {
  constexpr int warps = block_threads / 32;
  __shared__ T parts[warps];
  value = warp_reduce<Combine>(value);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
  __syncthreads();
  value = parts[0];
  for (int warp = 1; warp < warps; ++warp) value = Combine{}(value, parts[warp]);
  return value;
}

__global__ void csr_subgroups(const uint32_t* __restrict__ starts, const uint32_t* __restrict__ columns,
                              const double* __restrict__ values, const double* __restrict__ x, int rows,
                              double* __restrict__ y) {
  const int row = thread_x() / 32;
  const unsigned lane = threadIdx.x % 32;
  if (row >= rows) return;
  const double sum =
      warp_reduce<Sum>(sparse_dot(columns, values, x, starts[row] + lane, starts[row + 1], 32));
  if (lane == 0) y[row] = sum;
}

// The vectors of the conjugate gradients fill whole blocks.
__device__ void keep_part(double term, double* parts) {
  const double sum = block_reduce<Sum>(term);
  if (threadIdx.x == 0) parts[blockIdx.x] = sum;
}

__global__ void begin_solving(const double* __restrict__ b, double* __restrict__ x, double* __restrict__ r,
                              double* __restrict__ p, double* __restrict__ parts) {
  const int i = thread_x();
  x[i] = 0;
  r[i] = b[i];
  p[i] = b[i];
  keep_part(b[i] * b[i], parts);
}

__global__ void total(const double* __restrict__ parts, int count, double* __restrict__ dot) {
  double sum = 0;
  for (int i = threadIdx.x; i < count; i += block_threads) sum += parts[i];
  keep_part(sum, dot);
}

__global__ void apply_matrix(const double* __restrict__ p, unsigned n, double* __restrict__ q,
                             double* __restrict__ parts) {
  const unsigned i = thread_x();
  const double sum = laplacian(p, n, i / n, i % n);
  q[i] = sum;
  keep_part(p[i] * sum, parts);
}

__global__ void advance_solution(const double* __restrict__ p, const double* __restrict__ q,
                                 const double* __restrict__ dots, double* __restrict__ x,
                                 double* __restrict__ r, double* __restrict__ parts) {
  const int i = thread_x();
  const double alpha = dots[0] / dots[1];
  x[i] += alpha * p[i];
  const double rest = r[i] - alpha * q[i];
  r[i] = rest;
  keep_part(rest * rest, parts);
}

__global__ void turn(const double* __restrict__ r, const double* __restrict__ dots, double* __restrict__ p) {
  const int i = thread_x();
  p[i] = r[i] + dots[2] / dots[0] * p[i];
}

__global__ void softmax(const float* __restrict__ x, int columns, float* __restrict__ y) {
  const int first = blockIdx.x * columns;
  float largest = -INFINITY;
  for (int j = threadIdx.x; j < columns; j += block_threads) largest = fmaxf(largest, x[first + j]);
  largest = block_reduce<Largest>(largest);
  float sum = 0;
  for (int j = threadIdx.x; j < columns; j += block_threads) {
    const float weight = expf(x[first + j] - largest);
    y[first + j] = weight;
    sum += weight;
  }
  const float scale = 1 / block_reduce<Sum>(sum);
  for (int j = threadIdx.x; j < columns; j += block_threads) y[first + j] *= scale;
}

__global__ void layer_norm(const float* __restrict__ x, const float* __restrict__ gain,
                           const float* __restrict__ bias, int rows, int n, float* __restrict__ y) {
  if (thread_y() >= rows) return;
  const int first = thread_y() * n;
  float sum = 0;
  for (int j = threadIdx.x; j < n; j += 32) sum += x[first + j];
  const float mean = warp_reduce<Sum>(sum) / n;
  float squares = 0;
  for (int j = threadIdx.x; j < n; j += 32) squares += (x[first + j] - mean) * (x[first + j] - mean);
  const float scale = 1 / sqrtf(warp_reduce<Sum>(squares) / n + 1e-5F);
  for (int j = threadIdx.x; j < n; j += 32) y[first + j] = (x[first + j] - mean) * scale * gain[j] + bias[j];
}

__global__ void tiled_product(const double* __restrict__ a, const double* __restrict__ b, int n,
                              double* __restrict__ c) {
  __shared__ double left[16][16];
  __shared__ double right[16][16];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int i = thread_y();
  const int j = thread_x();
  double sum = 0;
  for (int first = 0; first < n; first += 16) {
    left[y][x] = i < n && first + x < n ? a[i * n + first + x] : 0;
    right[y][x] = first + y < n && j < n ? b[(first + y) * n + j] : 0;
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum = fma(left[y][k], right[k][x], sum);
    __syncthreads();
  }
  if (i < n && j < n) c[i * n + j] = sum;
}

__global__ void blocked_product(const float* __restrict__ a, const float* __restrict__ b, int n,
                                float* __restrict__ c) {
  __shared__ float left[64 * 16];
  __shared__ float right[16 * 64];
  float sums[16] = {};
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int top = blockIdx.y * 64;
  const int side = blockIdx.x * 64;
  for (int tile = 0; tile < n / 16; ++tile) {
    for (int part = 0; part < 4; ++part) {
      const int e = part * 256 + y * 16 + x;
      left[e] = a[(top + e / 16) * n + tile * 16 + e % 16];
      right[e] = b[(tile * 16 + e / 64) * n + side + e % 64];
    }
    __syncthreads();
    for (int k = 0; k < 16; ++k) {
      for (int i = 0; i < 4; ++i) {
        for (int j = 0; j < 4; ++j)
          sums[i * 4 + j] = fmaf(left[(y * 4 + i) * 16 + k], right[k * 64 + x * 4 + j], sums[i * 4 + j]);
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) c[(top + y * 4 + i) * n + side + x * 4 + j] = sums[i * 4 + j];
  }
}

// The bodies fill whole blocks.
__global__ void n_body(const Body* __restrict__ bodies, int n, Point* __restrict__ pull) {
  __shared__ Body tile[block_threads];
  const Body me = bodies[thread_x()];
  Point sum{};
  for (int first = 0; first < n; first += block_threads) {
    tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
    for (unsigned k = 0; k < block_threads; ++k) add_pull(me, tile[k], sum);
    __syncthreads();
  }
  pull[thread_x()] = sum;
}

__global__ void transpose(const float* __restrict__ a, int rows, int columns, float* __restrict__ t) {
  __shared__ float tile[32][33];
  for (int k = 0; k < 4; ++k) {
    const int i = blockIdx.y * 32 + threadIdx.y + 8 * k;
    const int j = blockIdx.x * 32 + threadIdx.x;
    if (i < rows && j < columns) tile[threadIdx.y + 8 * k][threadIdx.x] = a[i * columns + j];
  }
  __syncthreads();
  for (int k = 0; k < 4; ++k) {
    const int i = blockIdx.y * 32 + threadIdx.x;
    const int j = blockIdx.x * 32 + threadIdx.y + 8 * k;
    if (i < rows && j < columns) t[j * rows + i] = tile[threadIdx.x][threadIdx.y + 8 * k];
  }
}

}  // namespace

extern "C" void kernel_csr_subgroups(const KernelCall& call) {
  const unsigned rows = call.sizes[0];
  csr_subgroups<<<blocks_for(rows, 4), 128>>>(call.array<uint32_t>(0), call.array<uint32_t>(1),
                                              call.array<double>(2), call.array<double>(3), rows,
                                              call.array<double>(4));
}

extern "C" void kernel_conjugate_gradients(const KernelCall& call) {
  const unsigned n = call.sizes[0];
  const unsigned blocks = n * n / block_threads;
  double* x = call.array<double>(1);
  double* r = call.array<double>(2);
  double* p = call.array<double>(3);
  double* q = call.array<double>(4);
  double* parts = call.array<double>(5);
  double* dots = call.array<double>(6);
  begin_solving<<<blocks, block_threads>>>(call.array<double>(0), x, r, p, parts);
  total<<<1, block_threads>>>(parts, blocks, dots);
  for (unsigned iteration = 0; iteration < call.sizes[1]; ++iteration, dots += 2) {
    apply_matrix<<<blocks, block_threads>>>(p, n, q, parts);
    total<<<1, block_threads>>>(parts, blocks, dots + 1);
    advance_solution<<<blocks, block_threads>>>(p, q, dots, x, r, parts);
    total<<<1, block_threads>>>(parts, blocks, dots + 2);
    turn<<<blocks, block_threads>>>(r, dots, p);
  }
}

extern "C" void kernel_softmax(const KernelCall& call) {
  softmax<<<call.sizes[0], block_threads>>>(call.array<float>(0), call.sizes[1], call.array<float>(1));
}

extern "C" void kernel_layer_norm(const KernelCall& call) {
  const unsigned rows = call.sizes[0];
  layer_norm<<<dim3(1, blocks_for(rows, 4)), dim3(32, 4)>>>(call.array<float>(0), call.array<float>(1),
                                                            call.array<float>(2), rows, call.sizes[1],
                                                            call.array<float>(3));
}

extern "C" void kernel_tiled_product(const KernelCall& call) {
  const unsigned n = call.sizes[0];
  tiled_product<<<dim3(blocks_for(n, 16), blocks_for(n, 16)), dim3(16, 16)>>>(
      call.array<double>(0), call.array<double>(1), n, call.array<double>(2));
}

extern "C" void kernel_blocked_product(const KernelCall& call) {
  const unsigned n = call.sizes[0];
  blocked_product<<<dim3(n / 64, n / 64), dim3(16, 16)>>>(call.array<float>(0), call.array<float>(1), n,
                                                          call.array<float>(2));
}

extern "C" void kernel_n_body(const KernelCall& call) {
  const unsigned n = call.sizes[0];
  n_body<<<n / block_threads, block_threads>>>(call.array<Body>(0), n, call.array<Point>(1));
}

extern "C" void kernel_transpose(const KernelCall& call) {
  const unsigned rows = call.sizes[0];
  const unsigned columns = call.sizes[1];
  transpose<<<dim3(blocks_for(columns, 32), blocks_for(rows, 32)), dim3(32, 8)>>>(
      call.array<float>(0), rows, columns, call.array<float>(1));
}

}  // namespace bench
