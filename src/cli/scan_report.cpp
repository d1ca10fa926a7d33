#include "cli/scan_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "cli/output.h"
#include "support/text.h"

namespace lockstep::cli {

using namespace match;

ScanReport::ScanReport(const Options& options, const PatternSet& patterns, FileNames& names)
    : options_(options),
      patterns_(patterns),
      names_(names),
      redacts_(options.has("--redact")),
      counts_(patterns.size()) {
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
  flush_output();
  has_reader_ = output_has_reader();
}

void ScanReport::finish(const ScanTotals& totals) {
  if (!json_ && options_.has("--count")) print_line(std::to_string(count()));
  if (!json_) return;
  if (options_.has("--count")) {
    json_->key("counts").open_array();
    for (const u64 of_pattern : counts_) json_->integer(of_pattern);
  }
  json_->close().key("count").integer(count());
  json_->key("files").integer(totals.files).key("unreadable").integer(totals.unreadable);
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
    row_ = json_ ? R"({"file":)" : printable(names_[file]);
    if (json_) append_json_text(row_, names_[file]);
    row_file_ = file;
    file_bytes_ = row_.size();
  }
  row_.resize(file_bytes_);
  if (json_) put(R"(,"pattern":)", pattern);
}

void ScanReport::put(std::string_view before, u64 number) {
  const fmt::format_int digits(number);
  row_.append(before).append(digits.data(), digits.size());
}

void ScanReport::put_printable(std::string_view text) {
  const bool is_plain = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
  row_ += ": ";
  is_plain ? row_.append(text) : row_.append(printable(text));
}

// A literal pattern is the secret itself.
void ScanReport::put_label(u32 pattern) {
  redacts_ ? put(": pattern ", pattern) : put_printable(patterns_.text(pattern));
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

void ScanReport::add(const Excerpt& found) {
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

}  // namespace lockstep::cli
