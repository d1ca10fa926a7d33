#include "cli/file_walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "support/files.h"

namespace lockstep::cli {
namespace {

void drop_redundant_ends(std::string& glob) {
  while (glob.ends_with('/')) glob.pop_back();
  while (glob.starts_with("./") || glob.starts_with("**/")) glob.erase(0, glob.find('/') + 1);
}

bool matches_any(const std::vector<std::string>& globs, const std::string& path) {
  for (std::size_t start = 0, end = 0; start < path.size(); start = end + 1) {
    end = std::min(path.find('/', start), path.size());
    const std::string_view name = std::string_view(path).substr(start, end - start);
    if (name == "." || name == "..") continue;
    for (const std::string& glob : globs) {
      const bool applies = end == path.size() || glob.find('/') != std::string::npos;
      if (applies && fnmatch(glob.c_str(), path.c_str() + start, 0) == 0) return true;
    }
  }
  return false;
}

}  // namespace

FileWalk::FileWalk(Globs globs, Visit visit, Complain complain)
    : globs_(std::move(globs)), visit_(std::move(visit)), complain_(std::move(complain)) {
  std::ranges::for_each(globs_.included, drop_redundant_ends);
  std::ranges::for_each(globs_.excluded, drop_redundant_ends);
  fstat(STDOUT_FILENO, &output_);
}

bool FileWalk::walk(const std::string& path) const {
  return path == "-" ? visit_(path, STDIN_FILENO) : enter(path, true);
}

bool FileWalk::enter(const std::string& path, bool is_named) const {
  if (matches_any(globs_.excluded, path)) return true;
  struct stat status{};
  if ((is_named ? stat : lstat)(path.c_str(), &status) != 0) {
    complain_(path, errno);
    return true;
  }
  if (S_ISDIR(status.st_mode)) return enter_folder(path);
  if (!globs_.included.empty() && !matches_any(globs_.included, path)) return true;
  // Reading what we print might never end.
  const bool is_output =
      S_ISREG(status.st_mode) && status.st_dev == output_.st_dev && status.st_ino == output_.st_ino;
  if (is_output || (!is_named && !S_ISREG(status.st_mode))) return true;

  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file.is_open()) complain_(path, errno);
  return !file.is_open() || visit_(path, file.get());
}

bool FileWalk::enter_folder(const std::string& path) const {
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) {
    complain_(path, errno);
    return true;
  }
  std::vector<std::string> names;
  errno = 0;
  while (const dirent* entry = readdir(folder)) names.emplace_back(entry->d_name);
  const int cause = errno;
  closedir(folder);
  if (cause != 0) complain_(path, cause);

  std::ranges::sort(names);
  return std::ranges::all_of(names, [&](const std::string& name) {
    const std::string inner = path + (path.ends_with('/') ? "" : "/") + name;
    return name == "." || name == ".." || enter(inner, false);
  });
}

}  // namespace lockstep::cli
