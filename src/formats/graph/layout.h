// What the start of a graph file says about the rest of it.
#pragma once

#include <lockstep/graph_file.h>

#include "formats/graph/fields.h"

namespace lockstep::formats {

struct Line {
  std::string_view text;
  u64 number = 0;
};

/// The first lines of a file.
struct FileStart {
  std::string path;
  std::vector<Line> lines;
  bool is_whole_file = false;

  SourceLocation locate(const Line& line) const { return line_location(path, line.number, line.text); }
};

enum class SkippedAs : u8 { Title, Header, RepeatedHeader, Comment };

/// A line that was skipped, but that may be an edge after all if `name` turns out to be a node.
struct SkippedLine {
  std::string name;
  SkippedAs kind = SkippedAs::Comment;
  SourceLocation location;
};

/// A first row that was read as an edge, but that may be a header.
struct FirstEdge {
  std::vector<std::string> fields;
  SourceLocation location;
};

/// The counts in a header or a comment.
struct Announced {
  u64 nodes = 0;
  u64 edges = 0;
  SourceLocation location;
};

struct Layout {
  GraphFormat format = GraphFormat::Edges;
  u64 skipped_lines = 0;  ///< Before the edges start.
  bool is_undirected = false;

  Dialect dialect;
  bool has_names = false;
  u32 source_column = 0;
  u32 target_column = 1;
  u32 label_column = 2;
  u32 weight_column = 2;
  bool has_evident_labels = false;
  std::optional<u32> direction_column;  ///< Gephi's `Type`.
  bool has_dictionaries = false;        ///< NetworkX's, in the third column and on.
  std::vector<std::string> column_names;

  std::size_t least_fields = 2;
  std::size_t most_fields = ~std::size_t{0};
  std::size_t most_fields_with_columns = ~std::size_t{0};  ///< What `--columns` by numbers would allow.
  std::string header_line;                                 ///< Files that were joined repeat it.
  std::string first_row;

  // What the options leave open, and only the rest of the file can settle.
  std::vector<SkippedLine> headings;
  std::optional<FirstEdge> first_edge;
  bool doubts_comments = false;
  bool doubts_quotes = false;

  std::optional<Announced> declared;   ///< In a table's comments.
  std::optional<Announced> announced;  ///< In the other formats, whose nodes are 1 to `nodes`.
  char edge_letter = 0;                ///< DIMACS: what an edge's line starts with.
  u32 node_fields = 0;                 ///< METIS: the size and weights before a node's neighbours.
  u32 fields_per_neighbour = 1;        ///< METIS: 2 with edge weights.
};

/// The refusal of a row whose dictionary is not in the third column.
inline constexpr std::string_view late_dictionary =
    "more than two fields stand before NetworkX's dictionary, so a name seems to hold the separator";
inline constexpr std::string_view late_dictionary_fix =
    "write the file with `delimiter='\\t'`, or put double quotes around such names.";

/// `text` is the file's first block.
Layout detect_layout(const std::string& path, std::string_view text, bool is_whole_file,
                     const GraphFileOptions& options);

/// For edge lists, CSV and TSV: the separator, the header, the columns, and whether ids are numbers.
Layout detect_table_layout(const FileStart& start, const GraphFileOptions& options);

}  // namespace lockstep::formats
