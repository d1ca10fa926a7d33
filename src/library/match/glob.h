// Globs as ripgrep's `-g` reads them: the lines of a .gitignore file, with `{a,b}` for alternatives.
#pragma once

#include <string>
#include <vector>

namespace lockstep::match {

class Glob {
 public:
  /// Throws `Error` for one that is malformed.
  explicit Glob(std::string_view text);

  /// `names` are those of a path below the folder that the glob is anchored to.
  bool matches(const std::vector<std::string>& names, bool is_folder) const;

 private:
  /// For each choice among the braces, the globs between its slashes.
  std::vector<std::vector<std::string>> alternatives_;
  bool needs_folder_ = false;
};

}  // namespace lockstep::match
