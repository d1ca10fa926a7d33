#include "support/new_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>

#include "support/codes.h"
#include "support/text.h"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr const char* own_descriptors = "/proc/self/fd/";

// `/dev/stdout` is a regular file when the output is redirected to one.
bool is_stream(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || S_ISDIR(status.st_mode)) return false;
  return !S_ISREG(status.st_mode) || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         path.starts_with(own_descriptors);
}

}  // namespace

NewFile::NewFile(const std::string& path, FileAccess access) : path_(path) {
  if (is_stream(path)) {
    require(file_.emplace(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)).is_open());
    return;
  }
  struct stat old{};
  const bool replaces = stat(path.c_str(), &old) == 0;
  if (path.empty() || (replaces && S_ISDIR(old.st_mode))) {
    errno = replaces ? EISDIR : ENOENT;
    require(false);
  }
  const bool is_users = access == FileAccess::Everyone;
  std::error_code unresolved;
  if (replaces && is_users) target_ = fs::canonical(path, unresolved);
  if (target_.empty()) target_ = path;

  const mode_t mode = is_users && !replaces ? 0666 : 0600;
  const fs::path folder = fs::path(target_).parent_path() / ".";
  if (!fs::exists(own_descriptors, unresolved) ||
      !file_.emplace(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)).is_open()) {
    name_draft([&](const char* name) {
      return file_.emplace(open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)).is_open();
    });
  }
  if (replaces && is_users) fchmod(file_->get(), old.st_mode & ACCESSPERMS);
}

NewFile::~NewFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void NewFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_->get(), bytes.data(), bytes.size());
    require(count >= 0 || errno == EINTR);
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void NewFile::publish() {
  if (target_.empty()) return;
  // A network's file system tells of a full disk only when a descriptor is closed.
  const int twin = fcntl(file_->get(), F_DUPFD_CLOEXEC, 0);
  require(twin >= 0 && close(twin) == 0);
  if (draft_.empty()) {
    const std::string source = own_descriptors + std::to_string(file_->get());
    name_draft([&](const char* name) {
      return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
  }
  require(rename(draft_.c_str(), target_.c_str()) == 0);
  draft_.clear();
}

void NewFile::require(bool succeeded) const {
  if (succeeded) return;
  const std::string cause = std::generic_category().message(errno);
  throw Error(codes::unwritable_file, fmt::format("cannot write {}: {}", in_quotes(path_), cause),
              "check that the folder exists, that you may write to it, and that the disk has room.");
}

void NewFile::name_draft(const std::function<bool(const char*)>& create) {
  static std::atomic<u32> serial = 0;
  while (true) {
    std::string name = fmt::format("{}.{}-{}.tmp", target_, getpid(), serial++);
    if (create(name.c_str())) {
      draft_ = std::move(name);
      return;
    }
    require(errno == EEXIST);
  }
}

// Opening and closing a pipe would end it for its reader.
void require_writable(const std::string& path) {
  if (!is_stream(path)) NewFile(path).write({});
}

}  // namespace lockstep
