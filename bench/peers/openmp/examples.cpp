// The examples as one writes them for a CPU: plain loops, blocked for the caches, with no intrinsics.
#include <algorithm>
#include <cmath>

#include "../peer.h"

namespace bench {
namespace {

using std::size_t;
using std::uint32_t;

// No compiler vectorizes a loop whose length depends on the data, so neighbours take their steps together.
constexpr uint32_t lanes = 32;

void escape_times(uint32_t left, float dx, float cy, uint32_t limit, uint32_t (&steps)[lanes]) {
  float x[lanes] = {};
  float y[lanes] = {};
  uint32_t inside[lanes];
  std::fill_n(inside, lanes, 1);
  std::fill_n(steps, lanes, 0);
  for (uint32_t step = 0, any_inside = 1; step < limit && any_inside != 0; ++step) {
    any_inside = 0;
#pragma omp simd reduction(| : any_inside)
    for (uint32_t i = 0; i < lanes; ++i) {
      inside[i] &= static_cast<uint32_t>(x[i] * x[i] + y[i] * y[i] <= 4.0F);
      steps[i] += inside[i];
      any_inside |= inside[i];
      const float cx = static_cast<float>(static_cast<int>(left + i)) * dx - 2.0F;
      const float next_x = x[i] * x[i] - y[i] * y[i] + cx;
      y[i] = 2.0F * x[i] * y[i] + cy;
      x[i] = next_x;
    }
  }
}

uint32_t hash(uint32_t key, uint32_t nonce) {
  uint32_t h = key + nonce * 0x9E3779B9;
  h = (h ^ (h >> 16)) * 0x85EBCA6B;
  h = (h ^ (h >> 13)) * 0xC2B2AE35;
  return h ^ (h >> 16);
}

// A block of sums that stays in vector registers, and a panel of b that stays in the first-level cache.
constexpr size_t block_rows = 4;
constexpr size_t block_columns = 16;
constexpr size_t panel_depth = 256;

/// Adds to a block of c the product of some columns of a and a packed panel of b.
void multiply_block(const float* a, size_t a_pitch, const float* panel, size_t depth, float* c,
                    size_t c_pitch, size_t rows, size_t columns) {
  float sums[block_rows][block_columns] = {};
  for (size_t i = 0; i < rows; ++i) std::copy_n(c + i * c_pitch, columns, sums[i]);
  for (size_t p = 0; p < depth; ++p) {
#pragma GCC unroll 4
    for (size_t i = 0; i < block_rows; ++i) {
      const float factor = a[std::min(i, rows - 1) * a_pitch + p];
#pragma omp simd
      for (size_t j = 0; j < block_columns; ++j) {
        sums[i][j] = std::fma(factor, panel[p * block_columns + j], sums[i][j]);
      }
    }
  }
  for (size_t i = 0; i < rows; ++i) std::copy_n(sums[i], columns, c + i * c_pitch);
}

}  // namespace

extern "C" void example_xor(const ExampleCall& call, const Timer& timer) {
  timer([&] {
    const auto* a = call.input<uint32_t>(0);
    const auto* b = call.input<uint32_t>(1);
    auto* out = static_cast<uint32_t*>(call.output);
    const size_t count = call.output_bytes / sizeof *out;
#pragma omp parallel for simd num_threads(call.threads)
    for (size_t i = 0; i < count; ++i) out[i] = a[i] ^ b[i];
  });
}

extern "C" void example_mandelbrot(const ExampleCall& call, const Timer& timer) {
  timer([&] {
    const uint32_t width = call.numbers[0];
    const uint32_t height = call.numbers[1];
    const uint32_t limit = call.numbers[2];
    auto* image = static_cast<uint32_t*>(call.output);
#pragma omp parallel for schedule(dynamic) num_threads(call.threads)
    for (size_t y = 0; y < height; ++y) {
      const float cy = static_cast<float>(y) * (2.5F / static_cast<float>(height)) - 1.25F;
      for (uint32_t left = 0; left < width; left += lanes) {
        uint32_t steps[lanes];
        escape_times(left, 3.0F / static_cast<float>(width), cy, limit, steps);
        std::copy_n(steps, std::min(lanes, width - left), image + y * width + left);
      }
    }
  });
}

extern "C" void example_histogram(const ExampleCall& call, const Timer& timer) {
  timer([&] {
    const auto* data = call.input<std::uint8_t>(0);
    const size_t size = call.inputs[0].bytes;
    auto* counts = static_cast<uint32_t*>(call.output);
    std::fill_n(counts, 256, 0);
#pragma omp parallel for reduction(+ : counts[ : 256]) num_threads(call.threads)
    for (size_t i = 0; i < size; ++i) ++counts[data[i]];
  });
}

extern "C" void example_matmul(const ExampleCall& call, const Timer& timer) {
  timer([&] {
    const size_t m = call.numbers[0];
    const size_t n = call.numbers[1];
    const size_t k = call.numbers[2];
    const auto* a = call.input<float>(0);
    const auto* b = call.input<float>(1);
    auto* c = static_cast<float*>(call.output);
#pragma omp parallel for num_threads(call.threads)
    for (size_t left = 0; left < n; left += block_columns) {
      const size_t columns = std::min(block_columns, n - left);
      for (size_t i = 0; i < m; ++i) std::fill_n(c + i * n + left, columns, 0.0F);
      alignas(64) float panel[panel_depth * block_columns] = {};
      for (size_t along = 0; along < k; along += panel_depth) {
        const size_t depth = std::min(panel_depth, k - along);
        for (size_t p = 0; p < depth; ++p) {
          std::copy_n(b + (along + p) * n + left, columns, panel + p * block_columns);
        }
        for (size_t top = 0; top < m; top += block_rows) {
          const size_t rows = std::min(block_rows, m - top);
          multiply_block(a + top * k + along, k, panel, depth, c + top * n + left, n, rows, columns);
        }
      }
    }
  });
}

extern "C" void example_stencil(const ExampleCall& call, const Timer& timer) {
  timer([&] {
    const size_t width = call.numbers[0];
    const size_t height = call.numbers[1];
    const float rate = call.rate;
#pragma omp parallel for num_threads(call.threads)
    for (size_t y = 0; y < height; ++y) {
      const float* heat = call.input<float>(0) + y * width;
      float* next = static_cast<float*>(call.output) + y * width;
      if (y == 0 || y == height - 1) {
        std::copy_n(heat, width, next);
        continue;
      }
      const float* above = heat - width;
      const float* below = heat + width;
      next[0] = heat[0];
#pragma omp simd
      for (size_t x = 1; x < width - 1; ++x) {
        const float around = (heat[x - 1] + heat[x + 1]) + (above[x] + below[x]);
        next[x] = heat[x] + rate * (around - 4.0F * heat[x]);
      }
      next[width - 1] = heat[width - 1];
    }
  });
}

extern "C" void example_hash(const ExampleCall& call, const Timer& timer) {
  timer([&] {
    const auto* keys = call.input<uint32_t>(0);
    auto* nonces = static_cast<uint32_t*>(call.output);
    const size_t count = call.output_bytes / sizeof *nonces;
    const uint32_t largest = 0xFFFFFFFF >> call.numbers[0];
#pragma omp parallel for schedule(dynamic, 4096) num_threads(call.threads)
    for (size_t i = 0; i < count; ++i) {
      uint32_t nonce = 0;
      while (hash(keys[i], nonce) > largest) ++nonce;
      nonces[i] = nonce;
    }
  });
}

}  // namespace bench
