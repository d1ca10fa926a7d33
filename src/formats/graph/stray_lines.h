// Lines at the top of a table that would pass for an edge, a title or a mere comment, but probably are
// something else. They are refused, so nothing here ever changes how a file is read.
#pragma once

#include "formats/graph/table_rows.h"

namespace lockstep::formats {

/// Refuses rows of one field each, most of which would otherwise be skipped as titles.
void refuse_single_column(const FileStart& start, Rows rows, const GraphFileOptions& options);

/// Refuses an underline, and a header that was not taken as one. `rows` would be the edges.
void refuse_stray_lines(const FileStart& start, bool has_header, Rows rows, const GraphFileOptions& options);

/// A title may be an edge that was typed with another separator. Adds the words that would be its ends.
void doubt_words_of_title(const FileStart& start, const Row& title, std::size_t edge_width,
                          std::vector<SkippedLine>& doubts);

}  // namespace lockstep::formats
