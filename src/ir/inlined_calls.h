// The chain of calls that ends a message about a place inside a function.
#pragma once

#include "ir/program_data.h"

namespace lockstep {

/// It keeps no more of the name than a message shows.
InlinedCall inlined_call(std::string_view function, SourcePosition at, RowId begin = 0, RowId end = 0);

/// `calls` has the outermost first, and `file` is the one that the message points into. Empty for no calls.
std::string calls_text(std::span<const InlinedCall> calls, std::span<const SourceFile> files,
                       std::string_view file);

/// For a message about this row.
std::string calls_at_row(const ProgramData& program, RowId id);

}  // namespace lockstep
