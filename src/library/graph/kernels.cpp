#include "library/graph/kernels.h"

#include <lockstep/graph.h>

#include "library/kit/embedded.h"

namespace lockstep::graph {
namespace {

kit::Library kernel_library() {
  return kit::embedded_library("library/graph/kernels", {
                                                            {"NO_NODE", unreached},
                                                            {"ALL_EDGES", Filter::AllEdges},
                                                            {"BY_MASK", Filter::ByMask},
                                                            {"BY_LABEL", Filter::ByLabel},
                                                            {"REACHED", summary_word::Reached},
                                                            {"HOPS", summary_word::Hops},
                                                            {"CHANGED", summary_word::Changed},
                                                            {"CONVERGED", summary_word::Converged},
                                                            {"SUMMARY", summary_words},
                                                            {"SEED_NODE", seed_word::Node},
                                                            {"SEED_WORDS", seed_word::Count},
                                                            {"PIECE", piece_edges},
                                                            {"SCALAR_ROW", most_scalar_row_words},
                                                            {"MOST_WORDS", most_row_words},
                                                        });
}

}  // namespace

Kernels::Kernels(const Device& device) : set_(device, kernel_library()), algorithms_(device) {}

const Kernel& Kernels::get(KernelName name, u32 group, Filter filter) {
  switch (name) {
    case KernelName::Search: return set_.get("search.lk", "persistent_bfs", {group, filter});
    case KernelName::Batch:
      return set_.get("batch.lk", "persistent_bfs_batch",
                      {group, filter, group == 1 ? Type::U64 : Type::U32});
    case KernelName::Collect: return set_.get("collect.lk", "collect", {group});
    case KernelName::Path: return set_.get("path.lk", "trace_path", {group, filter});
    case KernelName::Components: return set_.get("components.lk", "components", {group, filter});
    case KernelName::Dataflow: break;
  }
  return set_.get("dataflow.lk", "dataflow", {group, filter});
}

void Kernels::record_set(CommandList& list, const Buffer<u32>& members, const Buffer<u32>& set) {
  const std::scoped_lock lock(algorithms_mutex_);
  algorithms_.from_indices(list, members, set);
}

}  // namespace lockstep::graph
