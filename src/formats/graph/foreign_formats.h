// Recognizes the formats that are not read, so that none is taken for a table.
#pragma once

#include "formats/graph/input_stream.h"
#include "formats/graph/layout.h"

namespace lockstep::formats {

/// Throws if the stream starts as an archive, a binary table or UTF-16 text does. Takes nothing from it.
void refuse_binary_formats(InputStream& input);

/// Throws if the first lines are those of another graph format.
void refuse_foreign_text(const FileStart& start);

/// Throws if `ending`, such as `.sif`, is that of another graph format.
void refuse_foreign_ending(const std::string& path, std::string_view ending);

}  // namespace lockstep::formats
