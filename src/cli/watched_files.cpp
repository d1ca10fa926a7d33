#include "cli/watched_files.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "cli/failure.h"

namespace lockstep::cli {
namespace {

const WatchedFiles* active = nullptr;
std::atomic_flag is_handling;

}  // namespace

WatchedFiles::WatchedFiles(bool reports_json) : reports_json_(reports_json) {
  active = this;
  struct sigaction action{};
  action.sa_handler = handle_bus_error;
  sigaction(SIGBUS, &action, &earlier_action_);
}

WatchedFiles::~WatchedFiles() {
  sigaction(SIGBUS, &earlier_action_, nullptr);
  active = nullptr;
}

void WatchedFiles::require_unchanged() const {
  for (const InputFile& file : files_) file.require_unchanged();
}

// The signal comes from a load of an input's elements, so this thread holds no lock of the allocator or of
// stdio, and may use both.
void WatchedFiles::handle_bus_error(int signal) {
  // Every thread of a launch faults, and the first one ends the process.
  while (is_handling.test_and_set()) pause();
  try {
    active->require_unchanged();
  } catch (const std::exception& failure) {
    const int exit_status = report_failure(failure, active->reports_json_);
    std::fflush(stdout);
    std::_Exit(exit_status);
  }
  sigaction(signal, &active->earlier_action_, nullptr);
  std::raise(signal);
}

}  // namespace lockstep::cli
