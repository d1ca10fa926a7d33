#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "backends/llvm/fatal_errors.h"
#include "cli/codes.h"
#include "cli/command.h"
#include "cli/json.h"
#include "cli/output.h"
#include "support/host_memory.h"

namespace lockstep::cli {
namespace {

std::vector<Command> all_commands() {
  return {
      devices_command(), run_command(),    opt_command(),   emit_command(), check_command(),
      conform_command(), import_command(), reach_command(), scan_command(),
  };
}

// Standard error always gets the report. With `--json`, standard output gets its one object too.
int fail(int exit_status, const std::exception& failure, bool as_json) {
  std::fprintf(stderr, "%s\n", failure.what());
  if (!as_json || output_has_begun()) return exit_status;

  JsonPrinter json;
  json.key("error").open_object();
  if (const auto* error = dynamic_cast<const Error*>(&failure)) {
    json.key("code").text(error->code()).key("message").text(error->message()).key("fix").text(error->fix());
    const SourceLocation& at = error->location();
    if (!at.file.empty()) json.key("file").text(at.file);
    if (at.line != 0) json.key("line").integer(at.line);
    if (at.column != 0) json.key("column").integer(at.column);
  } else {
    json.key("code").text("internal").key("message").text(failure.what());
  }
  json.finish();
  return exit_status;
}

Error exhaustion(const std::string& message = "out of memory") {
  return {codes::host_memory_exhausted, message,
          "use smaller inputs or fewer threads, or raise the limits of the process."};
}

// LLVM cannot be left by an exception, so the process ends in its handlers.
void report_llvms_fatal_errors(bool as_json) {
  static const bool wants_json = as_json;
  static const Error out_of_memory = exhaustion();
  // Freed to make room for the report.
  static std::atomic<void*> reserve = std::malloc(64 << 10);
  static constexpr auto end = [](int exit_status, const std::exception& failure) {
    try {
      fail(exit_status, failure, wants_json);
      flush_output();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): standard error has the report.
    }
    std::_Exit(exit_status);
  };
  codegen::handle_fatal_errors(
      [] {
        std::free(reserve.exchange(nullptr));
        end(static_cast<int>(out_of_memory.kind()), out_of_memory);
      },
      [](const char* reason) { end(status::internal_fault, InternalError(std::string("LLVM: ") + reason)); });
}

int run(int argc, char** argv) {
  // Looked for here, as a usage error comes before any option is known.
  const bool as_json = std::find(argv, argv + argc, std::string_view("--json")) != argv + argc;
  try {
    report_llvms_fatal_errors(as_json);
    const int exit_status = run_command_line(all_commands(), argc, argv);
    flush_output();
    return exit_status;
  } catch (const Error& error) {
    return fail(static_cast<int>(error.kind()), error, as_json);
  } catch (const std::bad_alloc&) {
    return fail(static_cast<int>(ErrorKind::BadInput), exhaustion(), as_json);
  } catch (const InternalError& fault) {
    return fail(status::internal_fault, fault, as_json);
  } catch (const std::exception& fault) {
    if (is_host_exhausted(fault))
      return fail(static_cast<int>(ErrorKind::BadInput), exhaustion("out of memory or threads"), as_json);
    return fail(status::internal_fault, InternalError(fault.what()), as_json);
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
