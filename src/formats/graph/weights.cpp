#include "formats/graph/weights.h"

#include <bit>

#include "formats/number.h"
#include "support/float_mode.h"
#include "support/text.h"

namespace lockstep::formats {

std::optional<f64> read_weight(std::string_view text) {
  const DefaultFloatMode mode;
  const Number number = read_number(text, Type::F64);
  const auto weight = std::bit_cast<f64>(number.bits);
  return number.fault == NumberFault::None && weight >= 0 ? std::optional(weight) : std::nullopt;
}

std::string weight_fault(std::string_view text) {
  if (text.empty() || is_missing_mark(text)) return "has no weight";
  const bool is_negative = text.starts_with('-') && read_weight(text.substr(1));
  return is_negative ? "has the negative weight " + in_quotes(text)
                     : "has " + in_quotes(text) + " for a weight, which is no number";
}

}  // namespace lockstep::formats
