// Finds the line, the column and the text of spans, in one pass over a stream of which only a batch is there.
#pragma once

#include <map>

#include "library/match/batch.h"
#include "library/match/tables.h"

namespace lockstep::match {

/// `Excerpt::before`, given the text up to the span and the span's column.
std::string_view context_before(std::string_view text, u64 column);
/// `Excerpt::after`, given the span's text and the rest of its file.
std::string_view context_after(std::string_view span, std::string_view rest);

class Locator {
 public:
  /// A later window may ask about starts from `horizon` on, and about those in `live`. All are in the stream.
  void begin_window(u64 horizon, std::vector<u64> live);
  /// For spans in the order of their ends. The text lasts until `end_window`.
  Excerpt excerpt_of(const Batch& batch, const Span& span, u64 start);
  void end_window(const Batch& batch);

 private:
  /// Counts lines along the stream.
  struct Cursor {
    u64 position = 0;
    u64 line = 1;
    u64 line_start = 0;

    void advance(const Batch& batch, u64 to, u64 file_start);
    void advance(const Batch& batch, u64 to);
  };

  struct Place {
    u64 line = 0;
    u64 column = 0;
    std::string before;
    std::string text;
  };

  Cursor cursor_at(const Batch& batch, u64 start, u64 file_start);

  u64 horizon_ = 0;
  std::vector<u64> live_;            ///< Those before the horizon, ascending.
  u64 first_wanted_ = 0;             ///< The first position that `end_window` must count up to.
  Cursor base_;                      ///< At the last window's horizon.
  Cursor ahead_;                     ///< At the latest start so far.
  Cursor checkpoint_;                ///< Where `ahead_` last was before it passed `first_wanted_`.
  std::map<u64, Place> far_places_;  ///< Of the live starts before `base_`.
};

}  // namespace lockstep::match
