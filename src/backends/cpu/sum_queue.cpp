#include "backends/cpu/sum_queue.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <utility>

#include "lower/deferred_writes.h"

namespace lockstep::cpu {
namespace {

using lower::Channel;

// The layout of `lower/planes.lk`, for `f32`.
constexpr u32 positive_infinities = 9;
constexpr u32 negative_infinities = 10;
constexpr u32 nans = 11;
constexpr u32 zeros = 12;
constexpr u32 carry_bit = SumQueue::plane_count;
constexpr u32 mark_bytes = 16;
constexpr u32 fraction_bits = 23;
constexpr u32 sign = u32{1} << 31;
constexpr u32 infinity = 0xFF << fraction_bits;

constexpr u32 plane_of_one = 4;
constexpr u32 lanes = 8;
constexpr u32 batch = 256;

u32 position_of(u32 bits) { return std::max(bits >> fraction_bits & 0xFF, 1U) + Channel::exponent_offset; }

i64 amount_of(u32 bits) {
  const u32 hidden_bit = (bits & infinity) != 0 ? 1 << fraction_bits : 0;
  const i64 magnitude = i64{(bits & ~(sign | infinity)) | hidden_bit} << position_of(bits) % 32;
  return bits >= sign ? -magnitude : magnitude;
}

template <bool is_shared>
i64 fetch_add(i64& word, i64 amount) {
  if (is_shared) return std::atomic_ref(word).fetch_add(amount, std::memory_order_relaxed);
  return std::exchange(word, static_cast<i64>(static_cast<u64>(word) + static_cast<u64>(amount)));
}

// Threads that share the marks look first, so that they need not take their cache lines from each other.
template <bool is_shared>
void mark(u8& byte) {
  if (!is_shared) {
    byte = 1;
  } else if (const std::atomic_ref shared(byte); shared.load(std::memory_order_relaxed) == 0) {
    shared.store(1, std::memory_order_relaxed);
  }
}

std::size_t row_of(u32 cell) { return (1 + std::size_t{cell} / Channel::block) * mark_bytes; }

/// Gives the word's old value, or 0 if the plane has no memory.
template <bool is_shared>
i64 update(const SumQueue& queue, u32 plane, bool is_carry, u32 cell, i64 amount) {
  i64* const words = (is_carry ? queue.carries : queue.planes)[plane];
  u8* const row = queue.marks + (words != nullptr ? row_of(cell) : 0);
  mark<is_shared>(row[plane]);
  if (is_carry) mark<is_shared>(row[carry_bit]);
  return words != nullptr ? fetch_add<is_shared>(words[cell], amount) : 0;
}

/// After an add that has left a 0. Only -0 and a NaN change when 0 is added to them.
template <bool is_shared>
void note_zero(const SumQueue& queue, u32 cell) {
  u32 old = 0;
  std::memcpy(&old, queue.target + std::size_t{cell} * sizeof old, sizeof old);
  if (old == sign || (old & ~sign) > infinity) update<is_shared>(queue, zeros, false, cell, 1);
}

template <bool is_shared>
[[gnu::noinline]] void finish_add(const SumQueue& queue, u32 plane, u32 cell, i64 old, i64 amount) {
  i64 sum = 0;
  if (__builtin_add_overflow(old, amount, &sum)) {
    update<is_shared>(queue, plane, true, cell, amount < 0 ? -1 : 1);
  } else if (sum == 0) {
    note_zero<is_shared>(queue, cell);
  }
}

template <bool is_shared>
[[gnu::noinline]] void add_nonzero(const SumQueue& queue, u32 cell, u32 bits) {
  const u32 magnitude = bits & ~sign;
  const u32 counter = magnitude > infinity ? nans
                      : bits == magnitude  ? positive_infinities
                                           : negative_infinities;
  const u32 plane = magnitude < infinity ? position_of(bits) / 32 : counter;
  const i64 amount = magnitude < infinity ? amount_of(bits) : 1;
  finish_add<is_shared>(queue, plane, cell, update<is_shared>(queue, plane, false, cell, amount), amount);
}

/// Entries that are ready to be added. An unusual one has the amount 0.
struct Batch {
  std::array<u32, batch> words;  ///< From the first of the quick planes.
  std::array<u32, batch> marks;
  std::array<i64, batch> amounts;
};

[[gnu::always_inline]] inline void prepare_vectors(const SumQueue& queue, u32 first, u32 count,
                                                   Batch& ready) {
  using Words [[gnu::vector_size(4 * lanes)]] = u32;
  using Signed [[gnu::vector_size(4 * lanes)]] = i32;
  using Amounts [[gnu::vector_size(4 * lanes)]] = u64;
  const auto length = static_cast<u32>(queue.length);
  const u32 first_quick = queue.first_quick_plane;
  const auto last_slot = static_cast<i32>(queue.quick_planes) - 1;
  for (u32 i = 0; i < count; i += lanes) {
    Words bits;
    Words cells;
    std::memcpy(&bits, &queue.addends[first + i], sizeof bits);
    std::memcpy(&cells, &queue.cells[first + i], sizeof cells);
    const Words exponent = bits >> fraction_bits & 0xFF;
    const Words position = exponent + Channel::exponent_offset;
    const auto slot = Signed((position >> 5) - first_quick);
    const auto is_usual = Words((slot >= 0) & (slot <= last_slot) & (exponent != 0) & (exponent != 0xFF));
    const Words words = (Words(slot) * length + cells) & is_usual;
    const Words marks = ((cells / Channel::block + 1) * mark_bytes + (position >> 5)) & is_usual;
    std::memcpy(&ready.words[i], &words, sizeof words);
    std::memcpy(&ready.marks[i], &marks, sizeof marks);

    const auto is_negative = Words(Signed(bits) >> 31);
    const Words significand =
        ((((bits & ~(sign | infinity)) | 1 << fraction_bits) ^ is_negative) - is_negative) & is_usual;
    const Words shift = position & 31;
    const Words low = significand << shift;
    const auto high = Words(Signed(significand) >> 1 >> Signed(31 - shift));
    const std::array<Amounts, 2> amounts = {
        Amounts(__builtin_shufflevector(low, high, 0, 8, 1, 9, 2, 10, 3, 11)),
        Amounts(__builtin_shufflevector(low, high, 4, 12, 5, 13, 6, 14, 7, 15))};
    std::memcpy(&ready.amounts[i], &amounts, sizeof amounts);
  }
}

#if defined(__x86_64__)
[[gnu::target("avx2")]] void prepare_with_avx2(const SumQueue& queue, u32 first, u32 count, Batch& ready) {
  prepare_vectors(queue, first, count, ready);
}
#endif

void prepare(const SumQueue& queue, u32 first, u32 count, Batch& ready) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) return prepare_with_avx2(queue, first, count, ready);
#endif
  prepare_vectors(queue, first, count, ready);
}

template <bool is_shared, bool prefetches>
void add_batch(const SumQueue& queue, u32 first, u32 count, const Batch& ready) {
  constexpr u32 lookahead = 16;
  i64* const words = queue.planes[queue.first_quick_plane];
  u8* const marks = queue.marks;
  for (std::size_t i = 0; i < count; ++i) {
    if (prefetches)
      __builtin_prefetch(words + ready.words[std::min<std::size_t>(i + lookahead, count - 1)], 1);
    const i64 amount = ready.amounts[i];
    if (amount == 0) [[unlikely]] {
      const u32 cell = queue.cells[first + i];
      const u32 bits = queue.addends[first + i];
      if ((bits & ~sign) != 0) {
        add_nonzero<is_shared>(queue, cell, bits);
      } else if (cell != SumQueue::no_cell) {
        note_zero<is_shared>(queue, cell);
      }
      continue;
    }
    i64& word = words[ready.words[i]];
    mark<is_shared>(marks[ready.marks[i]]);
    const i64 old = is_shared ? fetch_add<true>(word, amount) : word;
    i64 sum = 0;
    if (!__builtin_add_overflow(old, amount, &sum) && sum != 0) [[likely]] {
      if (!is_shared) word = sum;
      continue;
    }
    if (!is_shared) word = sum;
    finish_add<is_shared>(queue, ready.marks[i] % mark_bytes, queue.cells[first + i], old, amount);
  }
}

}  // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): only the entries below `count` are read.
SumQueue::SumQueue(const Argument* own, const std::byte* target)
    : target(target),
      length(own->value),
      resident(own[-3].value),
      is_shared(own[-5].is_exclusive == 0),
      marks(reinterpret_cast<u8*>(own[-4].address)) {
  auto* words = reinterpret_cast<i64*>(own[-5].address);
  const u64 plain = resident & ((1U << carry_bit) - 1);
  for (u32 plane = 0; plane < plane_count; ++plane) {
    if ((plain >> plane & 1) == 0) continue;
    planes[plane] = words;
    if (resident != plain) carries[plane] = words + std::popcount(plain) * length;
    words += length;
  }
  first_quick_plane = plane_of_one;
  while (first_quick_plane > 0 && planes[first_quick_plane - 1] != nullptr) --first_quick_plane;
  // The words of the quick planes are numbered in 32 bits.
  quick_planes =
      std::min<u64>(std::countr_one(plain >> first_quick_plane), no_cell / std::max<u64>(length, 1));
}

void SumQueue::flush(SumQueue* queue) noexcept {
  constexpr u64 most_cells_in_a_cache = u64{1} << 18;
  const auto add = queue->is_shared                        ? add_batch<true, true>
                   : queue->length > most_cells_in_a_cache ? add_batch<false, true>
                                                           : add_batch<false, false>;
  std::fill_n(&queue->addends[queue->count], lanes, 0);
  std::fill_n(&queue->cells[queue->count], lanes, no_cell);
  Batch ready;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (u32 first = 0; first < queue->count; first += batch) {
    const u32 count = std::min(batch, queue->count - first);
    prepare(*queue, first, count, ready);
    add(*queue, first, count, ready);
  }
  queue->count = 0;
}

}  // namespace lockstep::cpu
