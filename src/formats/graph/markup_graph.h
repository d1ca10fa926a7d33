// Graphs in DOT and GraphML, whose nodes and edges are declared one by one, with attributes.
#pragma once

#include <set>
#include <unordered_map>

#include "formats/graph/input_stream.h"
#include "support/thread_pool.h"

namespace lockstep::formats {

/// Collects what a parser finds, and numbers it as the nodes of a table are numbered.
class MarkupGraph {
 public:
  struct Edge {
    u32 source;
    u32 target;
    bool is_undirected;
    std::string_view label;   ///< Empty if it has none.
    std::string_view weight;  ///< Likewise.
    u32 line = 0;
  };

  MarkupGraph(std::string path, const GraphFileOptions& options);

  /// The attributes to look up. One that is not wanted is empty.
  const std::string& label_attribute() const { return label_attribute_; }
  const std::string& weight_attribute() const { return weight_attribute_; }
  const std::string& name_attribute() const { return options_.name_from; }

  enum class Owner : u8 { Node, Edge };
  /// Notes an attribute that the file has, for messages.
  void declare(Owner owner, std::string_view attribute) {
    attributes_.at(static_cast<u8>(owner)).emplace(attribute);
  }

  /// The node with this id, which is added at its first mention.
  u32 node(std::string_view id);
  const std::string& id_of(u32 node) const { return *ids_[node]; }
  u32 node_count() const { return static_cast<u32>(ids_.size()); }
  void set_name(u32 node, std::string name);
  void add(const Edge& edge);
  /// Decides for a graph without edges.
  void set_default_direction(bool is_undirected) { is_undirected_by_default_ = is_undirected; }

  void report_progress(const InputStream& input) const;
  /// F030.
  Error malformed(std::string message, std::string fix, u32 line = 0) const;

  GraphFile finish(ThreadPool& pool) &&;

 private:
  std::vector<std::string> take_names();
  Error absent(Owner owner, const std::string& attribute, std::string_view flag) const;

  std::string path_;
  const GraphFileOptions& options_;
  std::string label_attribute_;
  std::string weight_attribute_;
  std::array<std::set<std::string>, 2> attributes_;  // By `Owner`.
  std::unordered_map<std::string, u32> node_of_id_;
  std::vector<const std::string*> ids_;
  std::vector<std::string> names_;  // It may end early, and a node without a name has an empty one.
  std::unordered_map<std::string, u32> label_of_text_;
  std::vector<u32> sources_, targets_, labels_;
  std::vector<f64> weights_;
  std::vector<u32> undirected_edges_;
  bool is_undirected_by_default_ = false;
};

/// Through Graphviz's cgraph.
void read_dot(InputStream& input, MarkupGraph& graph);

/// Through libxml2.
void read_graphml(InputStream& input, MarkupGraph& graph);

}  // namespace lockstep::formats
