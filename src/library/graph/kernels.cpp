#include "library/graph/kernels.h"

#include <lockstep/graph.h>

#include <algorithm>

#include "library/kit/embedded.h"
#include "support/fork.h"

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
                                                            {"OPEN_NODES", census_word::OpenNodes},
                                                            {"OPEN_EDGES", census_word::OpenEdges},
                                                            {"MUTUAL_NODES", census_word::MutualNodes},
                                                            {"PIVOT", census_word::Pivot},
                                                            {"CENSUS", census_word::Count},
                                                            {"PLACED", order_word::Placed},
                                                            {"LEVEL_COUNT", order_word::Levels},
                                                            {"ORDER_OUTCOME", order_word::Count},
                                                            {"BAD_EDGE", survey_word::BadEdge},
                                                            {"WEIGHT_BYTES", survey_word::WeightBytes},
                                                            {"SAMPLED", survey_word::Sampled},
                                                            {"LOGARITHMS", survey_word::Logarithms},
                                                            {"SURVEY", survey_word::Count},
                                                        });
}

}  // namespace

Kernels::Kernels(const Device& device) : set_(device, kernel_library()) {}

std::shared_ptr<Kernels> Kernels::shared_on(const Device& device) {
  struct Registry {
    std::mutex mutex;
    std::vector<std::weak_ptr<Kernels>> in_use;
    std::shared_ptr<Kernels> latest;  // For programs that drop each graph before they make the next.
  };
  static Registry& registry = *new Registry;  // A device must not close among the destructors at exit.

  // Whatever may close a device is dropped after the lock.
  std::vector<std::shared_ptr<Kernels>> seen;
  const ForkSafeLock lock(registry.mutex);
  std::erase_if(registry.in_use, [&](const auto& kernels) {
    seen.push_back(kernels.lock());
    return seen.back() == nullptr;
  });
  const auto found =
      std::ranges::find_if(seen, [&](const auto& kernels) { return kernels && kernels->device() == device; });
  std::shared_ptr<Kernels> kernels = found != seen.end() ? *found : std::make_shared<Kernels>(device);
  if (found == seen.end()) registry.in_use.push_back(kernels);
  // A GPU holds too much to be kept open for a graph that may never come.
  if (device.traits().kind == DeviceKind::Cpu) registry.latest = kernels;
  return kernels;
}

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

std::shared_ptr<Kernels> Kernels::on_host() {
  const ForkSafeLock lock(mutex_);
  if (!host_) host_ = std::make_shared<Kernels>(open_device("cpu", device().options()));
  return host_;
}

Kernels::Blocks::Blocks(Kernels& kernels) : kernels_(kernels) {
  const ForkSafeLock lock(kernels.mutex_);
  if (kernels.idle_blocks_.empty()) kernels.idle_blocks_.emplace_back(kernels.device());
  borrowed_.splice(borrowed_.end(), kernels.idle_blocks_, kernels.idle_blocks_.begin());
}

Kernels::Blocks::~Blocks() {
  // These outlive the graph, so they are kept only without the room of a large sort.
  constexpr u64 most_kept_bytes = 1 << 20;
  if (borrowed_.front().scratch_bytes() > most_kept_bytes) return;
  const ForkSafeLock lock(kernels_.mutex_);
  kernels_.idle_blocks_.splice(kernels_.idle_blocks_.begin(), borrowed_);
}

}  // namespace lockstep::graph
