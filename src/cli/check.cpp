#include <fmt/core.h>
#include <lockstep/check.h>

#include <algorithm>

#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/output.h"
#include "ir/signature.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

void add_site(JsonPrinter& json, const Finding::Site& site) {
  json.key("file").text(site.location.file);
  json.key("line").integer(site.location.line).key("column").integer(site.location.column);
  if (!site.invocation) return;
  json.key("invocation").open_array();
  for (const u32 id : *site.invocation) json.integer(id);
  json.close();
}

void print_json(const Program& program, const CheckReport& report, bool has_run) {
  JsonPrinter json;
  json.key("kernel").text(program.name()).key("ran").boolean(has_run).key("passed").boolean(report.passed());
  json.key("omitted").integer(report.omitted).key("findings").open_array();
  for (const Finding& finding : report.findings) {
    json.open_object().key("kind").text(name_of(finding.kind));
    add_site(json, finding.site);
    if (!finding.array.empty()) {
      json.key("array").text(finding.array).key("index").integer(finding.index);
      json.key("count").integer(finding.count);
    }
    if (finding.other) {
      add_site(json.key("other").open_object(), *finding.other);
      json.close();
    }
    json.key("message").text(finding.message).key("fix").text(finding.fix).close();
  }
  json.finish();
}

void print_report(const Program& program, const CheckReport& report, bool has_run) {
  for (const Finding& finding : report.findings) print_line(describe(finding) + "\n");
  if (report.omitted != 0) print_line(fmt::format("{} more findings are not shown", report.omitted));
  std::string_view verdict = "is valid; give its inputs to look for races too";
  if (has_run) {
    verdict = report.passed()
                  ? "is valid, and on this input it has no race and no result changed with the order"
                  : "does not keep the promise on this input";
  }
  print_line(fmt::format("{} {}", printable(in_quotes(program.name())), verdict));
}

int run(const Options& options) {
  const CheckOptions settings{.seed = options.number("--seed", 0, 0, ~u64{0}),
                              .step_budget = options.number(steps_option.name, 0, 1, ~u64{0})};
  const KernelFile file = load_kernel_file(options);
  const Program& program = file.program;
  const bool can_run = options.has(values_option.name) || options.has(grid_option.name) ||
                       std::ranges::none_of(visible_parameters(program), &Symbol::is_input);
  const CheckReport report =
      can_run ? check(program, Inputs(file, options).arguments(), settings) : CheckReport{};
  (options.json() ? print_json : print_report)(program, report, can_run);
  return report.passed() ? status::success : status::finding;
}

}  // namespace

Command check_command() {
  return {"check",
          "Validate a kernel; with inputs, look for races, order dependence and accesses out of bounds",
          {
              file_option,
              values_option,
              shape_option,
              kernel_option,
              grid_option,
              {"--seed", "S", "Chooses the shuffled schedules"},
              steps_option,
          },
          run};
}

}  // namespace lockstep::cli
