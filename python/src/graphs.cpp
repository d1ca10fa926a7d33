// Python lets one thread at a time use each graph.
#include "graphs.h"

#include <nanobind/stl/vector.h>

#include "formats/graph/names.h"
#include "formats/graph/wildcards.h"
#include "library/graph/adjacency.h"
#include "library/graph/engine.h"

namespace lockstep::python {
namespace {

std::vector<u32> words_of(nb::handle array) { return unpack<u32>(HostBytes(array).as()); }

/// Keeps the arrays of `Csr` or `EdgeList` in place.
struct EdgeArrays {
  explicit EdgeArrays(const nb::tuple& arrays)
      : first(arrays[0]), second(arrays[1]), labels(arrays[2]), weights(arrays[3]) {}
  template <class Arrays>
  Arrays as() const {
    return {first.as<u32>(), second.as<u32>(), labels.as<u32>(), weights.as<f64>()};
  }

  HostBytes first;
  HostBytes second;
  HostBytes labels;
  HostBytes weights;
};

/// The rows of an undirected graph hold each edge both ways already.
Adjacency from_undirected_rows(const Csr& given) {
  const auto copy = [](auto array) { return std::vector(array.begin(), array.end()); };
  const auto kept =
      std::make_shared<std::tuple<std::vector<u32>, std::vector<u32>, std::vector<u32>, std::vector<f64>>>(
          copy(given.offsets), copy(given.targets), copy(given.labels), copy(given.weights));
  const Csr rows = std::apply([](const auto&... arrays) { return Csr{arrays...}; }, *kept);
  ThreadPool pool(0);
  graph::check_csr(rows, pool);
  return graph::AdjacencyAccess::adopt(rows, rows, kept);
}

/// A list of text, an array of numbers, or only the count of the numbers from 1.
nb::object ids_of(const Names& names) {
  const formats::NameArrays arrays = formats::NamesAccess::arrays_of(names);
  if (!arrays.numbers.empty())
    return array_over(std::as_bytes(arrays.numbers), std::make_shared<Names>(names));
  if (names.are_numbers()) return nb::int_(names.size());
  nb::list list;
  for (u32 index = 0; index < names.size(); ++index) list.append(text_of(names[index]));
  return list;
}

/// From an array of `uint64`, or a list of bytes.
Names names_from(nb::handle ids) {
  if (!nb::isinstance<nb::list>(ids)) return formats::NamesAccess::of(unpack<u64>(HostBytes(ids).as()));
  std::vector<std::string> texts;
  for (const nb::handle text : ids) texts.push_back(string_of(nb::cast<nb::bytes>(text)));
  return formats::NamesAccess::of(texts);
}

/// Who may read the file that a graph came from.
struct Readers {
  std::shared_ptr<const Audience> audience;
};

void save_graph_file(const nb::bytes& path, const Adjacency& adjacency, nb::handle nodes, nb::handle labels,
                     u64 edges, const std::optional<Readers>& readers) {
  const GraphFile file{
      adjacency, names_from(nodes), names_from(labels), edges, {}, readers.value_or(Readers()).audience};
  const std::string name = string_of(path);
  const WithoutGil released;
  save_graph(name, file);
}

/// The number and the name of the source's, the target's and perhaps the label's column.
nb::list columns_of(const GraphFile& file) {
  nb::list list;
  if (!file.columns) return list;
  for (const std::optional<TableColumn>& column :
       {std::optional(file.columns->source), std::optional(file.columns->target), file.columns->label}) {
    if (column) list.append(nb::make_tuple(column->number, text_of(column->name)));
  }
  return list;
}

/// `given` has the members of `GraphFileOptions` by name.
nb::tuple read_graph_file(const nb::bytes& path, const nb::dict& given) {
  const auto flag = [&](const char* name) {
    return given[name].is_none() ? std::nullopt : std::optional(nb::cast<bool>(given[name]));
  };
  const auto text = [&](const char* name) { return string_of(nb::cast<nb::bytes>(given[name])); };
  GraphFileOptions options{.format = GraphFormat{nb::cast<u8>(given["format"])},
                           .header = flag("header"),
                           .names = flag("names") == true,
                           .labels = flag("labels") == true,
                           .undirected = flag("undirected") == true,
                           .progress = [](const ReadProgress&) { runtime::Interruption::poll(); },
                           .comments = flag("comments"),
                           .quotes = flag("quotes"),
                           .ignore_counts = flag("ignore_counts") == true,
                           .weights = flag("weights") == true,
                           .label_from = text("label_from"),
                           .weight_from = text("weight_from"),
                           .name_from = text("name_from")};
  for (const nb::handle column : nb::cast<nb::list>(given["columns"]))
    options.columns.push_back(string_of(nb::cast<nb::bytes>(column)));
  if (!given["separator"].is_none()) options.separator = *nb::cast<nb::str>(given["separator"]).c_str();
  const GraphFile file = interruptibly([&, name = string_of(path)] { return read_graph(name, options); });
  return nb::make_tuple(file.adjacency, ids_of(file.nodes), ids_of(file.labels), file.listed_edges,
                        columns_of(file), Readers{file.audience}, file.unused_names);
}

void bind_adjacency(nb::module_& module) {
  nb::class_<Adjacency>(module, "Adjacency")
      .def_static("from_edges",
                  [](u64 nodes, const nb::tuple& edges, bool undirected) {
                    const EdgeArrays arrays(edges);
                    const WithoutGil released;
                    return Adjacency::from_edges(nodes, arrays.as<EdgeList>(), {.undirected = undirected});
                  })
      .def_static("from_rows",
                  [](const nb::tuple& rows, bool undirected) {
                    const EdgeArrays arrays(rows);
                    const WithoutGil released;
                    return Adjacency::from_csr(arrays.as<Csr>(), {.undirected = undirected});
                  })
      .def_static("from_undirected_rows",
                  [](const nb::tuple& rows) {
                    const EdgeArrays arrays(rows);
                    const WithoutGil released;
                    return from_undirected_rows(arrays.as<Csr>());
                  })
      .def_prop_ro("is_undirected", &Adjacency::is_undirected)
      .def("rows", [](const Adjacency& self) {
        const auto owner = std::make_shared<Adjacency>(self);
        const auto view = [&](auto array) { return array_over(std::as_bytes(array), owner); };
        const Csr& rows = self.outgoing();
        return nb::make_tuple(view(rows.offsets), view(rows.targets), view(rows.labels), view(rows.weights));
      });
  const nb::class_<Readers> readers(module, "Readers");
  module.def("read_graph", &read_graph_file);
  module.def("save_graph", &save_graph_file, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none());
  module.def("matches_wildcards", [](const nb::bytes& pattern, const nb::bytes& name) {
    return formats::matches_wildcards({pattern.c_str(), pattern.size()}, {name.c_str(), name.size()});
  });
}

/// From whether it goes backward, the most hops, the labels or `None`, and the nodes to avoid.
SearchOptions options_of(const nb::tuple& search) {
  return {.direction = nb::cast<bool>(search[0]) ? Direction::Backward : Direction::Forward,
          .max_hops = nb::cast<u32>(search[1]),
          .within = {.labels = search[2].is_none() ? std::nullopt : std::optional(words_of(search[2])),
                     .avoid = words_of(search[3])}};
}

nb::tuple reach_batch(const Graph& graph, const nb::list& seeds, const nb::tuple& search, bool wants_sets) {
  std::vector<std::vector<u32>> queries;
  for (const nb::handle query : seeds) queries.push_back(words_of(query));
  BatchReach batch = interruptibly([&, options = options_of(search)] {
    return wants_sets ? graph.reach_batch(queries, options) : BatchReach{graph.count_batch(queries, options)};
  });
  std::vector<u32> summaries;
  for (const ReachSummary& one : batch.summaries)
    summaries.insert(summaries.end(), {one.reached, one.hops, one.changed, one.converged});
  return nb::make_tuple(array_of(std::move(summaries)), array_of(std::move(batch.frontier_out)));
}

nb::tuple solve_dataflow(const Graph& graph, u32 facts, nb::handle gen, nb::handle kill, bool intersects,
                         nb::handle entries, const nb::tuple& search) {
  const HostBytes generated(gen);
  const HostBytes killed(kill);
  const SearchOptions options = options_of(search);
  const DataflowProblem problem{.facts = facts,
                                .gen = generated.as<u32>(),
                                .kill = killed.as<u32>(),
                                .direction = options.direction,
                                .meet = intersects ? Meet::Intersection : Meet::Union,
                                .entries = words_of(entries),
                                .within = options.within};
  DataflowSolution solution = interruptibly([&] { return graph.dataflow(problem); });
  return nb::make_tuple(array_of(std::move(solution.before)), array_of(std::move(solution.after)));
}

/// Gives the graph, its number of nodes and its largest label.
nb::tuple build_graph(const Device& device, const std::vector<AnyBuffer>& columns, std::optional<u64> nodes,
                      bool undirected) {
  const Graph built = interruptibly([&] {
    return Graph::from_edges(device,
                             {columns.at(0), columns.at(1), columns.at(2), columns.at(3), nodes, undirected});
  });
  return nb::make_tuple(built, built.node_count(), graph::GraphAccess::engine(built).largest_label());
}

Traversal traversal_of(SearchOptions options) { return {options.direction, std::move(options.within)}; }

/// Binds `find(graph, nodes, options)`, which gives a vector, as a method that takes an array and a search.
template <class Find>
void def_query(nb::class_<Graph>& graphs, const char* name, Find find) {
  graphs.def(name, [find](const Graph& self, nb::handle nodes, const nb::tuple& search) {
    return array_of(interruptibly(
        [&, given = words_of(nodes), options = options_of(search)] { return find(self, given, options); }));
  });
}

// On the CPU a large result goes into untouched memory, which the kernel's threads then fault in together.
// Zeroing a vector first would take a tenth of the whole search.
nb::object weighted_distances(const Graph& graph, nb::handle seeds, const nb::tuple& search) {
  constexpr u32 least_nodes = 1 << 19;  // A smaller result reuses the heap's pages, which is quicker still.
  const std::vector<u32> from = words_of(seeds);
  const Traversal traversal = traversal_of(options_of(search));
  const Device& device = graph.device();
  if (!device.shares_host_memory() || graph.node_count() < least_nodes)
    return array_of(interruptibly([&] { return graph.weighted_distances(from, traversal); }));
  const auto block = std::make_shared<HostBlock>(graph.node_count() * sizeof(f64));
  const Buffer<f64> to(
      device.wrap(Type::F64, reinterpret_cast<u64>(block->bytes().data()), graph.node_count(), block));
  interruptibly([&] { graph.weighted_distances(to, from, traversal); });
  return array_over(block->bytes(), block);
}

void bind_graph(nb::module_& module) {
  using Nodes = std::span<const u32>;
  nb::class_<Graph> graphs(module, "Graph");
  graphs.def_static(
      "place", [](const Device& device, const Adjacency& adjacency) { return Graph(device, adjacency); },
      nb::call_guard<Interruptible>());
  graphs.def_static("build", &build_graph, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  graphs.def("adjacency", &Graph::adjacency, nb::call_guard<Interruptible>());
  graphs.def("reach_batch", &reach_batch).def("dataflow", &solve_dataflow);
  graphs.def("weighted_distances", &weighted_distances);
  graphs.def("condensation", [](const Graph& self, const nb::tuple& search) {
    Condensation condensed = interruptibly(
        [&, traversal = traversal_of(options_of(search))] { return self.condensation(traversal); });
    return nb::make_tuple(condensed.adjacency, array_of(std::move(condensed.first_nodes)));
  });
  // A path's nodes are its seeds and then its target.
  // clang-format off
#define LOCKSTEP_QUERY(name, ...) \
  def_query(graphs, #name, [](const Graph& self, [[maybe_unused]] Nodes nodes, const SearchOptions& options) { \
    return self.name(__VA_ARGS__); \
  })
  LOCKSTEP_QUERY(distances, nodes, options);
  LOCKSTEP_QUERY(shortest_path, nodes.first(nodes.size() - 1), nodes.back(), options);
  LOCKSTEP_QUERY(cheapest_path, nodes.first(nodes.size() - 1), nodes.back(), traversal_of(options));
  LOCKSTEP_QUERY(components, options.within);
  LOCKSTEP_QUERY(strong_components, options.within);
  LOCKSTEP_QUERY(topological_order, traversal_of(options));
  LOCKSTEP_QUERY(find_cycle, traversal_of(options));
  LOCKSTEP_QUERY(dominators, nodes.front(), traversal_of(options));
#undef LOCKSTEP_QUERY
  // clang-format on
}

}  // namespace

void bind_graphs(nb::module_& module) {
  bind_adjacency(module);
  bind_graph(module);
}

}  // namespace lockstep::python
