// A file's owner, group and POSIX access control list. A plain mode is a list of three entries.
#pragma once

#include <sys/stat.h>

#include "support/audience.h"

namespace lockstep {

class Permissions {
 public:
  /// `status` is what `stat` gave for `path`.
  Permissions(const std::string& path, const struct stat& status);

  Audience readers() const;

  /// Gives these permissions to a new file of mode 0600, less the rights of those outside `audience`. Where
  /// the system refuses a part of them, the file is open to fewer users, never to more.
  void give_to(int descriptor, const Audience& audience) &&;

 private:
  /// As Linux stores it in the attribute `system.posix_acl_access`.
  struct Entry {
    u16 tag = 0;
    u16 rights = 0;
    u32 id = 0;
  };

  /// What the list's mask leaves of the entry's rights.
  u16 effective_rights(const Entry& entry) const;
  void give_up_group();
  void limit_to(const Audience& audience);
  void write_entries(int descriptor) const;

  u32 owner_;
  u32 group_;
  std::vector<Entry> entries_;
};

}  // namespace lockstep
