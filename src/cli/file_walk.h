// The files that some paths stand for, opened one after another.
#pragma once

#include <lockstep/error.h>
#include <sys/stat.h>

#include <functional>
#include <unordered_set>

#include "cli/glob.h"

namespace lockstep::cli {

/// Says which of the files and folders below a named folder are scanned.
class PathFilter {
 public:
  /// Among the included globs, one that starts with `!` leaves out, and the last that matches decides. An
  /// excluded glob overrules them all.
  PathFilter(const std::vector<std::string>& included, const std::vector<std::string>& excluded);

  bool admits(const std::vector<std::string>& names, bool is_folder) const;

 private:
  struct Rule {
    Glob glob;
    bool admits;
  };

  std::vector<Rule> rules_;
  bool admits_other_files_ = true;
};

/// The paths in a file, or in standard input for `-`. NUL separates them if the list has any, and otherwise
/// each has a line.
std::vector<std::string> read_path_list(const std::string& list);

/// A folder stands for the regular files under it, in the order of their names' bytes. Symbolic links are
/// followed only where a path names them, so no loop can form. `-` is standard input.
class FileWalk {
 public:
  /// Gives false to end the walk.
  using Visit = std::function<bool(const std::string& path, int descriptor)>;
  /// Takes the `errno` of a file or folder that cannot be read.
  using Complain = std::function<void(const std::string& path, int cause)>;

  FileWalk(PathFilter filter, Visit visit, Complain complain);

  /// From now on a path is visited only once. A list from `find` names each folder and also its files.
  void skip_repeats() { skips_repeats_ = true; }

  /// The filter sees only what is below the path. False if `visit` ended the walk.
  bool walk(const std::string& path);

 private:
  bool enter(const std::string& path);
  bool enter_folder(const std::string& path);

  PathFilter filter_;
  Visit visit_;
  Complain complain_;
  struct stat output_{};
  std::vector<std::string> names_;  ///< Of the current path, below the named one.
  bool skips_repeats_ = false;
  std::unordered_set<std::string> entered_;
};

}  // namespace lockstep::cli
