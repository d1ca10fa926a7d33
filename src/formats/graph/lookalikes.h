// Tables that would pass for lists of edges in their first two columns, but probably hold something else.
// They are refused, so nothing here ever changes how a file is read.
#pragma once

#include "formats/graph/table_rows.h"

namespace lockstep::formats {

/// `rows` stand below `header`, which has no fields if there is none. The source would be column `first`.
void refuse_lookalikes(const FileStart& start, const Row& header, Rows rows, u32 first);

/// Refuses rows in which blanks do not stand where names end, as in `main: parse` and `New York Boston {}`.
void refuse_cut_names(const FileStart& start, Rows rows, char separator);

/// For rows with NetworkX's dictionaries, when labels are read: a piece of a dictionary is no label.
void refuse_cut_dictionaries(const FileStart& start, Rows rows);

}  // namespace lockstep::formats
