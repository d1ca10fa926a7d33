#include <lockstep/vyre.h>

#include "cli/command.h"
#include "cli/json.h"
#include "cli/output.h"

namespace lockstep::cli {
namespace {

int run(const Options& options) {
  const std::string source = import_vyre_file(options.text("FILE"));
  if (options.json()) {
    JsonPrinter().key("program").text(source).finish();
  } else {
    print_text(source);
  }
  return status::success;
}

}  // namespace

Command import_command() {
  return {"import",
          "Print a Vyre program in the kernel language",
          {{"FILE", "", "The program's `.vir` file", Count::Required}},
          run};
}

}  // namespace lockstep::cli
