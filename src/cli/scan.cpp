#include <fmt/format.h>
#include <lockstep/match.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "cli/auto_fallback.h"
#include "cli/codes.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/path_list.h"
#include "cli/scan_report.h"
#include "library/match/file_feed.h"
#include "support/new_file.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

using namespace match;

// Folders and pipes count for nothing: reading them is slower than the CPU's matching.
Workload workload_of(const std::vector<std::string>& paths) {
  double bytes = 0;
  for (const std::string& path : paths) {
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
      bytes += static_cast<double>(status.st_size);
  }
  return {.operations = 30 * bytes, .memory_bytes = 2 * bytes, .transfer_bytes = bytes};
}

bool names_paths(const Options& options) { return options.has("PATH") || options.has("--files-from"); }

bool is_input_null_device() {
  struct stat input{};
  struct stat null{};
  return fstat(STDIN_FILENO, &input) == 0 && stat("/dev/null", &null) == 0 && S_ISCHR(input.st_mode) &&
         input.st_rdev == null.st_rdev;
}

// A script whose `$FILES` is empty, or that lacks its PATH, must not pass for a clean scan.
void require_input_meant(const Options& options) {
  if (options.has("--include") || options.has("--exclude")) {
    throw Error(codes::no_file_selected, "there are globs, but no folder for them to choose from",
                "name a folder, like `.`.");
  }
  if (is_input_null_device()) {
    throw Error(codes::no_file_selected, "no PATH is given, and standard input is /dev/null",
                "name a file or a folder, like `.`.");
  }
}

// The first to read it would leave nothing for the second.
void refuse_shared_input(const Options& options) {
  const auto reads = [&](std::string_view option) {
    return std::ranges::count(options.all(option), "-") != 0;
  };
  std::vector<std::string_view> uses;
  if (reads("-f")) uses.emplace_back("patterns");
  if (reads("--literals")) uses.emplace_back("literals");
  if (reads("--files-from")) uses.emplace_back("a list of files");
  if (reads("PATH") || (!names_paths(options) && !options.has("--save")))
    uses.emplace_back("the text to scan");
  if (uses.size() < 2) return;
  throw Error(codes::bad_usage, fmt::format("standard input cannot be both {} and {}", uses[0], uses[1]),
              "put one of them in a file, and name it.");
}

std::vector<std::string> paths_to_scan(const Options& options) {
  if (!names_paths(options)) {
    require_input_meant(options);
    return {"-"};
  }
  std::vector<std::string> paths = options.all("PATH");
  for (const std::string& list : options.all("--files-from"))
    std::ranges::move(read_path_list(list), std::back_inserter(paths));
  return paths;
}

[[noreturn]] void refuse_no_file(const Options& options) {
  if (options.has("--include") || options.has("--exclude")) {
    throw Error(
        codes::no_file_selected, "the globs select no file",
        "write them as paths below the named folder: `src/**` for a folder's files, `*.js` for any depth.");
  }
  throw Error(
      codes::no_file_selected, "the paths hold no file to scan",
      options.has("--files-from")
          ? "give a list that names a file, or leave the scan out when the list is empty."
          : "name a folder that has regular files. Symbolic links are followed only when they are named.");
}

/// One run of the command over its paths.
struct Job {
  const Options& options;
  const std::vector<std::string>& paths;
  const PathFilter& filter;
  FileNames& names;
  ScanReport& report;
  ScanTotals& totals;
};

/// `skips` tells whether the rules leave a file or a folder out.
template <class AnyStream>
void feed(const Job& job, AnyStream& stream, const Device& device,
          const std::function<bool(std::string_view)>& skips) {
  const auto begin_file = [&](const std::string& path) {
    job.names.add(path, stream.first_open_file());
    ++job.totals.files;
  };
  const auto complain = [&](const std::string&, const Error& cause) {
    const Error error(codes::unreadable_input, cause.message(), cause.fix());
    print_notice(fmt::format("{}\n", error.what()));
    job.totals.failures.push_back(error.message());
  };
  const FileOptions reading{.is_raw = job.options.has("--raw"),
                            .wants_more = [&] { return job.report.has_reader(); },
                            .after_flush = [&] { job.report.flush(); }};
  job.totals.skipped = feed_files(stream, device, job.paths,
                                  {.filter = job.filter,
                                   .reading = reading,
                                   .skips_repeats = job.options.has("--files-from"),
                                   .skips = skips,
                                   .begin_file = begin_file,
                                   .complain = complain});
  stream.finish();
}

/// `read` feeds a stream of the matcher.
template <class AnyMatcher, class Set, class Read>
void scan_with(const Job& job, const Set& set, const Read& read) {
  AnyMatcher matcher = prepare_on_device(job.options, workload_of(job.paths),
                                         [&](const Device& device) { return AnyMatcher(device, set); });
  job.totals.device = matcher.device().name();
  if (job.options.has("--profile")) matcher.start_profile();
  const Stopwatch scanning;
  read(matcher);
  job.totals.scan_seconds = scanning.seconds();
  if (job.options.has("--profile")) job.totals.costs = matcher.profile();
}

void scan_paths(const Job& job, const ScanSubjects& subjects) {
  if (subjects.rules) {
    scan_with<RuleMatcher>(job, *subjects.rules, [&](RuleMatcher& matcher) {
      RuleStream stream(matcher, [&](const Detection& found) { job.report.add(found); },
                        {.redacts = subjects.redacts});
      feed(job, stream, matcher.device(), [&](std::string_view path) { return matcher.rules().skips(path); });
    });
  } else {
    scan_with<Matcher>(job, subjects.patterns.value(), [&](Matcher& matcher) {
      Stream stream(matcher, job.report.receiver());
      feed(job, stream, matcher.device(), nullptr);
    });
  }
  if (job.totals.files != 0 || !job.totals.failures.empty()) return;
  if (job.totals.skipped == 0) refuse_no_file(job.options);
  // A hook may well name only files that are left out, but a whole folder is a mistake.
  const auto is_folder = [](const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
  };
  if (std::ranges::any_of(job.paths, is_folder)) {
    throw Error(codes::no_file_selected, "the rules leave out every file by its path",
                "check the `paths` of their allowlists, which also see the folder that is named. Name it as "
                "`.` from inside.");
  }
  job.totals.warnings.emplace_back(
      "no file was scanned, since each is a rule file or has a path that the rules leave out");
  print_notice(fmt::format("note: {}\n", job.totals.warnings.back()));
}

int scan(const Options& options) {
  refuse_both(options, "--spans", "--occurrences");
  refuse_both(options, "--ends", "--occurrences");
  refuse_both(options, "--ends", "--spans");
  for (const char* option : {"--ends", "--occurrences", "--count"}) {
    refuse_both(options, "--line", option);
    refuse_both(options, "--sarif", option);
  }
  refuse_both(options, "--sarif", "--json");
  refuse_both(options, "--sarif", "--line");
  const bool only_saves = options.has("--save") && !names_paths(options);
  if (only_saves && options.has("--fail-on-match")) {
    throw Error(codes::no_file_selected,
                "`--save` without a PATH scans nothing, so `--fail-on-match` cannot fail",
                "name a file or a folder, or `-` for standard input.");
  }
  refuse_shared_input(options);
  const PathFilter filter(options.all("--include"), options.all("--exclude"));
  const Stopwatch compiling;
  const ScanSubjects subjects(options);
  ScanTotals totals{.compile_seconds = compiling.seconds()};
  const std::vector<std::string> paths = only_saves ? std::vector<std::string>() : paths_to_scan(options);
  FileNames names;
  ScanReport report(options, subjects, names);
  if (subjects.patterns && options.has("--save")) {
    for (const std::string& path : paths) require_distinct(options.text("--save"), path);
    subjects.patterns->save(options.text("--save"));
  }
  if (!only_saves) scan_paths({options, paths, filter, names, report, totals}, subjects);
  report.finish(totals);
  if (!totals.failures.empty()) return static_cast<int>(ErrorKind::BadInput);
  return options.has("--fail-on-match") && report.count() != 0 ? status::finding : status::success;
}

}  // namespace

Command scan_command() {
  return {"scan",
          "Search files for many literals and regular expressions at once",
          {{"PATH", "", "Files and folders; `-`, or none, is standard input", Count::Any},
           {"-e", "PATTERN", "One regular expression", Count::Any},
           {"-f", "FILE", "Regular expressions, one a line; `-` is standard input", Count::Any},
           {"--literals", "FILE", "Plain strings, one a line", Count::Any},
           {"--rules", "FILE", "Named rules, in the TOML format of gitleaks"},
           {"-F", "", "The patterns of -e and -f are plain strings too"},
           {"-i", "", "Ignore the case of letters"},
           {"--count", "", "Print only the number of spans, ends or occurrences"},
           {"--spans", "", "Each match with its start and text, as by default"},
           {"--ends", "", "Every offset at which a pattern can end, in place of spans"},
           {"--occurrences", "", "Only which patterns occur in which file"},
           {"--redact", "", "Print neither the matched text nor the pattern's"},
           {"--show-secrets", "", "Print the secrets that rules find, which are otherwise redacted"},
           {"--line", "", "Print the matching line in place of the match"},
           {"--color", "WHEN", "auto (on a terminal), always or never"},
           {"--sarif", "", "Print the results as SARIF 2.1.0"},
           {"--profile", "", "Name the rules or patterns that cost the most, on standard error"},
           {"--fail-on-match", "", "Exit with status 1 if anything matches"},
           {"--include", "GLOB", "Of a folder's files, scan only these", Count::Any},
           {"--exclude", "GLOB", "Below a folder, leave out these files and folders", Count::Any},
           {"--files-from", "FILE",
            "More paths, by line or NUL; `-` is standard input. Globs skip no listed file", Count::Any},
           {"--raw", "", "Scan bytes as they are, whatever a byte order mark says"},
           {"--save", "FILE", "Save the compiled patterns"},
           {"--load", "FILE", "Use saved patterns"},
           device_option},
          scan};
}

}  // namespace lockstep::cli
