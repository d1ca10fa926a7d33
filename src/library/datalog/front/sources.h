// The texts of a program, and places in them.
#pragma once

#include <deque>

#include "library/datalog/codes.h"
#include "library/datalog/values.h"

namespace lockstep::datalog {

struct Place {
  u32 text = 0;
  u32 offset = 0;
};

class Sources {
 public:
  /// Gives the text's number.
  u32 add(std::string file, std::string text);
  std::string_view text(u32 number) const { return texts_[number].contents; }
  /// Follows a line marker of the preprocessor: the line after this place is that line of that file.
  void renumber(Place marker, std::string file, u32 line);

  SourceLocation locate(Place place) const;
  [[noreturn]] void fail(const ErrorCode& code, Place place, std::string message, std::string fix) const;

 private:
  struct Origin {
    u32 first_line;  ///< In the text, from 0.
    std::string file;
    u32 line;
  };
  struct Text {
    std::string contents;
    std::vector<u32> line_starts;
    std::vector<Origin> origins;
  };

  u32 line_of(Place place) const;

  std::deque<Text> texts_;
};

/// Runs the source through `mcpp`, or else `cpp`, if it has a directive or is given macros. Most programs
/// need neither, and so run where there is no preprocessor.
std::string preprocess(std::string source, const SourceOptions& options);

}  // namespace lockstep::datalog
