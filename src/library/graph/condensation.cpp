// The graph of the strong components.
#include "library/graph/adjacency.h"
#include "library/graph/engine.h"

namespace lockstep::graph {
namespace {

struct HostRows {
  std::vector<u32> offsets;
  std::vector<u32> ends;
};

template <class Array>
HostRows transposed(Call& call, const Array& offsets, const Array& ends) {
  HostRows rows{large_vector<u32>(offsets.size()), large_vector<u32>(ends.size())};
  kit::Launch(call.kernels().get("condensation.lk", "transpose"), {{"offsets", offsets},
                                                                   {"ends", ends},
                                                                   {"new_offsets", into(rows.offsets)},
                                                                   {"new_ends", into(rows.ends)}})
      .run();
  return rows;
}

}  // namespace
}  // namespace lockstep::graph

lockstep::Condensation lockstep::Graph::condensation(const Traversal& traversal) const {
  using graph::Role;
  std::vector<u32> components = strong_components(traversal.within);
  graph::Call call(engine_->for_serial_steps(), traversal.direction, traversal.within);
  const Buffer<u32> firsts = call.buffer(Role::Work0, node_count());
  const Buffer<u32> offsets = call.buffer(Role::Work1, u64{node_count()} + 1);
  const Buffer<u32> sources = call.buffer(Role::Rows, call.edge_count());
  const std::vector<u32> census =
      kit::Launch(call.serial_kernel("condensation.lk", "list_entering"), {{"view", call.view()},
                                                                           {"components", into(components)},
                                                                           {"firsts", firsts},
                                                                           {"offsets", offsets},
                                                                           {"sources", sources}})
          .run()
          .get<u32>("census");
  const u64 count = census[graph::census_word::OpenNodes];

  const auto rows = std::make_shared<std::array<graph::HostRows, 2>>();
  auto& [outgoing, incoming] = *rows;
  outgoing = graph::transposed(call, offsets.slice(0, count + 1),
                               sources.slice(0, census[graph::census_word::OpenEdges]));
  incoming = graph::transposed(call, outgoing.offsets, outgoing.ends);
  return {std::move(components), firsts.slice(0, count).read(),
          graph::AdjacencyAccess::adopt({outgoing.offsets, outgoing.ends}, {incoming.offsets, incoming.ends},
                                        rows)};
}
