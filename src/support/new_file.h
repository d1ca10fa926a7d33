// Files that appear whole or not at all.
#pragma once

#include <optional>

#include "support/files.h"

namespace lockstep {

/// Nothing shows under the path before `publish`. Until then a failure leaves nothing behind, and neither
/// does a kill where the file system has files without names. A pipe or a device is written to at once
/// instead.
class NewFile {
 public:
  /// The folder must exist. For `FileAccess::Everyone`, a link is followed, and an old file's mode is kept.
  explicit NewFile(const std::string& path, FileAccess access = FileAccess::Everyone);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile();

  void write(std::span<const std::byte> bytes);
  void publish();

 private:
  void require(bool succeeded) const;
  /// Offers `create` names beside the target until it takes one.
  void name_draft(const std::function<bool(const char*)>& create);

  std::string path_;
  std::string target_;  ///< What is replaced. Empty for a pipe or a device.
  std::string draft_;   ///< The name that the file has meanwhile, if any.
  std::optional<FileDescriptor> file_;
};

/// Throws now what writing this file after a long job would. Changes nothing.
void require_writable(const std::string& path);

}  // namespace lockstep
