#include <fmt/core.h>
#include <lockstep/optimizer.h>
#include <lockstep/text.h>

#include <algorithm>
#include <cstdio>

#include "cli/codes.h"
#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/output.h"
#include "ir/codes.h"
#include "ir/validate.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

Passes chosen_passes(const Options& options) {
  if (!options.has("--passes")) return Passes::all();
  Passes passes{};
  const std::string list = options.text("--passes");
  for (std::size_t at = 0; at <= list.size();) {
    const std::size_t end = std::min(list.find(',', at), list.size());
    std::string name = list.substr(at, end - at);
    std::erase(name, ' ');
    const auto* const found = std::ranges::find(pass_names, name);
    if (found == pass_names.end()) {
      throw Error(codes::bad_option_value, fmt::format("there is no pass {}", in_quotes(name)),
                  "give a comma list of limits, canonicalize, fold, simplify, number and dead.");
    }
    passes.add(static_cast<Pass>(found - pass_names.begin()));
    at = end + 1;
  }
  return passes;
}

/// In text a value with several uses takes a `let`, which is one more statement.
bool has_too_many_statements(const Program& program, const std::string& text) {
  if (program.row_count() <= limits::statements) return false;
  try {
    return count_statements(parse(text).data().rows) > limits::statements;
  } catch (const Error& error) {
    if (error.code() == codes::too_many_statements.id) return true;
    throw;
  }
}

struct Printed {
  Optimized result;
  Passes passes;
  std::string text;
};

/// Leaves out the passes that can add a `let`, one after another, until the text keeps the limit.
Printed optimize_and_print(Optimizer& optimizer, const Program& program, Passes passes) {
  constexpr std::array adding_names = {Pass::Number, Pass::Canonicalize, Pass::Simplify};
  while (true) {
    Printed printed{optimizer.run(program, passes), passes, {}};
    printed.text = print(printed.result.program);
    const auto* const next =
        std::ranges::find_if(adding_names, [&](Pass pass) { return passes.contains(pass); });
    if (next == adding_names.end() || !has_too_many_statements(printed.result.program, printed.text))
      return printed;
    passes.remove(*next);
    print_notice(fmt::format("warning: `{}` is left out, since the text would have more than {} statements\n",
                             pass_names[static_cast<std::size_t>(*next)], limits::statements));
  }
}

struct PassReport {
  std::string_view name;
  u64 changes;
  double seconds_alone;
};

/// The passes share their kernels, so the cost of one is that of running it alone.
std::vector<PassReport> report_passes(Optimizer& optimizer, const Program& program, const Printed& printed) {
  std::vector<PassReport> reports;
  for (std::size_t i = 0; i < pass_names.size(); ++i) {
    const auto pass = static_cast<Pass>(i);
    if (!printed.passes.contains(pass)) continue;
    reports.push_back({pass_names[i], printed.result.stats.changes[i],
                       optimizer.run(program, {pass}).stats.device_seconds});
  }
  return reports;
}

void print_json(const Device& device, const Program& program, const Printed& printed,
                const std::vector<PassReport>& reports) {
  const OptimizerStats& stats = printed.result.stats;
  JsonPrinter json;
  json.key("device")
      .text(device.name())
      .key("program")
      .text(printed.text)
      .key("rounds")
      .integer(stats.rounds);
  json.key("rows").open_object().key("before").integer(program.row_count());
  json.key("after").integer(printed.result.program.row_count()).close();
  json.key("seconds")
      .open_object()
      .key("load")
      .real(stats.load_seconds)
      .key("passes")
      .real(stats.device_seconds);
  json.key("host").real(stats.host_seconds).close();
  if (!reports.empty()) json.key("passes").open_array();
  for (const auto& [name, changes, seconds] : reports)
    json.open_object()
        .key("name")
        .text(name)
        .key("changes")
        .integer(changes)
        .key("seconds")
        .real(seconds)
        .close();
  json.finish();
}

void print_stats(const Device& device, const Program& program, const Printed& printed,
                 const std::vector<PassReport>& reports) {
  const OptimizerStats& stats = printed.result.stats;
  std::string text = fmt::format("{:<14}{:>12}{:>12}\n", "pass", "rows changed", "ms alone");
  for (const auto& [name, changes, seconds] : reports)
    text += fmt::format("{:<14}{:>12}{:>12.3f}\n", name, changes, 1e3 * seconds);
  text += fmt::format("{} rows became {}, in {} round{} on {}\n", program.row_count(),
                      printed.result.program.row_count(), stats.rounds, stats.rounds == 1 ? "" : "s",
                      printable(device.name()));
  text += fmt::format("{:.3f} ms to load the passes, {:.3f} ms to run them together, {:.3f} ms on the host\n",
                      1e3 * stats.load_seconds, 1e3 * stats.device_seconds, 1e3 * stats.host_seconds);
  flush_output();
  print_notice(text);
}

int opt(const Options& options) {
  const Passes passes = chosen_passes(options);
  const Program program = read_kernel_file(options).program;
  const Device device =
      options.text(device_option.name, "auto") == "auto"
          ? lockstep::open_device(optimizer_device_for(program), {.threads = options.threads()})
          : open_device(options);
  Optimizer optimizer(device);
  const Printed printed = optimize_and_print(optimizer, program, passes);
  std::vector<PassReport> reports;
  if (options.has("--stats")) reports = report_passes(optimizer, program, printed);
  if (options.json()) {
    print_json(device, program, printed, reports);
  } else {
    print_text(printed.text);
    if (options.has("--stats")) print_stats(device, program, printed, reports);
  }
  return status::success;
}

}  // namespace

Command opt_command() {
  return {"opt",
          "Optimize a kernel, and print the result",
          {
              file_option,
              kernel_option,
              {"--device", "D", "Where the passes run; `auto`, the default, chooses by the kernel's size"},
              {"--passes", "P[,Q]...", "Only these of limits, canonicalize, fold, simplify, number and dead"},
              {"--stats", "", "Report on standard error what each pass did and cost"},
          },
          opt};
}

}  // namespace lockstep::cli
