#include "library/graph/serial.h"

#include <algorithm>
#include <limits>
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

  /// The target and the weight of each edge that leaves a node and enters no node to avoid.
  std::vector<std::pair<u32, f64>> steps_from(u32 node) const {
    std::vector<std::pair<u32, f64>> steps;
    for (u32 edge = along_.offsets[node]; edge < along_.offsets[node + 1]; ++edge) {
      if ((!labels_ || labels_->contains(along_.labels[edge])) && !avoids(along_.targets[edge]))
        steps.emplace_back(along_.targets[edge], along_.weights.empty() ? 1 : along_.weights[edge]);
    }
    return steps;
  }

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

// A level is all the nodes that no edge enters from a node without a level.
std::vector<u32> nodes_by_level(u32 nodes, const Neighbours& neighbours) {
  std::vector<u32> entering(nodes);
  for (u32 node = 0; node < nodes; ++node) {
    for (const auto& [next, weight] : neighbours.steps_from(node)) ++entering[next];
  }
  std::vector<u32> order;
  for (u32 node = 0; node < nodes; ++node) {
    if (entering[node] == 0) order.push_back(node);
  }
  for (std::size_t head = 0; head < order.size();) {
    std::set<u32> level;
    for (; head < order.size(); ++head) {
      for (const auto& [next, weight] : neighbours.steps_from(order[head])) {
        if (--entering[next] == 0) level.insert(next);
      }
    }
    order.insert(order.end(), level.begin(), level.end());
  }
  return order;
}

// An intersection also avoids what its entries do not reach.
Subgraph part_with_flow(const Adjacency& graph, const DataflowProblem& problem) {
  Subgraph within = problem.within;
  if (problem.meet == Meet::Union || problem.entries.empty()) return within;
  std::vector<u32> starts = problem.entries;
  std::erase_if(starts, [&](u32 entry) { return std::ranges::count(within.avoid, entry) != 0; });
  const std::vector<u32> hops = distances(graph, starts, {.direction = problem.direction, .within = within});
  for (u32 node = 0; node < hops.size(); ++node) {
    if (hops[node] == unreached) within.avoid.push_back(node);
  }
  return within;
}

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

// Kosaraju's method: in reverse postorder, what is left to reach backward from a node is its component.
std::vector<u32> strong_components(const Adjacency& graph, const Subgraph& within) {
  const Neighbours neighbours(graph, Direction::Forward, within);
  std::vector<bool> is_visited(graph.node_count());
  std::vector<u32> postorder;
  std::vector<std::pair<u32, bool>> stack;  // A node, and whether the search now leaves it.
  stack.reserve(graph.node_count());
  for (u32 node = 0; node < graph.node_count(); ++node) stack.emplace_back(node, false);
  while (!stack.empty()) {
    const auto [node, leaves] = stack.back();
    stack.pop_back();
    if (leaves) postorder.push_back(node);
    if (is_visited[node]) continue;
    is_visited[node] = true;
    stack.emplace_back(node, true);
    for (const auto& [next, weight] : neighbours.steps_from(node)) stack.emplace_back(next, false);
  }

  std::vector<u32> labels(graph.node_count(), unreached);
  for (auto root = postorder.rbegin(); root != postorder.rend(); ++root) {
    if (labels[*root] != unreached) continue;
    labels[*root] = *root;
    std::vector<u32> members = {*root};
    for (std::size_t head = 0; head < members.size() && !neighbours.avoids(*root); ++head) {
      for (const u32 source : neighbours.before(members[head])) {
        if (labels[source] != unreached) continue;
        labels[source] = *root;
        members.push_back(source);
      }
    }
    const u32 least = std::ranges::min(members);
    for (const u32 member : members) labels[member] = least;
  }
  return labels;
}

std::vector<std::array<u32, 2>> condensed_edges(const Adjacency& graph, const Traversal& traversal) {
  const Neighbours neighbours(graph, traversal.direction, traversal.within);
  const std::vector<u32> labels = strong_components(graph, traversal.within);
  std::set<std::array<u32, 2>> edges;
  for (u32 node = 0; node < labels.size(); ++node) {
    for (const auto& [next, weight] : neighbours.steps_from(node)) {
      if (labels[node] != labels[next]) edges.insert({labels[node], labels[next]});
    }
  }
  return {edges.begin(), edges.end()};
}

std::optional<std::vector<u32>> topological_order(const Adjacency& graph, const Traversal& traversal) {
  std::vector<u32> order = nodes_by_level(graph.node_count(), {graph, traversal.direction, traversal.within});
  return order.size() == graph.node_count() ? std::optional(std::move(order)) : std::nullopt;
}

std::vector<u32> find_cycle(const Adjacency& graph, const Traversal& traversal) {
  const Neighbours neighbours(graph, traversal.direction, traversal.within);
  std::set<u32> stuck;
  for (u32 node = 0; node < graph.node_count(); ++node) stuck.insert(node);
  for (const u32 node : nodes_by_level(graph.node_count(), neighbours)) stuck.erase(node);
  if (stuck.empty()) return {};
  std::vector<u32> walk;
  u32 node = *stuck.begin();
  while (std::ranges::count(walk, node) == 0) {
    walk.push_back(node);
    std::vector<u32> sources = neighbours.before(node);
    std::erase_if(sources, [&](u32 source) { return !stuck.contains(source); });
    node = std::ranges::min(sources);
  }
  walk.erase(walk.begin(), std::ranges::find(walk, node));
  std::ranges::reverse(walk);
  std::ranges::rotate(walk, std::ranges::min_element(walk));
  return walk;
}

// A node dominates those that cannot be reached without it. The dominators of one node lie on its shortest
// path, so the immediate one is the farthest from the root.
std::vector<u32> dominators(const Adjacency& graph, u32 root, const Traversal& traversal) {
  SearchOptions options{.direction = traversal.direction, .within = traversal.within};
  const std::vector<u32> hops = distances(graph, {&root, 1}, options);
  std::vector<u32> immediate(hops.size());
  std::ranges::transform(hops, immediate.begin(),
                         [&](u32 count) { return count == unreached ? unreached : root; });
  options.within.avoid.push_back(root);
  for (u32 barred = 0; barred < hops.size(); ++barred) {
    if (hops[barred] == unreached) continue;
    options.within.avoid.back() = barred;
    const std::vector<u32> without = distances(graph, {&root, 1}, options);
    for (u32 node = 0; node < hops.size(); ++node) {
      if (node != barred && hops[node] != unreached && without[node] == unreached &&
          hops[barred] > hops[immediate[node]])
        immediate[node] = barred;
    }
  }
  return immediate;
}

std::vector<f64> weighted_distances(const Adjacency& graph, Graph::Seeds seeds, const Traversal& traversal) {
  const Neighbours neighbours(graph, traversal.direction, traversal.within);
  std::vector<f64> costs(graph.node_count(), std::numeric_limits<f64>::infinity());
  std::set<std::pair<f64, u32>> open;
  for (const u32 seed : seeds) open.emplace(costs[seed] = 0, seed);
  while (!open.empty()) {
    const auto [cost, node] = open.extract(open.begin()).value();
    for (const auto& [next, weight] : neighbours.steps_from(node)) {
      if (cost + weight >= costs[next]) continue;
      open.erase({costs[next], next});
      open.emplace(costs[next] = cost + weight, next);
    }
  }
  return costs;
}

std::vector<u32> cheapest_path(const Adjacency& graph, Graph::Seeds seeds, u32 target,
                               const Traversal& traversal) {
  const Neighbours neighbours(graph, traversal.direction, traversal.within);
  const std::vector<f64> costs = weighted_distances(graph, seeds, traversal);
  std::vector<u32> sources;
  std::vector<u32> targets;
  for (u32 node = 0; node < costs.size(); ++node) {
    for (const auto& [next, weight] : neighbours.steps_from(node)) {
      if (costs[node] + weight != costs[next] || costs[next] == std::numeric_limits<f64>::infinity())
        continue;
      sources.push_back(node);
      targets.push_back(next);
    }
  }
  return shortest_path(Adjacency::from_edges(costs.size(), {sources, targets}), seeds, target);
}

DataflowSolution dataflow(const Adjacency& graph, const DataflowProblem& problem) {
  const Neighbours neighbours(graph, problem.direction, part_with_flow(graph, problem));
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
