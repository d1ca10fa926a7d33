#include "library/graph/engine.h"

namespace lockstep {
namespace {

/// `Tree` in kernels/dominators.lk.
struct Tree {
  Buffer<u32> nodes, parents, semis;
  Buffer<u64> links, stack;
  LOCKSTEP_FIELDS(nodes, parents, semis, links, stack)
};

}  // namespace

std::vector<u32> Graph::dominators(u32 root, const Traversal& traversal) const {
  using graph::Role;
  graph::Call call(engine_->for_serial_steps(), traversal.direction, traversal.within);
  call.check_nodes({&root, 1});
  const u64 numbers = u64{node_count()} + 1;
  const Tree tree{call.buffer(Role::Work0, numbers), call.buffer(Role::Work1, numbers),
                  call.buffer(Role::Work2, numbers), call.buffer<u64>(Role::Queue, numbers),
                  call.buffer<u64>(Role::Stack, 2 * numbers)};
  return call.fetch<u32>(Role::Labels, node_count(), [&](const Buffer<u32>& to) {
    kit::Launch(call.serial_kernel("dominators.lk", "dominators"),
                {{"view", call.view()}, {"root", root}, {"dominators", to}, {"tree", tree}})
        .record(call.list());
  });
}

}  // namespace lockstep
