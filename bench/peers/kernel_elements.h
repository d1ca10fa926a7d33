// One element's work in those kernels of bench/kernels that read the same in CUDA C++ and under OpenMP.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define ELEMENT __device__ inline
#else
#define ELEMENT inline
#endif

namespace bench {

using std::int64_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

struct alignas(8) Pair {
  float x, y;
};
struct Point {
  float x, y, z;
};
struct alignas(16) Body {
  float x, y, z, mass;
};
struct BoxNode {
  Point low, high;
  uint32_t child;
};

constexpr uint32_t longest_word = 32;

// The host's `fminf` is a call into its library, for the sake of NaNs, so there one compares.
#ifdef __CUDACC__
template <class T>
ELEMENT T lesser(T a, T b) {
  return min(a, b);
}
template <class T>
ELEMENT T greater(T a, T b) {
  return max(a, b);
}
#else
template <class T>
T lesser(T a, T b) {
  return a < b ? a : b;
}
template <class T>
T greater(T a, T b) {
  return a > b ? a : b;
}
#endif

ELEMENT float inner_heat(const float* u, long n) {
  return 0.4F * u[0] + 0.1F * (u[-1] + u[1] + u[-n] + u[n] + u[-n * n] + u[n * n]);
}

/// Without `Clamps`, the column must be at least two from a border.
template <bool Clamps>
ELEMENT float next_wave(const float* before, const float* now, int n, int i, int j) {
  const auto height = [&](int y, int x) {
    return now[lesser(greater(y, 0), n - 1) * n + (Clamps ? lesser(greater(x, 0), n - 1) : x)];
  };
  const float near = height(i - 1, j) + height(i + 1, j) + height(i, j - 1) + height(i, j + 1);
  const float far = height(i - 2, j) + height(i + 2, j) + height(i, j - 2) + height(i, j + 2);
  const float curvature = 16.0F * near - far - 60.0F * now[i * n + j];
  return 2.0F * now[i * n + j] - before[i * n + j] + 0.01F * curvature;
}

ELEMENT uint8_t next_life(const uint8_t* cells, uint32_t n, uint32_t i, uint32_t j) {
  const uint8_t* up = cells + (i + n - 1) % n * n;
  const uint8_t* here = cells + i * n;
  const uint8_t* down = cells + (i + 1) % n * n;
  const uint32_t left = (j + n - 1) % n;
  const uint32_t right = (j + 1) % n;
  const int neighbours =
      up[left] + up[j] + up[right] + here[left] + here[right] + down[left] + down[j] + down[right];
  return neighbours == 3 || (neighbours == 2 && here[j] == 1);
}

template <class T>
ELEMENT T sparse_dot(const uint32_t* columns, const T* values, const T* x, uint32_t begin, uint32_t end,
                     uint32_t step) {
  T sum = 0;
  for (uint32_t k = begin; k < end; k += step) sum += values[k] * x[columns[k]];
  return sum;
}

ELEMENT float ellpack_row(const int* columns, const float* values, const float* x, uint32_t rows,
                          uint32_t width, uint32_t row) {
  float sum = 0;
  for (uint32_t k = 0; k < width; ++k) {
    const int column = columns[k * rows + row];
    if (column >= 0) sum += values[k * rows + row] * x[column];
  }
  return sum;
}

ELEMENT double laplacian(const double* p, int n, int row, int column) {
  const int i = row * n + column;
  double sum = 4.0 * p[i];
  if (column > 0) sum -= p[i - 1];
  if (column + 1 < n) sum -= p[i + 1];
  if (row > 0) sum -= p[i - n];
  if (row + 1 < n) sum -= p[i + n];
  return sum;
}

ELEMENT void relax(const float* f, float* u, int n, int at) {
  const float mean = 0.25F * (u[at - n] + u[at + n] + u[at - 1] + u[at + 1] + f[at]);
  u[at] += 1.5F * (mean - u[at]);
}

ELEMENT uint32_t nearest_centre_of(const float* point, const float* centres, int count, int dimensions) {
  float least = INFINITY;
  int best = 0;
  for (int c = 0; c < count; ++c) {
    float distance = 0;
    for (int d = 0; d < dimensions; ++d) {
      const float gap = point[d] - centres[c * dimensions + d];
      distance += gap * gap;
    }
    if (distance < least) {
      least = distance;
      best = c;
    }
  }
  return static_cast<uint32_t>(best);
}

ELEMENT void add_pull(const Body& me, const Body& other, Point& sum) {
  const Point gap{other.x - me.x, other.y - me.y, other.z - me.z};
  const float inverse = 1.0F / sqrtf(gap.x * gap.x + gap.y * gap.y + gap.z * gap.z + 0.01F);
  const float strength = other.mass * inverse * inverse * inverse;
  sum = {sum.x + gap.x * strength, sum.y + gap.y * strength, sum.z + gap.z * strength};
}

ELEMENT float filtered_pixel(const float* image, const float* weights, int n, int side, int i, int j) {
  const int radius = side / 2;
  float sum = 0;
  for (int di = -radius; di <= radius; ++di) {
    for (int dj = -radius; dj <= radius; ++dj) {
      const int y = i + di;
      const int x = j + dj;
      if (y >= 0 && y < n && x >= 0 && x < n)
        sum += weights[(di + radius) * side + dj + radius] * image[y * n + x];
    }
  }
  return sum;
}

/// Adds one channel's part of a convolution. `x` points at the corner of the pixel's 3 x 3.
ELEMENT float add_window(float sum, const float* weights, const float* x, int n) {
  for (int di = 0; di < 3; ++di) {
    for (int dj = 0; dj < 3; ++dj) sum += weights[di * 3 + dj] * x[di * n + dj];
  }
  return sum;
}

ELEMENT void butterfly(const Pair* x, const Pair* roots, uint32_t half, uint32_t span, Pair* y, uint32_t i) {
  const uint32_t k = i % span;
  const Pair even = x[i];
  const Pair a = x[i + half];
  const Pair b = roots[span + k];
  const Pair odd{a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
  const uint32_t at = 2 * (i - k) + k;
  y[at] = {even.x + odd.x, even.y + odd.y};
  y[at + span] = {even.x - odd.x, even.y - odd.y};
}

ELEMENT void add_atomically(float* total, float addend) {
#ifdef __CUDACC__
  atomicAdd(total, addend);
#else
#ifdef _OPENMP
#pragma omp atomic
#endif
  *total += addend;
#endif
}

ELEMENT void deposit_particle(Pair at, float mass, int n, float* density) {
  const int i = static_cast<int>(at.y);
  const int j = static_cast<int>(at.x);
  const float fy = at.y - static_cast<float>(i);
  const float fx = at.x - static_cast<float>(j);
  float* corner = density + i * n + j;
  add_atomically(corner, mass * (1 - fy) * (1 - fx));
  add_atomically(corner + 1, mass * (1 - fy) * fx);
  add_atomically(corner + n, mass * fy * (1 - fx));
  add_atomically(corner + n + 1, mass * fy * fx);
}

ELEMENT float interpolated(Point at, const float* field, int n) {
  const Point cell{floorf(at.x), floorf(at.y), floorf(at.z)};
  const int corner = (static_cast<int>(cell.z) * n + static_cast<int>(cell.y)) * n + static_cast<int>(cell.x);
  const auto mix = [](float a, float b, float t) { return a + (b - a) * t; };
  const auto in_row = [&](int first) { return mix(field[first], field[first + 1], at.x - cell.x); };
  const auto in_plane = [&](int first) { return mix(in_row(first), in_row(first + n), at.y - cell.y); };
  return mix(in_plane(corner), in_plane(corner + n * n), at.z - cell.z);
}

ELEMENT float ray_depth(const BoxNode* nodes, int n, int i, int j) {
  const auto slope = [n](int pixel) {
    return (static_cast<float>(pixel) + 0.5F) / static_cast<float>(n) - 0.5F;
  };
  const Point inverse{1 / slope(j), 1 / slope(i), 1 / 1.5F};
  const auto reach = [&](Point p) {
    return Point{(p.x - 0.5F) * inverse.x, (p.y - 0.5F) * inverse.y, (p.z + 1) * inverse.z};
  };
  float nearest = 10;
  uint32_t stack[32];
  stack[0] = 0;
  for (int size = 1; size > 0;) {
    const BoxNode node = nodes[stack[--size]];
    const Point a = reach(node.low);
    const Point b = reach(node.high);
    const float enter = greater(greater(lesser(a.x, b.x), lesser(a.y, b.y)), lesser(a.z, b.z));
    const float leave = lesser(lesser(greater(a.x, b.x), greater(a.y, b.y)), greater(a.z, b.z));
    if (enter > leave || enter >= nearest) continue;
    if (node.child == 0) {
      nearest = enter;
    } else {
      stack[size++] = node.child + 1;
      stack[size++] = node.child;
    }
  }
  return nearest;
}

ELEMENT uint32_t home_slot(uint32_t key, uint32_t slots) {
  const uint32_t h = (key ^ (key >> 16)) * 0x85EBCA6B;
  return ((h ^ (h >> 13)) * 0xC2B2AE35) & (slots - 1);
}

ELEMENT uint32_t look_up(const uint32_t* keys, const uint32_t* values, uint32_t slots, uint32_t key) {
  uint32_t slot = home_slot(key, slots);
  while (keys[slot] != 0 && keys[slot] != key) slot = (slot + 1) & (slots - 1);
  return keys[slot] == key ? values[slot] : 0;
}

ELEMENT uint32_t levenshtein(const uint8_t* word, uint32_t n, const uint8_t* query, uint32_t query_length) {
  uint32_t row[longest_word + 1];
  for (uint32_t j = 0; j <= n; ++j) row[j] = j;
  for (uint32_t i = 0; i < query_length; ++i) {
    uint32_t diagonal = row[0];
    row[0] = i + 1;
    for (uint32_t j = 0; j < n; ++j) {
      const uint32_t replaced = diagonal + (word[j] != query[i] ? 1 : 0);
      diagonal = row[j + 1];
      row[j + 1] = lesser(replaced, lesser(row[j], diagonal) + 1);
    }
  }
  return row[n];
}

ELEMENT int64_t sum_of_numbers(const uint8_t* text, uint32_t begin, uint32_t end) {
  uint64_t sum = 0;
  uint64_t number = 0;
  bool is_negative = false;
  for (uint32_t at = begin; at < end; ++at) {
    const uint32_t c = text[at];
    if (c >= '0' && c <= '9') {
      number = number * 10 + (c - '0');
    } else {
      sum = is_negative ? sum - number : sum + number;
      number = 0;
      is_negative = c == '-';
    }
  }
  return static_cast<int64_t>(sum);
}

}  // namespace bench
