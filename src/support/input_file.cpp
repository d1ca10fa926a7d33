#include "support/input_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "support/codes.h"
#include "support/text.h"

namespace lockstep {
namespace {

bool is_same_time(const timespec& first, const timespec& second) {
  return first.tv_sec == second.tv_sec && first.tv_nsec == second.tv_nsec;
}

}  // namespace

InputFile::InputFile(std::string path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!file_.is_open() || fstat(file_.get(), &opened_) != 0) refuse(errno);
}

u64 InputFile::known_size() const { return S_ISREG(opened_.st_mode) ? static_cast<u64>(opened_.st_size) : 0; }

std::string_view InputFile::peek(std::size_t count) {
  if (peeked_.size() < count) {
    std::string next(count, '\0');
    next.resize(read(std::as_writable_bytes(std::span(next))));
    peeked_ = std::move(next);
  }
  return std::string_view(peeked_).substr(0, count);
}

u64 InputFile::read(std::span<std::byte> room) {
  u64 filled = peeked_.copy(reinterpret_cast<char*>(room.data()), room.size());
  peeked_.erase(0, filled);
  while (filled < room.size() && !is_at_end_) {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(file_.get(), &room[filled], room.size() - filled));
    if (count < 0) refuse(errno);
    is_at_end_ = count == 0;
    filled += static_cast<u64>(count);
  }
  return filled;
}

void InputFile::read_at(u64 offset, std::span<std::byte> room) const {
  while (!room.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(file_.get(), room.data(), room.size(), static_cast<off_t>(offset)));
    if (count < 0) refuse(errno);
    if (count == 0) throw change_error();
    offset += static_cast<u64>(count);
    room = room.subspan(static_cast<std::size_t>(count));
  }
}

// A writer such as `cp -p` sets the time of modification back, but it cannot set the time of the last change.
// That time also moves when the file gets another name or mode, which harms no reader.
void InputFile::require_unchanged() const {
  if (!S_ISREG(opened_.st_mode)) return;
  struct stat now{};
  if (fstat(file_.get(), &now) != 0) refuse(errno);
  if (now.st_size != opened_.st_size || !is_same_time(now.st_mtim, opened_.st_mtim)) throw change_error();
  if (is_same_time(now.st_ctim, opened_.st_ctim)) return;
  struct stat named{};
  const bool has_same_names =
      now.st_nlink == opened_.st_nlink && stat(path_.c_str(), &named) == 0 && named.st_ino == now.st_ino;
  if (has_same_names && now.st_mode == opened_.st_mode) throw change_error();
}

Error InputFile::change_error() const {
  return {codes::changed_file, fmt::format("{} changed while it was being read", in_quotes(path_)),
          "try again when nothing writes to it, or give a copy of it."};
}

void InputFile::refuse(int error_number) const {
  throw Error(
      codes::unreadable_file,
      fmt::format("cannot read {}: {}", in_quotes(path_), std::generic_category().message(error_number)),
      error_number == EISDIR ? "name a file, not a folder."
                             : "check the path, and that you may read the file.");
}

}  // namespace lockstep
