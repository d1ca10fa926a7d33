// A compiled set of patterns, as the kernels read it. A "pair" is a u64 of two u32s, the first in the low
// half.
//
// An entry of the hash table is its gram plus its tier, then the pair (tag, record). The tag has the tier in
// its top byte. If its bit `is_regex_shift` is set, the bits below are an expression's number and the record
// is a glance. Otherwise they are a pattern's number and the record is a literal. Records are offsets into
// `data`:
//
//   literal     the pair (length, offset of its gram); for each 8 bytes, their value and the bits that matter
//   glance      for each direction the pair (base, row). In `glance_steps`, the element at the base plus a
//               row plus a class of bytes is the next row, or an answer. Then comes the length of its run:
//               the bytes from the anchor on that every match has, and that are all of one class
//   expression  the bytes of its lead, and its first bytes, in 4 words each; the stops of its first bytes;
//               the lists of its starting and accepting states; for each word of states, those that enter
//               the next one, that enter themselves, and that have other targets; for each state, the list
//               of those targets, and the states of its word that have the same list
//   rows        for each class of bytes, words of states. At `Classes` there are two: those that it enters,
//               and those whose other targets include one of them. At `Quiet`, unless that is 0, there are
//               those that it leads back to themselves and nowhere else
//   stops       before the rows at `Quiet`, for each state from the last to the first, 0 or the pair
//               (4 bytes, fold). Every byte that, with the bits of `fold` set, is none of the four is quiet
//   list        the pair (offset, count) of targets, each a word of states and the pair (word, condition)
#pragma once

#include "library/match/lazy_search.h"
#include "library/match/sieves.h"
#include "support/audience.h"

namespace lockstep::match {

inline constexpr u32 filter_words = 8192;
inline constexpr u32 most_bloom_tiers = 4;
/// The strings past this many go to the Bloom filter, the widest first.
inline constexpr u32 most_sieved_grams = 4000;
/// The positions that one hit of a class sieve stands for.
inline constexpr u32 hit_block = class_samples * coarse_stride;
/// An entry's tag has its tier from this bit on.
inline constexpr u32 tier_shift = 24;
/// This bit of a tag is set for an expression, and clear for a literal.
inline constexpr u32 is_regex_shift = pattern_bits;
/// This bit of a tag is set for an anchor that `starts_word`.
inline constexpr u32 starts_word_shift = is_regex_shift + 1;
inline constexpr u32 class_map_bytes = 256;
inline constexpr u32 most_stops = 4;
inline constexpr u32 most_state_words = max_regex_states / 64;
inline constexpr u64 most_table_bytes = u64{64} << 20;
static_assert(max_literals + max_regexes <= 1 << pattern_bits);

/// How a gram is hashed, and which bits of the hash choose its place in the filter.
namespace gram_hash {
inline constexpr u32 low_factor = 0x9E3779B1;
inline constexpr u32 high_factor = 0x85EBCA77;
inline constexpr u32 word_shift = 19;
inline constexpr u32 first_bit_shift = 14;
inline constexpr u32 second_bit_shift = 9;
static_assert(filter_words == 1U << (32 - word_shift));
}  // namespace gram_hash

/// Where the tiers of each sieve and of the Bloom filter begin.
namespace first_tier {
enum : u8 { Strings, Fine = sieve_buckets, Coarse = 2 * sieve_buckets, Bloom = 3 * sieve_buckets };
}  // namespace first_tier

/// The words of an entry of the hash table.
namespace entry_word {
enum : u8 { Gram, TagAndRecord, Count };
}  // namespace entry_word

/// The offset of the first block in a literal's record. A block has these words for 8 bytes of the literal.
inline constexpr u32 literal_blocks = 1;
namespace block_word {
enum : u8 { Value, Mask, Count };
}  // namespace block_word

/// The words of a target in a list.
namespace target_word {
enum : u8 { States, Place, Count };
}  // namespace target_word

/// The words that a record has for each state: the list of its other targets, and the states that share it.
namespace jump_word {
enum : u8 { Targets, Alike, Count };
}  // namespace jump_word

/// Where the parts of an expression's record begin.
namespace part {
enum : u8 { LeadBytes = 0, FirstBytes = 4, FirstStops = 8, Starts, Accepts, Masks };
}  // namespace part

/// The masks that a record has for each word of states, from `part::Masks` on.
namespace state_mask {
enum : u8 { Advances, Loops, Jumps, Count };
}  // namespace state_mask

/// The rows that a class of bytes has from `field::Classes` on.
namespace class_row {
enum : u8 { Entered, Jumping, Count };
}  // namespace class_row

/// Where the parts of a glance begin.
namespace glance_part {
enum : u8 { Forwards, Backwards, Run, Count };
}  // namespace glance_part

/// What a step of a glance leads to. Anything from `FirstRow` on is a row.
namespace glance_answer {
enum : u8 { No, Maybe, FirstRow };
}  // namespace glance_answer

/// The fields of an expression's header.
namespace field {
enum : u8 { Pattern, Words, Record, Classes, Carry, Lead, Longest, IsUnfiltered, Quiet, Traits, Count };
}  // namespace field

/// The bits of `field::Traits`.
namespace trait {
enum : u8 { IsLazy = 1, HasConditions = 2, HasLineEnds = 4, HasClassAnchors = 8, HasLongCount = 16 };
}  // namespace trait

namespace flag {
enum : u8 { IsLiteral = 1, IgnoresCase = 2 };
}  // namespace flag

inline constexpr std::string_view saved_magic{"\x89LKSCAN\n"};

/// Raise it with each change to the tables or their meaning: older saved sets are then compiled again.
inline constexpr u64 tables_version = 6;

struct Tables {
  // For the host.
  std::vector<char> texts;
  std::vector<u32> text_ends;
  std::vector<u8> flags;
  std::vector<u32> literal_lengths;  ///< For each pattern; 0 for an expression.
  /// For each byte, whether what is found at the position after it may depend on the bytes that follow.
  std::vector<u8> looks_ahead = std::vector<u8>(256);
  std::vector<LazyProgram> lazy_programs;  ///< They are not saved, but made again from the texts.
  Audience audience;                       ///< Who may read the texts.

  u32 fold = 0;                 ///< Bits that are set in each 4 bytes of text before they become a gram.
  std::vector<u64> tier_masks;  ///< The bytes of each tier's grams.
  std::vector<u64> string_sieve, fine_sieve, coarse_sieve;
  std::vector<u64> prefixes;  ///< If the sieved strings start in few ways, the pair (bytes, mask) of each.
  std::vector<u32> filter;    ///< Each gram sets two bits of one word. It is empty if it has none.
  std::vector<u32> buckets;   ///< The first entry of each, and then their number.
  std::vector<u64> entries;
  std::vector<u64> data;
  std::vector<u16> glance_steps;
  std::vector<u32> headers;
  std::vector<u8> class_maps;   ///< For each expression, the class of each byte.
  std::vector<u32> unfiltered;  ///< The expressions without grams.

  u32 patterns() const { return static_cast<u32>(text_ends.size()); }
  u32 regexes() const { return static_cast<u32>(headers.size() / field::Count); }
  u32 header(u32 regex, u32 which) const { return headers[regex * field::Count + which]; }
  bool has_long_count(u32 regex) const { return (header(regex, field::Traits) & trait::HasLongCount) != 0; }
  u32 bloom_tiers() const { return static_cast<u32>(tier_masks.size()) - first_tier::Bloom; }
  /// The words of all expressions' states.
  u32 carry_words() const {
    return headers.empty() ? 0 : header(regexes() - 1, field::Carry) + header(regexes() - 1, field::Words);
  }
};

constexpr u64 pair_of(u64 low, u64 high) { return high << 32 | low; }

/// As it was given, without its place.
Pattern given_pattern(const Tables& tables, u32 pattern);

/// Gives a pattern's tree by its number, in place of `parse_pattern`.
using TreeOf = std::function<Node(u32)>;

Tables compile_patterns(std::span<const Pattern> patterns, const TreeOf& tree_of = {});

}  // namespace lockstep::match
