// A pattern is refused at a place inside it, or compiles. A saved matcher is refused, or scans.
#include <lockstep/device.h>
#include <lockstep/match.h>

#include <algorithm>
#include <cstring>

#include "backends/reference/backend.h"
#include "fuzz/targets.h"
#include "library/match/tuning.h"
#include "support/digest.h"
#include "support/files.h"

namespace lockstep::fuzz {
namespace {

using match::Pattern;
using match::PatternSet;

constexpr std::array pattern_texts = {
    "she",
    R"(foo\.bar|ba+z)",
    R"((?i)\bkey_[A-F0-9]{4,8}\b)",
    R"(^\s*\d+?$)",
    R"((?s:<.*>)[^\x00-\x1f]?)",
    R"([[:alpha:]_]\w{2,}(?:=|\t)\S)",
    "(a|bc){2,70}d",
    "(?i)K[äö].{1,9}?se$",
    "gr\xC3\xB6\xC3\x9F"
    "e",
};

Seeds pattern_seeds() {
  Seeds seeds;
  for (const char* text : pattern_texts) {
    for (const char options : {'\0', '\1', '\2'}) seeds.push_back(options + std::string(text));
  }
  seeds.emplace_back("\4\xEF\xBB\xBFhe\r\n\r\nsh?e\rhis\n");
  return seeds;
}

/// The first byte has the flags, and says whether the rest is a file of patterns.
bool check_pattern(std::string_view input) {
  const u8 options = take_byte(input);
  const Pattern pattern{std::string(input), (options & 2) != 0, (options & 1) != 0};
  if ((options & 4) != 0) {
    const std::string path = scratch_file("patterns", input);
    return unless_refused([&] { return PatternSet(match::read_patterns(path, pattern)); }).has_value();
  }
  try {
    require(PatternSet({&pattern, 1}).text(0) == input, "a set keeps its pattern");
  } catch (const Error& error) {
    const SourceLocation& at = error.location();
    require(at.line == 1 && at.column != 0 && at.column <= input.size() + 1, error.what());
    return false;
  }
  return true;
}

// Most of a saved matcher repeats one word, and changes there would be wasted. So in an input this byte and a
// count stand for that many blocks that repeat the last word, or with the count 0 for the byte itself.
constexpr char repeat_mark = '\xA5';
constexpr std::size_t word_bytes = 8;
constexpr std::size_t block_bytes = 128;

std::string squeezed(std::string_view file) {
  std::string input(file.substr(0, word_bytes));
  for (std::size_t at = word_bytes; at < file.size();) {
    std::size_t blocks = 0;
    for (std::size_t end = at;
         blocks < 255 && file.substr(end, block_bytes) == file.substr(end - word_bytes, block_bytes);
         end += block_bytes)
      ++blocks;
    input += blocks != 0 ? repeat_mark : file[at];
    if (input.back() == repeat_mark) input += static_cast<char>(blocks);
    at += std::max<std::size_t>(1, blocks * block_bytes);
  }
  return input;
}

std::string unsqueezed(std::string_view input) {
  std::string file;
  while (!input.empty()) {
    const auto byte = static_cast<char>(take_byte(input));
    const u8 blocks = byte == repeat_mark ? take_byte(input) : 0;
    if (blocks == 0 || file.size() < word_bytes) {
      file += byte;
      continue;
    }
    std::string run = file.substr(file.size() - word_bytes);
    while (run.size() < blocks * block_bytes) run += run;
    file.append(run, 0, blocks * block_bytes);
  }
  return file;
}

Seeds saved_matcher_seeds() {
  Seeds seeds;
  for (const char* text : pattern_texts) {
    PatternSet(std::vector<Pattern>{{"he"}, {text}}).save(scratch_path("matcher"));
    seeds.push_back(squeezed(read_file(scratch_path("matcher"))));
  }
  return seeds;
}

void scan_with(const PatternSet& patterns) {
  constexpr u64 most_steps = 200'000;
  static const DeviceOptions options{.step_budget = most_steps, .kernel_cache_bytes = 0};
  static const Device device(reference::make_backend(options), options);
  match::Tuning tuning(device.traits(), parallel::Schedule::Cpu);
  tuning.window_bytes = tuning.batch_bytes = tuning.capacity = 256;
  tuning.mark_rounds = 8;
  tuning.tile_bytes = 1024;
  tuning.workers = 2;
  match::Matcher matcher(device, patterns, tuning);

  const std::string text = "ushers foo.bar KEY_12AB <a>\n 12\nabcad ab_=x";
  for (const match::Span& span : matcher.spans(text)) {
    require(span.start <= span.end && span.end <= text.size(), "a span lies in the text");
    require(span.pattern < patterns.size(), "a span has a pattern");
  }
}

bool check_saved_matcher(std::string_view input) {
  // As src/library/match/pattern_set.cpp lays it out.
  constexpr std::size_t version_at = 8;
  constexpr std::size_t digest_at = 16;
  constexpr std::size_t body_at = 32;
  std::string file = unsqueezed(input);
  if (file.size() >= body_at)
    std::memcpy(&file[digest_at], bulk_digest_of(bytes_of(file).subspan(body_at)).data(),
                body_at - digest_at);
  const std::string path = scratch_file("matcher", file);
  const std::optional<PatternSet> patterns = unless_refused([&] { return PatternSet::load(path); });
  if (!patterns) return false;
  const bool is_rewritten = file[version_at] == 4;
  for (u32 i = 0; i < patterns->size() && !is_rewritten; ++i)
    require(file.find(patterns->text(i)) != std::string::npos, "a pattern's text comes from the file");
  try {
    scan_with(*patterns);
  } catch (const Error& error) {
    // The counts in forged tables may be billions.
    if (error.code() != "T002") throw;
    return false;
  }
  return true;
}

}  // namespace

const Target pattern_target{"pattern", pattern_seeds, check_pattern};
const Target saved_matcher_target{"saved_matcher", saved_matcher_seeds, check_saved_matcher};

}  // namespace lockstep::fuzz
