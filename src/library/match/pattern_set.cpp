// A set of patterns, and its saved form.
//
// That form is the magic, a u64 version, the 16 bytes of the rest's XXH3 digest, a u64 `tables_version`, the
// arrays that hold the patterns as they were given, a u64 `fold`, and the compiled arrays. Each array follows
// its u64 length, and all is little-endian. Only what follows the patterns may change between releases.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "library/match/codes.h"
#include "library/match/old_patterns.h"
#include "library/match/tables.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/new_file.h"
#include "support/text.h"

namespace lockstep::match {
namespace {

constexpr u64 version = 5;
// It has the same layout, and patterns in the dialect of old_patterns.h.
constexpr u64 old_version = 4;

template <class AnyTables, class Visit>
void for_each_given_array(AnyTables& tables, const Visit& visit) {
  visit(tables.texts);
  visit(tables.text_ends);
  visit(tables.flags);
}

template <class AnyTables, class Visit>
void for_each_compiled_array(AnyTables& tables, const Visit& visit) {
  [&](auto&... arrays) { (visit(arrays), ...); }(
      tables.literal_lengths, tables.tier_masks, tables.filter, tables.string_sieve, tables.fine_sieve,
      tables.coarse_sieve, tables.prefixes, tables.glance_steps, tables.buckets, tables.entries, tables.data,
      tables.headers, tables.class_maps, tables.unfiltered, tables.looks_ahead);
}

std::string_view text_of(const Tables& tables, u32 pattern) {
  const u32 end = tables.text_ends.at(pattern);
  const u32 start = pattern == 0 ? 0 : tables.text_ends[pattern - 1];
  return {tables.texts.data() + start, end - start};
}

std::vector<Pattern> given_patterns(const Tables& tables) {
  std::vector<Pattern> patterns;
  patterns.reserve(tables.patterns());
  const auto audience = std::make_shared<const Audience>(tables.audience);
  for (u32 i = 0; i < tables.patterns(); ++i) {
    patterns.emplace_back(given_pattern(tables, i)).audience = audience;
  }
  return patterns;
}

bool has_whole_patterns(const Tables& tables) {
  return tables.text_ends.size() <= max_literals + max_regexes && tables.flags.size() == tables.patterns() &&
         std::ranges::is_sorted(tables.text_ends) &&
         (tables.patterns() == 0 || tables.text_ends.back() == tables.texts.size());
}

// Checks only the invariants that the host relies on, since the kernels' accesses are bounds-checked.
bool is_consistent(const Tables& tables) {
  const auto is_pattern = [&](u32 pattern) { return pattern < tables.patterns(); };
  const auto is_regex = [&](u32 regex) { return regex < tables.regexes(); };
  if (tables.regexes() > max_regexes || tables.literal_lengths.size() != tables.patterns() ||
      (tables.patterns() != 0 && std::ranges::max(tables.literal_lengths) > max_pattern_bytes) ||
      tables.tier_masks.size() < first_tier::Bloom || tables.bloom_tiers() > most_bloom_tiers ||
      tables.buckets.size() < 2 || !std::ranges::is_sorted(tables.buckets) ||
      u64{entry_word::Count} * tables.buckets.back() != tables.entries.size() ||
      tables.headers.size() % field::Count != 0 ||
      tables.class_maps.size() != u64{class_map_bytes} * tables.regexes() ||
      tables.looks_ahead.size() != 256 || tables.unfiltered.size() > tables.regexes() ||
      !std::ranges::all_of(tables.unfiltered, is_regex)) {
    return false;
  }
  for (std::size_t i = entry_word::TagAndRecord; i < tables.entries.size(); i += entry_word::Count) {
    const u32 id = tables.entries[i] % (1 << pattern_bits);
    const u64 record = tables.entries[i] >> 32;
    if (record >= tables.data.size()) return false;
    if ((tables.entries[i] >> is_regex_shift & 1) != 0
            ? !is_regex(id)
            : !is_pattern(id) || tables.literal_lengths[id] == 0 ||
                  tables.literal_lengths[id] != static_cast<u32>(tables.data[record])) {
      return false;
    }
  }
  for (u32 regex = 0, carry = 0; regex < tables.regexes(); ++regex) {
    const u32 pattern = tables.header(regex, field::Pattern);
    const u32 words = tables.header(regex, field::Words);
    if (!is_pattern(pattern) || tables.literal_lengths[pattern] != 0 || words == 0 ||
        words > most_state_words || tables.header(regex, field::Carry) != carry ||
        u64{tables.header(regex, field::Record)} + part::Masks + state_mask::Count * words >
            tables.data.size()) {
      return false;
    }
    carry += words;
  }
  return true;
}

void add_lazy_programs(Tables& tables) {
  for (u32 regex = 0; regex < tables.regexes(); ++regex) {
    if ((tables.header(regex, field::Traits) & trait::IsLazy) == 0) continue;
    const u32 number = tables.header(regex, field::Pattern);
    const Pattern pattern = given_pattern(tables, number);
    const Node root = parse_pattern(pattern);
    tables.lazy_programs.emplace_back(number, root, build_automaton(pattern, root));
  }
}

class SavedReader {
 public:
  explicit SavedReader(const std::string& path) : path_(path), file_(path), rest_(file_.bytes()) {}

  Tables read() {
    if (!file_.text().starts_with(saved_magic)) refuse("is not a saved matcher");
    take(saved_magic.size());
    const u64 found = number();
    if (found != version && found != old_version) {
      refuse(fmt::format("is a matcher of version {}, and this Lockstep reads versions {} and {}", found,
                         old_version, version));
    }
    const std::array<u64, 2> digest = {number(), number()};
    if (digest != bulk_digest_of(rest_)) refuse("is damaged or cut short");

    const auto fill = [&]<class T>(std::vector<T>& array) {
      const u64 length = std::min<u64>(number(), rest_.size() + 1);
      const std::span<const std::byte> bytes = take(length * sizeof(T));
      array.resize(length);
      std::ranges::copy(bytes, std::as_writable_bytes(std::span(array)).begin());
    };
    const bool has_our_tables = number() == tables_version;
    Tables tables;
    tables.audience = Audience::of_file(path_);
    for_each_given_array(tables, fill);
    if (!has_whole_patterns(tables)) refuse("holds tables that contradict each other");
    if (found == old_version || !has_our_tables) {
      std::vector<Pattern> patterns = given_patterns(tables);
      if (found == old_version) std::ranges::transform(patterns, patterns.begin(), rewrite_old_pattern);
      return compile_patterns(patterns);
    }

    tables.fold = static_cast<u32>(number());
    for_each_compiled_array(tables, fill);
    if (!rest_.empty() || !is_consistent(tables)) refuse("holds tables that contradict each other");
    add_lazy_programs(tables);
    return tables;
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(codes::bad_saved_patterns, fmt::format("{} {}", in_quotes(path_), cause),
                "compile the patterns and save them again.");
  }

  std::span<const std::byte> take(u64 bytes) {
    if (bytes > rest_.size()) refuse("is damaged or cut short");
    return std::exchange(rest_, rest_.subspan(bytes)).first(bytes);
  }

  u64 number() { return unpack<u64>(take(sizeof(u64)), 1).front(); }

  const std::string& path_;
  MappedFile file_;
  std::span<const std::byte> rest_;
};

}  // namespace

Pattern given_pattern(const Tables& tables, u32 pattern) {
  return {std::string(text_of(tables, pattern)), (tables.flags[pattern] & flag::IsLiteral) != 0,
          (tables.flags[pattern] & flag::IgnoresCase) != 0};
}

PatternSet::PatternSet(std::span<const Pattern> patterns)
    : tables_(std::make_shared<const Tables>(compile_patterns(patterns))) {}

u32 PatternSet::size() const { return tables_->patterns(); }

std::string_view PatternSet::text(u32 pattern) const { return text_of(*tables_, pattern); }

std::vector<Pattern> PatternSet::patterns() const { return given_patterns(*tables_); }

void PatternSet::save(const std::string& path) const {
  require_replaceable(path, saved_magic, "saved matcher");
  std::vector<std::byte> body;
  const auto add = [&](const auto& array) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(array));
    body.insert(body.end(), bytes.begin(), bytes.end());
  };
  const auto add_with_length = [&](const auto& array) {
    add(std::array<u64, 1>{array.size()});
    add(array);
  };
  add(std::array{tables_version});
  for_each_given_array(*tables_, add_with_length);
  add(std::array<u64, 1>{tables_->fold});
  for_each_compiled_array(*tables_, add_with_length);
  const std::array<u64, 2> digest = bulk_digest_of(body);
  const std::array<u64, 3> head = {version, digest[0], digest[1]};
  write_file(path, {bytes_of(saved_magic), std::as_bytes(std::span(head)), body}, tables_->audience);
}

PatternSet PatternSet::load(const std::string& path) {
  return PatternSet(std::make_shared<const Tables>(SavedReader(path).read()));
}

}  // namespace lockstep::match
