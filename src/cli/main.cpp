#include <algorithm>
#include <csignal>

#include "cli/command.h"
#include "cli/failure.h"
#include "cli/output.h"

namespace lockstep::cli {
namespace {

std::vector<Command> all_commands() {
  return {
      devices_command(),  run_command(),     opt_command(),        emit_command(),  bundle_command(),
      check_command(),    conform_command(), import_command(),     reach_command(), components_command(),
      condense_command(), order_command(),   dominators_command(), scan_command(),  datalog_command(),
  };
}

int run(int argc, char** argv) {
  // Looked for here, as a usage error comes before any option is known.
  const bool as_json = std::find(argv, argv + argc, std::string_view("--json")) != argv + argc;
  try {
    end_at_fatal_errors(as_json);
    const int exit_status = run_command_line(all_commands(), argc, argv);
    flush_output();
    return exit_status;
  } catch (const std::exception& failure) {
    return report_failure(failure, as_json);
  }
}

}  // namespace
}  // namespace lockstep::cli

int main(int argc, char** argv) {
  // A closed pipe or a file size limit then shows as a failed write, which is cleaned up after.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return lockstep::cli::run(argc, argv);
  } catch (...) {
    return lockstep::cli::status::internal_fault;  // Even the report failed.
  }
}
