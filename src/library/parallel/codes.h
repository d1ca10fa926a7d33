// The error codes of the parallel building blocks. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode unsuitable_elements{"L001", ErrorKind::BadInput, "Elements of a type that the algorithm does not take"};
inline constexpr ErrorCode too_many_elements{"L002", ErrorKind::BadInput, "More elements than the algorithms take"};
inline constexpr ErrorCode bad_segments{"L003", ErrorKind::BadInput, "Segment offsets that fall, or that lie past the end"};
inline constexpr ErrorCode bad_bins{"L004", ErrorKind::BadInput, "A histogram whose bins have no finite start or no positive width"};
inline constexpr ErrorCode bad_axis{"L005", ErrorKind::BadInput, "An axis that does not fit the numbers of values and results"};
inline constexpr ErrorCode bad_factors{"L006", ErrorKind::BadInput, "Factors whose shapes have no matrix product, or do not fit their elements"};
// clang-format on

}  // namespace lockstep::codes
