#include "library/match/locator.h"

#include <algorithm>

namespace lockstep::match {
namespace {

std::string_view text_between(const Batch& batch, u64 from, u64 to) {
  return batch.host_text.substr(from - batch.origin, to - from);
}

}  // namespace

std::string_view context_before(std::string_view text, u64 column) {
  return text.substr(text.size() - std::min<u64>({column - 1, max_context_bytes, text.size()}));
}

std::string_view context_after(std::string_view span, std::string_view rest) {
  if (span.size() > max_excerpt_bytes || span.ends_with('\n')) return {};
  std::size_t length = rest.substr(0, max_context_bytes + 1).find('\n');
  if (length != std::string_view::npos && rest.substr(0, length).ends_with('\r')) --length;
  return rest.substr(0, std::min<std::size_t>(length, max_context_bytes));
}

void Locator::Cursor::advance(const Batch& batch, u64 to, u64 file_start) {
  if (file_start >= position) *this = {file_start, 1, file_start};
  const std::string_view text = text_between(batch, position, to);
  for (std::size_t at = 0; (at = text.find('\n', at)) != std::string_view::npos; ++line)
    line_start = position + ++at;
  position = to;
}

void Locator::Cursor::advance(const Batch& batch, u64 to) {
  advance(batch, to, batch.file_start(batch.file_at(static_cast<u32>(to - batch.origin))));
}

void Locator::begin_window(u64 horizon, std::vector<u64> live) {
  horizon_ = std::max(horizon, base_.position);
  live_ = std::move(live);
  std::erase_if(live_, [&](u64 start) { return start >= horizon_; });
  std::ranges::sort(live_);
  live_.erase(std::unique(live_.begin(), live_.end()), live_.end());
  const auto fresh = std::ranges::lower_bound(live_, base_.position);
  first_wanted_ = fresh == live_.end() ? horizon_ : *fresh;
  ahead_ = checkpoint_ = base_;
}

// A start behind `ahead_` is that of a span which reaches past it. So going back reads that span, and at most
// the rest of its first line, and a pattern does that to no byte more than twice.
Locator::Cursor Locator::cursor_at(const Batch& batch, u64 start, u64 file_start) {
  if (start >= ahead_.position) {
    ahead_.advance(batch, start, file_start);
    if (start <= first_wanted_) checkpoint_ = ahead_;
  }
  if (start >= ahead_.line_start) return {start, ahead_.line, ahead_.line_start};

  const u64 lines = std::ranges::count(text_between(batch, start, ahead_.line_start), '\n');
  const u64 least = std::max(file_start, base_.position);
  const std::size_t newline = text_between(batch, least, start).rfind('\n');
  return {start, ahead_.line - lines,
          newline == std::string_view::npos ? std::max(file_start, base_.line_start) : least + newline + 1};
}

Excerpt Locator::excerpt_of(const Batch& batch, const Span& span, u64 start) {
  const u64 length = std::min<u64>(span.end - span.start, max_excerpt_bytes);
  if (start < base_.position) {
    const Place& place = far_places_.at(start);
    // It starts more than `max_excerpt_bytes` before this window, so its text is cut.
    return {span, place.line, place.column, std::string_view(place.text).substr(0, length), place.before};
  }
  const auto file = static_cast<u32>(span.file - batch.first_file);
  const Cursor cursor = cursor_at(batch, start, batch.file_start(file));
  const u64 column = start - cursor.line_start + 1;
  const u64 end = start + span.end - span.start;
  const u64 file_end =
      batch.origin + (file < batch.file_ends.size() ? batch.file_ends[file] : batch.host_text.size());
  return {span,
          cursor.line,
          column,
          text_between(batch, start, start + length),
          context_before(text_between(batch, batch.origin, start), column),
          context_after(text_between(batch, start, end), text_between(batch, end, file_end))};
}

// The next batch may lack the bytes before the horizon, so the places of the live starts there are kept.
void Locator::end_window(const Batch& batch) {
  std::map<u64, Place> far_places;
  for (const u64 start : live_) {
    if (start < base_.position) {
      far_places.insert(far_places_.extract(start));
      continue;
    }
    checkpoint_.advance(batch, start);
    const u64 column = start - checkpoint_.line_start + 1;
    far_places[start] = {checkpoint_.line, column,
                         std::string(context_before(text_between(batch, batch.origin, start), column)),
                         std::string(text_between(batch, start, start + max_excerpt_bytes))};
  }
  far_places_ = std::move(far_places);
  checkpoint_.advance(batch, horizon_);
  base_ = checkpoint_;
}

}  // namespace lockstep::match
