#include "formats/graph/markup_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "formats/graph/codes.h"
#include "formats/graph/fields.h"
#include "formats/graph/names.h"
#include "formats/graph/weights.h"
#include "library/graph/adjacency.h"
#include "library/graph/codes.h"
#include "support/text.h"

namespace lockstep::formats {
namespace {

// Sorts the values, and makes each element of the columns the index of its value again.
template <class Value>
Names sorted_names(std::vector<Value> values, std::initializer_list<std::vector<u32>*> columns) {
  std::vector<u32> ascending(values.size());
  std::iota(ascending.begin(), ascending.end(), 0);
  std::ranges::sort(ascending, {}, [&](u32 index) -> const Value& { return values[index]; });
  std::vector<u32> ranks(values.size());
  std::vector<Value> sorted;
  for (const u32 index : ascending) {
    ranks[index] = static_cast<u32>(sorted.size());
    sorted.push_back(std::move(values[index]));
  }
  for (std::vector<u32>* column : columns) {
    for (u32& index : *column) index = ranks[index];
  }
  return NamesAccess::of(std::move(sorted));
}

std::optional<std::vector<u64>> as_numbers(std::span<const std::string> names) {
  std::vector<u64> numbers;
  for (const std::string& name : names) {
    const std::optional<u64> number = whole_number(name);
    if (!number || has_leading_zero(name)) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

std::string chosen(bool is_wanted, const std::string& given, const char* usual) {
  return !is_wanted ? "" : given.empty() ? usual : given;
}

}  // namespace

MarkupGraph::MarkupGraph(std::string path, const GraphFileOptions& options)
    : path_(std::move(path)),
      options_(options),
      label_attribute_(chosen(options.labels || options.evident_labels, options.label_from, "label")),
      weight_attribute_(chosen(options.weights, options.weight_from, "weight")) {}

u32 MarkupGraph::node(std::string_view id) {
  const auto [entry, is_new] = node_of_id_.try_emplace(std::string(id), node_count());
  if (is_new) ids_.push_back(&entry->first);
  graph::check_graph_size(ids_.size(), sources_.size());
  return entry->second;
}

void MarkupGraph::set_name(u32 node, std::string name) {
  if (name.empty()) return;
  if (names_.size() <= node) names_.resize(node + 1);
  names_[node] = std::move(name);
}

void MarkupGraph::add(const Edge& edge) {
  if (!weight_attribute_.empty()) {
    const std::optional<f64> weight = read_weight(trim(edge.weight));
    if (!weight) {
      const auto name_of = [&](u32 node) {
        return in_quotes(node < names_.size() && !names_[node].empty() ? names_[node] : id_of(node));
      };
      throw Error(codes::bad_weight,
                  fmt::format("the edge from {} to {} {}", name_of(edge.source), name_of(edge.target),
                              weight_fault(trim(edge.weight))),
                  std::string(weight_fix), {.file = path_, .line = edge.line});
    }
    weights_.push_back(*weight);
  }
  if (!label_attribute_.empty())
    labels_.push_back(
        label_of_text_.try_emplace(std::string(edge.label), label_of_text_.size()).first->second);
  if (edge.is_undirected) undirected_edges_.push_back(sources_.size());
  sources_.push_back(edge.source);
  targets_.push_back(edge.target);
}

void MarkupGraph::report_progress(const InputStream& input) const {
  if (options_.progress) options_.progress(input.progress());
}

Error MarkupGraph::malformed(std::string message, std::string fix, u32 line) const {
  return {codes::bad_graph_markup, std::move(message), std::move(fix), {.file = path_, .line = line}};
}

Error MarkupGraph::absent(Owner owner, const std::string& attribute, std::string_view flag) const {
  constexpr std::size_t most_bytes = 200;
  std::string others;
  for (const std::string& other : attributes_.at(static_cast<u8>(owner))) {
    if (other != attribute && others.size() < most_bytes)
      others += (others.empty() ? "" : ", ") + in_quotes(other);
  }
  return {
      codes::bad_columns,
      fmt::format("no {} has the attribute {}", owner == Owner::Node ? "node" : "edge", in_quotes(attribute)),
      others.empty() ? "do without it, since they have no other."
                     : fmt::format("give `{}` one of those that they have: {}.", flag, others),
      {.file = path_}};
}

// Two nodes never become one: those that would share a name each get their id after it.
std::vector<std::string> MarkupGraph::take_names() {
  if (!name_attribute().empty() && names_.empty() && !ids_.empty())
    throw absent(Owner::Node, name_attribute(), "--name-from");
  const bool has_names = !names_.empty();
  names_.resize(ids_.size());
  for (u32 node = 0; node < node_count(); ++node) {
    if (names_[node].empty()) names_[node] = id_of(node);
  }
  if (!has_names) return std::move(names_);

  std::unordered_map<std::string, u32> uses;
  for (const std::string& name : names_) ++uses[name];
  for (u32 node = 0; node < node_count(); ++node) {
    if (uses[names_[node]] == 1) continue;
    names_[node] += '@' + id_of(node);
    if (!uses.try_emplace(names_[node], 1).second)
      throw malformed("two nodes would be named " + in_quotes(names_[node]), "leave out `--name-from`.");
  }
  return std::move(names_);
}

GraphFile MarkupGraph::finish(ThreadPool& pool) && {
  std::vector<std::string> names = take_names();
  std::optional<std::vector<u64>> numbers = options_.names ? std::nullopt : as_numbers(names);
  Names nodes = numbers ? sorted_names(*std::move(numbers), {&sources_, &targets_})
                        : sorted_names(std::move(names), {&sources_, &targets_});

  if (label_of_text_.size() == 1 && label_of_text_.contains("")) {
    if (options_.labels) throw absent(Owner::Edge, label_attribute_, "--label-from");
    label_of_text_.clear();
    labels_.clear();
  }
  std::vector<std::string> texts(label_of_text_.size());
  for (const auto& [text, label] : label_of_text_) texts[label] = text;
  Names labels = sorted_names(std::move(texts), {&labels_});

  const u64 listed = sources_.size();
  const bool is_undirected =
      options_.undirected || (listed == 0 ? is_undirected_by_default_ : undirected_edges_.size() == listed);
  if (is_undirected) undirected_edges_.clear();
  for (const u32 edge : undirected_edges_) {
    sources_.push_back(targets_[edge]);
    targets_.push_back(sources_[edge]);
    if (!labels_.empty()) labels_.push_back(labels_[edge]);
    if (!weights_.empty()) weights_.push_back(weights_[edge]);
  }
  const EdgeList edges{sources_, targets_, labels_, weights_};
  GraphFile file{graph::build_adjacency(nodes.size(), {&edges, 1}, is_undirected, pool), std::move(nodes),
                 std::move(labels), listed};
  for (const char* usual : {"label", "name"}) {
    if (name_attribute().empty() && attributes_.front().contains(usual)) file.unused_names = usual;
  }
  return file;
}

}  // namespace lockstep::formats
