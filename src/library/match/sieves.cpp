#include "library/match/sieves.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

namespace lockstep::match {
namespace {

// A string has a slot for each offset from -1 to 4 at which a sample may begin. A string at an even position
// meets those with even offsets, and one at an odd position the others.
constexpr int first_offset = -1;
constexpr int last_offset = 4;
constexpr u32 sample_bytes = 3;
constexpr u32 code_bits = 5;
constexpr u32 code_mask = (1U << code_bits) - 1;
constexpr u32 most_bucket_ends = 96;

bool is_within(u32 width, int offset) { return offset >= 0 && offset < static_cast<int>(width); }

// The slots take the upper 48 bits of an entry, so that the marks of two samples stay in the state.
u64 slot_bit(int offset, u32 bucket) {
  const int sample = (offset + 1) / 2;
  return u64{1} << (16 * (3 - sample) + (offset % 2 != 0 ? 8 : 0) + bucket);
}

// The share of positions that a bucket of so many strings lets through.
double passing_share(u32 count, u32 width) {
  // By the number of its bytes that lie within the string.
  constexpr std::array<double, sample_bytes + 1> share_of_a_sample = {1e3, 3e-2, 3e-3, 4e-4};
  std::array<double, 2> by_parity = {1, 1};
  for (int offset = first_offset; offset <= last_offset; ++offset) {
    u32 known = 0;
    for (u32 byte = 0; byte < sample_bytes; ++byte)
      known += is_within(width, offset + static_cast<int>(byte)) ? 1 : 0;
    by_parity[offset & 1] *= 1 - std::exp(-(count * share_of_a_sample[known]));
  }
  return (by_parity[0] + by_parity[1]) / 2 + count * share_of_a_gram(width);
}

// Cuts the strings, which ascend by width, into the runs that let the least through. Gives the end of each.
std::vector<u32> bucket_ends(std::span<const Gram> sorted) {
  const auto count = static_cast<u32>(sorted.size());
  std::vector<u32> ends = {0};
  for (u32 end = 1; end <= count; ++end) {
    if (end == count || sorted[end].width != sorted[end - 1].width ||
        end - ends.back() > count / most_bucket_ends)
      ends.push_back(end);
  }
  struct Best {
    double share = std::numeric_limits<double>::infinity();
    u32 start = 0;
  };
  std::vector<std::array<Best, sieve_buckets + 1>> best(ends.size());
  best[0].fill({0, 0});
  for (u32 end = 1; end < ends.size(); ++end) {
    for (u32 start = 0; start < end; ++start) {
      const double own = passing_share(ends[end] - ends[start], sorted[ends[start]].width);
      for (u32 used = 1; used <= sieve_buckets; ++used) {
        if (const double share = best[start][used - 1].share + own; share < best[end][used].share)
          best[end][used] = {share, start};
      }
    }
  }
  std::vector<u32> chosen;
  for (u32 end = ends.size() - 1, used = sieve_buckets; end != 0; end = best[end][used--].start)
    chosen.insert(chosen.begin(), ends[end]);
  return chosen;
}

void admit_strings(std::vector<u64>& table, std::span<const Gram> grams, u32 bucket) {
  for (int offset = first_offset; offset <= last_offset; ++offset) {
    std::set<std::pair<u32, u32>> samples;  // The bits that lie outside the string, and the others' values.
    for (const Gram& gram : grams) {
      u32 open = 0;
      u32 known = 0;
      for (u32 byte = 0; byte < sample_bytes; ++byte) {
        const int at = offset + static_cast<int>(byte);
        if (is_within(gram.width, at)) known |= (gram.bytes >> 8 * at & code_mask) << code_bits * byte;
        if (at < 0 && gram.before) known |= *gram.before & code_mask;
        if (!is_within(gram.width, at) && (at >= 0 || !gram.before)) open |= code_mask << code_bits * byte;
      }
      samples.emplace(open, known);
    }
    for (const auto& [open, known] : samples) {
      u32 bits = 0;
      do {
        table[known | bits] &= ~slot_bit(offset, bucket);
        bits = (bits - open) & open;  // The next subset of the open bits.
      } while (bits != 0);
    }
  }
}

struct ClassBucket {
  ClassSamples samples;
  std::vector<u32> members;

  // Each position that passes is tried for every member.
  double cost(u32 stride) const {
    return share_of(samples, stride) * static_cast<double>(1 + members.size());
  }

  void take(const ClassBucket& other) {
    for (u32 sample = 0; sample < class_samples; ++sample) samples[sample] |= other.samples[sample];
    members.insert(members.end(), other.members.begin(), other.members.end());
  }
};

void join_cheapest_pair(std::vector<ClassBucket>& buckets, u32 stride) {
  std::vector<double> costs;
  costs.reserve(buckets.size());
  for (const ClassBucket& bucket : buckets) costs.push_back(bucket.cost(stride));
  std::tuple best(std::numeric_limits<double>::infinity(), 0U, 1U);
  for (u32 second = 1; second < buckets.size(); ++second) {
    for (u32 first = 0; first < second; ++first) {
      ClassBucket both = buckets[first];
      both.take(buckets[second]);
      best = std::min(best, {both.cost(stride) - costs[first] - costs[second], first, second});
    }
  }
  const auto [growth, first, second] = best;
  buckets[first].take(buckets[second]);
  buckets.erase(buckets.begin() + second);
}

}  // namespace

double share_of_a_gram(u32 width) {
  constexpr std::array<double, widest_gram + 1> shares = {1e9,  3e-2, 2e-3,   1.5e-4, 2.4e-5,
                                                          8e-6, 4e-6, 2.5e-6, 2e-6};
  return shares[width];
}

Sieve make_string_sieve(std::span<const Gram> grams) {
  Sieve sieve;
  if (grams.empty()) return sieve;
  // Strings that start alike share entries, so they should share a bucket.
  const auto rank = [](const Gram& gram) {
    return std::tuple(gram.width, __builtin_bswap64(gram.bytes), gram.before);
  };
  std::vector<Gram> sorted(grams.begin(), grams.end());
  std::ranges::sort(sorted, {}, rank);
  sorted.erase(std::ranges::unique(sorted, {}, rank).begin(), sorted.end());
  const std::vector<u32> ends = bucket_ends(sorted);

  sieve.table.assign(std::size_t{1} << string_sieve_bits, ~u64{0} << 16);
  for (u32 bucket = 0, start = 0; bucket < ends.size(); start = ends[bucket++]) {
    admit_strings(sieve.table, std::span(sorted).subspan(start, ends[bucket] - start), bucket);
    sieve.widths[bucket] = sorted[start].width;
  }
  for (const Gram& gram : grams) {
    const auto place = std::ranges::lower_bound(sorted, rank(gram), {}, rank) - sorted.begin();
    sieve.buckets.push_back(static_cast<u8>(std::ranges::upper_bound(ends, place) - ends.begin()));
  }
  return sieve;
}

Sieve make_class_sieve(std::span<const ClassSamples> members, u32 stride) {
  Sieve sieve;
  if (members.empty()) return sieve;
  std::vector<ClassBucket> buckets;
  for (u32 member = 0; member < members.size(); ++member) {
    const auto same = std::ranges::find(buckets, members[member], &ClassBucket::samples);
    same != buckets.end() ? same->members.push_back(member) : buckets.push_back({members[member], {member}});
    if (buckets.size() > sieve_buckets) join_cheapest_pair(buckets, stride);
  }
  sieve.table.assign(256, ~u64{0});
  sieve.buckets.resize(members.size());
  for (u32 bucket = 0; bucket < buckets.size(); ++bucket) {
    for (const u32 member : buckets[bucket].members) sieve.buckets[member] = static_cast<u8>(bucket);
    for (u32 sample = 0; sample < class_samples; ++sample) {
      const u64 bit = u64{1} << (8 * (class_samples - 1 - sample) + bucket);
      for (u32 byte = 0; byte < sieve.table.size(); ++byte)
        sieve.table[byte] ^= buckets[bucket].samples[sample][byte] ? bit : 0;
    }
  }
  return sieve;
}

}  // namespace lockstep::match
