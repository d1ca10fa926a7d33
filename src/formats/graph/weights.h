// An edge's weight, as a file writes it.
#pragma once

#include <lockstep/types.h>

#include <optional>
#include <string>

namespace lockstep::formats {

/// Nothing unless the text is a number of 0 or more.
std::optional<f64> read_weight(std::string_view text);

/// Why `read_weight` refuses the text, as what follows "this edge".
std::string weight_fault(std::string_view text);

inline constexpr std::string_view weight_fix =
    "give every edge a weight of 0 or more, with a decimal point as in 0.5; or say where they are with "
    "`--weight-from`.";

}  // namespace lockstep::formats
