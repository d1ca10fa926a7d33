// A file or pipe that is open for reading. Every failure is an `Error` that names the file and the cause.
#pragma once

#include <lockstep/error.h>
#include <sys/stat.h>

#include "support/files.h"

namespace lockstep {

class InputFile {
 public:
  explicit InputFile(std::string path);

  const std::string& path() const { return path_; }
  int descriptor() const { return file_.get(); }
  /// The size when it was opened. 0 for a pipe, and for the files of /proc.
  u64 known_size() const;

  /// The next `count` bytes, or fewer at the end. They stay to be read.
  std::string_view peek(std::size_t count);
  /// Fills `room`, unless the end comes first. Gives the number of bytes.
  u64 read(std::span<std::byte> room);
  /// Fills `room` from a part of the known size. Several threads may call this at once.
  void read_at(u64 offset, std::span<std::byte> room) const;

  /// Throws `change_error()` if the file was written to since it was opened, because what was read may then
  /// be part old and part new. It may be removed, or replaced by renaming another.
  void require_unchanged() const;
  Error change_error() const;

  [[noreturn]] void refuse(int error_number) const;

 private:
  std::string path_;
  FileDescriptor file_;
  struct stat opened_{};
  std::string peeked_;
  bool is_at_end_ = false;  ///< A terminal would give more after its end.
};

}  // namespace lockstep
