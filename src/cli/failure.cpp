#include "cli/failure.h"

#include <fmt/core.h>
#include <lockstep/match.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>

#include "backends/llvm/fatal_errors.h"
#include "cli/codes.h"
#include "cli/command.h"
#include "cli/json.h"
#include "cli/output.h"
#include "support/host_memory.h"

namespace lockstep::cli {
namespace {

void describe(JsonPrinter& json, const Error& error) {
  json.key("code").text(error.code()).key("message").text(error.message()).key("fix").text(error.fix());
  const SourceLocation& at = error.location();
  if (!at.file.empty()) json.key("file").text(at.file);
  if (at.line != 0) json.key("line").integer(at.line);
  if (at.column != 0) json.key("column").integer(at.column);
}

void print_json(const std::exception& failure) {
  JsonPrinter json;
  json.key("error").open_object();
  if (const auto* error = dynamic_cast<const Error*>(&failure)) {
    describe(json, *error);
  } else {
    json.key("code").text("internal").key("message").text(failure.what());
  }
  if (const auto* several = dynamic_cast<const match::SeveralErrors*>(&failure)) {
    json.close().key("errors").open_array();
    for (const Error& error : several->errors()) {
      describe(json.open_object(), error);
      json.close();
    }
  }
  json.finish();
}

void print(const std::exception& failure, bool as_json) {
  std::fprintf(stderr, "%s\n", failure.what());
  if (as_json && !output_has_begun()) print_json(failure);
}

int print_error(const Error& error, bool as_json) {
  print(error, as_json);
  return static_cast<int>(error.kind());
}

Error exhaustion(const char* message) {
  return {codes::host_memory_exhausted, message,
          "use smaller inputs or fewer threads, or raise the limits of the process."};
}

/// Made at the start, while there is memory.
struct LastWords {
  bool as_json;
  Error out_of_memory = exhaustion("out of memory");
  std::string json = fmt::format(R"({{"error":{{"code":"{}","message":"{}","fix":"{}"}}}})",
                                 out_of_memory.code(), out_of_memory.message(), out_of_memory.fix());
  std::recursive_mutex speaker{};  ///< Never unlocked, so that one thread alone reports.
};
LastWords* last_words = nullptr;

[[noreturn]] void end_with(int exit_status) {
  std::fflush(stdout);
  std::_Exit(exit_status);
}

[[noreturn]] void end_out_of_memory() {
  last_words->speaker.lock();
  std::fprintf(stderr, "%s\n", last_words->out_of_memory.what());
  if (last_words->as_json && !output_has_begun()) std::puts(last_words->json.c_str());
  end_with(static_cast<int>(last_words->out_of_memory.kind()));
}

[[noreturn]] void end_at_llvms_fault(const char* reason) {
  last_words->speaker.lock();
  end_with(report_failure(InternalError(std::string("LLVM: ") + reason), last_words->as_json));
}

}  // namespace

int report_failure(const std::exception& failure, bool as_json) {
  if (const auto* error = dynamic_cast<const Error*>(&failure)) return print_error(*error, as_json);
  if (is_host_exhausted(failure)) return print_error(exhaustion("out of memory or threads"), as_json);
  const auto* fault = dynamic_cast<const InternalError*>(&failure);
  print(fault != nullptr ? *fault : InternalError(failure.what()), as_json);
  return status::internal_fault;
}

void end_at_fatal_errors(bool as_json) {
  last_words = new LastWords{as_json};
  std::set_new_handler(end_out_of_memory);
  codegen::handle_fatal_errors(end_out_of_memory, end_at_llvms_fault);
}

}  // namespace lockstep::cli
