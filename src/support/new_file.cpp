#include "support/new_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>

#include "support/codes.h"
#include "support/input_file.h"
#include "support/permissions.h"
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

// Where a chain of links ends. No file need be there yet.
fs::path end_of_links(fs::path path) {
  constexpr int most_links = 40;  // As Linux follows.
  for (int followed = 0; followed < most_links; ++followed) {
    std::error_code is_no_link;
    const fs::path next = fs::read_symlink(path, is_no_link);
    if (is_no_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

fs::path folder_of(const std::string& path) { return fs::path(path).parent_path() / "."; }

}  // namespace

NewFile::NewFile(const std::string& path, FileAccess access, const Audience& audience)
    : path_(path), is_durable_(access == FileAccess::Everyone) {
  if (access == FileAccess::Owner) {
    target_ = path;
    create(0600);
    return;
  }
  if (is_stream(path)) {
    require(file_.emplace(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)).is_open());
    return;
  }
  struct stat status{};
  const bool replaces = stat(path.c_str(), &status) == 0;
  require(replaces || (errno == ENOENT && !path.empty()));
  if (replaces && S_ISDIR(status.st_mode)) {
    errno = EISDIR;
    require(false);
  }
  // Renaming asks only for the right to change the folder.
  if (replaces && faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0 && errno == EACCES) {
    throw Error(codes::unwritable_file,
                fmt::format("cannot write {}: the file is write-protected", in_quotes(path)),
                "give another name, or remove the file or make it writable first.");
  }
  target_ = end_of_links(path);

  std::string model = path;
  if (!replaces) {
    create(0666);
    if (audience.is_everyone()) return;
    // This file only shows what the umask and the folder grant, since others may have opened it already.
    model = draft_.empty() ? own_descriptors + std::to_string(file_->get()) : draft_;
    require(fstat(file_->get(), &status) == 0);
  }
  Permissions permissions(model, status);
  discard_draft();
  create(0600);
  std::move(permissions).give_to(file_->get(), audience);
}

NewFile::~NewFile() { discard_draft(); }

void NewFile::write(std::span<const std::byte> bytes) {
  is_flushed_ = false;
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_->get(), bytes.data(), bytes.size());
    require(count >= 0 || errno == EINTR);
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void NewFile::flush() {
  if (target_.empty() || is_flushed_) return;
  if (is_durable_) sync(file_->get());
  // A network's file system tells of a full disk when a descriptor is closed.
  const int twin = fcntl(file_->get(), F_DUPFD_CLOEXEC, 0);
  require(twin >= 0 && close(twin) == 0);
  is_flushed_ = true;
}

// The contents reach the disk before the name does, or a power cut could leave the name on an empty file.
void NewFile::publish() {
  if (target_.empty()) return;
  flush();
  if (draft_.empty()) {
    const std::string source = own_descriptors + std::to_string(file_->get());
    name_draft([&](const char* name) {
      return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
  }
  require(rename(draft_.c_str(), target_.c_str()) == 0);
  draft_.clear();
  if (!is_durable_) return;
  // A folder that may be written but not read cannot be opened. A power cut may then bring the old file back.
  const FileDescriptor folder(open(folder_of(target_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.is_open()) sync(folder.get());
}

void NewFile::require(bool succeeded) const {
  if (succeeded) return;
  const std::string cause = std::generic_category().message(errno);
  throw Error(codes::unwritable_file, fmt::format("cannot write {}: {}", in_quotes(path_), cause),
              "check that the folder exists, that you may write to it, and that the disk has room.");
}

void NewFile::create(u32 mode) {
  if (access(own_descriptors, F_OK) == 0 &&
      file_.emplace(open(folder_of(target_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)).is_open()) {
    return;
  }
  name_draft([&](const char* name) {
    return file_.emplace(open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)).is_open();
  });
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

void NewFile::discard_draft() {
  if (!draft_.empty()) unlink(draft_.c_str());
  draft_.clear();
}

// EINVAL says that the file system has no way to do it.
void NewFile::sync(int descriptor) const {
  require(TEMP_FAILURE_RETRY(fsync(descriptor)) == 0 || errno == EINVAL);
}

void write_file(const std::string& path, std::span<const std::span<const std::byte>> pieces,
                const Audience& audience) {
  NewFile file(path, audience);
  for (const std::span<const std::byte> piece : pieces) file.write(piece);
  file.publish();
}

// Opening and closing a pipe would end it for its reader.
void require_writable(const std::string& path) {
  if (!is_stream(path)) NewFile(path).write({});
}

void require_replaceable(const std::string& path, std::string_view magic, std::string_view kind) {
  std::error_code absent;
  if (is_stream(path) || !fs::is_regular_file(path, absent) || fs::is_empty(path, absent)) return;
  if (InputFile(path).peek(magic.size()) == magic) return;
  throw Error(codes::protected_file,
              fmt::format("{} exists and is no {}, so it is not replaced", in_quotes(path), kind),
              "give another name, or remove that file first.");
}

bool is_same_file(const std::string& first, const std::string& second) {
  std::error_code absent;
  return fs::is_regular_file(first, absent) && fs::equivalent(first, second, absent);
}

void require_distinct(const std::string& output, const std::string& input) {
  if (!is_same_file(output, input)) return;
  throw Error(codes::protected_file,
              fmt::format("{} is also an input{}, so it is not replaced", in_quotes(output),
                          output == input ? "" : ", as " + in_quotes(input)),
              "write the output elsewhere, or rename the input.");
}

}  // namespace lockstep
