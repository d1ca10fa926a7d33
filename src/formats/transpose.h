// Turns an array in Fortran order, whose first index runs fastest, into one in C order.
#pragma once

#include <lockstep/types.h>

#include <span>

namespace lockstep::formats {

/// `shape` has two or more axes, and none is empty. `from` need not be aligned.
void copy_to_c_order(const std::byte* from, std::byte* to, std::span<const u64> shape, u32 element_bytes);

}  // namespace lockstep::formats
