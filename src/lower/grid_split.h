// Turns one launch with grid barriers into several launches without, for grids that a device cannot run at
// once.
//
// All launches are of one program, the step. It skips forward to the barrier at which the last launch
// stopped, runs to the next one, and there saves what is live. So the code grows linearly, is compiled once,
// and the host need not know which barrier comes next. A launch after the last does nothing.
#pragma once

#include <lockstep/program.h>

namespace lockstep::lower {

/// The state is `u32` words that start as zeros: a header, a column for each word that an invocation keeps,
/// and then a record for each workgroup.
struct SplitLayout {
  /// Its first word counts the launches that have stopped at a barrier. The rest aligns the columns.
  static constexpr u32 header_words = 32;
  u32 invocation_words = 0;
  u32 group_words = 0;
};

struct GridSplit {
  /// Takes the program's parameters, with `out` and `scratch` as `inout`, then the state, then the number of
  /// launches before this one. Every launch has the whole grid.
  Program step;
  SplitLayout layout;
  /// Nothing if a grid barrier stands in a loop.
  std::optional<u32> most_launches;
};

/// The program must be valid.
GridSplit split_at_grid_barriers(const Program& program);

}  // namespace lockstep::lower
