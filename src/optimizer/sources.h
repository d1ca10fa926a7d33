// The optimizer's own programs: the files under kernels/, the constants that they take from the op table, and
// the function that folds constants, which is generated from that table.
#pragma once

#include <lockstep/kit.h>
#include <lockstep/optimizer.h>

namespace lockstep::optimizer {

/// The op of a row that has been removed.
inline constexpr u8 removed_op = 0xFF;
/// Marks a second operand that is a constant and not a row. Its bits are the row's immediate.
inline constexpr RowId literal_operand = no_row - 1;

/// Indices into the kernels' `counts`, which starts with one word for each pass.
inline constexpr u32 removed_rows_count = pass_names.size();
inline constexpr u32 removed_effects_count = removed_rows_count + 1;
inline constexpr u32 count_words = removed_effects_count + 1;

/// The words of a row's record in kernels/terms.lk.
inline constexpr u32 term_words = 8;
/// The edges of each row in the graph that kernels/dead.lk builds.
inline constexpr u32 needs_of_row = 5;

/// The keys of the rows that a read or a write may not cross.
namespace fence {
enum : u8 { Barriers, LoopJumps, Count };
}  // namespace fence

/// The flags that kernels/limits.lk sets.
namespace exceeded {
enum : u8 { Depth, Statements, Count };
}  // namespace exceeded

/// The file that imports all the others, so that they are parsed once for all kernels.
inline constexpr std::string_view passes_file = "passes.lk";

inline constexpr TypeSet every_type{0xFFFF};

/// The kernel `find_values` will fold the ops on these types.
kit::Library kernel_library(TypeSet types);

}  // namespace lockstep::optimizer
