// The regular expressions of `match`, which are ECMAScript's as in Soufflé.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

namespace lockstep::datalog {

class Pattern {
 public:
  explicit Pattern(std::string_view text);

  /// Whether all of the text matches, or nothing if the pattern is invalid.
  std::optional<bool> matches(std::string_view text) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace lockstep::datalog
