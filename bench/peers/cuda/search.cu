// Breadth-first search as one writes it by hand for a GPU: push or pull by the frontier's edges, one queue
// for ordinary nodes and one for hubs, and one cooperative launch.
#include <cooperative_groups.h>

#include <vector>

#include "../search.h"
#include "device.h"

namespace bench {
namespace {

using std::uint32_t;

constexpr uint32_t all_lanes = 0xFFFFFFFF;
constexpr uint32_t none = 0xFFFFFFFF;
constexpr uint32_t block_size = 1024;
constexpr uint32_t hub_degree = 1024;
constexpr uint32_t pull_factor = 15;

// What a level found. Three take turns, so that one can be cleared while another is read.
struct alignas(128) Counts {
  uint32_t ordinary;
  uint32_t hubs;
  uint32_t edges;
};

struct Search {
  const uint32_t* offsets;
  const uint32_t* targets;
  uint32_t nodes;
  uint32_t* distances;
  uint32_t* sets;    // Two bitsets, which swap at each pull.
  uint32_t* queues;  // Two, each with ordinary nodes from its start and hubs from its end.
  Counts* counts;

  __device__ uint32_t degree(uint32_t node) const {
    return __ldg(&offsets[node + 1]) - __ldg(&offsets[node]);
  }
};

// The whole warp calls this; `node` is `none` in the lanes that have nothing to add.
__device__ void enqueue(const Search& search, uint32_t* queue, Counts* counts, uint32_t node,
                        uint32_t degree) {
  const uint32_t lane = threadIdx.x % 32;
  const bool is_hub = node != none && degree >= hub_degree;
  if (is_hub) queue[search.nodes - 1 - atomicAdd(&counts->hubs, 1)] = node;
  const uint32_t adding = __ballot_sync(all_lanes, node != none && !is_hub);
  uint32_t first = 0;
  if (lane == 0 && adding != 0) first = atomicAdd(&counts->ordinary, __popc(adding));
  first = __shfl_sync(all_lanes, first, 0);
  if ((adding >> lane) & 1) queue[first + __popc(adding & ((1U << lane) - 1))] = node;
}

// Gives the edges of the nodes that this thread found.
__device__ uint32_t push(const Search& search, uint32_t* seen, const uint32_t* queue, Counts size,
                         uint32_t* next_queue, Counts* counts, uint32_t level) {
  const uint32_t lane = threadIdx.x % 32;
  const uint32_t warps = gridDim.x * (block_size / 32);
  const uint32_t warp = threadIdx.x / 32 * gridDim.x + blockIdx.x;
  const bool looks_first = size.edges > 32 * warps;  // Spares atomics, but adds to a thin level's latency.
  uint32_t found_edges = 0;
  const auto visit = [&](uint32_t edge, bool exists) {
    uint32_t found = none;
    uint32_t degree = 0;
    if (exists) {
      const uint32_t node = __ldg(&search.targets[edge]);
      const uint32_t bit = 1U << (node % 32);
      if (!(looks_first && (seen[node / 32] & bit)) && !(atomicOr(&seen[node / 32], bit) & bit)) {
        search.distances[node] = level;
        found = node;
        degree = search.degree(node);
      }
    }
    found_edges += degree;
    enqueue(search, next_queue, counts, found, degree);
  };

  const uint32_t takers = min(warps, size.edges / 32 + 1);
  for (uint32_t first = warp; warp < takers && first < size.ordinary; first += 32 * takers) {
    const uint32_t item = first + lane * takers;
    const uint32_t node = item < size.ordinary ? queue[item] : none;
    const uint32_t begin = node != none ? __ldg(&search.offsets[node]) : 0;
    const uint32_t degree = node != none ? search.degree(node) : 0;
    uint32_t end = degree;
    for (uint32_t distance = 1; distance < 32; distance *= 2) {
      const uint32_t below = __shfl_up_sync(all_lanes, end, distance);
      if (lane >= distance) end += below;
    }
    const uint32_t total = __shfl_sync(all_lanes, end, 31);
    for (uint32_t number = lane; number - lane < total; number += 32) {
      uint32_t owner = 0;
      for (uint32_t step = 16; step != 0; step /= 2) {
        if (__shfl_sync(all_lanes, end, owner + step - 1) <= number) owner += step;
      }
      visit(__shfl_sync(all_lanes, begin + degree - end, owner) + number, number < total);
    }
  }

  // The warps form a team for each hub.
  const uint32_t teams = min(size.hubs, warps);
  for (uint32_t hub = teams == 0 ? 0 : warp % teams; hub < size.hubs; hub += teams) {
    const uint32_t node = queue[search.nodes - 1 - hub];
    const uint32_t members = (warps - warp % teams + teams - 1) / teams;
    const uint32_t end = __ldg(&search.offsets[node + 1]);
    for (uint32_t first = __ldg(&search.offsets[node]) + warp / teams * 32; first < end;
         first += members * 32) {
      visit(first + lane, first + lane < end);
    }
  }
  return found_edges;
}

__device__ uint32_t pull(const Search& search, const uint32_t* seen, uint32_t* next_seen, uint32_t level) {
  const uint32_t lane = threadIdx.x % 32;
  uint32_t found_edges = 0;
  for (uint32_t node = blockIdx.x * block_size + threadIdx.x; node - lane < search.nodes;
       node += gridDim.x * block_size) {
    const uint32_t word = seen[node / 32];
    bool hit = false;
    if (node < search.nodes && !((word >> lane) & 1)) {
      const uint32_t end = __ldg(&search.offsets[node + 1]);
      for (uint32_t edge = __ldg(&search.offsets[node]); edge < end && !hit; ++edge) {
        const uint32_t source = __ldg(&search.targets[edge]);
        hit = (seen[source / 32] >> (source % 32)) & 1;
      }
    }
    if (hit) {
      search.distances[node] = level;
      found_edges += search.degree(node);
    }
    const uint32_t found = __ballot_sync(all_lanes, hit);
    if (lane == 0) next_seen[node / 32] = word | found;
  }
  return found_edges;
}

__global__ void __launch_bounds__(block_size) run(Search search, uint32_t source) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  const uint32_t thread = blockIdx.x * block_size + threadIdx.x;
  const uint32_t words = (search.nodes + 31) / 32;
  uint32_t* seen = search.sets;
  uint32_t* other_seen = search.sets + words;
  uint32_t* queue = search.queues;
  uint32_t* other_queue = search.queues + search.nodes;
  const auto swap = [](uint32_t*& a, uint32_t*& b) {
    uint32_t* const kept = a;
    a = b;
    b = kept;
  };
  uint32_t turn = 0;
  const auto end_phase = [&] {
    const uint32_t done = turn;
    turn = turn == 2 ? 0 : turn + 1;
    if (thread == 0) search.counts[turn].ordinary = search.counts[turn].hubs = search.counts[turn].edges = 0;
    grid.sync();
    return Counts{search.counts[done].ordinary, search.counts[done].hubs, search.counts[done].edges};
  };

  if (thread < 32) enqueue(search, queue, search.counts, thread == 0 ? source : none, search.degree(source));
  if (thread == 0) {
    seen[source / 32] = 1U << (source % 32);
    search.distances[source] = 0;
    search.counts->edges = search.degree(source);
  }
  Counts size = end_phase();
  uint32_t unexplored = search.offsets[search.nodes];
  bool is_queued = true;
  for (uint32_t level = 1; size.edges != 0; ++level) {
    unexplored -= size.edges;
    const bool pulls = std::uint64_t{size.edges} * pull_factor > std::uint64_t{unexplored} + search.nodes;
    if (!pulls && !is_queued) {
      for (uint32_t word = thread; word - thread % 32 < words; word += gridDim.x * block_size) {
        uint32_t bits = word < words ? seen[word] ^ other_seen[word] : 0;
        for (; __any_sync(all_lanes, bits != 0); bits &= bits - 1) {
          const uint32_t node = bits != 0 ? word * 32 + __ffs(bits) - 1 : none;
          enqueue(search, queue, &search.counts[turn], node, node != none ? search.degree(node) : 0);
        }
      }
      const Counts queued = end_phase();
      size = {queued.ordinary, queued.hubs, size.edges};
    }
    uint32_t edges = pulls ? pull(search, seen, other_seen, level)
                           : push(search, seen, queue, size, other_queue, &search.counts[turn], level);
    pulls ? swap(seen, other_seen) : swap(queue, other_queue);
    is_queued = !pulls;
    if (__any_sync(all_lanes, edges != 0)) {
      for (uint32_t distance = 16; distance != 0; distance /= 2)
        edges += __shfl_xor_sync(all_lanes, edges, distance);
      if (thread % 32 == 0) atomicAdd(&search.counts[turn].edges, edges);
    }
    size = end_phase();
  }
}

}  // namespace

extern "C" SearchPeer graph_search;
void graph_search(const SearchCall& call, const Timer& timer) {
  const std::size_t nodes = call.nodes;
  const std::size_t set_bytes = (nodes + 31) / 32 * sizeof(uint32_t);
  const DeviceMemory resident_offsets((nodes + 1) * sizeof(uint32_t));
  const DeviceMemory resident_targets(call.offsets[nodes] * sizeof(uint32_t));
  const DeviceMemory distances(nodes * sizeof(uint32_t));
  const DeviceMemory sets(2 * set_bytes);
  const DeviceMemory queues(2 * nodes * sizeof(uint32_t));
  const DeviceMemory counts(3 * sizeof(Counts));
  resident_offsets.upload(call.offsets);
  resident_targets.upload(call.targets);
  Search state{resident_offsets.as<uint32_t>(),
               resident_targets.as<uint32_t>(),
               static_cast<uint32_t>(nodes),
               distances.as<uint32_t>(),
               sets.as<uint32_t>(),
               queues.as<uint32_t>(),
               counts.as<Counts>()};
  int processors = 0;
  check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));

  std::vector<uint32_t> result(nodes);
  for (uint32_t source : call.sources) {
    timer([&] {
      check(cudaMemsetAsync(state.distances, 0xFF, nodes * sizeof(uint32_t)));
      check(cudaMemsetAsync(state.sets, 0, set_bytes));
      check(cudaMemsetAsync(state.counts, 0, sizeof(Counts)));
      void* arguments[] = {&state, &source};
      check(
          cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(run), processors, block_size, arguments));
      finish();
    });
    distances.read(result.data());
    call.check(result);
  }
}

}  // namespace bench
