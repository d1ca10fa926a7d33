#include "support/audience.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "support/permissions.h"

namespace lockstep {

Audience::Audience(std::vector<u32> users, std::vector<u32> groups)
    : is_everyone_(false), users_(std::move(users)), groups_(std::move(groups)) {}

Audience Audience::of_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
    return {{}, {}};
  }
  return Permissions(path, status).readers();
}

void Audience::limit_to(const Audience& other) {
  if (is_everyone_) {
    *this = other;
    return;
  }
  std::erase_if(users_, [&](u32 user) { return !other.has_user(user); });
  std::erase_if(groups_, [&](u32 group) { return !other.has_group(group); });
}

bool Audience::has_user(u32 user) const {
  return is_everyone_ || user == geteuid() || std::ranges::find(users_, user) != users_.end();
}

bool Audience::has_group(u32 group) const {
  return is_everyone_ || std::ranges::find(groups_, group) != groups_.end();
}

}  // namespace lockstep
