// Files that appear whole or not at all, and the checks on what they may replace.
#pragma once

#include <functional>
#include <optional>

#include "support/audience.h"
#include "support/files.h"

namespace lockstep {

/// Nothing shows under the path before `publish`. Until then a failure leaves nothing behind, and neither
/// does a kill where the file system has files without names. A pipe or a device is written to at once
/// instead. The folder must exist.
class NewFile {
 public:
  /// A link is followed, and an old file's owner, group and permissions are kept, but nobody outside
  /// `audience` gets any right. After a power cut the path holds the old file or the whole new one.
  explicit NewFile(const std::string& path, const Audience& audience = {})
      : NewFile(path, FileAccess::Everyone, audience) {}
  NewFile(const std::string& path, FileAccess access, const Audience& audience = {});
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  void write(std::span<const std::byte> bytes);
  /// Waits until the bytes are on the disk, which is when some file systems first find it full.
  void flush();
  /// Flushes too, if that is not done yet.
  void publish();

 private:
  void require(bool succeeded) const;
  void create(u32 mode);
  /// Offers `create` names beside the target until it takes one.
  void name_draft(const std::function<bool(const char*)>& create);
  void discard_draft();
  void sync(int descriptor) const;

  std::string path_;
  std::string target_;  ///< What is replaced. Empty for a pipe or a device.
  std::string draft_;   ///< The name that the file has meanwhile, if any.
  std::optional<FileDescriptor> file_;
  bool is_durable_;
  bool is_flushed_ = false;
};

/// As the `write_file` of files.h, for data that only `audience` may read.
void write_file(const std::string& path, std::span<const std::span<const std::byte>> pieces,
                const Audience& audience);
inline void write_file(const std::string& path, std::initializer_list<std::span<const std::byte>> pieces,
                       const Audience& audience) {
  write_file(path, std::span(pieces.begin(), pieces.size()), audience);
}

/// Throws now what writing this file after a long job would. Changes nothing.
void require_writable(const std::string& path);

/// Throws if writing `path` would replace a file that is neither empty nor begins with `magic`. `kind` is
/// such as "saved matcher".
void require_replaceable(const std::string& path, std::string_view magic, std::string_view kind);

/// Whether both paths lead to one regular file.
bool is_same_file(const std::string& first, const std::string& second);

/// Throws if writing `output` would replace `input`, under any name.
void require_distinct(const std::string& output, const std::string& input);

}  // namespace lockstep
