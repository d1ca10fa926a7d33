// Turns the device's candidates in one piece of a file into detections: it finds the real matches and their
// groups, and applies the rules' paths, keywords, entropies and allowlists.
#pragma once

#include <map>

#include "library/match/compiled_rules.h"

namespace lockstep::match {

/// A file, or a part of one that overlaps its neighbours.
struct Piece {
  u64 file = 0;
  std::string path;
  std::span<char> text;
  u64 origin = 0;  ///< The offset, line and column of its first byte.
  u64 line = 1;
  u64 column = 1;
  bool is_first = true;
  bool starts_file = true;        ///< So does a later piece, if it overlaps all of those before.
  std::optional<u32> next_start;  ///< Where in the text the file's next piece starts, if it has one.
};

class Detector {
 public:
  /// The time that each rule takes is added to its element of `seconds`.
  Detector(const CompiledRules& rules, bool redacts, std::span<double> seconds)
      : rules_(rules), redacts_(redacts), seconds_(seconds) {}

  /// The candidates are the device's spans in the narrowed text. A file's pieces must come in order.
  std::vector<Detection> detect(const Piece& piece, std::span<const Span> candidates);

 private:
  struct Found {
    u32 rule;
    Capture match;
    Capture secret;
    double entropy;
  };

  void begin_piece(const Piece& piece);
  std::map<u32, std::vector<Capture>> stretches_by_rule(std::span<const Span> candidates) const;
  void search(u32 rule, std::span<const Capture> stretches);
  bool has_keyword(const CompiledRule& rule, Capture match);
  Capture secret_of(u32 rule) const;
  bool is_reported(const Found& found);
  bool allows(const CompiledAllowlist& list, const Found& found);
  void drop_generic_repeats();
  void hide_secrets();
  std::string_view shown(std::string_view context) const;
  Detection detection_of(const Found& found) const;

  std::string_view text_of(Capture part) const { return text_.substr(part.start, part.length()); }
  Capture without_line_feeds(Capture part) const;
  u32 line_index(u32 position) const;
  /// Tests the lines of a match. The answer is kept under `key`, since a long line may have many matches.
  bool test_lines(Capture match, const void* key, const std::function<bool(std::string_view)>& test);

  const CompiledRules& rules_;
  bool redacts_;
  std::span<double> seconds_;
  Backtracker search_;
  Backtracker tests_;
  std::map<u32, u64> searched_ends_;         ///< For each rule, the end of its latest match in the file.
  std::vector<std::pair<u64, u64>> hidden_;  ///< The offsets in the file of the secrets in its latest piece.

  // Of the current piece.
  const Piece* piece_ = nullptr;
  std::string_view text_;
  std::vector<Found> found_;
  std::vector<u32> line_starts_;
  std::optional<std::string> folded_text_;
  std::map<std::tuple<u32, u32, const void*>, bool> line_tests_;
  std::map<const CompiledAllowlist*, bool> path_tests_;
};

}  // namespace lockstep::match
