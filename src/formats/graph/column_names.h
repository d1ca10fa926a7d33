// What the names in a table's header say of its columns. docs/graph-files.md lists the same words.
#pragma once

#include "formats/graph/table_rows.h"

namespace lockstep::formats {

/// The columns of the source and the target.
using Ends = std::array<u32, 2>;

/// How many columns at the left have no name. pandas and R keep row names there.
u32 row_name_columns(const Row& header);

/// Whether the first two fields after any unnamed ones are whole numbers.
bool starts_with_numbers(const Row& row);

/// Whether the row names a source and a target, in words that only a header would use.
bool names_ends(const Row& row);

/// Whether a column has a name such as `weight`, which no source or target has.
bool names_attribute(const Row& header);

/// Nothing if the names allow more than one choice.
std::optional<Ends> find_ends(const Row& header);

/// The column named `label`, or else the first that is neither an end nor a row's name.
u32 find_label(const Row& header, const Ends& ends);

/// Whether a column's name says that it has labels.
bool names_label(std::string_view name);

/// The column named `weight`, or else the first with a name like `cost`.
std::optional<u32> find_weight(const Row& header);

}  // namespace lockstep::formats
