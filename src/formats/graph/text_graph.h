// Reads a graph from any of the text formats.
#pragma once

#include "formats/graph/input_stream.h"
#include "support/thread_pool.h"

namespace lockstep::formats {

/// The text held at once is two blocks. Each is cut into stretches, which threads parse.
struct TextSizes {
  std::size_t block_bytes = 8 << 20;
  std::size_t stretch_bytes = 256 << 10;
};

GraphFile read_text_graph(InputStream& input, const GraphFileOptions& options, ThreadPool& pool,
                          const TextSizes& sizes = {});

}  // namespace lockstep::formats
