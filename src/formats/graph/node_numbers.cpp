#include "formats/graph/node_numbers.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "library/graph/adjacency.h"

namespace lockstep::formats {
namespace {

// Ids that fill a fair part of their range: one bit each, and a count for each word.
std::vector<u64> rank_dense(std::span<Stretch> stretches, u64 largest, ThreadPool& pool) {
  std::vector<u64> present(largest / 64 + 1);
  for_each_stretch(stretches, pool, [&](const Stretch& stretch) {
    for (const u32 id : stretch.ends) {
      const std::atomic_ref word(present[id / 64]);
      const u64 bit = u64{1} << (id % 64);
      if ((word.load(std::memory_order_relaxed) & bit) == 0) word.fetch_or(bit, std::memory_order_relaxed);
    }
  });

  std::vector<u64> ids;
  ids.reserve(std::transform_reduce(present.begin(), present.end(), u64{0}, std::plus(),
                                    [](u64 word) { return std::popcount(word); }));
  for (u64 word = 0; word < present.size(); ++word) {
    for (u64 bits = present[word]; bits != 0; bits &= bits - 1)
      ids.push_back(word * 64 + std::countr_zero(bits));
  }
  if (ids.size() == largest + 1) return ids;

  std::vector<u32> ranks(largest + 1);
  for (std::size_t rank = 0; rank < ids.size(); ++rank) ranks[ids[rank]] = static_cast<u32>(rank);
  for_each_stretch(stretches, pool, [&](Stretch& stretch) {
    for (u32& id : stretch.ends) id = ranks[id];
  });
  return ids;
}

// A binary search that starts from a table over the ids' top bits.
class SortedIds {
 public:
  /// `ids` is sorted, and has none that is here already.
  void add(std::span<const u64> ids) {
    if (ids.empty()) return;
    graph::check_graph_size(ids_.size() + ids.size(), 0);
    std::vector<u64> merged(ids_.size() + ids.size());
    std::ranges::merge(ids_, ids, merged.begin());
    ids_ = std::move(merged);

    const u64 range = ids_.back() - ids_.front();
    shift_ = std::min<u32>(std::bit_width(range / ids_.size()), 63);
    starts_.assign((range >> shift_) + 2, 0);
    for (const u64 id : ids_) ++starts_[bucket_of(id) + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  std::optional<u32> rank_of(u64 id) const {
    if (ids_.empty() || id < ids_.front() || id > ids_.back()) return std::nullopt;
    const u64 bucket = bucket_of(id);
    const auto found =
        std::lower_bound(ids_.begin() + starts_[bucket], ids_.begin() + starts_[bucket + 1], id);
    if (*found != id) return std::nullopt;
    return static_cast<u32>(found - ids_.begin());
  }

  /// Calls `visit(id, rank_of(id))` for each, while the memory for later ones is fetched.
  template <class Ids, class Visit>
  void for_each_rank(Ids& ids, const Visit& visit) const {
    constexpr std::size_t ahead = 8;
    const auto start_of = [&](u64 id) { return &starts_[std::min<u64>(bucket_of(id), starts_.size() - 1)]; };
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (!ids_.empty() && i + 2 * ahead < ids.size()) {
        __builtin_prefetch(start_of(ids[i + 2 * ahead]));
        __builtin_prefetch(ids_.data() + *start_of(ids[i + ahead]));
      }
      visit(ids[i], rank_of(ids[i]));
    }
  }

  std::size_t size() const { return ids_.size(); }
  std::vector<u64> take() && { return std::move(ids_); }

 private:
  u64 bucket_of(u64 id) const { return (id - ids_.front()) >> shift_; }

  std::vector<u64> ids_;
  std::vector<u32> starts_;
  u32 shift_ = 0;
};

void sort_distinct(std::vector<u64>& ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

std::vector<u64> unknown_ids(std::span<Stretch> stretches, const SortedIds& known, ThreadPool& pool) {
  std::vector<std::vector<u64>> found(stretches.size());
  for_each_stretch(stretches, pool, [&](const Stretch& stretch) {
    std::vector<u64>& ids = found[&stretch - stretches.data()];
    const auto keep_unknown = [&](u64 id, std::optional<u32> rank) {
      if (!rank) ids.push_back(id);
    };
    known.for_each_rank(stretch.ends, keep_unknown);
    known.for_each_rank(stretch.wide_ends, keep_unknown);
    sort_distinct(ids);
  });
  for (std::size_t step = 1; step < found.size(); step *= 2) {
    pool.parallel_for((found.size() + step - 1) / (2 * step), [&](u64 first, u64 last, u32) {
      for (u64 pair = first; pair < last; ++pair) {
        const std::vector<u64> left = std::move(found[2 * pair * step]);
        const std::vector<u64> right = std::move(found[2 * pair * step + step]);
        std::vector<u64> both;
        both.reserve(left.size() + right.size());
        std::ranges::set_union(left, right, std::back_inserter(both));
        found[2 * pair * step] = std::move(both);
      }
    });
  }
  return std::move(found.front());
}

// Takes the stretches in rounds that grow with the ids known so far. So few ids are sorted twice, and the
// memory stays near that of the result.
std::vector<u64> rank_sparse(std::span<Stretch> stretches, ThreadPool& pool) {
  SortedIds known;
  for (std::span<Stretch> rest = stretches; !rest.empty();) {
    const u64 round_edges = std::max<u64>(1 << 18, known.size() / 4);
    std::size_t count = 0;
    for (u64 edges = 0; count < rest.size() && edges < round_edges; ++count)
      edges += rest[count].edge_count();
    known.add(unknown_ids(rest.first(count), known, pool));
    rest = rest.subspan(count);
  }

  for_each_stretch(stretches, pool, [&](Stretch& stretch) {
    known.for_each_rank(stretch.ends, [](u32& id, std::optional<u32> rank) { id = *rank; });
    const std::vector<u64> wide = std::move(stretch.wide_ends);
    stretch.ends.reserve(wide.size());
    known.for_each_rank(wide, [&](u64, std::optional<u32> rank) { stretch.ends.push_back(*rank); });
  });
  return std::move(known).take();
}

}  // namespace

Names number_nodes(std::span<Stretch> stretches, ThreadPool& pool) {
  u64 largest = 0;
  u64 edges = 0;
  for (const Stretch& stretch : stretches) {
    largest = std::max(largest, stretch.largest_end);
    edges += stretch.edge_count();
  }
  const bool is_dense = largest < std::min<u64>(3 * edges, limits::graph_nodes);
  const auto ids = std::make_shared<const std::vector<u64>>(is_dense ? rank_dense(stretches, largest, pool)
                                                                     : rank_sparse(stretches, pool));
  return NamesAccess::adopt({.size = static_cast<u32>(ids->size()), .numbers = *ids}, ids);
}

}  // namespace lockstep::formats
