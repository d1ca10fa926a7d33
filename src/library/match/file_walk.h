// The files that some paths stand for, one after another.
#pragma once

#include <lockstep/error.h>

#include <functional>
#include <unordered_set>

#include "library/match/glob.h"

namespace lockstep::match {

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

struct FoundFile {
  const std::string& path;
  int folder;  ///< With `name`, for `openat`. Both last only as long as the visit.
  const char* name;
  bool is_named;  ///< It is one of the paths, and was not found in a folder.
  bool is_regular;
};

/// A folder stands for the regular files under it, in the order of their names' bytes. Symbolic links are
/// followed only where a path names them, so no loop can form.
class FileWalk {
 public:
  /// Gives false to end the walk.
  using Visit = std::function<bool(const FoundFile& file)>;
  /// Takes the `errno` of a path that cannot be found, or a folder that cannot be read.
  using Complain = std::function<void(const std::string& path, int cause)>;

  FileWalk(PathFilter filter, Visit visit, Complain complain);

  /// From now on a path is visited only once. A list from `find` names each folder and also its files.
  void skip_repeats() { skips_repeats_ = true; }

  /// From now on a folder is not entered if this gives true for its path.
  void skip_folders(std::function<bool(std::string_view)> skips) { skips_folder_ = std::move(skips); }

  /// The filter sees only what is below the path. False if `visit` ended the walk.
  bool walk(const std::string& path);

 private:
  /// `type` is that of a folder's entry, such as `DT_REG`. The entry's name is the last of `names_`.
  bool enter(const std::string& path, int folder, unsigned char type);
  bool enter_folder(const std::string& path);

  PathFilter filter_;
  Visit visit_;
  Complain complain_;
  std::function<bool(std::string_view)> skips_folder_;
  std::vector<std::string> names_;  ///< Of the current path, below the named one.
  bool skips_repeats_ = false;
  std::unordered_set<std::string> entered_;
};

/// The report on a path that `FileWalk` complains of.
Error unreadable_path(const ErrorCode& code, const std::string& path, int cause);

}  // namespace lockstep::match
