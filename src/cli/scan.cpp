#include <fmt/format.h>
#include <lockstep/match.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <deque>
#include <mutex>
#include <numeric>

#include "cli/codes.h"
#include "cli/file_walk.h"
#include "cli/inputs.h"
#include "cli/json.h"
#include "cli/output.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

using namespace match;

// It may be meant, but if it is not, the pattern misses its matches without a sign.
void warn_of_trailing_space(std::span<const Pattern> patterns) {
  const auto found = std::ranges::find_if(patterns, [](const Pattern& pattern) {
    return pattern.text.ends_with(' ') || pattern.text.ends_with('\t');
  });
  if (found == patterns.end()) return;
  print_notice(fmt::format("{}:{}: warning: the white space at the end of this line is part of the pattern\n",
                           printable(found->file), found->line));
}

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

PatternSet load_patterns(const Options& options) {
  for (const char* option : {"-e", "-f", "--literals", "-F", "-i"}) refuse_both(options, "--load", option);
  if (options.has("--load")) return PatternSet::load(options.text("--load"));
  if (!options.has("-e") && !options.has("-f") && !options.has("--literals")) {
    throw Error(codes::bad_usage, "there is nothing to search for",
                "give `-e PATTERN`, `-f FILE`, `--literals FILE` or `--load FILE`.");
  }
  std::vector<Pattern> patterns;
  for (u32 number = 0; const std::string& text : options.all("-e"))
    patterns.push_back({text, options.has("-F"), options.has("-i"), "-e", ++number});
  const std::size_t typed = patterns.size();
  for (const std::string_view option : {"-f", "--literals"}) {
    const Pattern like{.is_literal = option != "-f" || options.has("-F"), .ignores_case = options.has("-i")};
    for (const std::string& path : options.all(option))
      std::ranges::move(read_patterns(path, like), std::back_inserter(patterns));
  }
  PatternSet set = compile_set(patterns, options.has("--redact"));
  warn_of_trailing_space(std::span(patterns).subspan(typed));
  return set;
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

// The reading thread adds to them while the scanning thread looks them up.
class FileNames {
 public:
  void add(const std::string& path, u64 first_needed) {
    const std::scoped_lock lock(mutex_);
    names_.push_back(path);
    for (; first_ < first_needed; ++first_) names_.pop_front();
  }

  const std::string& operator[](u64 file) {
    const std::scoped_lock lock(mutex_);
    return names_[file - first_];
  }

 private:
  std::mutex mutex_;
  std::deque<std::string> names_;
  u64 first_ = 0;
};

class Report {
 public:
  Report(const Options& options, const PatternSet& patterns, FileNames& names)
      : options_(options), patterns_(patterns), names_(names), redacts_(options.has("--redact")) {
    if (options.json()) json_.emplace();
    if (json_ && !options.has("--count")) json_->key("matches").open_array();
  }

  Receiver receiver() {
    const bool counts = options_.has("--count");
    if (options_.has("--occurrences"))
      return [=, this](const Occurrence& found) { counts ? tally(found.pattern) : add(found); };
    if (counts && options_.has("--spans")) return [this](const Span& found) { tally(found.pattern); };
    if (counts) return [this](std::span<const u64> all) { counts_.assign(all.begin(), all.end()); };
    if (json_ && !options_.has("--spans")) return [this](const Match& found) { add(found); };
    return [this](const Excerpt& found) { add(found); };
  }

  u64 count() const { return std::reduce(counts_.begin(), counts_.end()); }
  bool has_reader() const { return has_reader_; }

  void finish(std::string_view device, u64 files, u64 unreadable, double compile, double scan) {
    if (!json_ && options_.has("--count")) print_line(std::to_string(count()));
    if (!json_) return;
    if (options_.has("--count")) {
      json_->key("counts").open_array();
      for (const u64 of_pattern : counts_) json_->integer(of_pattern);
    }
    json_->close()
        .key("count")
        .integer(count())
        .key("files")
        .integer(files)
        .key("unreadable")
        .integer(unreadable);
    device.empty() ? json_->key("device").null() : json_->key("device").text(device);
    json_->key("seconds").open_object().key("compile").real(compile).key("scan").real(scan);
    json_->finish();
  }

 private:
  void tally(u32 pattern) {
    ++counts_[pattern];
    has_reader_.store(output_has_reader(), std::memory_order_relaxed);
  }

  // There may be many millions of rows, so they are put together in one string, which keeps its memory and
  // the name of the latest file.
  void begin_row(u64 file, u32 pattern) {
    if (file != row_file_) {
      row_ = json_ ? R"({"file":)" : printable(names_[file]);
      if (json_) append_json_text(row_, names_[file]);
      row_file_ = file;
      file_bytes_ = row_.size();
    }
    row_.resize(file_bytes_);
    if (json_) put(R"(,"pattern":)", pattern);
  }

  void put(std::string_view before, u64 number) {
    const fmt::format_int digits(number);
    row_.append(before).append(digits.data(), digits.size());
  }

  void put_printable(std::string_view text) {
    const bool is_plain = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
    row_ += ": ";
    is_plain ? row_.append(text) : row_.append(printable(text));
  }

  // A literal pattern is the secret itself.
  void put_label(u32 pattern) {
    redacts_ ? put(": pattern ", pattern) : put_printable(patterns_.text(pattern));
  }

  void end_row(u32 pattern) {
    row_ += json_ ? '}' : '\n';
    json_ ? static_cast<void>(json_->verbatim(row_)) : print_text(row_);
    tally(pattern);
  }

  void add(const Match& match) {
    begin_row(match.file, match.pattern);
    put(R"(,"end":)", match.end);
    end_row(match.pattern);
  }

  void add(const Occurrence& found) {
    begin_row(found.file, found.pattern);
    if (!json_) put_label(found.pattern);
    end_row(found.pattern);
  }

  void add(const Excerpt& found) {
    const Span& span = found.span;
    begin_row(span.file, span.pattern);
    if (json_) {
      put(R"(,"start":)", span.start);
      put(R"(,"end":)", span.end);
      put(R"(,"line":)", found.line);
      put(R"(,"column":)", found.column);
      if (!redacts_) append_json_text(row_ += R"(,"text":)", found.text);
    } else {
      put(":", found.line);
      put(":", found.column);
      put_label(span.pattern);
      put_printable(redacts_ ? "[redacted]" : found.text);
      const u64 length = span.end - span.start;
      if (!redacts_ && length > found.text.size()) row_ += fmt::format("... ({} bytes)", length);
    }
    end_row(span.pattern);
  }

  const Options& options_;
  const PatternSet& patterns_;
  FileNames& names_;
  bool redacts_;
  std::optional<JsonPrinter> json_;
  std::string row_;
  std::optional<u64> row_file_;
  std::size_t file_bytes_ = 0;  ///< Of the row.
  std::vector<u64> counts_ = std::vector<u64>(patterns_.size());
  std::atomic<bool> has_reader_ = true;
};

struct Totals {
  u64 files = 0;
  u64 unreadable = 0;
};

Totals feed(Stream& stream, const std::vector<std::string>& paths, const Options& options, FileNames& names,
            const Report& report) {
  Totals totals;
  const auto complain = [&](const std::string& path, int cause) {
    const Error error(codes::unreadable_input,
                      fmt::format("cannot read `{}`: {}", path, std::strerror(cause)),
                      "check its path and permissions, or leave it out with `--exclude`.");
    print_notice(fmt::format("{}\n", error.what()));
    ++totals.unreadable;
  };
  const auto read_all = [&](const std::string& path, int descriptor) {
    names.add(path, stream.first_open_file());
    ++totals.files;
    for (ssize_t count = 1; count != 0 && report.has_reader();) {
      const std::span<char> room = stream.room();
      count = read(descriptor, room.data(), room.size());
      if (count < 0 && errno != EINTR) {
        complain(path, errno);
        break;
      }
      if (count > 0) stream.commit(count);
    }
    stream.end_file();
    return report.has_reader();
  };
  const FileWalk walk({.included = options.all("--include"), .excluded = options.all("--exclude")}, read_all,
                      complain);
  for (const std::string& path : paths) {
    if (!walk.walk(path)) break;
  }
  stream.finish();
  return totals;
}

int scan(const Options& options) {
  refuse_both(options, "--spans", "--occurrences");
  const Stopwatch compiling;
  const PatternSet patterns = load_patterns(options);
  const double compile_seconds = compiling.seconds();
  FileNames names;
  Report report(options, patterns, names);
  if (options.has("--save")) patterns.save(options.text("--save"));
  if (options.has("--save") && !options.has("PATH")) {
    report.finish("", 0, 0, compile_seconds, 0);
    return status::success;
  }

  const std::vector<std::string> paths =
      options.has("PATH") ? options.all("PATH") : std::vector<std::string>{"-"};
  Matcher matcher(open_device(options, workload_of(paths)), patterns);
  const Stopwatch scanning;
  Stream stream(matcher, report.receiver());
  const Totals totals = feed(stream, paths, options, names, report);
  report.finish(matcher.device().name(), totals.files, totals.unreadable, compile_seconds,
                scanning.seconds());
  if (totals.unreadable != 0) return static_cast<int>(ErrorKind::BadInput);
  return options.has("--fail-on-match") && report.count() != 0 ? status::finding : status::success;
}

}  // namespace

Command scan_command() {
  return {"scan",
          "Search files for many literals and regular expressions at once",
          {{"PATH", "", "Files and folders; `-`, or none, is standard input", Count::Any},
           {"-e", "PATTERN", "One regular expression", Count::Any},
           {"-f", "FILE", "Regular expressions, one a line", Count::Any},
           {"--literals", "FILE", "Plain strings, one a line", Count::Any},
           {"-F", "", "The patterns of -e and -f are plain strings too"},
           {"-i", "", "Ignore the case of ASCII letters"},
           {"--count", "", "Print only the number of ends, spans or occurrences"},
           {"--spans", "", "With --json or --count: leftmost-longest spans in place of all ends"},
           {"--occurrences", "", "Only which patterns occur in which file"},
           {"--redact", "", "Print neither the matched text nor the pattern's"},
           {"--fail-on-match", "", "Exit with status 1 if anything matches"},
           {"--include", "GLOB", "Scan only files of this name or path", Count::Any},
           {"--exclude", "GLOB", "Leave out files and folders of this name or path", Count::Any},
           {"--save", "FILE", "Save the compiled patterns"},
           {"--load", "FILE", "Use saved patterns"},
           device_option},
          scan};
}

}  // namespace lockstep::cli
