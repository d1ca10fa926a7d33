// The files that some paths stand for, opened one after another.
#pragma once

#include <lockstep/error.h>
#include <sys/stat.h>

#include <functional>
#include <vector>

namespace lockstep::cli {

/// A folder stands for the regular files under it, in the order of their names' bytes. Symbolic links are
/// followed only where a path names them, so no loop can form. `-` is standard input.
class FileWalk {
 public:
  /// Gives false to end the walk.
  using Visit = std::function<bool(const std::string& path, int descriptor)>;
  /// Takes the `errno` of a file or folder that cannot be read.
  using Complain = std::function<void(const std::string& path, int cause)>;

  /// A glob is matched against the last name of a path, or if it has a `/`, against any of its last names.
  struct Globs {
    std::vector<std::string> included;  ///< If there are any, a file must match one.
    std::vector<std::string> excluded;  ///< For files and folders.
  };

  FileWalk(Globs globs, Visit visit, Complain complain);

  /// False if `visit` ended the walk.
  bool walk(const std::string& path) const;

 private:
  bool enter(const std::string& path, bool is_named) const;
  bool enter_folder(const std::string& path) const;

  Globs globs_;
  Visit visit_;
  Complain complain_;
  struct stat output_{};
};

}  // namespace lockstep::cli
