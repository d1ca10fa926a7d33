// The host's half of index checks, `assert` and `print`. `ir/reports.h` describes the log.
#pragma once

#include <lockstep/program.h>

namespace lockstep::runtime {

/// What a back end also derives from if it has a log of its own for launches that do not print. Those come
/// with no memory for theirs, and it treats their failures as traps.
class WatchesLogs {
 public:
  virtual ~WatchesLogs() = default;
};

/// Throws V021 if the program has a log, and the launch more invocations than the log can number.
void check_grid_for_log(const Program& program, Extent groups);

/// Prints the lines that a launch left in its log, and then throws its failure, if it had one. It allocates
/// nothing for an empty log.
void read_log(const Program& program, Extent groups, std::span<const u64> words);

}  // namespace lockstep::runtime
