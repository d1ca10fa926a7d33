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

/// A row at the top that only the whole file can show to be a heading or an edge: a heading's words are no
/// node's name.
struct DoubtfulRow {
  std::array<std::string, 2> names;
  bool is_skipped = false;
  SourceLocation location;
};

/// What a header announces. The nodes are 1 to `nodes`.
struct Announced {
  u64 nodes = 0;
  u64 edges = 0;
  SourceLocation location;
};

struct Layout {
  GraphFormat format = GraphFormat::Edges;
  u64 skipped_lines = 0;  ///< Before the edges start.
  bool is_undirected = false;

  char separator = blanks;
  bool has_names = false;
  u32 source_column = 0;
  u32 target_column = 1;
  u32 label_column = 2;
  std::size_t least_fields = 2;
  std::size_t most_fields = ~std::size_t{0};
  std::vector<DoubtfulRow> doubtful_rows;

  std::optional<Announced> announced;
  char edge_letter = 0;          ///< DIMACS: what an edge's line starts with.
  u32 node_fields = 0;           ///< METIS: the size and weights before a node's neighbours.
  u32 fields_per_neighbour = 1;  ///< METIS: 2 with edge weights.
};

/// `text` is the file's first block.
Layout detect_layout(const std::string& path, std::string_view text, bool is_whole_file,
                     const GraphFileOptions& options);

/// For edge lists, CSV and TSV: the separator, the header, and whether ids are numbers.
Layout detect_table_layout(const FileStart& start, const GraphFileOptions& options);

}  // namespace lockstep::formats
