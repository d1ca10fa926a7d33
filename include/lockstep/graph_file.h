// Graph files, and the ids that they use. docs/graph-files.md describes the formats.
#pragma once

#include <lockstep/adjacency.h>

#include <functional>
#include <vector>

namespace lockstep {

class Audience;

namespace formats {
struct NamesAccess;
}

/// What a file calls its nodes, or its labels. Those of a text are numbered in ascending order: of value if
/// they are numbers, and else of bytes. A saved graph keeps the order that it had. Copies share the contents.
class Names {
 public:
  u32 size() const { return size_; }
  bool are_numbers() const { return ends_.empty(); }

  /// Throws `std::out_of_range` unless `index` is below `size()`.
  std::string operator[](u32 index) const;
  std::optional<u32> find(std::string_view name) const;

 private:
  friend formats::NamesAccess;
  std::string_view text_at(u32 index) const;

  // With neither numbers nor text, the names are 1 to `size_`.
  u32 size_ = 0;
  std::span<const u64> numbers_;
  std::span<const u64> ends_;  // Of each name in `text_`.
  std::string_view text_;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<const std::vector<u32>> ascending_;  // The indices by name. Null if they are in that order.
};

struct TableColumn {
  u32 number = 0;    ///< From 1.
  std::string name;  ///< Empty unless a header gives one.
};

/// The columns that were taken from an edge list, CSV or TSV.
struct TableColumns {
  TableColumn source;
  TableColumn target;
  std::optional<TableColumn> label;  ///< If labels were read.
  std::optional<TableColumn>
      direction;         ///< Gephi's `Type`, which says of each edge whether it is undirected.
  char separator = ' ';  ///< A space stands for any run of spaces and tabs.
  std::optional<TableColumn> weight = {};  ///< If weights were read.
};

struct GraphFile {
  Adjacency adjacency;
  Names nodes;
  Names labels;                         ///< Empty unless labels were read.
  u64 listed_edges = 0;                 ///< As the file counts them: an undirected edge once.
  std::optional<TableColumns> columns;  ///< Unset unless the file is a table.
  /// Who may read the file, and so what `save_graph` makes of it. Null: everyone.
  std::shared_ptr<const Audience> audience;
  /// An attribute, such as `label`, that seems to hold the nodes' names, though their ids were taken.
  std::string unused_names = {};
};

enum class GraphFormat : u8 { Detect, Edges, Csv, Tsv, MatrixMarket, Dimacs, Metis, Dot, GraphMl };

struct ReadProgress {
  u64 bytes = 0;
  u64 total_bytes = 0;  ///< 0 for a pipe.
};

struct GraphFileOptions {
  GraphFormat format = GraphFormat::Detect;
  std::optional<bool> header;  ///< Whether an edge list's first row names its columns. Unset: detect it.
  bool names = false;          ///< An edge list's ids are text, even where they look like numbers.
  bool labels = false;         ///< Read each edge's label too.
  bool undirected = false;     ///< Each edge leads both ways, whatever the file says.
  u32 threads = 0;             ///< 0: as many as the process may run.
  std::function<void(const ReadProgress&)> progress;  ///< Called on the caller's thread.
  /// Those of an edge list's source, target and perhaps label: names in its header, or numbers from 1.
  std::vector<std::string> columns;
  std::optional<char> separator;  ///< A space stands for any run of spaces and tabs. Unset: detect it.
  /// Whether a line that starts with `#` or `%` is a comment. Unset: it is, and one like an edge is refused.
  std::optional<bool> comments;
  /// Whether double quotes enclose a field. Unset: they do, and a TSV with `"a"` and `a` is refused.
  std::optional<bool> quotes;
  bool ignore_counts = false;  ///< Do not check the counts in SNAP's or KONECT's comments.
  bool weights = false;        ///< Read each edge's weight too, which must be a number of 0 or more.
  /// Without `labels`, read them all the same if the file plainly has some. An edge may then lack one.
  bool evident_labels = false;
  /// The column, by its name or its number from 1, or the attribute in DOT and GraphML. Empty: detect it.
  std::string label_from;
  std::string weight_from;
  std::string name_from;  ///< In DOT and GraphML, the attribute that names the nodes in place of their ids.
};

/// Reads any of the formats, gzipped or not, or opens a saved graph. Throws `Error`, with the line, for
/// anything that is malformed or can be read in two ways.
GraphFile read_graph(const std::string& path, const GraphFileOptions& options = {});

/// Writes the binary form, which `read_graph` opens without parsing. Replaces no file but a saved graph.
void save_graph(const std::string& path, const GraphFile& graph);

/// Is told of a name that the graph does not have, which is then skipped.
using MissingName = std::function<void(std::string_view name)>;

/// The nodes or labels in a list such as `A,B`, `A B` or `"Paris, TX";B`. In what is no name as it stands,
/// `*` matches any text: `load_*`. Without `on_missing`, these throw `Error` for one that the file does not
/// have.
std::vector<u32> find_nodes(const GraphFile& graph, std::string_view list,
                            const MissingName& on_missing = {});
std::vector<u32> find_labels(const GraphFile& graph, std::string_view list,
                             const MissingName& on_missing = {});

/// Reads one list of nodes from each line that is neither blank nor a comment.
std::vector<std::vector<u32>> read_queries(const std::string& path, const GraphFile& graph,
                                           const MissingName& on_missing = {});

}  // namespace lockstep
