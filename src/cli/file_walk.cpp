#include "cli/file_walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "cli/codes.h"
#include "library/match/text_lines.h"
#include "support/byte_order_mark.h"
#include "support/files.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

// It may be a socket, which /dev/stdin cannot open.
std::string read_standard_input() {
  std::string text;
  std::array<char, 1 << 16> piece;
  while (const std::size_t count = std::fread(piece.data(), 1, piece.size(), stdin))
    text.append(piece.data(), count);
  if (std::ferror(stdin) == 0) return text;
  throw Error(codes::unreadable_input, fmt::format("cannot read standard input: {}", std::strerror(errno)),
              "give the list as a file.");
}

}  // namespace

PathFilter::PathFilter(const std::vector<std::string>& included, const std::vector<std::string>& excluded) {
  for (const std::string_view text : included) {
    const bool admits = !text.starts_with('!');
    rules_.push_back({Glob(text.substr(admits ? 0 : 1)), admits});
    if (admits) admits_other_files_ = false;
  }
  for (const std::string& text : excluded) {
    if (text.starts_with('!')) {
      throw Error(codes::bad_option_value,
                  fmt::format("`--exclude` cannot take back files with {}", in_quotes(text)),
                  "write `--include '*' --include '!*.log' --include keep.log`, or `\\!` for the character.");
    }
    rules_.push_back({Glob(text), false});
  }
}

bool PathFilter::admits(const std::vector<std::string>& names, bool is_folder) const {
  const auto rule = std::find_if(rules_.rbegin(), rules_.rend(),
                                 [&](const Rule& each) { return each.glob.matches(names, is_folder); });
  return rule != rules_.rend() ? rule->admits : is_folder || admits_other_files_;
}

std::vector<std::string> read_path_list(const std::string& list) {
  const std::string text =
      without_byte_order_mark(list == "-" ? read_standard_input() : read_file(list), list);
  // Split at NUL, such a list would give paths like `/`.
  if (match::has_wide_line_ends(text)) {
    throw Error(codes::bad_option_value,
                fmt::format("{} is in UTF-16 without a byte order mark", in_quotes(list)),
                "save it as UTF-8.");
  }
  std::vector<std::string> paths;
  const auto add = [&](std::string_view path, u32 /*line*/ = 0) {
    if (!path.empty()) paths.emplace_back(path == "-" ? "./-" : path);
    return true;
  };
  if (text.find('\0') == std::string::npos) {
    match::for_each_line(text, add);
  } else {
    for (std::size_t at = 0; at < text.size(); at += std::strlen(&text[at]) + 1) add(&text[at]);
  }
  return paths;
}

FileWalk::FileWalk(PathFilter filter, Visit visit, Complain complain)
    : filter_(std::move(filter)), visit_(std::move(visit)), complain_(std::move(complain)) {
  fstat(STDOUT_FILENO, &output_);
}

bool FileWalk::walk(const std::string& path) {
  return path == "-" ? visit_(path, STDIN_FILENO) : enter(path);
}

bool FileWalk::enter(const std::string& path) {
  const bool is_named = names_.empty();
  struct stat status{};
  if ((is_named ? stat : lstat)(path.c_str(), &status) != 0) {
    const int cause = errno;
    if (is_named || filter_.admits(names_, true)) complain_(path, cause);
    return true;
  }
  if (!is_named && !filter_.admits(names_, S_ISDIR(status.st_mode))) return true;
  if (!is_named && !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) return true;
  if (skips_repeats_ && !entered_.insert(path).second) return true;
  if (S_ISDIR(status.st_mode)) return enter_folder(path);
  // Reading what we print might never end.
  const bool is_output =
      S_ISREG(status.st_mode) && status.st_dev == output_.st_dev && status.st_ino == output_.st_ino;
  if (is_output) return true;

  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file.is_open()) complain_(path, errno);
  return !file.is_open() || visit_(path, file.get());
}

bool FileWalk::enter_folder(const std::string& path) {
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
    if (name == "." || name == "..") return true;
    names_.push_back(name);
    const bool goes_on = enter(path + (path.ends_with('/') ? "" : "/") + name);
    names_.pop_back();
    return goes_on;
  });
}

}  // namespace lockstep::cli
