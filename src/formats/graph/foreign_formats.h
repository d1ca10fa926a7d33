// Recognizes the formats that are not made of rows, so that none is taken for a table.
#pragma once

#include "formats/graph/input_stream.h"
#include "formats/graph/layout.h"

namespace lockstep::formats {

/// Throws if the stream starts as an archive, a binary table or UTF-16 text does. Takes nothing from it.
void refuse_binary_formats(InputStream& input);

/// Throws if the first lines are those of another graph format.
void refuse_foreign_text(const FileStart& start);

/// Such as `.csv`, in lower case and without any `.gz`.
std::string ending_of(const std::string& path);

/// DOT or GraphML, by how the stream starts or else by its name. Otherwise `Detect`. Takes nothing from it.
GraphFormat detect_markup(InputStream& input, bool goes_by_ending);

/// Throws if `ending`, such as `.sif`, is that of another graph format.
void refuse_foreign_ending(const std::string& path, std::string_view ending);

}  // namespace lockstep::formats
