// The parser, for text that stands for a program in another language.
#pragma once

#include <lockstep/program.h>

namespace lockstep::text {

/// As `parse`, but the limits on statements and inlining are the other language's business: the text may have
/// many of its own for each one there.
Program parse_translation(std::string_view source, const std::string& file_name);

}  // namespace lockstep::text
