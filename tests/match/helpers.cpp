#include "match/helpers.h"

#include <fmt/core.h>

#include "library/match/syntax.h"
#include "support/text.h"

namespace lockstep::match {

void PrintTo(const Match& match, std::ostream* out) {
  *out << fmt::format("#{} in {} to {}", match.pattern, match.file, match.end);
}

void PrintTo(const Span& span, std::ostream* out) {
  *out << fmt::format("#{} in {} at {}..{}", span.pattern, span.file, span.start, span.end);
}

Patterns regexes(std::initializer_list<std::string> texts) {
  Patterns patterns;
  for (const std::string& text : texts) patterns.push_back({text});
  return patterns;
}

u32 rounds(u32 usual) {
  const char* factor = std::getenv("LOCKSTEP_MATCH_ROUNDS");
  return usual * (factor != nullptr ? std::stoi(factor) : 1);
}

void expect_located(const Excerpt& found, const Files& files) {
  const std::string& file = files.at(found.span.file);
  const std::string before = file.substr(0, found.span.start);
  EXPECT_EQ(found.line, 1 + std::ranges::count(before, '\n'));
  EXPECT_EQ(found.column, before.size() - before.rfind('\n'));
  EXPECT_EQ(found.text,
            file.substr(before.size(), std::min<u64>(found.span.end - before.size(), max_excerpt_bytes)));
  EXPECT_EQ(found.before, before.substr(before.size() - std::min<u64>(found.column - 1, max_context_bytes)));
  EXPECT_EQ(found.after, file.substr(found.span.end, found.after.size()));
}

bool is_slow_device(const Device& device) {
  return device.traits().kind == DeviceKind::Reference || device.traits().is_software;
}

Packed::Packed(const Files& files) {
  for (const std::string& file : files) ends.push_back((bytes += file).size());
}

Tuning small_tuning(const Device& device, parallel::Schedule schedule, u32 window_bytes, u32 capacity) {
  Tuning tuning(device.traits(), schedule);
  tuning.window_bytes = window_bytes;
  tuning.batch_bytes = window_bytes + window_bytes / 2;
  tuning.batch_files = 3;
  tuning.capacity = capacity;
  tuning.mark_rounds = 8;
  tuning.searchers = 2;
  tuning.tile_bytes = 1024;
  tuning.tile_rounds = 2;
  tuning.block_bytes = 11;
  tuning.workers = 5;
  tuning.probe_every = std::min(tuning.probe_every, 2U);
  tuning.lanes = 1;
  tuning.least_spent = window_bytes % 2 == 0 ? 20 : 1 << 15;
  tuning.least_taken_aside = 40;
  tuning.backlog_block_bytes = 200;
  return tuning;
}

Tuning sweeping(Tuning tuning, u32 shortest_segment) {
  tuning.lanes = 1000;
  tuning.least_spent = 20;
  tuning.shortest_segment = shortest_segment;
  return tuning;
}

std::string RandomCases::word(u32 longest) {
  std::string text;
  for (u32 length = 1 + below(longest); text.size() < length;)
    text += pick({"a", "a", "b", "c", "B", "1", "_", " "});
  return words_.emplace_back(text);
}

std::string RandomCases::expression(u32 depth) {
  std::string text;
  for (u32 parts = 1 + below(3); parts > 0; --parts) {
    const u32 kind = below(depth == 0 ? 8 : 11);
    if (kind == 0) {
      text += pick({"\\b", "\\b", "\\B", "^", "$"});
      continue;
    }
    if (kind < 4) {
      text += word(kind == 1 ? 9 : 3);
    } else if (kind < 8) {
      text += pick({".", "\\w", "\\W", "\\s", "\\S", "\\d", "[ab]", "[^a]", "[a-c1]", "[^\\n ]",
                    "[[:upper:]_]", "\\x61", "\\n", "\\xE9", "[^[:alpha:]]"});
    } else {
      text += pick({"(", "(?:", "(?i:", "(?-i:", "(?s:"}) + expression(depth - 1);
      while (below(2) == 0) text += "|" + expression(depth - 1);
      text += ")";
    }
    if (below(3) == 0) text += pick({"*", "+", "?", "*?", "+?", "{2}", "{0,3}", "{1,4}?", "{2,}"});
    if (depth == 2 && kind >= 4 && kind < 8 && below(12) == 0)
      text += pick({"\\S{0,70}", "[^c]{3,140}", ".{66}"});
  }
  return text;
}

Patterns RandomCases::patterns(u32 count) {
  words_ = {"a"};
  Patterns patterns;
  while (patterns.size() < count) {
    const bool is_literal = below(4) == 0;
    const Pattern pattern{is_literal ? word(below(2) == 0 ? 4 : 20) : expression(2), is_literal,
                          below(5) == 0};
    try {
      parse_pattern(pattern);
      patterns.push_back(pattern);
    } catch (const Error& error) {
      EXPECT_THAT(error.message(), ::testing::HasSubstr("empty")) << error.what();
    }
  }
  return patterns;
}

std::string RandomCases::text(u32 least_bytes) {
  std::string text;
  while (text.size() < least_bytes) {
    text += below(4) == 0 ? words_[below(words_.size())]
                          : pick({"a", "a", "b", "b", "c", "A", "B", "1", "_", " ", "\n", "\xE9", "\x01"});
  }
  return text;
}

Files RandomCases::files(u32 most_bytes) {
  Files files(1 + below(6));
  for (std::string& file : files) file = text(below(5) == 0 ? 0 : below(most_bytes / files.size()));
  return files;
}

std::string describe(const Patterns& patterns, const Files& files) {
  std::string text;
  for (u32 number = 0; const Pattern& pattern : patterns)
    text += fmt::format("#{} {}`{}`\n", number++, pattern.ignores_case ? "(any case) " : "", pattern.text);
  for (const std::string& file : files) text += "`" + printable(file) + "`\n";
  return text;
}

}  // namespace lockstep::match
