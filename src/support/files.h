// Whole files, in and out. Every failure is an `Error` that names the file and the cause.
#pragma once

#include <lockstep/types.h>

#include <functional>
#include <initializer_list>
#include <span>
#include <string>

namespace lockstep {

/// Owns what `open` returned, which may be -1.
class FileDescriptor {
 public:
  explicit FileDescriptor(int descriptor) : descriptor_(descriptor) {}
  FileDescriptor(const FileDescriptor&) = delete;
  FileDescriptor& operator=(const FileDescriptor&) = delete;
  ~FileDescriptor();

  bool is_open() const { return descriptor_ >= 0; }
  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

/// The contents of a file or a pipe. Refuses more than `most_bytes`.
std::string read_file(const std::string& path, u64 most_bytes = ~u64{0});

/// The contents of a file without a copy, aligned for any element. The mapping is private. A pipe is read to
/// its end instead.
class MappedFile {
 public:
  /// Sees all that a pipe has given so far, each time that more arrives. It may throw to stop the reading.
  using Watcher = std::function<void(std::string_view)>;

  explicit MappedFile(const std::string& path, const Watcher& watch_pipe = nullptr);
  MappedFile(MappedFile&& other) noexcept;
  MappedFile& operator=(MappedFile&& other) noexcept;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }
  std::string_view text() const { return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()}; }

 private:
  MappedFile() = default;

  std::span<std::byte> bytes_;
};

enum class FileAccess : u8 { Everyone, Owner };

/// Writes the pieces one after another. It is a `NewFile`: readers see the old file or the whole new one.
void write_file(const std::string& path, std::span<const std::span<const std::byte>> pieces,
                FileAccess access = FileAccess::Everyone);
inline void write_file(const std::string& path, std::initializer_list<std::span<const std::byte>> pieces,
                       FileAccess access = FileAccess::Everyone) {
  write_file(path, std::span(pieces.begin(), pieces.size()), access);
}

inline std::span<const std::byte> bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

}  // namespace lockstep
