// The kernels of bench/kernels as plain OpenMP loops, with no intrinsics. A stencil's border has its own
// loop, and a row's sum may be reordered, so that the compiler can vectorize them.
#include "../kernels.h"

#include <algorithm>

#include "../kernel_elements.h"

namespace bench {
namespace {

template <class Body>
void for_each(const KernelCall& call, uint32_t count, const Body& body) {
#pragma omp parallel for num_threads(call.threads) firstprivate(body)
  for (int i = 0; i < static_cast<int>(count); ++i) body(i);
}

template <class Body>
double sum_over(const KernelCall& call, int count, const Body& body) {
  double sum = 0;
#pragma omp parallel for simd num_threads(call.threads) firstprivate(body) reduction(+ : sum)
  for (int i = 0; i < count; ++i) sum += body(i);
  return sum;
}

int size(const KernelCall& call, int index) { return static_cast<int>(call.sizes[index]); }

template <class T>
void multiply_sparse(const KernelCall& call) {
  for_each(call, call.sizes[0],
           [starts = call.array<uint32_t>(0), columns = call.array<uint32_t>(1), values = call.array<T>(2),
            x = call.array<T>(3), y = call.array<T>(4)](int row) {
             y[row] = sparse_dot(columns, values, x, starts[row], starts[row + 1], 1);
           });
}

/// Square tiles of the result, each from copies of 16 columns of `a` and 16 rows of `b` at a time.
template <class T, int Side>
void multiply_tiles(const KernelCall& call) {
  constexpr int depth = 16;
  const int n = size(call, 0);
  const int tiles = n / Side;
  for_each(call, tiles * tiles,
           [=, a = call.array<T>(0), b = call.array<T>(1), c = call.array<T>(2)](int tile) {
             const int top = tile / tiles * Side;
             const int side = tile % tiles * Side;
             T sums[Side][Side] = {};
             T left[Side][depth];
             T right[depth][Side];
             for (int first = 0; first < n; first += depth) {
               for (int i = 0; i < Side; ++i) std::copy_n(a + (top + i) * n + first, depth, left[i]);
               for (int k = 0; k < depth; ++k) std::copy_n(b + (first + k) * n + side, Side, right[k]);
               for (int i = 0; i < Side; ++i) {
                 for (int k = 0; k < depth; ++k) {
#pragma omp simd
                   for (int j = 0; j < Side; ++j) sums[i][j] = std::fma(left[i][k], right[k][j], sums[i][j]);
                 }
               }
             }
             for (int i = 0; i < Side; ++i) std::copy_n(sums[i], Side, c + (top + i) * n + side);
           });
}

}  // namespace

extern "C" void kernel_heat(const KernelCall& call) {
  const int n = size(call, 0);
  for_each(call, n * n, [n, all = call.array<float>(0), all_next = call.array<float>(1)](int row) {
    const float* __restrict u = all + row * n;
    float* __restrict next = all_next + row * n;
    if (row % n == 0 || row % n == n - 1 || row / n == 0 || row / n == n - 1) {
      std::copy_n(u, n, next);
      return;
    }
    next[0] = u[0];
    for (int x = 1; x < n - 1; ++x) next[x] = inner_heat(u + x, n);
    next[n - 1] = u[n - 1];
  });
}

extern "C" void kernel_wave(const KernelCall& call) {
  const int n = size(call, 0);
  for_each(
      call, n,
      [n, before = call.array<float>(0), now = call.array<float>(1), next = call.array<float>(2)](int i) {
        for (const int j : {0, 1, n - 2, n - 1}) next[i * n + j] = next_wave<true>(before, now, n, i, j);
#pragma omp simd
        for (int j = 2; j < n - 2; ++j) next[i * n + j] = next_wave<false>(before, now, n, i, j);
      });
}

extern "C" void kernel_life(const KernelCall& call) {
  const uint32_t n = call.sizes[0];
  for_each(call, n, [n, cells = call.array<uint8_t>(0), next = call.array<uint8_t>(1)](uint32_t i) {
    for (uint32_t j = 0; j < n; ++j) next[i * n + j] = next_life(cells, n, i, j);
  });
}

extern "C" void kernel_csr_rows(const KernelCall& call) { multiply_sparse<float>(call); }

extern "C" void kernel_csr_subgroups(const KernelCall& call) { multiply_sparse<double>(call); }

extern "C" void kernel_ellpack(const KernelCall& call) {
  for_each(call, call.sizes[0], [call](int row) {
    call.array<float>(3)[row] = ellpack_row(call.array<int>(0), call.array<float>(1), call.array<float>(2),
                                            call.sizes[0], call.sizes[1], row);
  });
}

extern "C" void kernel_conjugate_gradients(const KernelCall& call) {
  const int n = size(call, 0);
  const double* b = call.array<double>(0);
  auto* x = call.array<double>(1);
  auto* r = call.array<double>(2);
  auto* p = call.array<double>(3);
  auto* q = call.array<double>(4);
  double rr = sum_over(call, n * n, [=](int i) {
    x[i] = 0;
    r[i] = p[i] = b[i];
    return b[i] * b[i];
  });
  for (int iteration = 0; iteration < size(call, 1); ++iteration) {
    double pq = 0;
#pragma omp parallel for num_threads(call.threads) reduction(+ : pq)
    for (int row = 0; row < n; ++row) {
      for (int column = 0; column < n; ++column) {
        q[row * n + column] = laplacian(p, n, row, column);
        pq += p[row * n + column] * q[row * n + column];
      }
    }
    const double next_rr = sum_over(call, n * n, [=, alpha = rr / pq](int i) {
      x[i] += alpha * p[i];
      r[i] -= alpha * q[i];
      return r[i] * r[i];
    });
    for_each(call, n * n, [=, beta = next_rr / rr](int i) { p[i] = r[i] + beta * p[i]; });
    rr = next_rr;
  }
}

extern "C" void kernel_red_black(const KernelCall& call) {
  const int n = size(call, 0);
  for (int pass = 0; pass < size(call, 1); ++pass) {
    for_each(call, n - 2, [=, f = call.array<float>(0), u = call.array<float>(1)](int inner_row) {
      const int i = inner_row + 1;
      for (int j = 2 - (i + pass) % 2; j < n - 1; j += 2) relax(f, u, n, i * n + j);
    });
  }
}

extern "C" void kernel_softmax(const KernelCall& call) {
  const int n = size(call, 1);
  for_each(call, call.sizes[0], [&call, n](int row) {
    const float* x = call.array<float>(0) + row * n;
    float* y = call.array<float>(1) + row * n;
    float largest = -INFINITY;
#pragma omp simd reduction(max : largest)
    for (int j = 0; j < n; ++j) largest = greater(largest, x[j]);
    float sum = 0;
    for (int j = 0; j < n; ++j) {
      y[j] = std::exp(x[j] - largest);
      sum += y[j];
    }
    const float scale = 1 / sum;
    for (int j = 0; j < n; ++j) y[j] *= scale;
  });
}

extern "C" void kernel_layer_norm(const KernelCall& call) {
  const int n = size(call, 1);
  for_each(call, call.sizes[0],
           [&call, n, gain = call.array<float>(1), bias = call.array<float>(2)](int row) {
             const float* x = call.array<float>(0) + row * n;
             float* y = call.array<float>(3) + row * n;
             float sum = 0;
#pragma omp simd reduction(+ : sum)
             for (int j = 0; j < n; ++j) sum += x[j];
             const float mean = sum / static_cast<float>(n);
             float squares = 0;
#pragma omp simd reduction(+ : squares)
             for (int j = 0; j < n; ++j) squares += (x[j] - mean) * (x[j] - mean);
             const float scale = 1 / std::sqrt(squares / static_cast<float>(n) + 1e-5F);
             for (int j = 0; j < n; ++j) y[j] = (x[j] - mean) * scale * gain[j] + bias[j];
           });
}

extern "C" void kernel_nearest_centre(const KernelCall& call) {
  for_each(call, call.sizes[0], [call](int i) {
    call.array<uint32_t>(2)[i] = nearest_centre_of(call.array<float>(0) + i * size(call, 2),
                                                   call.array<float>(1), size(call, 1), size(call, 2));
  });
}

extern "C" void kernel_tiled_product(const KernelCall& call) { multiply_tiles<double, 16>(call); }

extern "C" void kernel_blocked_product(const KernelCall& call) { multiply_tiles<float, 64>(call); }

extern "C" void kernel_n_body(const KernelCall& call) {
  const int n = size(call, 0);
  for_each(call, n, [n, bodies = call.array<Body>(0), pull = call.array<Point>(1)](int i) {
    Point sum{};
    for (int k = 0; k < n; ++k) add_pull(bodies[i], bodies[k], sum);
    pull[i] = sum;
  });
}

extern "C" void kernel_transpose(const KernelCall& call) {
  const int rows = size(call, 0);
  const int columns = size(call, 1);
  for_each(call, (rows + 31) / 32, [=, a = call.array<float>(0), t = call.array<float>(1)](int band) {
    const int bottom = std::min(band * 32 + 32, rows);
    for (int side = 0; side < columns; side += 32) {
      for (int j = side; j < std::min(side + 32, columns); ++j) {
        for (int i = band * 32; i < bottom; ++i) t[j * rows + i] = a[i * columns + j];
      }
    }
  });
}

extern "C" void kernel_image_filter(const KernelCall& call) {
  const int n = size(call, 0);
  for_each(call, n, [call, n](int i) {
    for (int j = 0; j < n; ++j) {
      call.array<float>(2)[i * n + j] =
          filtered_pixel(call.array<float>(0), call.array<float>(1), n, size(call, 1), i, j);
    }
  });
}

extern "C" void kernel_convolution_layer(const KernelCall& call) {
  const int n = size(call, 0);
  const int channels = size(call, 1);
  const int m = n - 2;
  for_each(call, channels * m, [=, x = call.array<float>(0), weights = call.array<float>(1)](int row) {
    float* y = call.array<float>(2) + row * m;
    std::fill_n(y, m, 0.0F);
    for (int channel = 0; channel < channels; ++channel) {
      const float* window = weights + (row / m * channels + channel) * 9;
      const float* line = x + (channel * n + row % m) * n;
#pragma omp simd
      for (int j = 0; j < m; ++j) y[j] = add_window(y[j], window, line + j, n);
    }
    for (int j = 0; j < m; ++j) y[j] = greater(y[j], 0.0F);
  });
}

extern "C" void kernel_fft(const KernelCall& call) {
  const uint32_t half = call.sizes[0] / 2;
  const Pair* from = call.array<Pair>(0);
  for (uint32_t span = 1, pass = 0; span <= half; span *= 2, ++pass) {
    Pair* to = call.array<Pair>(pass % 2 == 0 ? 2 : 3);
    for_each(call, half,
             [=, roots = call.array<Pair>(1)](int i) { butterfly(from, roots, half, span, to, i); });
    from = to;
  }
}

extern "C" void kernel_deposit(const KernelCall& call) {
  const int n = size(call, 1);
  auto* density = call.array<float>(2);
  for_each(call, n * n, [=](int i) { density[i] = 0; });
  for_each(call, call.sizes[0], [=, positions = call.array<Pair>(0), masses = call.array<float>(1)](int p) {
    deposit_particle(positions[p], masses[p], n, density);
  });
}

extern "C" void kernel_interpolate(const KernelCall& call) {
  for_each(call, call.sizes[0], [call](int p) {
    call.array<float>(2)[p] = interpolated(call.array<Point>(0)[p], call.array<float>(1), size(call, 1));
  });
}

extern "C" void kernel_ray_cast(const KernelCall& call) {
  const int n = size(call, 0);
#pragma omp parallel for num_threads(call.threads) schedule(dynamic)
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) call.array<float>(1)[i * n + j] = ray_depth(call.array<BoxNode>(0), n, i, j);
  }
}

extern "C" void kernel_hash_probe(const KernelCall& call) {
  for_each(call, call.sizes[0], [call](int i) {
    call.array<uint32_t>(3)[i] =
        look_up(call.array<uint32_t>(0), call.array<uint32_t>(1), call.sizes[0], call.array<uint32_t>(2)[i]);
  });
}

extern "C" void kernel_edit_distance(const KernelCall& call) {
  for_each(call, call.sizes[0], [call](uint32_t w) {
    call.array<uint32_t>(3)[w] =
        levenshtein(call.array<uint8_t>(0) + w * longest_word, call.array<uint32_t>(1)[w],
                    call.array<uint8_t>(2), call.sizes[1]);
  });
}

extern "C" void kernel_parse_numbers(const KernelCall& call) {
  for_each(call, call.sizes[0], [call, starts = call.array<uint32_t>(1)](int line) {
    call.array<int64_t>(2)[line] = sum_of_numbers(call.array<uint8_t>(0), starts[line], starts[line + 1]);
  });
}

}  // namespace bench
