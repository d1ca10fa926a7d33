#include "library/match/unicode_classes.h"

namespace lockstep::match {
namespace {

// NOLINTBEGIN(modernize-avoid-c-arrays): the build writes the rows, and pointers would each need a
// relocation.
struct NamedRange {
  u32 low;
  u32 high;
  char name[32];
};

constexpr NamedRange named_ranges[] = {
#include "unicode_ranges.inc"
};
// NOLINTEND(modernize-avoid-c-arrays)

// As in RE2, `C` leaves out the code points that are not assigned.
bool belongs_to(std::string_view own, std::string_view asked) {
  const bool is_category = own.size() == 2 && own != "Yi" && own != "Cn";
  return own == asked || (is_category && own.substr(0, 1) == asked);
}

}  // namespace

std::optional<CharacterSet> unicode_class(std::string_view name) {
  if (name == "Any") return CharacterSet().complement(Encoding::Utf8);
  CharacterSet set;
  for (const NamedRange& range : named_ranges) {
    if (belongs_to(range.name, name)) set.add(range.low, range.high);
  }
  return set.ranges().empty() ? std::nullopt : std::optional(set);
}

}  // namespace lockstep::match
