// Numbers for strings, in the order of their first use. A parser looks one up for most of its terms.
#pragma once

#include <lockstep/types.h>

#include <vector>

namespace lockstep {

/// It points into the strings, which must outlast it.
class NameTable {
 public:
  static constexpr u32 absent = ~u32{0};

  std::string_view operator[](u32 name) const { return texts_[name]; }
  std::size_t size() const { return texts_.size(); }

  u32 find(std::string_view text) const { return table_[place_of(text, hash_of(text))].name; }
  /// Gives the number that the text has already, if any.
  u32 add(std::string_view text);

 private:
  struct Entry {
    u32 hash = 0;
    u32 name = absent;
  };

  static u32 hash_of(std::string_view text);
  std::size_t place_of(std::string_view text, u32 hash) const;

  std::vector<std::string_view> texts_;
  std::vector<Entry> table_ = std::vector<Entry>(64);  ///< Open addressing, at most half full.
};

}  // namespace lockstep
