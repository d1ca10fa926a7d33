// Tables that would pass for lists of edges in their first two columns, but probably hold something else.
// They are refused, so nothing here ever changes how a file is read.
#pragma once

#include "formats/graph/table_rows.h"

namespace lockstep::formats {

/// `rows` stand below `header`, which has no fields if there is none. The source would be column `first`.
void refuse_lookalikes(const FileStart& start, const Row& header, Rows rows, u32 first);

}  // namespace lockstep::formats
