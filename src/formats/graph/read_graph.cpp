#include "formats/graph/codes.h"
#include "formats/graph/foreign_formats.h"
#include "formats/graph/markup_graph.h"
#include "formats/graph/saved_graph.h"
#include "formats/graph/text_graph.h"
#include "library/graph/codes.h"
#include "support/audience.h"
#include "support/text.h"

namespace lockstep {
namespace {

GraphFile read_unsaved(formats::InputStream& input, const GraphFileOptions& options, ThreadPool& pool) {
  const GraphFormat format = options.format == GraphFormat::Detect
                                 ? formats::detect_markup(input, options.columns.empty())
                                 : options.format;
  if (format != GraphFormat::Dot && format != GraphFormat::GraphMl) {
    if (options.name_from.empty()) return formats::read_text_graph(input, options, pool);
    throw Error(codes::bad_columns, "only the nodes of DOT and GraphML have attributes to be named by",
                "leave out `--name-from`.", {.file = input.path()});
  }
  if (!options.columns.empty()) {
    throw Error(codes::bad_columns, "DOT and GraphML have no columns to choose",
                "name an attribute with `--label-from`, or give `--format edges` if this is a table.",
                {.file = input.path()});
  }
  formats::MarkupGraph graph(input.path(), options);
  format == GraphFormat::Dot ? formats::read_dot(input, graph) : formats::read_graphml(input, graph);
  return std::move(graph).finish(pool);
}

GraphFile read_saved(formats::InputStream& input, const GraphFileOptions& options, ThreadPool& pool) {
  if (!options.columns.empty() || !(options.label_from + options.weight_from + options.name_from).empty()) {
    throw Error(codes::bad_columns, "a saved graph has no columns or attributes to choose",
                "leave that out, or give it with the original file.", {.file = input.path()});
  }
  GraphFile file = formats::open_saved_graph(input, pool);
  if (options.weights &&
      file.adjacency.outgoing().weights.size() != file.adjacency.outgoing().targets.size()) {
    throw Error(codes::bad_weight, "the saved graph has no weights",
                "save it again from the original file, with `--weighted`.", {.file = input.path()});
  }
  if (options.undirected) file.adjacency = file.adjacency.undirected(options.threads);
  return file;
}

}  // namespace

GraphFile read_graph(const std::string& path, const GraphFileOptions& options) {
  if (const char separator = options.separator.value_or(',');
      std::string_view("\t ,;|:").find(separator) == std::string_view::npos) {
    throw Error(codes::bad_columns, in_quotes({&separator, 1}) + " cannot separate fields",
                "give a tab, a space, `,`, `;`, `|` or `:`.");
  }
  formats::InputStream input(path);
  const auto audience = std::make_shared<const Audience>(Audience::of_file(path));
  ThreadPool pool(options.threads);
  GraphFile file = input.starts_with(formats::saved_graph_signature) ? read_saved(input, options, pool)
                                                                     : read_unsaved(input, options, pool);
  file.audience = audience;
  return file;
}

}  // namespace lockstep
