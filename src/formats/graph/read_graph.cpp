#include "formats/graph/codes.h"
#include "formats/graph/saved_graph.h"
#include "formats/graph/text_graph.h"
#include "support/audience.h"
#include "support/text.h"

namespace lockstep {

GraphFile read_graph(const std::string& path, const GraphFileOptions& options) {
  if (const char separator = options.separator.value_or(',');
      std::string_view("\t ,;|:").find(separator) == std::string_view::npos) {
    throw Error(codes::bad_columns, in_quotes({&separator, 1}) + " cannot separate fields",
                "give a tab, a space, `,`, `;`, `|` or `:`.");
  }
  formats::InputStream input(path);
  const auto audience = std::make_shared<const Audience>(Audience::of_file(path));
  ThreadPool pool(options.threads);
  const bool is_saved = input.starts_with(formats::saved_graph_signature);
  if (is_saved && !options.columns.empty()) {
    throw Error(codes::bad_columns, "a saved graph has no columns to choose",
                "leave out `--columns`, or give it with the original file.", {.file = path});
  }
  GraphFile file =
      is_saved ? formats::open_saved_graph(input, pool) : formats::read_text_graph(input, options, pool);
  if (is_saved && options.undirected) file.adjacency = file.adjacency.undirected(options.threads);
  file.audience = audience;
  return file;
}

}  // namespace lockstep
