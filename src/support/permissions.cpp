#include "support/permissions.h"

#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

namespace lockstep {
namespace {

constexpr const char* list_attribute = "system.posix_acl_access";
/// It stands before the entries.
constexpr u32 list_version = 2;
/// The owner's, the group's and everyone else's, in this order.
constexpr std::size_t entries_of_a_mode = 3;
constexpr u16 all_rights = ACL_READ | ACL_WRITE | ACL_EXECUTE;
/// Tells `fchown` to leave the owner or the group.
constexpr u32 unchanged = ~u32{0};

bool is_masked(u16 tag) { return tag == ACL_USER || tag == ACL_GROUP_OBJ || tag == ACL_GROUP; }

}  // namespace

Permissions::Permissions(const std::string& path, const struct stat& status)
    : owner_(status.st_uid), group_(status.st_gid) {
  std::vector<char> list(XATTR_SIZE_MAX);
  const ssize_t size = getxattr(path.c_str(), list_attribute, list.data(), list.size());
  if (size > static_cast<ssize_t>(sizeof list_version)) {
    entries_.resize((static_cast<std::size_t>(size) - sizeof list_version) / sizeof(Entry));
    std::memcpy(entries_.data(), &list[sizeof list_version], entries_.size() * sizeof(Entry));
    return;
  }
  const auto rights_at = [&](int shift) { return static_cast<u16>(status.st_mode >> shift & all_rights); };
  entries_ = {{ACL_USER_OBJ, rights_at(6)}, {ACL_GROUP_OBJ, rights_at(3)}, {ACL_OTHER, rights_at(0)}};
}

u16 Permissions::effective_rights(const Entry& entry) const {
  const auto mask = std::ranges::find(entries_, ACL_MASK, &Entry::tag);
  return mask != entries_.end() && is_masked(entry.tag) ? entry.rights & mask->rights : entry.rights;
}

Audience Permissions::readers() const {
  std::vector<u32> users = {owner_};
  std::vector<u32> groups;
  bool bars_someone = false;
  bool bars_named_user = false;
  for (const Entry& entry : entries_) {
    if (entry.tag == ACL_USER_OBJ || entry.tag == ACL_MASK) continue;
    if ((effective_rights(entry) & ACL_READ) == 0) {
      bars_someone = true;
      bars_named_user |= entry.tag == ACL_USER;
    } else if (entry.tag == ACL_USER) {
      users.push_back(entry.id);
    } else if (entry.tag != ACL_OTHER) {
      groups.push_back(entry.tag == ACL_GROUP ? entry.id : group_);
    }
  }
  if (!bars_someone) return {};
  if (bars_named_user) groups.clear();  // That user may be a member of any of them.
  return {std::move(users), std::move(groups)};
}

void Permissions::give_to(int descriptor, const Audience& audience) && {
  if (fchown(descriptor, unchanged, group_) != 0) {
    struct stat status{};
    if (fstat(descriptor, &status) != 0) return;
    if (std::exchange(group_, status.st_gid) != status.st_gid) give_up_group();
  }
  if (!audience.is_everyone()) limit_to(audience);
  write_entries(descriptor);
  // Only a privileged process may give a file away. Any other keeps it.
  if (audience.has_user(owner_)) std::ignore = fchown(descriptor, owner_, unchanged);
}

// The members of the old group become others, and some others become the group. So both keep only the rights
// that all of them had.
void Permissions::give_up_group() {
  u16 common = all_rights;
  for (const Entry& entry : entries_) {
    if (entry.tag == ACL_GROUP_OBJ || entry.tag == ACL_GROUP || entry.tag == ACL_OTHER) {
      common &= effective_rights(entry);
    }
  }
  for (Entry& entry : entries_) {
    if (entry.tag == ACL_GROUP_OBJ || entry.tag == ACL_OTHER) entry.rights = common;
  }
}

// The mask follows the entries that it covers.
void Permissions::limit_to(const Audience& audience) {
  u16 masked_rights = 0;
  for (Entry& entry : entries_) {
    const bool is_outside = entry.tag == ACL_OTHER ||
                            (entry.tag == ACL_USER && !audience.has_user(entry.id)) ||
                            (entry.tag == ACL_GROUP && !audience.has_group(entry.id)) ||
                            (entry.tag == ACL_GROUP_OBJ && !audience.has_group(group_));
    if (is_outside) entry.rights = 0;
    if (is_masked(entry.tag)) masked_rights |= entry.rights;
    if (entry.tag == ACL_MASK) entry.rights &= masked_rights;
  }
}

void Permissions::write_entries(int descriptor) const {
  if (entries_.size() > entries_of_a_mode) {
    std::vector<char> list(sizeof list_version + entries_.size() * sizeof(Entry));
    std::memcpy(list.data(), &list_version, sizeof list_version);
    std::memcpy(&list[sizeof list_version], entries_.data(), entries_.size() * sizeof(Entry));
    fsetxattr(descriptor, list_attribute, list.data(), list.size(), 0);
    return;
  }
  // The file may have inherited a list from its folder, and a wider mode would put that into effect.
  if (fgetxattr(descriptor, list_attribute, nullptr, 0) > 0 &&
      fremovexattr(descriptor, list_attribute) != 0) {
    return;
  }
  mode_t mode = 0;
  for (const Entry& entry : entries_) mode = mode << 3 | entry.rights;
  fchmod(descriptor, mode);
}

}  // namespace lockstep
