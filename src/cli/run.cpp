#include <fmt/core.h>
#include <lockstep/optimizer.h>
#include <lockstep/printing.h>

#include <algorithm>

#include "cli/auto_fallback.h"
#include "cli/codes.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/resident_job.h"
#include "cli/result_files.h"
#include "cli/result_text.h"
#include "cli/verifier.h"
#include "cli/watched_files.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

/// The first element of a result that is not the reference's, and how many are not.
struct Mismatch {
  std::string_view name;
  Type type = Type::U32;
  u64 count = 0;
  u64 index = 0;
  u64 found = 0;
  u64 expected = 0;
  bool is_length = false;  ///< `found` and `expected` are the lengths of a list.
};

struct Report {
  std::string device;
  f64 compile_seconds = 0;
  f64 launch_seconds = 0;
  std::vector<Result> results;
  std::vector<Mismatch> mismatches;
  std::optional<ResultFiles> files;  ///< With `--out`.
};

u64 length_of(HostSpan elements) { return elements.bytes.size() / size_of(elements.type); }

u64 bits_at(HostSpan elements, u64 index) {
  u64 bits = 0;
  std::memcpy(&bits, &elements.bytes[index * size_of(elements.type)], size_of(elements.type));
  return bits;
}

f64 median_launch(ResidentJob& job, u64 launches) {
  std::vector<f64> seconds(launches);
  {
    const PrintTo standard_error(print_notice);
    seconds[0] = job.launch();
  }
  const PrintTo nowhere(nullptr);  // The other launches would only repeat those lines.
  for (f64& one : std::span(seconds).subspan(1)) one = job.launch();
  std::ranges::sort(seconds);
  return (seconds[(launches - 1) / 2] + seconds[launches / 2]) / 2;
}

std::vector<Mismatch> verify(const Kernel& interpreted, Inputs& inputs, std::span<const Result> results) {
  ResidentJob job(interpreted, inputs, false);
  const PrintTo nowhere(nullptr);
  job.launch();
  const std::vector<Result> reference = job.results();

  std::vector<Mismatch> mismatches;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const HostSpan found = results[i].elements;
    const HostSpan expected = reference[i].elements;
    if (found.bytes.size() != expected.bytes.size()) {
      mismatches.push_back({results[i].name, Type::U64, 1, 0, length_of(found), length_of(expected), true});
      continue;
    }
    if (found.bytes.empty() ||
        std::memcmp(found.bytes.data(), expected.bytes.data(), found.bytes.size()) == 0)
      continue;
    Mismatch mismatch{results[i].name, found.type};
    for (u64 index = length_of(found); index-- > 0;) {
      if (bits_at(found, index) == bits_at(expected, index)) continue;
      ++mismatch.count;
      mismatch.index = index;
    }
    mismatch.found = bits_at(found, mismatch.index);
    mismatch.expected = bits_at(expected, mismatch.index);
    mismatches.push_back(mismatch);
  }
  return mismatches;
}

std::vector<Result> returned_by(const VyreProgram& vyre, std::span<const Result> results) {
  std::vector<Result> returned;
  for (const Result& whole : results) {
    if (const std::optional<HostSpan> part = vyre.returned(whole.name, whole.elements))
      returned.push_back({whole.name, *part});
  }
  return returned;
}

void print_json(const Report& report, const Options& options) {
  JsonPrinter json;
  json.key("device").text(report.device);
  json.key("seconds").open_object().key("compile").real(report.compile_seconds);
  json.key("launch").real(report.launch_seconds).close();
  if (options.has("--verify")) {
    json.key("verified").boolean(report.mismatches.empty()).key("mismatches").open_array();
    for (const Mismatch& mismatch : report.mismatches) {
      json.open_object().key("name").text(mismatch.name).key("count").integer(mismatch.count);
      if (mismatch.is_length) {
        json.key("length").boolean(true);
      } else {
        json.key("index").integer(mismatch.index);
      }
      json.key("found").element(mismatch.type, mismatch.found);
      json.key("expected").element(mismatch.type, mismatch.expected).close();
    }
    json.close();
  }
  json.key(report.files ? "files" : "outputs").open_object();
  for (const Result& result : report.results) {
    json.key(result.name);
    if (report.files) {
      json.text(report.files->path_of(result.name));
    } else {
      add_result(json, result);
    }
  }
  json.finish();
}

void print_report(const Report& report, const Options& options) {
  for (const Result& result : report.results) {
    if (report.files) {
      print_line(
          fmt::format("wrote {}: {}", printable(report.files->path_of(result.name)), type_and_shape(result)));
    } else {
      print_result(result);
    }
  }
  if (options.has("--repeat")) {
    print_line(fmt::format("{}: compile {:.3f} ms, median launch {:.4f} ms", report.device,
                           1e3 * report.compile_seconds, 1e3 * report.launch_seconds));
  }
  for (const Mismatch& mismatch : report.mismatches) {
    const std::string name = printable(mismatch.name);
    print_line(fmt::format(
        "mismatch: {} is {} on {} but {} on the reference ({} in all)",
        mismatch.is_length ? fmt::format("len({})", name) : fmt::format("{}[{}]", name, mismatch.index),
        format_number(mismatch.type, mismatch.found), report.device,
        format_number(mismatch.type, mismatch.expected), mismatch.count));
  }
  if (!report.mismatches.empty()) {
    print_line("Fix: run `lockstep check` on the same inputs; if it finds no race or order, report this.");
  } else if (options.has("--verify")) {
    print_line(fmt::format("verified: {} gives the same bytes as the reference", report.device));
  }
}

KernelFile open_kernel(const Options& options) {
  const std::string path = options.text(file_option.name);
  if (!has_extension(path, bundle_extension)) return load_kernel_file(options);
  if (options.has("--optimize") || options.has("--no-optimize")) {
    throw Error(codes::bad_usage, "a bundle is compiled already",
                "leave `--optimize` and `--no-optimize` out.");
  }
  const Bundle bundle = Bundle::open(path);
  return {.program = bundle.program(options.text(kernel_option.name)), .bundle = bundle};
}

int run(const Options& options) {
  const u64 launches = options.number("--repeat", 1, 1, 10'000'000);
  if (options.has("--raw") && !options.has("--out")) {
    throw Error(codes::bad_usage, "`--raw` is given without `--out`",
                "add `--out DIR`, or leave `--raw` out.");
  }
  refuse_both(options, "--optimize", "--no-optimize");
  Optimize choice = options.has("--optimize") ? Optimize::Always : Optimize::IfItPays;
  if (options.has("--no-optimize")) choice = Optimize::Never;
  const KernelFile file = open_kernel(options);
  const Program& program = file.program;
  const auto load = [&](const Device& device, Optimize optimize) {
    return file.bundle ? file.bundle->load(device, options.text(kernel_option.name))
                       : compile(device, program, optimize);
  };
  WatchedFiles watched(options.json());
  Inputs inputs(file, options, &watched);
  Report report;
  if (options.has("--out")) report.files.emplace(program, inputs, options);

  std::optional<ResidentJob> job;
  const auto prepare = [&](const Device& device) {
    const Stopwatch compiling;
    const Kernel kernel = load(device, choice);
    report.compile_seconds = compiling.seconds();
    job.emplace(kernel, inputs, launches > 1 || options.has("--verify"));
    return device;
  };
  try {
    const Device device =
        prepare_on_device(options, estimate_workload(program, inputs.arguments(), launches), prepare);
    report.device = device.name();
    if (report.files) report.files->prepare();
    report.launch_seconds = median_launch(*job, launches);
    report.results = job->results();
    if (options.has("--verify")) {
      const Device verifier = open_verifier(options, device.traits(), report.launch_seconds);
      report.mismatches = verify(load(verifier, Optimize::Never), inputs, report.results);
    }
  } catch (const Error&) {
    watched.require_unchanged();  // A trap or a failed upload may come from the change.
    throw;
  }
  watched.require_unchanged();
  if (file.vyre) report.results = returned_by(*file.vyre, report.results);

  if (report.files) report.files->save(report.results);
  (options.json() ? print_json : print_report)(report, options);
  return report.mismatches.empty() ? status::success : status::finding;
}

}  // namespace

Command run_command() {
  return {"run",
          "Run a kernel, and print or save its results",
          {
              {file_option.name, "", "The kernel's `.lk`, `.vir` or `.lkb` file", Count::Required},
              values_option,
              shape_option,
              kernel_option,
              device_option,
              grid_option,
              {"--out", "DIR", "Write each result to DIR/NAME.npy"},
              {"--raw", "", "With --out, write the elements alone, to DIR/NAME.bin"},
              {"--verify", "", "Compare the results with the reference interpreter's"},
              steps_option,
              {"--optimize", "", "Optimize the kernel before compiling it, however small it is"},
              {"--no-optimize", "", "Compile the kernel as it is written, however large it is"},
              {"--repeat", "N", "Launch N times from the same start, and give the median time"},
          },
          run};
}

}  // namespace lockstep::cli
