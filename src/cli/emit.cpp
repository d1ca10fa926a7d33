#include <fmt/core.h>
#include <unistd.h>

#include "backends/cpu/emit.h"
#include "backends/cuda/ptx.h"
#include "backends/vulkan/spirv.h"
#include "cli/codes.h"
#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/output.h"
#include "support/digest.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

int emit_spirv(const Program& program, const Options& options) {
  if (!options.json() && isatty(STDOUT_FILENO) != 0) {
    throw Error(codes::bad_usage, "SPIR-V is binary, and the output is a terminal",
                "add `> kernel.spv` to keep it, or `| spirv-dis` to read it.");
  }
  const std::vector<u32> words = vulkan::emit_spirv(program).words;
  const std::span<const std::byte> code = std::as_bytes(std::span(words));
  if (options.json()) {
    JsonPrinter().key("target").text("spirv").key("code").text(to_hex(code)).finish();
  } else {
    print_text({reinterpret_cast<const char*>(code.data()), code.size()});
  }
  return status::success;
}

int emit(const Options& options) {
  const std::string target = options.text("--target");
  if (target != "llvm" && target != "ptx" && target != "spirv") {
    throw Error(codes::bad_option_value, fmt::format("`--target` cannot take {}", in_quotes(target)),
                "give `llvm` for this CPU's code, `ptx` for NVIDIA GPUs, or `spirv` for Vulkan.");
  }
  if (target != "ptx" && options.has("--sm")) {
    throw Error(codes::bad_usage, "`--sm` is given without `--target ptx`", "leave `--sm` out.");
  }
  const auto architecture =
      static_cast<u32>(options.number("--sm", cuda::oldest_architecture, cuda::oldest_architecture, 999));
  const Program program = load_program(options);
  if (target == "spirv") return emit_spirv(program, options);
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
              {"--target", "llvm|ptx|spirv", "LLVM IR for this CPU, PTX, or binary SPIR-V; none needs a GPU",
               Count::Required},
              kernel_option,
              {"--sm", "N", "The compute capability of the PTX, such as 90; by default the oldest, 70"},
          },
          emit};
}

}  // namespace lockstep::cli
