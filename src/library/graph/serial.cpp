#include "library/graph/serial.h"

#include <algorithm>
#include <set>

namespace lockstep::graph::serial {
namespace {

class Neighbours {
 public:
  Neighbours(const Adjacency& graph, Direction direction, const Subgraph& within)
      : along_(direction == Direction::Forward ? graph.outgoing() : graph.incoming()),
        against_(direction == Direction::Forward ? graph.incoming() : graph.outgoing()),
        avoided_(within.avoid.begin(), within.avoid.end()) {
    if (within.labels) labels_.emplace(within.labels->begin(), within.labels->end());
  }

  std::vector<u32> after(u32 node) const { return in(along_, node); }
  std::vector<u32> before(u32 node) const { return in(against_, node); }
  bool avoids(u32 node) const { return avoided_.contains(node); }

 private:
  std::vector<u32> in(const Csr& rows, u32 node) const {
    std::vector<u32> found;
    found.reserve(rows.offsets[node + 1] - rows.offsets[node]);
    for (u32 edge = rows.offsets[node]; edge < rows.offsets[node + 1]; ++edge) {
      if (!labels_ || labels_->contains(rows.labels[edge])) found.push_back(rows.targets[edge]);
    }
    return found;
  }

  Csr along_;
  Csr against_;
  std::set<u32> avoided_;
  std::optional<std::set<u32>> labels_;
};

}  // namespace

Reach persistent_bfs(const Csr& rows, std::span<const u32> frontier_in, u32 allow_mask, u32 max_iters) {
  Reach result{.frontier_out = {frontier_in.begin(), frontier_in.end()}};
  for (u32 step = 0; step < max_iters && !result.summary.converged; ++step) {
    const Reach before = result;
    for (u32 node = 0; node + 1 < rows.offsets.size(); ++node) {
      for (u32 edge = rows.offsets[node]; edge < rows.offsets[node + 1] && before.contains(node); ++edge) {
        const u32 target = rows.targets[edge];
        if ((rows.labels[edge] & allow_mask) != 0) result.frontier_out[target / 32] |= 1U << (target % 32);
      }
    }
    if (result.frontier_out == before.frontier_out) {
      result.summary.converged = true;
    } else {
      result.summary.changed = true;
      result.summary.hops = step + 1;
    }
  }
  for (const u32 word : result.frontier_out) result.summary.reached += std::popcount(word);
  return result;
}

std::vector<u32> distances(const Adjacency& graph, Graph::Seeds seeds, const SearchOptions& options) {
  const Neighbours neighbours(graph, options.direction, options.within);
  std::vector<u32> hops(graph.node_count(), unreached);
  std::vector<u32> queue(seeds.begin(), seeds.end());
  for (const u32 seed : seeds) hops[seed] = 0;
  for (std::size_t head = 0; head < queue.size() && hops[queue[head]] < options.max_hops; ++head) {
    for (const u32 next : neighbours.after(queue[head])) {
      if (hops[next] != unreached || neighbours.avoids(next)) continue;
      hops[next] = hops[queue[head]] + 1;
      queue.push_back(next);
    }
  }
  return hops;
}

Reach reach(const Adjacency& graph, Graph::Seeds seeds, const SearchOptions& options) {
  const std::vector<u32> hops = distances(graph, seeds, options);
  Reach result{.frontier_out = std::vector<u32>(bitset_words(hops.size()))};
  for (u32 node = 0; node < hops.size(); ++node) {
    if (hops[node] == unreached) continue;
    result.frontier_out[node / 32] |= 1U << (node % 32);
    result.summary.reached += 1;
    result.summary.hops = std::max(result.summary.hops, hops[node]);
  }
  result.summary.changed = result.summary.hops > 0;
  result.summary.converged = result.summary.hops < options.max_hops;
  return result;
}

std::vector<u32> shortest_path(const Adjacency& graph, Graph::Seeds seeds, u32 target,
                               const SearchOptions& options) {
  const Neighbours neighbours(graph, options.direction, options.within);
  const std::vector<u32> hops = distances(graph, seeds, options);
  if (hops[target] == unreached) return {};
  std::vector<u32> path(hops[target] + 1, unreached);
  path.back() = target;
  for (u32 hop = hops[target]; hop-- > 0;) {
    for (const u32 parent : neighbours.before(path[hop + 1])) {
      if (hops[parent] == hop) path[hop] = std::min(path[hop], parent);
    }
  }
  return path;
}

std::vector<u32> components(const Adjacency& graph, const Subgraph& within) {
  const Neighbours neighbours(graph, Direction::Forward, within);
  std::vector<u32> labels(graph.node_count(), unreached);
  for (u32 least = 0; least < labels.size(); ++least) {
    if (labels[least] != unreached) continue;
    labels[least] = least;
    for (std::vector<u32> stack = {least}; !stack.empty() && !neighbours.avoids(least);) {
      const u32 node = stack.back();
      stack.pop_back();
      for (const std::vector<u32>& side : {neighbours.after(node), neighbours.before(node)}) {
        for (const u32 other : side) {
          if (labels[other] != unreached || neighbours.avoids(other)) continue;
          labels[other] = least;
          stack.push_back(other);
        }
      }
    }
  }
  return labels;
}

DataflowSolution dataflow(const Adjacency& graph, const DataflowProblem& problem) {
  const Neighbours neighbours(graph, problem.direction, problem.within);
  const u64 width = bitset_words(problem.facts);
  const bool intersects = problem.meet == Meet::Intersection;
  std::vector<u32> start(problem.gen.size());
  for (u64 i = 0; i < start.size() && intersects; ++i) {
    start[i] = ~u32{0} >> (32 - std::min<u64>(32, problem.facts - i % width * 32));
  }

  DataflowSolution solution{start, start};
  for (std::optional<DataflowSolution> last; last != solution;) {
    last = solution;
    for (u32 node = 0; node < graph.node_count(); ++node) {
      std::vector<u32> sources = neighbours.before(node);
      std::erase_if(sources, [&](u32 source) { return neighbours.avoids(source); });
      if (neighbours.avoids(node) || std::ranges::count(problem.entries, node) != 0) sources.clear();
      for (u64 word = 0; word < width; ++word) {
        const u64 at = node * width + word;
        u32 facts = sources.empty() ? 0 : start[at];
        for (const u32 source : sources) {
          const u32 offered = solution.after[source * width + word];
          facts = intersects ? facts & offered : facts | offered;
        }
        solution.before[at] = facts;
        solution.after[at] = problem.gen[at] | (facts & ~problem.kill[at]);
      }
    }
  }
  return solution;
}

}  // namespace lockstep::graph::serial
