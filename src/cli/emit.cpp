#include <fmt/core.h>

#include "backends/cpu/emit.h"
#include "backends/cuda/ptx.h"
#include "cli/codes.h"
#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/output.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

int emit(const Options& options) {
  const std::string target = options.text("--target");
  if (target != "llvm" && target != "ptx") {
    throw Error(codes::bad_option_value, fmt::format("`--target` cannot take {}", in_quotes(target)),
                "give `llvm` for this CPU's code, or `ptx` for NVIDIA GPUs.");
  }
  if (target != "ptx" && options.has("--sm")) {
    throw Error(codes::bad_usage, "`--sm` is given without `--target ptx`", "leave `--sm` out.");
  }
  const auto architecture =
      static_cast<u32>(options.number("--sm", cuda::oldest_architecture, cuda::oldest_architecture, 999));
  const Program program = load_program(options);
  const std::string code =
      target == "llvm" ? cpu::emit_llvm(program) : cuda::emit_ptx(program, architecture).text;
  if (options.json()) {
    JsonPrinter().key("target").text(target).key("code").text(code).finish();
  } else {
    print_text(code);
  }
  return status::success;
}

}  // namespace

Command emit_command() {
  return {"emit",
          "Print the code that is generated for a kernel",
          {
              file_option,
              {"--target", "llvm|ptx", "LLVM IR for this CPU, or PTX, which needs no GPU", Count::Required},
              kernel_option,
              {"--sm", "N", "The compute capability of the PTX, such as 90; by default the oldest, 70"},
          },
          emit};
}

}  // namespace lockstep::cli
