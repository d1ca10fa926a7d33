#include "library/graph/kernel_set.h"

#include <fmt/core.h>

#include "text/embedded_program.h"

namespace lockstep::graph {
namespace {

struct Source {
  std::string_view file;
  std::string_view kernel;  ///< A format of the group, the filter and the type of a row's words.
};

constexpr std::array<Source, 6> sources = {{
    {"search.lk", "persistent_bfs<{0}, {1}>"},
    {"batch.lk", "persistent_bfs_batch<{0}, {1}, {2}>"},
    {"collect.lk", "collect<{0}>"},
    {"path.lk", "trace_path<{0}, {1}>"},
    {"components.lk", "components<{0}, {1}>"},
    {"dataflow.lk", "dataflow<{0}, {1}>"},
}};

}  // namespace

Program graph_program(KernelName name, u32 group, Filter filter) {
  const Source& source = sources[static_cast<std::size_t>(name)];
  const std::string path = fmt::format("library/graph/kernels/{}", source.file);
  const std::string kernel =
      fmt::format(fmt::runtime(source.kernel), group, static_cast<u32>(filter), group == 1 ? "u64" : "u32");
  return embedded_program(path, kernel);
}

const Kernel& KernelSet::get(KernelName name, u32 group, Filter filter) {
  const std::scoped_lock lock(mutex_);
  const std::tuple key(name, group, filter);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  return kernels_.emplace(key, device_.load(graph_program(name, group, filter))).first->second;
}

void KernelSet::record_set(CommandList& list, const Buffer<u32>& members, const Buffer<u32>& set) {
  const std::scoped_lock lock(mutex_);
  algorithms_.from_indices(list, members, set);
}

}  // namespace lockstep::graph
