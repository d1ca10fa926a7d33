// Random patterns and texts, and ways to run a matcher on them.
#pragma once

#include <gmock/gmock.h>
#include <lockstep/match.h>

#include <random>

#include "library/match/tuning.h"

namespace lockstep::match {

void PrintTo(const Match& match, std::ostream* out);
void PrintTo(const Span& span, std::ostream* out);

using Patterns = std::vector<Pattern>;
using Files = std::vector<std::string>;

Patterns regexes(std::initializer_list<std::string> texts);

/// LOCKSTEP_MATCH_ROUNDS=50 makes the random tests 50 times as long.
u32 rounds(u32 usual);

/// Expects the line, the column and the text that its span has in these files.
void expect_located(const Excerpt& found, const Files& files);

/// The interpreter, or a GPU that a driver imitates.
bool is_slow_device(const Device& device);

/// Files one after another.
struct Packed {
  explicit Packed(const Files& files);
  Text text() const { return {bytes, ends}; }

  std::string bytes;
  std::vector<u64> ends;
};

/// Sizes that make a small text take many windows, batches and workgroups, and overflow its lists.
Tuning small_tuning(const Device& device, parallel::Schedule schedule, u32 window_bytes, u32 capacity);

/// The same, but that all chains past a few segments are given up, and their expressions swept.
Tuning sweeping(Tuning tuning, u32 shortest_segment);

/// Over a few letters, so that patterns match often and overlap.
class RandomCases {
 public:
  explicit RandomCases(u64 seed) : random_(seed) {}

  u32 below(u32 bound) { return random_() % bound; }
  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[below(choices.size())];
  }
  Patterns patterns(u32 count);
  /// These hold some strings that the latest patterns' literals spell.
  std::string text(u32 least_bytes);
  Files files(u32 most_bytes);

 private:
  std::string word(u32 longest);
  std::string expression(u32 depth);

  std::mt19937_64 random_;
  std::vector<std::string> words_ = {"a"};
};

std::string describe(const Patterns& patterns, const Files& files);

}  // namespace lockstep::match
