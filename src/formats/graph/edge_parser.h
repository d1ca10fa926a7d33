// Turns a stretch of whole lines into edges. Threads parse different stretches at once.
#pragma once

#include "formats/graph/codes.h"
#include "formats/graph/layout.h"
#include "formats/graph/names.h"

namespace lockstep::formats {

inline constexpr std::string_view comment_fix =
    "give `--no-comments` if such lines are edges, or `--comments` if they are comments.";

/// A `SkippedLine` whose place in the file is not known yet.
struct DoubtfulLine {
  u64 line_in_stretch;
  std::string text;
  std::string name;
  SkippedAs kind;
};

/// The edges of one stretch. An end is the file's number, or a name's ticket, until the nodes are numbered.
struct Stretch {
  std::vector<u32> ends;       ///< All the sources, then all the targets.
  std::vector<u64> wide_ends;  ///< In place of `ends`, if one needs more than 32 bits.
  std::vector<u32> labels;
  std::vector<f64> weights;
  std::vector<u32> undirected_edges;  ///< Those that their own rows call undirected.
  std::vector<u32> quoted_ends;       ///< A copy of each end that stood in quotes, if the layout doubts them.
  std::vector<DoubtfulLine> doubtful_lines;
  u64 largest_end = 0;
  u64 lines = 0;
  u64 rows = 0;  ///< METIS: the nodes that it describes. Its sources count these from 0.

  std::size_t edge_count() const { return (ends.size() + wide_ends.size()) / 2; }
};

/// Thrown by `EdgeParser`, which does not know where in the file its stretch starts.
struct BadLine {
  u64 line_in_stretch;
  std::string text;
  std::string message;
  std::string fix;
  const ErrorCode* code = &codes::bad_graph_line;
};

class EdgeParser {
 public:
  /// Without `labels`, the label's column is ignored.
  EdgeParser(const Layout& layout, const GraphFileOptions& options, NameCollector& names,
             NameCollector* labels);

  /// `text` is part of a block of `LineBlocks`.
  Stretch parse(std::string_view text);

 private:
  void parse_plain_edges(std::string_view& text);
  void parse_edge();
  void parse_metis_row();
  bool is_dimacs_edge() const;
  bool has_ends() const;
  void check_comment();
  void doubt(u32 column, SkippedAs kind);
  void check_end_comment() const;
  [[noreturn]] void refuse_missing_end() const;
  [[noreturn]] void refuse_width() const;
  u64 parse_end(std::string_view field);
  void add_label(std::string_view field);
  void add_weight(std::string_view field);
  [[noreturn]] void fail(std::string message, std::string fix) const;

  const Layout& layout_;
  NameCollector& names_;
  NameCollector* labels_;
  bool needs_labels_;
  bool reads_weights_;
  bool has_plain_edges_;

  Fields fields_;
  std::string_view line_;
  std::vector<u64> sources_;
  std::vector<u64> targets_;
  NameList end_names_;  // With names, the sources and targets index these until the stretch ends.
  NameList label_names_;
  Stretch stretch_;
};

}  // namespace lockstep::formats
