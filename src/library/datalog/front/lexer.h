// Cuts a program into tokens, and reads the files that `.include` names in their places.
#pragma once

#include "library/datalog/front/sources.h"

namespace lockstep::datalog {

struct Token {
  /// A `Name` may have dots in it, as in `graph.edge`. A `Mark` is punctuation or a directive such as
  /// `.decl`.
  enum class Form : u8 { Name, Integer, Unsigned, Float, String, Mark, End };

  Form form = Form::End;
  std::string_view text;  ///< A string's is without its quotes.
  Place place;
};

/// The last token is `End`.
std::vector<Token> read_tokens(Sources& sources, u32 text, const SourceOptions& options);

/// A string token's text, with its escapes replaced.
std::string unescaped(std::string_view text);

}  // namespace lockstep::datalog
