// The form that all messages about a user's source share.
#pragma once

#include <lockstep/error.h>

namespace lockstep {

/// `FILE:LINE:COLUMN: label: message`, then the source line and a caret, as far as they are known. It ends
/// with a newline, and control characters are escaped.
std::string diagnostic(const SourceLocation& location, std::string_view label, std::string_view message);

}  // namespace lockstep
