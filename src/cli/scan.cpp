#include <fmt/format.h>
#include <lockstep/match.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "cli/auto_fallback.h"
#include "cli/codes.h"
#include "cli/file_walk.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/scan_report.h"
#include "support/codes.h"
#include "support/new_file.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

using namespace match;

// An error quotes its pattern, which may be a secret.
PatternSet compile_set(const std::vector<Pattern>& patterns, bool redacts) {
  try {
    return PatternSet(patterns);
  } catch (const Error& error) {
    if (!redacts) throw;
    const SourceLocation& at = error.location();
    throw Error({error.code(), error.kind(), ""}, "this pattern is refused, and `--redact` hides its text",
                "run without `--redact` to see why.", {at.file, at.line, at.column});
  }
}

// grep takes it as the end of one pattern and the start of another.
void refuse_line_feed(const Pattern& pattern) {
  if (pattern.text.find('\n') == std::string::npos) return;
  throw Error(codes::bad_option_value, "this pattern holds a line feed, so it may be a list of patterns",
              pattern.is_literal ? "give a list with `-f FILE`. To match a line feed, leave out `-F` and "
                                   "write `\\Qone\\E\\n\\Qtwo\\E`."
                                 : "give a list with `-f FILE`, or write `\\n` to match a line feed.",
              {pattern.file, pattern.line});
}

PatternSet load_patterns(const Options& options) {
  for (const char* option : {"-e", "-f", "--literals", "-F", "-i"}) refuse_both(options, "--load", option);
  if (options.has("--load")) return PatternSet::load(options.text("--load"));
  if (!options.has("-e") && !options.has("-f") && !options.has("--literals")) {
    throw Error(codes::bad_usage, "there is nothing to search for",
                "give `-e PATTERN`, `-f FILE`, `--literals FILE` or `--load FILE`.");
  }
  std::vector<Pattern> patterns;
  for (u32 number = 0; const std::string& text : options.all("-e")) {
    patterns.push_back({text, options.has("-F"), options.has("-i"), "-e", ++number});
    refuse_line_feed(patterns.back());
  }
  for (const std::string_view option : {"-f", "--literals"}) {
    const Pattern like{.is_literal = option != "-f" || options.has("-F"), .ignores_case = options.has("-i")};
    for (const std::string& path : options.all(option))
      std::ranges::move(read_patterns(path == "-" ? "/dev/stdin" : path, like), std::back_inserter(patterns));
  }
  return compile_set(patterns, options.has("--redact"));
}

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

std::string fix_for_path(const std::string& path, int cause) {
  if (cause == ENOENT && path.ends_with(' ')) return "remove the space at the end of its path.";
  if (cause == ENOENT && path.starts_with('"') && path.ends_with('"'))
    return "list the paths without quotes: give `-z` to `git ls-files` or `git diff`.";
  return "check its path and permissions, or leave it out.";
}

void feed(Stream& stream, const std::vector<std::string>& paths, PathFilter filter, const Options& options,
          FileNames& names, ScanReport& report, ScanTotals& totals) {
  const auto complain = [&](const std::string& message, const std::string& fix) {
    print_notice(fmt::format("{}\n", Error(codes::unreadable_input, message, fix).what()));
    ++totals.unreadable;
  };
  const auto complain_of_path = [&](const std::string& path, int cause) {
    complain(fmt::format("cannot read `{}`: {}", path, std::strerror(cause)), fix_for_path(path, cause));
  };
  const FileOptions reading{.is_raw = options.has("--raw"),
                            .wants_more = [&] { return report.has_reader(); },
                            .after_flush = [&] { report.flush(); }};
  const auto add_file = [&](const std::string& path, int descriptor) {
    names.add(path, stream.first_open_file());
    ++totals.files;
    try {
      stream.add_file(descriptor, path, reading);
    } catch (const Error& error) {
      if (error.code() != codes::unreadable_file.id) throw;
      complain(error.message(), error.fix());
    }
    return report.has_reader();
  };
  FileWalk walk(std::move(filter), add_file, complain_of_path);
  if (options.has("--files-from")) walk.skip_repeats();
  for (const std::string& path : paths) {
    if (!walk.walk(path)) break;
  }
  stream.finish();
}

int scan(const Options& options) {
  refuse_both(options, "--spans", "--occurrences");
  refuse_both(options, "--ends", "--occurrences");
  refuse_both(options, "--ends", "--spans");
  const bool only_saves = options.has("--save") && !names_paths(options);
  if (only_saves && options.has("--fail-on-match")) {
    throw Error(codes::no_file_selected,
                "`--save` without a PATH scans nothing, so `--fail-on-match` cannot fail",
                "name a file or a folder, or `-` for standard input.");
  }
  refuse_shared_input(options);
  PathFilter filter(options.all("--include"), options.all("--exclude"));
  const Stopwatch compiling;
  const PatternSet patterns = load_patterns(options);
  ScanTotals totals{.compile_seconds = compiling.seconds()};
  const std::vector<std::string> paths = only_saves ? std::vector<std::string>() : paths_to_scan(options);
  if (options.has("--save")) {
    for (const std::string& path : paths) require_distinct(options.text("--save"), path);
    patterns.save(options.text("--save"));
  }
  FileNames names;
  ScanReport report(options, patterns, names);
  if (only_saves) {
    report.finish(totals);
    return status::success;
  }

  Matcher matcher = prepare_on_device(options, workload_of(paths),
                                      [&](const Device& device) { return Matcher(device, patterns); });
  totals.device = matcher.device().name();
  const Stopwatch scanning;
  Stream stream(matcher, report.receiver());
  feed(stream, paths, std::move(filter), options, names, report, totals);
  if (totals.files == 0 && totals.unreadable == 0) refuse_no_file(options);
  totals.scan_seconds = scanning.seconds();
  report.finish(totals);
  if (totals.unreadable != 0) return static_cast<int>(ErrorKind::BadInput);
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
           {"-F", "", "The patterns of -e and -f are plain strings too"},
           {"-i", "", "Ignore the case of letters"},
           {"--count", "", "Print only the number of spans, ends or occurrences"},
           {"--spans", "", "Each match with its start and text, as by default"},
           {"--ends", "", "Every offset at which a pattern can end, in place of spans"},
           {"--occurrences", "", "Only which patterns occur in which file"},
           {"--redact", "", "Print neither the matched text nor the pattern's"},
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
