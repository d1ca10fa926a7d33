// Which of a table's further columns has the weights, and which the labels.
#pragma once

#include "formats/graph/table_rows.h"

namespace lockstep::formats {

/// The layout has its ends, and the column that its labels would have if there were no weights. `header` may
/// be an empty row.
void choose_attribute_columns(Layout& layout, const FileStart& start, const Row& header, Rows rows,
                              const GraphFileOptions& options);

}  // namespace lockstep::formats
