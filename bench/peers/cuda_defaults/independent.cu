// The peers of those kernels in bench/kernels whose threads work alone.
#include "launch.h"

namespace bench {
namespace {

const dim3 plane_block(32, 8);
const dim3 space_block(32, 4, 2);

dim3 plane_grid(unsigned n) { return {blocks_for(n, 32), blocks_for(n, 8)}; }
dim3 space_grid(unsigned n, unsigned depth) {
  return {blocks_for(n, 32), blocks_for(n, 4), blocks_for(depth, 2)};
}

__global__ void heat(const float* __restrict__ u, int n, float* __restrict__ next) {
  const int x = thread_x();
  const int y = thread_y();
  const int z = thread_z();
  if (x >= n || y >= n || z >= n) return;
  const int at = (z * n + y) * n + x;
  const bool on_face = x == 0 || y == 0 || z == 0 || x == n - 1 || y == n - 1 || z == n - 1;
  next[at] = on_face ? u[at] : inner_heat(u + at, n);
}

__global__ void wave(const float* __restrict__ before, const float* __restrict__ now, int n,
                     float* __restrict__ next) {
  const int i = thread_y();
  const int j = thread_x();
  if (i < n && j < n) next[i * n + j] = next_wave<true>(before, now, n, i, j);
}

__global__ void life(const uint8_t* __restrict__ cells, int n, uint8_t* __restrict__ next) {
  const int i = thread_y();
  const int j = thread_x();
  if (i < n && j < n) next[i * n + j] = next_life(cells, n, i, j);
}

__global__ void csr_rows(const uint32_t* __restrict__ starts, const uint32_t* __restrict__ columns,
                         const float* __restrict__ values, const float* __restrict__ x, int rows,
                         float* __restrict__ y) {
  const int row = thread_x();
  if (row < rows) y[row] = sparse_dot(columns, values, x, starts[row], starts[row + 1], 1);
}

__global__ void ellpack(const int* __restrict__ columns, const float* __restrict__ values,
                        const float* __restrict__ x, int rows, int width, float* __restrict__ y) {
  const int row = thread_x();
  if (row < rows) y[row] = ellpack_row(columns, values, x, rows, width, row);
}

__global__ void red_black(const float* __restrict__ f, int n, int colour, float* __restrict__ u) {
  const int i = thread_y();
  const int j = thread_x();
  if (i > 0 && j > 0 && i < n - 1 && j < n - 1 && (i + j) % 2 == colour) relax(f, u, n, i * n + j);
}

__global__ void nearest_centre(const float* __restrict__ points, const float* __restrict__ centres, int n,
                               int count, int dimensions, uint32_t* __restrict__ nearest) {
  const int i = thread_x();
  if (i < n) nearest[i] = nearest_centre_of(points + i * dimensions, centres, count, dimensions);
}

__global__ void image_filter(const float* __restrict__ image, const float* __restrict__ weights, int n,
                             int side, float* __restrict__ filtered) {
  const int i = thread_y();
  const int j = thread_x();
  if (i < n && j < n) filtered[i * n + j] = filtered_pixel(image, weights, n, side, i, j);
}

__global__ void convolution_layer(const float* __restrict__ x, const float* __restrict__ weights, int n,
                                  int channels, float* __restrict__ y) {
  const int feature = thread_z();
  const int i = thread_y();
  const int j = thread_x();
  const int m = n - 2;
  if (feature >= channels || i >= m || j >= m) return;
  float sum = 0;
  for (int channel = 0; channel < channels; ++channel)
    sum = add_window(sum, weights + (feature * channels + channel) * 9, x + (channel * n + i) * n + j, n);
  y[(feature * m + i) * m + j] = fmaxf(sum, 0.0F);
}

__global__ void fft(const Pair* __restrict__ x, const Pair* __restrict__ roots, uint32_t half, uint32_t span,
                    Pair* __restrict__ y) {
  const uint32_t i = thread_x();
  if (i < half) butterfly(x, roots, half, span, y, i);
}

__global__ void deposit(const Pair* __restrict__ positions, const float* __restrict__ masses, int count,
                        int n, float* density) {
  const int p = thread_x();
  if (p < count) deposit_particle(positions[p], masses[p], n, density);
}

__global__ void interpolate(const Point* __restrict__ positions, const float* __restrict__ field, int count,
                            int n, float* __restrict__ values) {
  const int p = thread_x();
  if (p < count) values[p] = interpolated(positions[p], field, n);
}

__global__ void ray_cast(const BoxNode* __restrict__ nodes, int n, float* __restrict__ depth) {
  const int i = thread_y();
  const int j = thread_x();
  if (i < n && j < n) depth[i * n + j] = ray_depth(nodes, n, i, j);
}

__global__ void hash_probe(const uint32_t* __restrict__ keys, const uint32_t* __restrict__ values,
                           const uint32_t* __restrict__ wanted, int n, uint32_t* __restrict__ found) {
  const int i = thread_x();
  if (i < n) found[i] = look_up(keys, values, n, wanted[i]);
}

__global__ void edit_distance(const uint8_t* __restrict__ words, const uint32_t* __restrict__ lengths,
                              const uint8_t* __restrict__ query, int count, uint32_t query_length,
                              uint32_t* __restrict__ distances) {
  const int w = thread_x();
  if (w < count) distances[w] = levenshtein(words + w * longest_word, lengths[w], query, query_length);
}

__global__ void parse_numbers(const uint8_t* __restrict__ text, const uint32_t* __restrict__ starts,
                              int lines, int64_t* __restrict__ sums) {
  const int line = thread_x();
  if (line < lines) sums[line] = sum_of_numbers(text, starts[line], starts[line + 1]);
}

}  // namespace

extern "C" void kernel_heat(const KernelCall& call) {
  const unsigned n = call.sizes[0];
  heat<<<space_grid(n, n), space_block>>>(call.array<float>(0), n, call.array<float>(1));
}

extern "C" void kernel_wave(const KernelCall& call) {
  const unsigned n = call.sizes[0];
  wave<<<plane_grid(n), plane_block>>>(call.array<float>(0), call.array<float>(1), n, call.array<float>(2));
}

extern "C" void kernel_life(const KernelCall& call) {
  const unsigned n = call.sizes[0];
  life<<<plane_grid(n), plane_block>>>(call.array<uint8_t>(0), n, call.array<uint8_t>(1));
}

extern "C" void kernel_csr_rows(const KernelCall& call) {
  const unsigned rows = call.sizes[0];
  csr_rows<<<blocks_for(rows), block_threads>>>(call.array<uint32_t>(0), call.array<uint32_t>(1),
                                                call.array<float>(2), call.array<float>(3), rows,
                                                call.array<float>(4));
}

extern "C" void kernel_ellpack(const KernelCall& call) {
  const unsigned rows = call.sizes[0];
  ellpack<<<blocks_for(rows), block_threads>>>(call.array<int>(0), call.array<float>(1), call.array<float>(2),
                                               rows, call.sizes[1], call.array<float>(3));
}

extern "C" void kernel_red_black(const KernelCall& call) {
  const unsigned n = call.sizes[0];
  for (unsigned pass = 0; pass < call.sizes[1]; ++pass)
    red_black<<<plane_grid(n), plane_block>>>(call.array<float>(0), n, pass % 2, call.array<float>(1));
}

extern "C" void kernel_nearest_centre(const KernelCall& call) {
  const unsigned n = call.sizes[0];
  nearest_centre<<<blocks_for(n), block_threads>>>(call.array<float>(0), call.array<float>(1), n,
                                                   call.sizes[1], call.sizes[2], call.array<uint32_t>(2));
}

extern "C" void kernel_image_filter(const KernelCall& call) {
  const unsigned n = call.sizes[0];
  image_filter<<<plane_grid(n), plane_block>>>(call.array<float>(0), call.array<float>(1), n, call.sizes[1],
                                               call.array<float>(2));
}

extern "C" void kernel_convolution_layer(const KernelCall& call) {
  const unsigned n = call.sizes[0];
  const unsigned channels = call.sizes[1];
  convolution_layer<<<space_grid(n - 2, channels), space_block>>>(call.array<float>(0), call.array<float>(1),
                                                                  n, channels, call.array<float>(2));
}

extern "C" void kernel_fft(const KernelCall& call) {
  const unsigned half = call.sizes[0] / 2;
  const Pair* from = call.array<Pair>(0);
  for (unsigned span = 1, pass = 0; span <= half; span *= 2, ++pass) {
    Pair* to = call.array<Pair>(pass % 2 == 0 ? 2 : 3);
    fft<<<blocks_for(half), block_threads>>>(from, call.array<Pair>(1), half, span, to);
    from = to;
  }
}

extern "C" void kernel_deposit(const KernelCall& call) {
  const unsigned count = call.sizes[0];
  check(cudaMemsetAsync(call.arrays[2].data, 0, call.arrays[2].bytes));
  deposit<<<blocks_for(count), block_threads>>>(call.array<Pair>(0), call.array<float>(1), count,
                                                call.sizes[1], call.array<float>(2));
}

extern "C" void kernel_interpolate(const KernelCall& call) {
  const unsigned count = call.sizes[0];
  interpolate<<<blocks_for(count), block_threads>>>(call.array<Point>(0), call.array<float>(1), count,
                                                    call.sizes[1], call.array<float>(2));
}

extern "C" void kernel_ray_cast(const KernelCall& call) {
  const unsigned n = call.sizes[0];
  ray_cast<<<plane_grid(n), plane_block>>>(call.array<BoxNode>(0), n, call.array<float>(1));
}

extern "C" void kernel_hash_probe(const KernelCall& call) {
  const unsigned n = call.sizes[0];
  hash_probe<<<blocks_for(n), block_threads>>>(call.array<uint32_t>(0), call.array<uint32_t>(1),
                                               call.array<uint32_t>(2), n, call.array<uint32_t>(3));
}

extern "C" void kernel_edit_distance(const KernelCall& call) {
  const unsigned count = call.sizes[0];
  edit_distance<<<blocks_for(count), block_threads>>>(call.array<uint8_t>(0), call.array<uint32_t>(1),
                                                      call.array<uint8_t>(2), count, call.sizes[1],
                                                      call.array<uint32_t>(3));
}

extern "C" void kernel_parse_numbers(const KernelCall& call) {
  const unsigned lines = call.sizes[0];
  parse_numbers<<<blocks_for(lines), block_threads>>>(call.array<uint8_t>(0), call.array<uint32_t>(1), lines,
                                                      call.array<int64_t>(2));
}

}  // namespace bench
