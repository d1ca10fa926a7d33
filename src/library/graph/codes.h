// The error codes of graphs and searches. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode malformed_graph{"G001", ErrorKind::BadInput, "Offsets, targets or labels that do not make a graph"};
inline constexpr ErrorCode graph_too_large{"G002", ErrorKind::BadInput, "A graph with more nodes or edges than the limits allow"};
inline constexpr ErrorCode no_such_node{"G003", ErrorKind::BadInput, "A node that the graph does not have"};
inline constexpr ErrorCode no_such_label{"G004", ErrorKind::BadInput, "A label that the graph does not have"};
inline constexpr ErrorCode wrong_bitset{"G005", ErrorKind::BadInput, "A bitset of the wrong length, or with bits past its end"};
inline constexpr ErrorCode graph_has_cycle{"G006", ErrorKind::BadInput, "A topological order of a graph that has a cycle"};
inline constexpr ErrorCode bad_weight{"G007", ErrorKind::BadInput, "A weight that is negative or missing, where paths are weighted"};
// clang-format on

}  // namespace lockstep::codes
