#include <fmt/core.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "backends/cpu/emit.h"
#include "backends/cpu/processor.h"
#include "backends/cuda/ptx.h"
#include "backends/vulkan/spirv.h"
#include "cli/codes.h"
#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/output.h"
#include "lower/deferred_writes.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

u32 architecture_of(const Options& options) {
  return static_cast<u32>(options.number("--sm", cuda::oldest_architecture, cuda::oldest_architecture, 999));
}

codegen::Processor processor_of(const Options& options) {
  if (!options.has("--cpu")) return cpu::host_processor();
  std::vector<std::string> names;
  for (const auto& [name, processor] : cpu::instruction_sets()) {
    if (name == options.text("--cpu")) return processor;
    names.push_back(name);
  }
  throw Error(codes::bad_option_value, "`--cpu` cannot take " + in_quotes(options.text("--cpu")),
              fmt::format("give one of: {}.", fmt::join(names, ", ")));
}

lower::PassList passes_of(const std::string& target, const Options& options) {
  if (target != "llvm" && target != "ptx" && target != "spirv") {
    throw Error(codes::bad_option_value, fmt::format("`--target` cannot take {}", in_quotes(target)),
                "give `llvm` for this CPU's code, `ptx` for NVIDIA GPUs, or `spirv` for Vulkan.");
  }
  if (target != "ptx" && options.has("--sm")) {
    throw Error(codes::bad_usage, "`--sm` is given without `--target ptx`", "leave `--sm` out.");
  }
  if (target != "llvm" && options.has("--cpu")) {
    throw Error(codes::bad_usage, "`--cpu` is given without `--target llvm`", "leave `--cpu` out.");
  }
  return [target, processor = processor_of(options), architecture = architecture_of(options)](
             const Program& program, const lower::PassLog& log) {
    if (target == "llvm") cpu::emit_assembly(program, processor, log);
    if (target == "ptx") cuda::emit_ptx(program, architecture, log);
    if (target == "spirv") vulkan::emit_spirv(program, {}, log);
  };
}

void print_pass_names(const std::string& target, const lower::PassList& passes, const Options& options) {
  const std::vector<std::string_view> names = lower::pass_names(passes);
  if (!options.json()) return print_line(fmt::format("{}", fmt::join(names, "\n")));
  JsonPrinter json;
  json.key("target").text(target).key("passes").open_array();
  for (const std::string_view name : names) json.text(name);
  json.finish();
}

/// The runtime lowers `accumulate` and `append` before a target's passes see the kernel.
Program program_for_back_end(const Options& options) {
  Program program = load_program(options);
  if (!lower::has_deferred_writes(program)) return program;
  const bool is_cpu = options.text("--target") == "llvm";
  return lower::lower_deferred_writes(program, is_cpu ? lower::Spreading::Queues : lower::Spreading::Replicas)
      .main;
}

void print_timings(const std::string& target, const lower::PassList& passes, const Options& options) {
  const std::vector<lower::PassTime> times = lower::time_passes(passes, program_for_back_end(options));
  if (options.json()) {
    JsonPrinter json;
    json.key("target").text(target).key("timings").open_array();
    for (const auto& [pass, seconds] : times)
      json.open_object().key("pass").text(pass).key("seconds").real(seconds).close();
    return json.finish();
  }
  double total = 0;
  const auto print_time = [](std::string_view name, double seconds) {
    print_line(fmt::format("{:<16} {:10.3f} ms", name, 1000 * seconds));
  };
  for (const auto& [pass, seconds] : times) {
    print_time(pass, seconds);
    total += seconds;
  }
  print_time("total", total);
}

std::string final_code(const std::string& target, const Program& program, const Options& options) {
  if (target == "llvm") return cpu::emit_llvm(program, processor_of(options));
  if (target == "ptx") return cuda::emit_ptx(program, architecture_of(options)).text;
  const std::vector<u32> words = vulkan::emit_spirv(program).words;
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(u32)};
}

void require_pass(const std::string& pass, const std::string& target, const lower::PassList& passes) {
  const std::vector<std::string_view> names = lower::pass_names(passes);
  if (std::ranges::find(names, pass) != names.end()) return;
  throw Error(codes::bad_option_value, fmt::format("`--target {}` has no pass {}", target, in_quotes(pass)),
              fmt::format("give `--after` one of: {}.", fmt::join(names, ", ")));
}

void print_code(const std::string& target, const lower::PassList& passes, const Options& options) {
  const std::string pass = options.text("--after", lower::last_pass);
  if (options.has("--after")) require_pass(pass, target, passes);
  const Program program = program_for_back_end(options);
  const bool is_binary = target == "spirv" && pass == lower::last_pass;
  if (is_binary && !options.json() && isatty(STDOUT_FILENO) != 0) {
    throw Error(codes::bad_usage, "SPIR-V is binary, and the output is a terminal",
                "add `> kernel.spv` to keep it, or `| spirv-dis` to read it.");
  }
  const std::string code = options.has("--after") ? lower::dump_after(pass, passes, program)
                                                  : final_code(target, program, options);
  if (!options.json()) return print_text(code);
  JsonPrinter()
      .key("target")
      .text(target)
      .key("code")
      .text(is_binary ? to_hex(bytes_of(code)) : code)
      .finish();
}

int emit(const Options& options) {
  const std::string target = options.text("--target");
  const lower::PassList passes = passes_of(target, options);
  refuse_both(options, "--after", "--timings");
  refuse_both(options, "--passes", "--after");
  refuse_both(options, "--passes", "--timings");
  if (options.has("--passes")) {
    print_pass_names(target, passes, options);
  } else if (!options.has(file_option.name)) {
    throw Error(codes::bad_usage, "FILE is required",
                "name the kernel's file, or see `lockstep emit --help`.");
  } else if (options.has("--timings")) {
    print_timings(target, passes, options);
  } else {
    print_code(target, passes, options);
  }
  return status::success;
}

}  // namespace

Command emit_command() {
  return {"emit",
          "Print the code that is generated for a kernel",
          {
              {file_option.name, "", "The kernel's `.lk` or `.vir` file; only `--passes` needs none"},
              {"--target", "llvm|ptx|spirv", "LLVM IR for a CPU, PTX, or binary SPIR-V; none needs a GPU",
               Count::Required},
              kernel_option,
              {"--cpu", "NAME", "The instruction set, such as x86-64-v3 or armv8-a; by default this CPU's"},
              {"--sm", "N", "The compute capability of the PTX, such as 90; by default the oldest, 70"},
              {"--passes", "", "List the target's compiler passes, in order"},
              {"--after", "PASS", "Print the kernel as it is after this pass"},
              {"--timings", "", "Print the CPU time of each pass, in place of the code"},
          },
          emit};
}

}  // namespace lockstep::cli
