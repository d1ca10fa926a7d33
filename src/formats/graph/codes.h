// The error codes of graph files. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode bad_graph_line{"F020", ErrorKind::BadInput, "A line of a graph file that its format does not allow"};
inline constexpr ErrorCode bad_graph_header{"F021", ErrorKind::BadInput, "A graph file whose header is missing, malformed or describes no graph"};
inline constexpr ErrorCode graph_count_mismatch{"F022", ErrorKind::BadInput, "A graph file that does not hold what its header announces"};
inline constexpr ErrorCode ambiguous_graph_file{"F023", ErrorKind::BadInput, "A graph file that can be read in two ways"};
inline constexpr ErrorCode graph_not_text{"F024", ErrorKind::BadInput, "A graph file that is empty, binary, UTF-16 or an archive"};
inline constexpr ErrorCode damaged_gzip{"F025", ErrorKind::BadInput, "A gzip file that is damaged or cut short"};
inline constexpr ErrorCode bad_saved_graph{"F026", ErrorKind::BadInput, "A saved graph that is damaged, cut short or of an unknown version"};
inline constexpr ErrorCode bad_name_list{"F027", ErrorKind::BadInput, "A list of nodes or labels, or a file of queries, that is empty or has an open quote"};
inline constexpr ErrorCode foreign_graph_format{"F028", ErrorKind::BadInput, "A graph file in a format that is not read, such as GML or GEXF"};
inline constexpr ErrorCode bad_columns{"F029", ErrorKind::BadInput, "A choice of columns, attributes or separator that is malformed, or that the graph file does not have"};
inline constexpr ErrorCode bad_graph_markup{"F030", ErrorKind::BadInput, "A DOT or GraphML file that is malformed, or is not one graph of plain edges"};
// clang-format on

}  // namespace lockstep::codes
