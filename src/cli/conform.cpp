#include <fmt/core.h>
#include <lockstep/conform.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "cli/codes.h"
#include "cli/command.h"
#include "cli/output.h"
#include "support/new_file.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

constexpr u64 any_u32 = ~u32{0};
constexpr std::string_view junit_opening = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite ";

void read_shard(const std::string& text, conform::Options& suite) {
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) {
    throw Error(codes::bad_option_value, "`--shard` cannot take " + in_quotes(text), "give I/N, as in 1/4.");
  }
  suite.shard_count = option_number("--shard", text.substr(slash + 1), 1, any_u32);
  suite.shard = option_number("--shard", text.substr(0, slash), 1, suite.shard_count);
}

void show_progress(std::size_t done, std::size_t total) {
  std::fprintf(stderr, "\r%zu of %zu jobs\x1b[K", done, total);
}

conform::Options suite_options(const Options& options) {
  conform::Options suite;
  const std::string level = options.text("--level", "quick");
  if (level != "quick" && level != "full") {
    throw Error(codes::bad_option_value, "`--level` cannot take " + in_quotes(level),
                "give `quick` or `full`.");
  }
  suite.level = level == "full" ? conform::Options::Level::Full : conform::Options::Level::Quick;
  suite.seed = options.number("--seed", suite.seed, 0, ~u64{0});
  if (options.has("--op")) suite.ops.clear();
  for (const std::string& glob : options.all("--op")) suite.ops += (suite.ops.empty() ? "" : ",") + glob;
  if (options.has("--programs")) suite.programs = options.number("--programs", 0, 0, any_u32);
  suite.first_program = options.number("--first-program", 0, 0, any_u32);
  read_shard(options.text("--shard", "1/1"), suite);
  suite.threads = options.threads();
  suite.max_failures = options.number("--max-failures", suite.max_failures, 1, any_u32);
  suite.max_shrunk = options.number("--max-shrunk", suite.max_shrunk, 0, any_u32);
  suite.regression_folder = options.text("--regressions", "lockstep-regressions");
  suite.running_folder = options.text("--running");
  if (isatty(STDERR_FILENO) != 0) suite.progress = show_progress;
  return suite;
}

struct Selection {
  std::vector<std::string> tested;
  std::vector<std::string> left_out;
};

/// A report file is for one device. Otherwise a pass must not speak for the CPU alone, unless that was asked.
Selection select_devices(const Options& options) {
  if (options.has("--device")) return {{options.text("--device")}};
  Selection selection{{"cpu"}};
  if (options.json() || options.has("--junit")) return selection;
  // Vulkan shows the GPUs that this variable hides, and they may be another user's.
  const bool hides_gpus = std::getenv("CUDA_VISIBLE_DEVICES") != nullptr;
  for (const DeviceListing& device : list_devices()) {
    if (!device.available || device.name == "cpu" || device.name == "reference") continue;
    (hides_gpus && device.name.starts_with("vulkan") ? selection.left_out : selection.tested)
        .push_back(device.name);
  }
  return selection;
}

bool check_device(const std::string& name, const Options& options, const conform::Options& chosen) {
  // A certificate is for one device, so `auto` may not choose by the launch.
  const Device device = open_device(name, {.threads = options.threads(), .workload = Workload{}});
  const conform::Suite suite = conform::Suite::standard();
  const conform::Report report =
      options.has("--replay") ? suite.replay(device, options.text("--replay")) : suite.run(device, chosen);
  if (chosen.progress) std::fputs("\r\x1b[K", stderr);

  print_text(options.json() ? report.to_json() + "\n" : report.to_text());
  flush_output();  // The file may be standard output too.
  if (options.has("--junit")) write_file(options.text("--junit"), {bytes_of(report.to_junit())});
  return report.passed();
}

int run_suite(const Options& options) {
  const conform::Options chosen = suite_options(options);
  if (options.has("--junit")) {
    require_replaceable(options.text("--junit"), junit_opening, "JUnit report");
    require_writable(options.text("--junit"));
  }
  // Thousands of kernels that run once would push the user's own out of the driver's cache.
  setenv("CUDA_CACHE_DISABLE", "1", 0);
  const Selection devices = select_devices(options);
  std::string verdicts;
  bool all_passed = true;
  for (const std::string& name : devices.tested) {
    if (!verdicts.empty()) print_line("");
    const bool passed = check_device(name, options, chosen);
    verdicts += fmt::format("{:<8} {}\n", name, passed ? "PASSED" : "FAILED");
    all_passed = all_passed && passed;
  }
  for (const std::string& name : devices.left_out)
    verdicts += fmt::format("{0:<8} not tested, as CUDA_VISIBLE_DEVICES is set: give `--device {0}`\n", name);
  if (devices.tested.size() + devices.left_out.size() > 1) print_text("\n" + verdicts);
  return all_passed ? status::success : status::finding;
}

}  // namespace

Command conform_command() {
  return {
      "conform",
      "Check that devices give the bytes that the language defines",
      {{"--device", "D", "The device to check (default: every one; with --json or --junit, the CPU)"},
       {"--level", "quick|full", "How many cases and random programs (default: quick)"},
       {"--programs", "N", "Run N random programs (default: the level's, or none with --op)"},
       {"--first-program", "N", "Start at random program N"},
       {"--seed", "S", "Seed the generators (default: 1)"},
       {"--op", "GLOB", "Run only the specs and chains whose ids match, as in 'div.*'; '' for none",
        Count::Any},
       {"--shard", "I/N", "Run share I of N, counted from 1"},
       {"--replay", "FILE", "Run one saved failure, and nothing else"},
       {"--regressions", "DIR",
        "Replay and save failures here (default: lockstep-regressions); '' for nowhere"},
       {"--running", "DIR", "Keep each random program here while it runs, to find one that crashes or hangs"},
       {"--max-failures", "N", "Stop after about N failures (default: 50)"},
       {"--max-shrunk", "N", "Shrink N of the failing programs (default: 4)"},
       {"--junit", "FILE", "Also write the report as JUnit XML"}},
      run_suite};
}

}  // namespace lockstep::cli
