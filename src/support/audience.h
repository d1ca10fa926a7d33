// Who may read some data, so that a file made from private files stays private.
#pragma once

#include <lockstep/types.h>

#include <string>
#include <vector>

namespace lockstep {

/// Everyone, or only some users and the members of some groups. The running user always belongs to it.
class Audience {
 public:
  /// Everyone.
  Audience() = default;
  Audience(std::vector<u32> users, std::vector<u32> groups);

  /// Those whom the file's mode and access control list let read it; the folders above it do not count.
  /// Nothing says where the data of a pipe or a missing file came from, so it is private.
  static Audience of_file(const std::string& path);

  /// Keeps only those who belong to `other` too.
  void limit_to(const Audience& other);

  bool is_everyone() const { return is_everyone_; }
  bool has_user(u32 user) const;
  bool has_group(u32 group) const;

 private:
  bool is_everyone_ = true;
  std::vector<u32> users_;
  std::vector<u32> groups_;
};

}  // namespace lockstep
