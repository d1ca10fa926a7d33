#include "library/graph/schedule.h"

#include <lockstep/kit.h>

#include <algorithm>

namespace lockstep::graph {

Schedule choose_schedule(const Traits& traits, u64 nodes, u64 edges) {
  const u64 graph_bytes = 2 * sizeof(u32) * (nodes + 2 * edges);
  const u64 batch_bytes = (traits.memory_bytes - std::min(traits.memory_bytes, graph_bytes)) / 2;
  // A wide step also scans a bit for each node, which pays once the edges are a fair part of the nodes.
  const auto thin_edges = [&](u64 least, u64 nodes_per_edge) {
    return static_cast<u32>(std::max(least, nodes / nodes_per_edge));
  };
  const auto chunk_keys = [&](u64 workers, u64 least) {
    return static_cast<u32>(std::clamp<u64>((nodes + edges) / (16 * workers), least, 16384));
  };

  // Rounds are given up once their barriers have cost about as much as the serial method would.
  const auto rounds = [&](u64 least, u64 keys_per_round) {
    return static_cast<u32>(least + (nodes + edges) / keys_per_round);
  };

  const kit::DeviceClass device_class = kit::class_of(traits);
  // A software driver may cut long loops short. So an invocation's share is bounded, and a batch never pulls,
  // because in a pull one workgroup may claim every portion.
  if (device_class == kit::DeviceClass::SoftwareGpu) {
    return {.group = 64,
            .groups = static_cast<u32>((nodes + edges) / 2048 + 1),
            .alone_edges = 128,
            .thin_edges = thin_edges(1 << 10, 128),
            .pull_factor = 15,
            .chunk_keys = 256,
            .fewest_batched = 12,
            .batch_bytes = batch_bytes,
            .most_rounds = rounds(64, 1 << 14),
            .most_stepping_rounds = rounds(64, 1 << 14),
            .round_edges = 1 << 10};
  }
  if (device_class == kit::DeviceClass::Gpu) {
    constexpr u32 group = 1024;
    return {.group = group,
            .groups = traits.compute_units,  // A grid barrier costs more with every workgroup.
            .alone_edges = 1536,
            .thin_edges = thin_edges(1 << 15, 128),
            .pull_factor = 15,
            .batch_pull_factor = 3,
            .chunk_keys = chunk_keys(u64{traits.compute_units} * group / subgroup_size, 64),
            .fewest_batched = 12,
            .batch_bytes = batch_bytes,
            .trim_patience = 512,
            .most_rounds = rounds(256, 2048),
            .most_stepping_rounds = rounds(1024, 512),
            .round_edges = 1 << 18};
  }
  // On a tiny graph, further workgroups would only cost their barriers.
  const u32 threads = nodes + edges < 1024 ? 1 : traits.compute_units;
  // The thread pool learns from the first workgroups whether a phase is worth waking the other threads for.
  return {
      .group = 1,
      .groups = threads == 1 ? 1 : 16 * threads,
      .search_groups = threads == 1 ? 1 : std::max(2 * threads, 16U),  // Thin steps pay for each.
      // Two threads lose more by passing a thin frontier's cache lines between them than they gain.
      .alone_edges = threads <= 2 ? 1U << 14 : 1U << 10,
      .thin_edges = thin_edges(1 << 14, 16),
      .pull_factor = 15,
      .batch_pull_factor = 6,
      .chunk_keys = chunk_keys(threads, 1024),
      .fewest_batched = 16,
      .batch_bytes = batch_bytes,
      .batch_sweeps = 1.0 / 40,
      .least_trimmed = 1 << 14,
      .trim_patience = 3 * threads,
      // Contraction is about as much work as Tarjan's search of the whole graph, but the threads share it.
      .least_contracted = threads == 1 ? ~u32{0} : static_cast<u32>((nodes * 3 / 2 + (1 << 17)) / threads),
      .most_rounds = threads <= 4 || nodes + edges < 1 << 16 ? 0 : rounds(32, 1 << 14),
      .most_passes = 5 + threads,
      .round_edges = 400 * threads,
      .alone_entries = threads == 1 ? ~u32{0} : 256,
      // Longer rows make the workgroups' shares of a round less even.
      .stepping_groups = threads == 1 ? 1 : (edges / 16 > nodes ? 8 : 4) * threads};
}

}  // namespace lockstep::graph
