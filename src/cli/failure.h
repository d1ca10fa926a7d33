// How a command that failed says so: on standard error, and with `--json` also as its one object.
#pragma once

#include <exception>

namespace lockstep::cli {

/// Gives the exit status.
int report_failure(const std::exception& failure, bool as_json);

/// From now on the process reports and ends where `new` finds no memory, or LLVM cannot go on. An exception
/// would have to pass through LLVM, whose objects do not survive that.
void end_at_fatal_errors(bool as_json);

}  // namespace lockstep::cli
