#include "library/match/keys.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <set>

#include "library/match/frequency.h"

namespace lockstep::match {
namespace {

u32 hash_gram(u64 gram) {
  return static_cast<u32>(gram) * gram_hash::low_factor +
         static_cast<u32>(gram >> 32) * gram_hash::high_factor;
}

u32 slot_of(u64 gram, u64 slots) { return static_cast<u32>(hash_gram(gram) * slots >> 32); }
u64 mask_of(u32 width) { return width == 0 ? 0 : ~u64{0} >> (64 - 8 * width); }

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
std::array<Tiers, widest_gram + 1> count_cut_grams(std::span<const Key> keys) {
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
Tiers choose_tiers(std::span<const Key> keys) {
  constexpr double cost_of_a_tier = 1e-2;
  const std::array<Tiers, widest_gram + 1> counts = count_cut_grams(keys);

  std::pair best(std::numeric_limits<double>::infinity(), 0U);
  for (u32 chosen = 1; chosen < 1 << widest_gram; ++chosen) {
    const auto count = static_cast<u32>(std::popcount(chosen));
    const Tiers tiers = tiers_of(chosen);
    double cost = cost_of_a_tier * count;
    for (u32 width = 1; width <= widest_gram; ++width)
      cost += counts[width][tiers[width]] * share_of_a_gram(tiers[width]);
    if (count <= most_bloom_tiers) best = std::min(best, {cost, chosen});
  }
  return tiers_of(best.second);
}

using Entry = std::array<u64, entry_word::Count>;

class Indexer {
 public:
  explicit Indexer(Tables& tables) : tables_(tables) { tables_.tier_masks.resize(first_tier::Bloom); }

  void add_strings(std::vector<Key> keys) {
    std::ranges::stable_sort(keys, {}, [](const Key& key) { return key.gram.width; });
    // Where one tier of the Bloom filter can take all the strings, it overtakes the sieve sooner.
    const bool are_all_wide = !keys.empty() && keys.front().gram.width == widest_gram;
    std::size_t sieved = std::min<std::size_t>(keys.size(), most_sieved_grams / (are_all_wide ? 2 : 1));
    while (sieved > 0 && sieved < keys.size() && keys[sieved].gram.width == keys[sieved - 1].gram.width)
      --sieved;
    const std::span<Key> narrow = std::span(keys).first(sieved);
    const std::span<Key> wide = std::span(keys).subspan(sieved);
    const Tiers tiers = choose_tiers(wide);
    for (Key& key : wide) key.gram.width = tiers[key.gram.width];
    // The sieve's first sample starts a byte before a gram, so a long literal leaves that byte out of its
    // gram.
    for (Key& key : narrow) {
      if (!key.is_literal() || key.gram.width < widest_gram) continue;
      key.gram.width = std::min(tables_.literal_lengths[key.tag] - 1, widest_gram);
      key.gram.before = 0;
    }
    choose_literal_grams(keys);
    for (const Key& key : wide) add_to_filter(key);

    note_prefixes(narrow);
    std::vector<Gram> grams;
    std::ranges::transform(narrow, std::back_inserter(grams), &Key::gram);
    tables_.string_sieve = add_sieve(make_string_sieve(grams), narrow, first_tier::Strings);
  }

  /// Gives its table.
  std::vector<u64> add_sieve(Sieve sieve, std::span<const Key> keys, u32 first) {
    std::ranges::transform(sieve.widths, tables_.tier_masks.begin() + first, mask_of);
    for (std::size_t i = 0; i < keys.size(); ++i) add_entry(keys[i], first + sieve.buckets[i]);
    return std::move(sieve.table);
  }

  void write_hash_table() {
    std::ranges::sort(entries_);
    entries_.erase(std::ranges::unique(entries_).begin(), entries_.end());
    // Most positions that are tried should find their bucket empty.
    const u64 buckets = std::max<u64>(4 * entries_.size(), std::min<u64>(32 * entries_.size(), 1 << 14)) + 1;
    tables_.buckets.resize(buckets + 1);
    tables_.entries.resize(entry_word::Count * entries_.size());
    const auto bucket_of = [&](const Entry& entry) -> u32& {
      return tables_.buckets[slot_of(entry[entry_word::Gram], buckets)];
    };
    for (const Entry& entry : entries_) ++bucket_of(entry);
    std::partial_sum(tables_.buckets.begin(), tables_.buckets.end(), tables_.buckets.begin());
    for (const Entry& entry : entries_)
      std::ranges::copy(entry, &tables_.entries[u64{entry_word::Count} * --bucket_of(entry)]);
  }

 private:
  // A search for a few rare prefixes is several times as fast as the sieve, and saves it for most tiles.
  void note_prefixes(std::span<const Key> keys) {
    constexpr std::size_t most_prefixes = 3;
    constexpr u32 narrowest = 3;
    std::set<u64> prefixes;
    for (const Key& key : keys) {
      const u64 mask = mask_of(std::min<u32>(key.gram.width, sizeof(u32)));
      prefixes.insert(pair_of(key.gram.bytes & mask, mask));
      if (prefixes.size() > most_prefixes || key.gram.width < narrowest) return;
    }
    tables_.prefixes.assign(prefixes.begin(), prefixes.end());
  }

  void add_entry(const Key& key, u32 tier) {
    Entry& entry = entries_.emplace_back();
    entry[entry_word::Gram] = (key.gram.bytes & tables_.tier_masks[tier]) + tier;
    entry[entry_word::TagAndRecord] = pair_of(tier << tier_shift | key.tag, key.record);
  }

  // Sets the bits that `passes` in kernels/filter.lk tests.
  void add_to_filter(const Key& key) {
    using namespace gram_hash;
    std::vector<u64>& masks = tables_.tier_masks;
    const u64 mask = mask_of(key.gram.width);
    const auto tier =
        static_cast<u32>(std::find(masks.begin() + first_tier::Bloom, masks.end(), mask) - masks.begin());
    if (tier == masks.size()) masks.push_back(mask);
    add_entry(key, tier);
    const u32 hash = hash_gram(key.gram.bytes & mask);
    tables_.filter.resize(filter_words);
    tables_.filter[hash >> word_shift] |=
        1U << (hash >> first_bit_shift & 31) | 1U << (hash >> second_bit_shift & 31);
  }

  u8 byte_of(const Key& literal, u32 offset) const {
    return static_cast<u8>(tables_.data[literal.record + literal_blocks + offset / 8 * block_word::Count] >>
                               (offset % 8 * 8) |
                           tables_.fold);
  }

  template <class Visit>
  void for_each_gram(const Key& key, const Visit& visit) const {
    u64 gram = 0;
    for (u32 end = 0; end < tables_.literal_lengths[key.tag];) {
      gram = gram >> 8 | u64{byte_of(key, end)} << (8 * key.gram.width - 8);
      if (++end >= key.gram.width) visit(gram, end - key.gram.width);
    }
  }

  // Picks each literal's rarest gram. One that many literals share, like a library's prefix, is likely to be
  // common in the text too.
  void choose_literal_grams(std::span<Key> keys) {
    std::vector<u32> sharers(std::clamp<u64>(16 * tables_.data.size(), 1, 1 << 22));
    for (const Key& key : keys) {
      if (key.is_literal())
        for_each_gram(key, [&](u64 gram, u32) { ++sharers[slot_of(gram, sharers.size())]; });
    }
    for (Key& key : keys) {
      if (!key.is_literal()) continue;
      std::pair best(~u32{0}, 0.0);
      for_each_gram(key, [&](u64 gram, u32 offset) {
        std::pair score(sharers[slot_of(gram, sharers.size())], commonness(static_cast<u8>(gram)));
        for (u32 i = 1; i < key.gram.width; ++i)
          score.second *=
              commonness_after(static_cast<u8>(gram >> (8 * i - 8)), static_cast<u8>(gram >> (8 * i)));
        if (score >= best || (key.gram.before && offset == 0)) return;
        best = score;
        if (key.gram.before) key.gram.before = byte_of(key, offset - 1);
        key.gram.bytes = gram;
        tables_.data[key.record] = pair_of(tables_.literal_lengths[key.tag], offset);
      });
    }
  }

  Tables& tables_;
  std::vector<Entry> entries_;
};

}  // namespace

void index_keys(Tables& tables, Keys keys) {
  Indexer indexer(tables);
  indexer.add_strings(std::move(keys.strings));
  tables.fine_sieve =
      indexer.add_sieve(make_class_sieve(keys.fine.samples, 1), keys.fine.keys, first_tier::Fine);
  tables.coarse_sieve = indexer.add_sieve(make_class_sieve(keys.coarse.samples, coarse_stride),
                                          keys.coarse.keys, first_tier::Coarse);
  indexer.write_hash_table();
}

}  // namespace lockstep::match
