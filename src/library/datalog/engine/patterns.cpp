#include "library/datalog/engine/patterns.h"

// The library recurses over a pattern's states, so their number must stay small.
#define _GLIBCXX_REGEX_STATE_LIMIT 4000
#include <regex>

namespace lockstep::datalog {
namespace {

constexpr std::size_t longest_pattern = 2000;

}  // namespace

struct Pattern::Compiled {
  std::regex expression;
};

Pattern::Pattern(std::string_view text) {
  if (text.size() > longest_pattern) return;
  // The default search backtracks, and takes stack for each character of the text.
  constexpr auto syntax = std::regex::ECMAScript | std::regex::nosubs | std::regex_constants::__polynomial;
  try {
    compiled_ = std::make_shared<const Compiled>(Compiled{std::regex(text.begin(), text.end(), syntax)});
  } catch (const std::regex_error&) {
    compiled_ = nullptr;
  }
}

std::optional<bool> Pattern::matches(std::string_view text) const {
  if (!compiled_) return std::nullopt;
  return std::regex_match(text.begin(), text.end(), compiled_->expression);
}

}  // namespace lockstep::datalog
