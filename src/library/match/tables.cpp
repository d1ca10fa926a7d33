#include "library/match/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "library/match/codes.h"
#include "library/match/refusals.h"
#include "library/match/regex_tables.h"

namespace lockstep::match {
namespace {

u32 hash_gram(u64 gram) {
  return static_cast<u32>(gram) * gram_hash::low_factor +
         static_cast<u32>(gram >> 32) * gram_hash::high_factor;
}

u32 slot_of(u64 gram, u64 slots) { return static_cast<u32>(hash_gram(gram) * slots >> 32); }
u64 mask_of(u32 width) { return ~u64{0} >> (64 - 8 * width); }

struct Literal {
  std::vector<u8> bytes;
  std::vector<u8> bits_that_matter;
};

// False unless the node is a row of bytes, each alone or with its other case.
bool spell(const Node& node, Literal& literal) {
  if (node.kind == Node::Kind::Sequence)
    return std::ranges::all_of(node.children, [&](const Node& child) { return spell(child, literal); });
  const std::size_t count = node.bytes.count();
  if (node.kind != Node::Kind::Bytes || count == 0 || count > 2) return false;
  u8 byte = 0;
  while (!node.bytes[byte]) ++byte;
  literal.bytes.push_back(byte);
  literal.bits_that_matter.push_back(count == 1 ? 0xFF : ~case_bit);
  return count == 1 || node.bytes[byte ^ case_bit];
}

u64 word_at(const std::vector<u8>& bytes, std::size_t offset) {
  u64 word = 0;
  std::memcpy(&word, bytes.data() + offset, std::min(sizeof word, bytes.size() - offset));
  return word;
}

struct Key {
  Gram gram;  ///< For a literal, only the width is known at first.
  u32 tag;
  u32 record;

  bool is_literal() const { return tag >> pattern_bits == 0; }
};

/// For each width of gram, the width of its tier.
using Tiers = std::array<u32, widest_gram + 1>;

// Bit `width - 1` of `chosen` makes a tier of that width, which also takes the wider grams up to the next.
Tiers tiers_of(u32 chosen) {
  Tiers tiers{};
  for (u32 width = 1; width <= widest_gram; ++width)
    tiers[width] = (chosen >> (width - 1) & 1) != 0 ? width : tiers[width - 1];
  return tiers;
}

// How many different grams those of each width become when they are cut to each width.
std::array<Tiers, widest_gram + 1> count_cut_grams(const std::vector<Key>& keys) {
  std::array<Tiers, widest_gram + 1> counts{};
  std::vector<std::pair<u32, u64>> grams;  // With the first byte on top.
  for (const Key& key : keys) {
    if (!key.is_literal()) grams.emplace_back(key.gram.width, __builtin_bswap64(key.gram.bytes));
    for (u32& count : counts[key.gram.width]) count += key.is_literal() ? 1 : 0;
  }
  std::ranges::sort(grams);
  for (std::size_t i = 0; i < grams.size(); ++i) {
    const auto [width, bytes] = grams[i];
    const bool is_first = i == 0 || grams[i - 1].first != width;
    const u32 least = is_first ? 0 : std::countl_zero(bytes ^ grams[i - 1].second) / 8 + 1;
    for (u32 cut = least; cut <= width; ++cut) ++counts[width][cut];
  }
  return counts;
}

// A tier costs a test at every position, and a gram that is cut to a narrower tier lets more positions
// through.
Tiers choose_tiers(const std::vector<Key>& keys) {
  // In shares of the positions. A piece of a word of that width occurs about so often in source code.
  constexpr std::array<double, widest_gram + 1> cost_of_a_gram = {1e9,  3e-2, 2e-3,   1.5e-4, 2.4e-5,
                                                                  8e-6, 4e-6, 2.5e-6, 2e-6};
  constexpr double cost_of_a_tier = 1e-2;
  const std::array<Tiers, widest_gram + 1> counts = count_cut_grams(keys);

  std::pair best(std::numeric_limits<double>::infinity(), 0U);
  for (u32 chosen = 1; chosen < 1 << widest_gram; ++chosen) {
    const auto count = static_cast<u32>(std::popcount(chosen));
    const Tiers tiers = tiers_of(chosen);
    double cost = cost_of_a_tier * count;
    for (u32 width = 1; width <= widest_gram; ++width)
      cost += counts[width][tiers[width]] * cost_of_a_gram[tiers[width]];
    if (count <= most_tiers) best = std::min(best, {cost, chosen});
  }
  return tiers_of(best.second);
}

using Entry = std::array<u64, entry_word::Count>;

class Compiler {
 public:
  void add(const Pattern& pattern, const Node& root) {
    Literal literal;
    const bool is_literal = spell(root, literal);
    if (is_literal ? tables_.patterns() - tables_.regexes() == max_literals
                   : tables_.regexes() == max_regexes) {
      refuse(pattern, 0, codes::too_many_patterns,
             fmt::format("a set holds at most {} literals and {} regular expressions", max_literals,
                         max_regexes),
             pattern.is_literal && !is_literal ? "split the patterns into several sets. A literal beyond "
                                                 "ASCII that ignores case counts as an expression."
                                               : "split the patterns into several sets.");
    }
    is_literal ? add_literal(literal) : add_expression(root, build_automaton(pattern, root));
    tables_.literal_lengths.push_back(is_literal ? literal.bytes.size() : 0);
    tables_.texts.insert(tables_.texts.end(), pattern.text.begin(), pattern.text.end());
    tables_.text_ends.push_back(static_cast<u32>(tables_.texts.size()));
    tables_.flags.push_back((pattern.is_literal ? flag::IsLiteral : 0) |
                            (pattern.ignores_case ? flag::IgnoresCase : 0));
    if (pattern.audience && std::exchange(latest_audience_, pattern.audience.get()) != pattern.audience.get())
      tables_.audience.limit_to(*pattern.audience);

    constexpr u64 bytes_of_a_key = 32;
    if (tables_.data.size() * sizeof(u64) + keys_.size() * bytes_of_a_key + tables_.texts.size() +
            lazy_bytes_ >
        most_table_bytes) {
      refuse(
          pattern, 0, codes::too_many_patterns,
          fmt::format("the patterns up to this one need more than {} MiB of tables", most_table_bytes >> 20),
          "split the patterns into several sets, or shorten them.");
    }
  }

  Tables finish() {
    const Tiers tiers = choose_tiers(keys_);
    for (Key& key : keys_) key.gram.width = tiers[key.gram.width];
    choose_literal_grams();

    std::vector<Entry> entries;
    entries.reserve(keys_.size());
    for (const Key& key : keys_) {
      const u64 mask = mask_of(key.gram.width);
      const u64 tier = std::ranges::find(tables_.tier_masks, mask) - tables_.tier_masks.begin();
      if (tier == tables_.tier_masks.size()) tables_.tier_masks.push_back(mask);
      Entry& entry = entries.emplace_back();
      entry[entry_word::Gram] = key.gram.bytes & mask;
      entry[entry_word::TagAndRecord] = pair_of(tier << tier_shift | key.tag, key.record);
    }
    std::ranges::sort(entries);
    entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
    index(entries);
    return std::move(tables_);
  }

 private:
  void fold_case() { tables_.fold = case_bit * 0x01010101U; }

  void add_literal(const Literal& literal) {
    const auto length = static_cast<u32>(literal.bytes.size());
    keys_.push_back(
        {{0, std::min(length, widest_gram)}, tables_.patterns(), static_cast<u32>(tables_.data.size())});
    tables_.data.push_back(length);
    for (u32 offset = 0; offset < length; offset += sizeof(u64)) {
      std::array<u64, block_word::Count> block{};
      block[block_word::Value] = word_at(literal.bytes, offset);
      block[block_word::Mask] = word_at(literal.bits_that_matter, offset);
      tables_.data.insert(tables_.data.end(), block.begin(), block.end());
    }
    if (std::ranges::min(literal.bits_that_matter) != 0xFF) fold_case();
  }

  void add_expression(const Node& root, const Automaton& automaton) {
    const bool is_lazy = has_lazy_repeat(root);
    if (is_lazy) {
      const LazyProgram& program = tables_.lazy_programs.emplace_back(tables_.patterns(), root, automaton);
      lazy_bytes_ += std::span(program.instructions).size_bytes() + std::span(program.byte_sets).size_bytes();
    }
    const u32 tag = 1U << is_regex_shift | tables_.regexes();
    const std::optional<Anchoring> anchoring = choose_anchors(automaton);
    const std::vector<u32> glances = add_regex(tables_, tables_.patterns(), automaton, is_lazy, anchoring);
    if (!anchoring) return;
    fold_case();
    for (std::size_t i = 0; i < glances.size(); ++i) {
      for (const Gram& gram : anchoring->anchors[i].grams) keys_.push_back({gram, tag, glances[i]});
    }
  }

  template <class Visit>
  void for_each_gram(const Key& key, const Visit& visit) const {
    u64 gram = 0;
    for (u32 end = 0; end < tables_.literal_lengths[key.tag];) {
      const u8 byte =
          tables_.data[key.record + literal_blocks + end / 8 * block_word::Count] >> (end % 8 * 8) |
          tables_.fold;
      gram = gram >> 8 | u64{byte} << (8 * key.gram.width - 8);
      if (++end >= key.gram.width) visit(gram, end - key.gram.width);
    }
  }

  // Picks each literal's rarest gram. One that many literals share, like a library's prefix, is likely to be
  // common in the text too.
  void choose_literal_grams() {
    std::vector<u32> sharers(std::clamp<u64>(16 * tables_.data.size(), 1, 1 << 22));
    for (const Key& key : keys_) {
      if (key.is_literal())
        for_each_gram(key, [&](u64 gram, u32) { ++sharers[slot_of(gram, sharers.size())]; });
    }
    for (Key& key : keys_) {
      if (!key.is_literal()) continue;
      std::pair best(~u32{0}, 0.0);
      for_each_gram(key, [&](u64 gram, u32 offset) {
        std::pair score(sharers[slot_of(gram, sharers.size())], commonness(static_cast<u8>(gram)));
        for (u32 i = 1; i < key.gram.width; ++i)
          score.second *=
              commonness_after(static_cast<u8>(gram >> (8 * i - 8)), static_cast<u8>(gram >> (8 * i)));
        if (score >= best) return;
        best = score;
        key.gram.bytes = gram;
        tables_.data[key.record] = pair_of(tables_.literal_lengths[key.tag], offset);
      });
    }
  }

  // Sets the bits that `passes` or `pair_passes` in kernels/filter.lk tests.
  void add_to_filter(u64 gram, u64 mask) {
    using namespace gram_hash;
    if (!tables_.is_paired()) {
      const u32 hash = hash_gram(gram);
      tables_.filter[hash >> word_shift] |=
          1U << (hash >> first_bit_shift & 31) | 1U << (hash >> second_bit_shift & 31);
      return;
    }
    const auto add = [&](u64 core, u64 turn) {
      const u32 hash = hash_gram(core);
      tables_.filter[hash >> word_shift] |=
          std::rotl(1U | 1U << turn % 32, static_cast<int>(hash >> first_bit_shift & 31));
    };
    add(gram >> 8, gram + before_turn);
    add(gram & mask >> 8, (gram >> (std::popcount(mask) - 8)) + after_turn);
  }

  void index(const std::vector<Entry>& entries) {
    const u64 buckets = 4 * entries.size() + 1;
    tables_.filter.resize(filter_words);
    tables_.buckets.resize(buckets + 1);
    tables_.entries.resize(entry_word::Count * entries.size());
    for (const auto& [gram, pair] : entries) {
      add_to_filter(gram, tables_.tier_masks[static_cast<u32>(pair) >> tier_shift]);
      ++tables_.buckets[slot_of(gram, buckets)];
    }
    std::partial_sum(tables_.buckets.begin(), tables_.buckets.end(), tables_.buckets.begin());
    for (const Entry& entry : entries)
      std::ranges::copy(entry,
                        &tables_.entries[u64{entry_word::Count} *
                                         --tables_.buckets[slot_of(entry[entry_word::Gram], buckets)]]);
  }

  Tables tables_;
  std::vector<Key> keys_;
  u64 lazy_bytes_ = 0;
  const Audience* latest_audience_ = nullptr;
};

}  // namespace

Tables compile_patterns(std::span<const Pattern> patterns, const TreeOf& tree_of) {
  Compiler compiler;
  Refusals refusals;
  for (u32 number = 0; number < patterns.size() && !refusals.is_final(); ++number) {
    Pattern placed = patterns[number];
    if (placed.line == 0) placed.line = number + 1;
    refusals.attempt([&] { compiler.add(placed, tree_of ? tree_of(number) : parse_pattern(placed)); });
  }
  refusals.throw_if_any();
  return compiler.finish();
}

}  // namespace lockstep::match
