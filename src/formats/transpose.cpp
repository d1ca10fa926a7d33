#include "formats/transpose.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <ranges>

namespace lockstep::formats {
namespace {

u64 fortran_index(u64 c_index, std::span<const u64> shape) {
  u64 index = 0;
  for (const u64 extent : shape | std::views::reverse) {
    index = index * extent + c_index % extent;
    c_index /= extent;
  }
  return index;
}

// The first axis is consecutive in the source and the last in the copy. Each index of the axes between them
// picks a matrix, which is transposed in tiles that fit the cache.
template <std::size_t element_bytes>
void transpose(const std::byte* from, std::byte* to, std::span<const u64> shape) {
  constexpr u64 tile = 32;
  const u64 rows = shape.front();
  const u64 columns = shape.back();
  const std::span<const u64> middle = shape.subspan(1, shape.size() - 2);
  const u64 matrices = std::accumulate(middle.begin(), middle.end(), u64{1}, std::multiplies());
  for (u64 first_row = 0; first_row < rows; first_row += tile) {
    for (u64 matrix = 0; matrix < matrices; ++matrix) {
      const u64 source_matrix = fortran_index(matrix, middle);
      for (u64 first_column = 0; first_column < columns; first_column += tile) {
        const u64 end_column = std::min(first_column + tile, columns);
        for (u64 row = first_row; row < std::min(first_row + tile, rows); ++row) {
          for (u64 column = first_column; column < end_column; ++column) {
            std::memcpy(to + ((row * matrices + matrix) * columns + column) * element_bytes,
                        from + ((column * matrices + source_matrix) * rows + row) * element_bytes,
                        element_bytes);
          }
        }
      }
    }
  }
}

}  // namespace

void copy_to_c_order(const std::byte* from, std::byte* to, std::span<const u64> shape, u32 element_bytes) {
  switch (element_bytes) {
    case 1: return transpose<1>(from, to, shape);
    case 2: return transpose<2>(from, to, shape);
    case 4: return transpose<4>(from, to, shape);
    default: return transpose<8>(from, to, shape);
  }
}

}  // namespace lockstep::formats
