// What the subcommands for graphs share: the file, how it is read, and the part of it that a question is
// about.
#pragma once

#include <lockstep/graph.h>
#include <lockstep/graph_file.h>

#include <set>

#include "cli/command.h"
#include "cli/json.h"

namespace lockstep::cli {

inline constexpr Option backward_option{"--backward", "", "Follow edges from target to source"};

/// The graph's file, then a subcommand's own options, and then those that all of them have.
std::vector<Option> graph_options(std::initializer_list<Option> own);

/// The graph of a command line.
class GraphInput {
 public:
  /// `how` has what the subcommand's own options say of reading.
  explicit GraphInput(const Options& options, GraphFileOptions how = {});

  const GraphFile& file() const { return file_; }
  /// Safe to print.
  std::string name_of(u32 node) const;
  /// The first few, with a count of the others.
  std::string names_of(std::span<const u32> nodes) const;

  /// The nodes in all the lists of an option.
  std::vector<u32> nodes_in(std::string_view option);
  std::vector<std::vector<u32>> queries_in(const std::string& path);
  /// From `--labels` and `--avoid`.
  const Subgraph& subgraph() const { return within_; }
  /// For a subcommand with `backward_option`.
  Traversal traversal() const;

  /// On the device of `--device`, for one pass over the graph.
  Graph place() const;

  /// A line about the graph, and about the columns that it was taken from.
  std::string summary() const;
  /// The same as members of the object.
  void describe(JsonPrinter& json) const;

 private:
  MissingName on_missing(std::string_view word);

  const Options& options_;
  GraphFile file_;
  std::set<std::string> missing_;
  Subgraph within_;
};

}  // namespace lockstep::cli
