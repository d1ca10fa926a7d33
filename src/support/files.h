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

class InputFile;
class ThreadPool;

/// The contents of a file or a pipe in a private mapping, aligned for any element.
class MappedFile {
 public:
  /// As `copy_of`.
  explicit MappedFile(const std::string& path);
  /// Reads the contents into memory, where later changes to the file do not reach them. A pipe is left as
  /// soon as it has given more than `most_bytes`.
  static MappedFile copy_of(InputFile& file, u64 most_bytes = ~u64{0}, ThreadPool* pool = nullptr);
  /// Maps the file's own pages, which takes no time or memory. They change with the file, and raise SIGBUS if
  /// it shrinks, so the caller must handle both. The file must have a known size.
  static MappedFile view_of(const InputFile& file);

  MappedFile(MappedFile&& other) noexcept;
  MappedFile& operator=(MappedFile&& other) noexcept;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }
  std::string_view text() const { return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()}; }

 private:
  MappedFile() = default;
  void resize(u64 size);

  std::span<std::byte> bytes_;
};

/// `Everyone` is for the user's own files. `Owner` is for caches: the file has mode 0600, replaces a link
/// instead of following it, and may be lost in a power cut.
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
