#include "cli/scan_report.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "cli/codes.h"
#include "cli/output.h"
#include "cli/scan_profile.h"
#include "support/text.h"

namespace lockstep::cli {

using namespace match;

namespace {

constexpr std::string_view path_colour = "\x1B[35m";
constexpr std::string_view label_colour = "\x1B[36m";
constexpr std::string_view match_colour = "\x1B[1;31m";
constexpr std::string_view no_colour = "\x1B[0m";
constexpr std::string_view redaction = "[redacted]";

bool wants_colour(const Options& options) {
  const std::string when = options.text("--color", "auto");
  if (when == "always" || when == "never") return when == "always";
  if (when != "auto") {
    throw Error(codes::bad_option_value, fmt::format("`--color` does not take {}", in_quotes(when)),
                "give auto, always or never.");
  }
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  return isatty(STDOUT_FILENO) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

}  // namespace

ScanReport::ScanReport(const Options& options, const ScanSubjects& subjects, FileNames& names)
    : options_(options),
      subjects_(subjects),
      names_(names),
      has_colour_(wants_colour(options)),
      shows_line_(options.has("--line")),
      counts_(subjects.size()) {
  if (options.has("--sarif")) sarif_.emplace(subjects);
  if (options.json()) json_.emplace();
  if (json_ && !options.has("--count")) json_->key("matches").open_array();
}

Receiver ScanReport::receiver() {
  const bool counts = options_.has("--count");
  if (options_.has("--occurrences"))
    return [=, this](const Occurrence& found) { counts ? tally(found.pattern) : add(found); };
  if (options_.has("--ends")) {
    if (counts) return [this](std::span<const u64> all) { counts_.assign(all.begin(), all.end()); };
    return [this](const Match& found) { add(found); };
  }
  if (counts) return [this](const Span& found) { ++counts_[found.pattern]; };
  return [this](const Excerpt& found) { add(found); };
}

u64 ScanReport::count() const { return std::reduce(counts_.begin(), counts_.end()); }

// Until the first row, an error can still take the place of the JSON object.
void ScanReport::flush() {
  if (json_ && row_file_) json_->flush();
  if (sarif_ && count() != 0) sarif_->flush();
  flush_output();
  has_reader_ = output_has_reader();
}

void ScanReport::finish(const ScanTotals& totals) {
  if (!json_ && options_.has("--count")) print_line(std::to_string(count()));
  if (sarif_) sarif_->finish(totals.failures, totals.warnings);
  if (!json_ && options_.has("--profile")) print_profile(subjects_, totals.costs);
  if (!json_) return;
  if (options_.has("--count")) {
    json_->key("counts").open_array();
    for (const u64 of_pattern : counts_) json_->integer(of_pattern);
  }
  json_->close().key("count").integer(count());
  json_->key("files").integer(totals.files).key("unreadable").integer(totals.failures.size());
  if (subjects_.rules) {
    json_->key("skipped").integer(totals.skipped).key("rules").open_array();
    for (u32 rule = 0; rule < subjects_.size(); ++rule) json_->text(subjects_.label(rule));
    json_->close();
  }
  if (options_.has("--profile")) add_profile(json_->key("profile"), subjects_, totals.costs);
  totals.device.empty() ? json_->key("device").null() : json_->key("device").text(totals.device);
  json_->key("seconds").open_object();
  json_->key("compile").real(totals.compile_seconds).key("scan").real(totals.scan_seconds);
  json_->finish();
}

void ScanReport::tally(u32 pattern) {
  ++counts_[pattern];
  has_reader_.store(output_has_reader(), std::memory_order_relaxed);
}

// There may be many millions of rows, so they are put together in one string, which keeps its memory and
// the name of the latest file.
void ScanReport::begin_row(u64 file, u32 pattern) {
  if (file != row_file_) {
    row_ = json_ ? R"({"file":)" : "";
    json_ ? append_json_text(row_, names_[file]) : put_printable(names_[file], path_colour);
    row_file_ = file;
    file_bytes_ = row_.size();
  }
  row_.resize(file_bytes_);
  if (json_ && subjects_.rules) append_json_text(row_ += R"(,"rule":)", (*subjects_.rules)[pattern].name);
  if (json_ && !subjects_.rules) put(R"(,"pattern":)", pattern);
}

void ScanReport::put(std::string_view before, u64 number) {
  const fmt::format_int digits(number);
  row_.append(before).append(digits.data(), digits.size());
}

void ScanReport::put_printable(std::string_view text, std::string_view colour) {
  const bool is_plain = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
  const bool is_coloured = has_colour_ && !colour.empty();
  if (is_coloured) row_ += colour;
  is_plain ? row_.append(text) : row_.append(printable(text));
  if (is_coloured) row_ += no_colour;
}

void ScanReport::put_label(u32 pattern) {
  row_ += ": ";
  if (subjects_.patterns && !subjects_.redacts)
    return put_printable(subjects_.patterns->text(pattern), label_colour);
  put_printable(subjects_.label(pattern), label_colour);
}

void ScanReport::end_row(u32 pattern) {
  row_ += json_ ? '}' : '\n';
  json_ ? static_cast<void>(json_->verbatim(row_)) : print_text(row_);
  tally(pattern);
}

void ScanReport::add(const Match& match) {
  begin_row(match.file, match.pattern);
  put(json_ ? R"(,"end":)" : ":", match.end);
  if (!json_) put_label(match.pattern);
  end_row(match.pattern);
}

void ScanReport::add(const Occurrence& found) {
  begin_row(found.file, found.pattern);
  if (!json_) put_label(found.pattern);
  end_row(found.pattern);
}

void ScanReport::put_text(const Excerpt& found) {
  // Source lines are full of tabs, which cannot drive a terminal.
  const auto put_context = [&](std::string_view text) {
    for (std::size_t tab = 0; (tab = text.find('\t')) != std::string_view::npos;
         text.remove_prefix(tab + 1)) {
      put_printable(text.substr(0, tab));
      row_ += '\t';
    }
    put_printable(text);
  };
  row_ += shows_line_ && found.before.size() + 1 < found.column ? ": ..." : ": ";
  if (shows_line_) put_context(found.before);
  put_printable(subjects_.redacts ? redaction : found.text, match_colour);
  const u64 length = found.span.end - found.span.start;
  if (!subjects_.redacts && length > found.text.size()) row_ += fmt::format("... ({} bytes)", length);
  if (shows_line_) put_context(found.after);
  if (shows_line_ && found.after.size() == max_context_bytes) row_ += "...";
}

void ScanReport::put_fields(const Excerpt& found) {
  put(R"(,"start":)", found.span.start);
  put(R"(,"end":)", found.span.end);
  put(R"(,"line":)", found.line);
  put(R"(,"column":)", found.column);
  if (!subjects_.redacts) append_json_text(row_ += R"(,"text":)", found.text);
  if (!shows_line_) return;
  append_json_text(row_ += R"(,"before":)", found.before);
  append_json_text(row_ += R"(,"after":)", found.after);
}

void ScanReport::add(const Excerpt& found) {
  const Span& span = found.span;
  if (sarif_) {
    sarif_->add(names_[span.file], found);
    return tally(span.pattern);
  }
  begin_row(span.file, span.pattern);
  if (json_) {
    put_fields(found);
  } else {
    put(":", found.line);
    put(":", found.column);
    put_label(span.pattern);
    put_text(found);
  }
  end_row(span.pattern);
}

void ScanReport::add(const Detection& found) {
  const Occurrence occurrence{found.excerpt.span.file, found.excerpt.span.pattern};
  const bool gives_occurrences = options_.has("--occurrences");
  if (gives_occurrences) {
    if (!occurrences_.empty() && occurrences_.begin()->file != occurrence.file) occurrences_.clear();
    if (!occurrences_.insert(occurrence).second) return;
  }
  if (options_.has("--count")) return tally(occurrence.pattern);
  Excerpt whole = found.excerpt;
  whole.text = found.secret;
  if (sarif_) return add(whole);
  if (gives_occurrences || found.excerpt.line == 0) return add(occurrence);
  if (!json_) return add(found.excerpt);
  begin_row(occurrence.file, occurrence.pattern);
  put_fields(whole);
  put(R"(,"match_start":)", found.match_start);
  put(R"(,"match_end":)", found.match_end);
  row_ += fmt::format(R"(,"entropy":{:.4f})", found.entropy);
  end_row(occurrence.pattern);
}

}  // namespace lockstep::cli
