// The files and names of one parse, and how a mistake in them is reported.
#pragma once

#include <deque>
#include <unordered_map>

#include "ir/program_data.h"
#include "support/name_table.h"

namespace lockstep::text {

/// Equal spellings have equal numbers, with or without backquotes.
using Name = u32;

inline constexpr u64 max_source_bytes = u64{128} << 20;

class Sources {
 public:
  /// Drops a byte order mark, and refuses what is too long or plainly not UTF-8.
  u32 add_file(std::string name, std::string_view text);
  const std::vector<SourceFile>& files() const { return locator_.files; }

  Name intern(std::string_view spelling);
  std::string_view spelling(Name name) const { return names_[name]; }
  std::string quoted(Name name) const;

  /// "line 3", with the file's name if that is not the file of `from`.
  std::string describe(SourcePosition at, SourcePosition from) const;

  [[noreturn]] void fail(const ErrorCode& code, SourcePosition at, std::string_view message,
                         std::string_view fix) const;

 private:
  ProgramData locator_;
  std::deque<std::string> spellings_;
  NameTable names_;
};

/// The fix for an unknown name: the candidate that it most likely misspells, or else `otherwise`.
std::string suggest(std::string_view unknown, std::span<const std::string_view> candidates,
                    std::string_view otherwise);

/// "1 argument", "2 arguments".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace lockstep::text
