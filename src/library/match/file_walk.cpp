#include "library/match/file_walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "library/match/codes.h"
#include "support/text.h"

namespace lockstep::match {

PathFilter::PathFilter(const std::vector<std::string>& included, const std::vector<std::string>& excluded) {
  for (const std::string_view text : included) {
    const bool admits = !text.starts_with('!');
    rules_.push_back({Glob(text.substr(admits ? 0 : 1)), admits});
    if (admits) admits_other_files_ = false;
  }
  for (const std::string& text : excluded) {
    if (text.starts_with('!')) {
      throw Error(codes::bad_glob,
                  fmt::format("an excluded glob cannot take back files with {}", in_quotes(text)),
                  "include `*`, `!*.log` and `keep.log`, in that order, or write `\\!` for the character.");
    }
    rules_.push_back({Glob(text), false});
  }
}

bool PathFilter::admits(const std::vector<std::string>& names, bool is_folder) const {
  const auto rule = std::find_if(rules_.rbegin(), rules_.rend(),
                                 [&](const Rule& each) { return each.glob.matches(names, is_folder); });
  return rule != rules_.rend() ? rule->admits : is_folder || admits_other_files_;
}

FileWalk::FileWalk(PathFilter filter, Visit visit, Complain complain)
    : filter_(std::move(filter)), visit_(std::move(visit)), complain_(std::move(complain)) {}

bool FileWalk::walk(const std::string& path) { return enter(path, AT_FDCWD, DT_UNKNOWN); }

// Most files are small, so system calls take much of the time. A folder's entry usually tells its type, and
// can be opened without a walk along its whole path.
bool FileWalk::enter(const std::string& path, int folder, unsigned char type) {
  const bool is_named = names_.empty();
  const char* name = is_named ? path.c_str() : names_.back().c_str();
  if (type == DT_UNKNOWN) {
    struct stat status{};
    if (fstatat(folder, name, &status, is_named ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
      const int cause = errno;
      if (is_named || filter_.admits(names_, true)) complain_(path, cause);
      return true;
    }
    type = IFTODT(status.st_mode);
  }
  if (!is_named && !filter_.admits(names_, type == DT_DIR)) return true;
  if (!is_named && type != DT_DIR && type != DT_REG) return true;
  if (skips_repeats_ && !entered_.insert(path).second) return true;
  if (type == DT_DIR) return (skips_folder_ && skips_folder_(path)) || enter_folder(path);
  return visit_({path, folder, name, is_named, type == DT_REG});
}

bool FileWalk::enter_folder(const std::string& path) {
  const auto close = [](DIR* opened) { closedir(opened); };
  std::unique_ptr<DIR, decltype(close)> folder(opendir(path.c_str()));
  if (!folder) {
    complain_(path, errno);
    return true;
  }
  std::vector<std::pair<std::string, unsigned char>> entries;
  errno = 0;
  while (const dirent* entry = readdir(folder.get())) entries.emplace_back(entry->d_name, entry->d_type);
  if (const int cause = errno; cause != 0) complain_(path, cause);

  std::ranges::sort(entries);
  return std::ranges::all_of(entries, [&](const auto& entry) {
    const auto& [name, type] = entry;
    if (name == "." || name == "..") return true;
    names_.push_back(name);
    const bool goes_on = enter(path + (path.ends_with('/') ? "" : "/") + name, dirfd(folder.get()), type);
    names_.pop_back();
    return goes_on;
  });
}

Error unreadable_path(const ErrorCode& code, const std::string& path, int cause) {
  const char* fix = "check its path and permissions, or leave it out.";
  if (cause == ENOENT && path.ends_with(' ')) fix = "remove the space at the end of its path.";
  if (cause == ENOENT && path.starts_with('"') && path.ends_with('"'))
    fix = "list the paths without quotes: give `-z` to `git ls-files` or `git diff`.";
  return {code, fmt::format("cannot read `{}`: {}", path, std::strerror(cause)), fix};
}

}  // namespace lockstep::match
