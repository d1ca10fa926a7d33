// What only the whole of a table can show: whether its doubtful lines were taken rightly, and whether it
// holds what its comments declare.
#pragma once

#include "formats/graph/edge_parser.h"

namespace lockstep::formats {

/// Each throws if the file can be read in another way too. The stretches' ends must be numbered.
void check_first_edge(const Layout& layout, const GraphFile& file);
void check_skipped_lines(std::span<const SkippedLine> lines, const Names& nodes);
void check_quoted_names(std::span<const Stretch> stretches, const Names& nodes, const std::string& path);

void check_declared_counts(const Announced& declared, const GraphFile& file);

}  // namespace lockstep::formats
