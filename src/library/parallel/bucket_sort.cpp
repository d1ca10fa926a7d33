// Records the launches of sort_split.lk and sort_buckets.lk.
#include "library/parallel/bucket_sort.h"

#include <algorithm>
#include <limits>

namespace lockstep::parallel {
namespace {

/// sort_network.lk takes this many rows through its registers at once.
constexpr u32 least_network_rows = 8;

struct Code {
  Scalar always;
  Scalar if_negative;
  Scalar largest;
  LOCKSTEP_FIELDS(always, if_negative, largest)
};

struct Plan {
  AnyBuffer bounds;
  AnyBuffer table;
  LOCKSTEP_FIELDS(bounds, table)
};

Code code_of(Type key, Type rank) {
  const u64 sign = u64{1} << (bit_width(key) - 1);
  const u64 infinity = key == Type::F32 ? pack_scalar(std::numeric_limits<f32>::infinity())
                                        : pack_scalar(std::numeric_limits<f64>::infinity());
  return {.always = {rank, is_float(key) || is_signed(key) ? 0 : sign},
          .if_negative = {rank, is_float(key) ? sign - 1 : 0},
          .largest = {rank, is_float(key) ? infinity : sign - 1}};
}

/// Hands out consecutive parts of a buffer.
class Parts {
 public:
  explicit Parts(AnyBuffer whole) : whole_(std::move(whole)) {}

  AnyBuffer next(u64 length) {
    used_ += length;
    return whole_.slice(used_ - length, length);
  }

 private:
  AnyBuffer whole_;
  u64 used_ = 0;
};

class BucketSorter {
 public:
  BucketSorter(Engine& engine, CommandList& list, Type key)
      : engine_(engine),
        tuning_(engine.tuning),
        list_(list),
        rank_(size_of(key) == 4 ? Type::I32 : Type::I64),
        code_(code_of(key, rank_)),
        vector_(tuning_.vector_bytes / size_of(key)),
        window_(std::max({tuning_.network_rows * 4 / size_of(key), least_network_rows, vector_}) * vector_) {}

  void record(const AnyBuffer& keys, const Buffer<u32>& count, const AnyBuffer& sorted) {
    const u64 length = keys.size();
    if (length >= (tuning_.compute_units > 1 ? tuning_.least_split : tuning_.least_split_alone)) {
      sort_together(keys.reinterpret(rank_), count, sorted.reinterpret(rank_));
      return;
    }
    Parts words(engine_.scratch.take(Scratch::Small, Type::U32, 2 + pending_words(length)));
    const AnyBuffer end = words.next(1);
    const Room room{engine_.scratch.take(Scratch::Column, rank_, length), words.next(pending_words(length)),
                    words.next(1)};
    sort_alone(keys.reinterpret(rank_), count, sorted.reinterpret(rank_), end, room);
  }

 private:
  struct Room {
    AnyBuffer spare;
    AnyBuffer pending;
    AnyBuffer tickets;
  };

  u64 pending_words(u64 length) const { return 2 * (length / window_); }

  void sort_alone(const AnyBuffer& keys, const Buffer<u32>& count, const AnyBuffer& sorted,
                  const AnyBuffer& end, const Room& room) {
    Launch(engine_.kernels.get("sort_split.lk", "rank_all", {rank_, vector_}),
           {{"code", code_},
            {"keys", engine_.is_same_memory(sorted, keys) ? keys.slice(0, 0) : keys},
            {"count", count},
            {"ranks", sorted},
            {"spare", room.spare},
            {"bucket_end", end}})
        .record(list_);
    finish_buckets(end, sorted, room, 1);
  }

  void finish_buckets(const AnyBuffer& ends, const AnyBuffer& sorted, const Room& room, u32 threads) {
    Launch(engine_.kernels.get("sort_buckets.lk", "sort_buckets",
                               {rank_, unsigned_type(rank_), vector_, window_, tuning_.longest_network}),
           {{"code", code_},
            {"bucket_ends", ends},
            {"sorted", sorted},
            {"spare", room.spare},
            {"pending", room.pending},
            {"tickets", room.tickets}})
        .on(Grid{threads})
        .record(list_);
  }

  void sort_together(AnyBuffer keys, const Buffer<u32>& count, const AnyBuffer& sorted) {
    const u64 length = keys.size();
    const u32 shares = tuning_.compute_units == 1 ? 1 : engine_.shares(length, 2);
    const u32 threads = std::min(tuning_.compute_units, 2 * shares);
    const u64 samples = std::min<u64>(tuning_.sample_length, length);
    // A thread's own room holds a bucket of twice the usual length, as far as the bound on scratch allows.
    constexpr u64 line = 16;
    const u64 all_rooms = std::min({2 * length / sort_buckets * threads, length / 16, u64{~u32{0}} - length});
    const u64 own_room = all_rooms / threads / line * line;

    const u64 counters = u64{shares} * (sort_buckets + 1);
    const u64 bound_count = sort_buckets - 1 + bin_parameters;
    Parts words(
        engine_.scratch.take(Scratch::Small, Type::U32, 1 + pending_words(length) + sort_buckets + counters));
    Parts ranks(engine_.scratch.take(Scratch::NarrowerColumn, rank_, samples + bound_count));
    const Room room{engine_.scratch.take(Scratch::Column, rank_, length + threads * own_room),
                    words.next(pending_words(length)), words.next(1)};
    const AnyBuffer ends = words.next(sort_buckets);
    const AnyBuffer counts = words.next(counters);
    const AnyBuffer sample = ranks.next(samples);
    const Plan plan{ranks.next(bound_count), engine_.scratch.take(Scratch::Status, Type::U16, sort_bins + 1)};
    const Type word = unsigned_type(rank_);

    Launch(engine_.kernels.get("sort_split.lk", "take_sample", {rank_}),
           {{"keys", keys}, {"count", count}, {"sample", sample}})
        .record(list_);
    sort_alone(sample, Buffer<u32>(), sample, ends.slice(0, 1), room);
    Launch(engine_.kernels.get("sort_split.lk", "plan_buckets", {rank_, word}),
           {{"code", code_},
            {"sample", sample},
            {"numbers", ends.slice(0, 1)},
            {"may_search", threads > 1},
            {"plan", plan}})
        .record(list_);

    const AnyBuffer copy = room.spare.slice(0, engine_.is_same_memory(sorted, keys) ? length : 0);
    Launch(engine_.kernels.get("sort_split.lk", "count_buckets", {rank_, word, vector_}), {{"code", code_},
                                                                                           {"keys", keys},
                                                                                           {"count", count},
                                                                                           {"plan", plan},
                                                                                           {"counts", counts},
                                                                                           {"copy", copy}})
        .record(list_);
    if (!copy.empty()) keys = copy;
    Launch(engine_.kernels.get("sort_split.lk", "deal_buckets", {rank_, word, vector_}),
           {{"code", code_},
            {"keys", keys},
            {"count", count},
            {"plan", plan},
            {"counts", counts},
            {"dealt", sorted},
            {"bucket_ends", ends}})
        .record(list_);
    finish_buckets(ends, sorted, room, threads);
  }

  Engine& engine_;
  const Tuning& tuning_;
  CommandList& list_;
  Type rank_;
  Code code_;
  u32 vector_;
  u32 window_;
};

}  // namespace

void sort_in_buckets(Engine& engine, CommandList& list, const AnyBuffer& keys, const Buffer<u32>& count,
                     const AnyBuffer& sorted) {
  BucketSorter(engine, list, keys.type()).record(keys, count, sorted);
}

}  // namespace lockstep::parallel
