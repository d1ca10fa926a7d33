// What separates the fields of a table.
#pragma once

#include "formats/graph/layout.h"

namespace lockstep::formats {

/// The one that makes most rows start with two numbers, or else that splits most rows alike. Names may hold
/// spaces, so blanks come last. Throws if two do equally well.
char choose_separator(const FileStart& start, GraphFormat format, Dialect dialect);

}  // namespace lockstep::formats
