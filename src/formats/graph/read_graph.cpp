#include "formats/graph/saved_graph.h"
#include "formats/graph/text_graph.h"

namespace lockstep {

GraphFile read_graph(const std::string& path, const GraphFileOptions& options) {
  formats::InputStream input(path);
  ThreadPool pool(options.threads);
  if (!input.starts_with(formats::saved_graph_signature))
    return formats::read_text_graph(input, options, pool);
  GraphFile file = formats::open_saved_graph(input, pool);
  if (options.undirected) file.adjacency = file.adjacency.undirected(options.threads);
  return file;
}

}  // namespace lockstep
