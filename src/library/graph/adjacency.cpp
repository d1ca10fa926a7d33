#include "library/graph/adjacency.h"

#include <fmt/core.h>
#include <lockstep/bytes.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "library/graph/codes.h"
#include "support/host_memory.h"

namespace lockstep::graph {
namespace {

constexpr u64 edges_per_list = 1 << 18;

// Owns the arrays of one graph.
class Arrays {
 public:
  template <class T>
  std::span<T> add(u64 count) {
    if (count == 0) return {};
    return {reinterpret_cast<T*>(blocks_.emplace_back(count * sizeof(T)).bytes().data()), count};
  }

 private:
  std::vector<HostBlock> blocks_;
};

// A counting sort in two rounds, so that no write misses the cache and no thread needs an atomic: first into
// buckets of neighbouring sources, and then within each bucket.
class RowSorter {
 public:
  RowSorter(u64 nodes, std::vector<EdgeList> lists, Arrays& arrays, ThreadPool& pool)
      : lists_(std::move(lists)),
        pool_(pool),
        nodes_(nodes),
        shift_(std::clamp<u32>(std::bit_width(nodes / wanted_buckets), 4, 16)),
        buckets_((nodes >> shift_) + 1),
        teams_(std::min<u64>(lists_.size(), 4 * pool.size())),
        cursors_(teams_ * buckets_),
        bucket_starts_(buckets_ + 1) {
    u64 edges = 0;
    u64 labels = 0;
    u64 weights = 0;
    for (const EdgeList& list : lists_) {
      edges += list.sources.size();
      labels += list.labels.size();
      weights += list.weights.size();
    }
    offsets_ = arrays.add<u32>(nodes + 1);
    targets_ = arrays.add<u32>(edges);
    labels_ = arrays.add<u32>(labels);
    weights_ = arrays.add<f64>(weights);
    rows_in_bucket_ = temporaries_.add<u16>(edges);
  }

  Csr sort() {
    for_each_list([&](const EdgeList& list, u32* counts) {
      const u32 shift = shift_;
      for (const u32 source : list.sources) ++counts[source >> shift];
    });
    place_buckets();
    for_each_list([&](const EdgeList& list, u32* cursors) { scatter(list, cursors); });

    std::vector<Copies> copies(pool_.size());
    const auto sort_buckets = [&](u64 first, u64 last, u32 worker) {
      for (u64 bucket = first; bucket < last; ++bucket) sort_bucket(bucket, copies[worker]);
    };
    pool_.parallel_for(buckets_, sort_buckets);
    offsets_[nodes_] = static_cast<u32>(targets_.size());
    return {offsets_, targets_, labels_, weights_};
  }

 private:
  static constexpr u64 wanted_buckets = 256;

  /// One thread's copies of a bucket's columns.
  struct Copies {
    std::vector<u32> words;
    std::vector<f64> weights;
  };

  // A team is a run of lists with its own cursor in each bucket.
  template <class Visit>
  void for_each_list(const Visit& visit) {
    const auto run_teams = [&](u64 first, u64 last, u32) {
      for (u64 team = first; team < last; ++team) {
        for (u64 i = team * lists_.size() / teams_; i < (team + 1) * lists_.size() / teams_; ++i) {
          visit(lists_[i], &cursors_[team * buckets_]);
        }
      }
    };
    pool_.parallel_for(teams_, run_teams, {.is_long = targets_.size() > edges_per_list});
  }

  void place_buckets() {
    u32 position = 0;
    for (u64 bucket = 0; bucket < buckets_; ++bucket) {
      for (u64 team = 0; team < teams_; ++team) {
        position += std::exchange(cursors_[team * buckets_ + bucket], position);
      }
      bucket_starts_[bucket + 1] = position;
    }
  }

  void scatter(const EdgeList& list, u32* cursors) const {
    const u32 shift = shift_;
    const u32 row_mask = (1U << shift) - 1;
    for (std::size_t i = 0; i < list.sources.size(); ++i) {
      const u32 source = list.sources[i];
      const u32 at = cursors[source >> shift]++;
      rows_in_bucket_[at] = static_cast<u16>(source & row_mask);
      targets_[at] = list.targets[i];
      if (!labels_.empty()) labels_[at] = list.labels[i];
      if (!weights_.empty()) weights_[at] = list.weights[i];
    }
  }

  void sort_bucket(u64 bucket, Copies& copies) const {
    const u64 first_node = bucket << shift_;
    const std::span<u32> offsets =
        offsets_.subspan(first_node, std::min(nodes_ - first_node, u64{1} << shift_));
    const u32 start = bucket_starts_[bucket];
    const std::span<const u16> rows = rows_in_bucket_.subspan(start, bucket_starts_[bucket + 1] - start);
    for (const u16 row : rows) ++offsets[row];
    std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), start);

    const auto sort_column = [&](auto column, auto& copy) {
      if (column.empty() || rows.empty()) return;
      std::vector<u32> cursors(offsets.begin(), offsets.end());
      copy.assign(column.begin() + start, column.begin() + bucket_starts_[bucket + 1]);
      for (std::size_t i = 0; i < rows.size(); ++i) column[cursors[rows[i]]++] = copy[i];
    };
    sort_column(targets_, copies.words);
    sort_column(labels_, copies.words);
    sort_column(weights_, copies.weights);
  }

  std::vector<EdgeList> lists_;
  ThreadPool& pool_;
  u64 nodes_;
  u32 shift_;
  u64 buckets_;
  u64 teams_;
  std::vector<u32> cursors_;
  std::vector<u32> bucket_starts_;
  Arrays temporaries_;
  std::span<u32> offsets_;
  std::span<u32> targets_;
  std::span<u32> labels_;
  std::span<f64> weights_;
  std::span<u16> rows_in_bucket_;
};

void check_ends(std::span<const u32> ends, u64 nodes, ThreadPool& pool) {
  if (const std::optional<u64> edge = first_out_of_range(ends, nodes, pool)) {
    throw malformed_graph(
        fmt::format("edge {} names node {}, but there are {} nodes", *edge, ends[*edge], nodes));
  }
}

// Asking how many threads there are costs more than a small graph does.
u32 threads_for(u64 size, u32 wanted) { return size < edges_per_list / 16 ? 1 : wanted; }

Adjacency build_from_one_list(u64 nodes, const EdgeList& edges, bool undirected, ThreadPool& pool) {
  std::vector<EdgeList> lists;
  for (u64 first = 0; first < edges.sources.size(); first += edges_per_list) {
    const u64 count = std::min(edges_per_list, edges.sources.size() - first);
    const auto part = [&](auto column) { return column.empty() ? column : column.subspan(first, count); };
    lists.push_back({part(edges.sources), part(edges.targets), part(edges.labels), part(edges.weights)});
  }
  return build_adjacency(nodes, lists, undirected, pool);
}

Adjacency build_from_rows(const Csr& rows, bool undirected, ThreadPool& pool) {
  Arrays temporaries;
  const std::span<u32> sources = temporaries.add<u32>(rows.targets.size());
  pool.parallel_for(rows.offsets.size() - 1, [&](u64 first, u64 last, u32) {
    for (u64 node = first; node < last; ++node) {
      std::fill(sources.begin() + rows.offsets[node], sources.begin() + rows.offsets[node + 1], node);
    }
  });
  return build_from_one_list(rows.offsets.size() - 1, {sources, rows.targets, rows.labels, rows.weights},
                             undirected, pool);
}

}  // namespace

Error malformed_graph(std::string message) {
  return {codes::malformed_graph, std::move(message),
          "give offsets that rise from 0 to the number of edges, ends below the number of nodes, and any "
          "labels or "
          "weights for each edge."};
}

void check_column_lengths(u64 edges, u64 labels, u64 weights) {
  if (labels != 0 && labels != edges)
    throw malformed_graph(fmt::format("{} edges have {} labels", edges, labels));
  if (weights != 0 && weights != edges)
    throw malformed_graph(fmt::format("{} edges have {} weights", edges, weights));
}

void check_graph_size(u64 nodes, u64 arcs) {
  if (nodes <= limits::graph_nodes && arcs <= limits::graph_size - nodes) return;
  throw Error(codes::graph_too_large,
              fmt::format("a graph of {} nodes and {} one-way edges is too large", nodes, arcs),
              fmt::format("keep to {} nodes, and to {} nodes and one-way edges together.",
                          limits::graph_nodes, limits::graph_size));
}

std::optional<u64> first_out_of_range(std::span<const u32> values, u64 bound, ThreadPool& pool) {
  static constexpr u64 run = 1024;  // A fixed length, which the compiler turns into vector code.
  std::atomic<bool> found = false;
  const auto check_runs = [&](u64 first, u64 last, u32) {
    u32 largest = 0;
    for (const u32* at = &values[first * run]; at != values.data() + last * run; at += run) {
      for (u64 i = 0; i < run; ++i) largest = std::max(largest, at[i]);
    }
    if (largest >= bound) found = true;
  };
  pool.parallel_for(values.size() / run, check_runs, {.grain = 64});
  for (u64 i = found ? 0 : values.size() / run * run; i < values.size(); ++i) {
    if (values[i] >= bound) return i;
  }
  return std::nullopt;
}

void check_csr(const Csr& rows, ThreadPool& pool) {
  const std::span<const u32> offsets = rows.offsets;
  if (offsets.empty()) throw malformed_graph("there are no offsets; even a graph without nodes has one");
  check_graph_size(offsets.size() - 1, rows.targets.size());
  if (offsets.front() != 0 || offsets.back() != rows.targets.size()) {
    throw malformed_graph(fmt::format("the offsets run from {} to {}, but there are {} edges",
                                      offsets.front(), offsets.back(), rows.targets.size()));
  }
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end()) {
    throw malformed_graph(
        fmt::format("offset {} is {}, less than the {} before it", fall - offsets.begin(), *fall, fall[-1]));
  }
  check_column_lengths(rows.targets.size(), rows.labels.size(), rows.weights.size());
  check_ends(rows.targets, offsets.size() - 1, pool);
}

Adjacency build_adjacency(u64 nodes, std::span<const EdgeList> lists, bool undirected, ThreadPool& pool) {
  std::vector<EdgeList> forward(lists.begin(), lists.end());
  std::vector<EdgeList> backward;
  u64 edges = 0;
  u64 attribute_bytes = 0;
  for (const EdgeList& list : lists) {
    (undirected ? forward : backward).push_back({list.targets, list.sources, list.labels, list.weights});
    edges += list.sources.size();
    attribute_bytes += list.labels.size_bytes() + list.weights.size_bytes();
  }
  check_graph_size(nodes, undirected ? 2 * edges : edges);
  require_host_memory(2 * (sizeof(u32) * (nodes + edges) + sizeof(u16) * edges + attribute_bytes));

  const auto arrays = std::make_shared<Arrays>();
  const Csr outgoing = RowSorter(nodes, std::move(forward), *arrays, pool).sort();
  const Csr incoming = undirected ? outgoing : RowSorter(nodes, std::move(backward), *arrays, pool).sort();
  return AdjacencyAccess::adopt(outgoing, incoming, arrays);
}

}  // namespace lockstep::graph

namespace lockstep {

Adjacency Adjacency::from_edges(u64 nodes, const EdgeList& edges, const AdjacencyOptions& options) {
  if (edges.sources.size() != edges.targets.size()) {
    throw graph::malformed_graph(
        fmt::format("there are {} sources and {} targets", edges.sources.size(), edges.targets.size()));
  }
  ThreadPool pool(graph::threads_for(nodes + edges.sources.size(), options.threads));
  graph::check_column_lengths(edges.sources.size(), edges.labels.size(), edges.weights.size());
  graph::check_ends(edges.sources, nodes, pool);
  graph::check_ends(edges.targets, nodes, pool);
  return graph::build_from_one_list(nodes, edges, options.undirected, pool);
}

Adjacency Adjacency::from_csr(const Csr& outgoing, const AdjacencyOptions& options) {
  ThreadPool pool(graph::threads_for(outgoing.offsets.size() + outgoing.targets.size(), options.threads));
  graph::check_csr(outgoing, pool);
  return graph::build_from_rows(outgoing, options.undirected, pool);
}

Adjacency Adjacency::undirected(u32 threads) const {
  if (is_undirected()) return *this;
  ThreadPool pool(threads);
  return graph::build_from_rows(outgoing_, true, pool);
}

}  // namespace lockstep
