// The refusal of a topological order, for those who know the nodes by other names.
#pragma once

#include <lockstep/graph.h>

#include <functional>

namespace lockstep::graph {

/// G006, which shows what `Graph::find_cycle` has given. A long cycle is cut short.
Error cycle_error(std::span<const u32> cycle, Direction direction,
                  const std::function<std::string(u32)>& name_of, std::string fix);

}  // namespace lockstep::graph
