// The binary form of a graph: a header, and then its arrays as they lie in memory.
#pragma once

#include "formats/graph/input_stream.h"
#include "support/thread_pool.h"

namespace lockstep::formats {

inline constexpr std::string_view saved_graph_signature = "\x89LKGRAPH";

/// Checks every index and the checksum, so that neither damage nor a forged file leads outside the arrays.
GraphFile open_saved_graph(InputStream& input, ThreadPool& pool);

}  // namespace lockstep::formats
