// The building blocks and graphs. Python lets one thread at a time use each of these objects.
#include <lockstep/graph.h>
#include <lockstep/parallel.h>
#include <nanobind/stl/vector.h>

#include "binding.h"
#include "formats/graph/names.h"
#include "formats/graph/wildcards.h"
#include "library/graph/adjacency.h"
#include "runtime/state.h"

namespace lockstep::python {
namespace {

using Words = Buffer<u32>;
using Memory = const AnyBuffer&;
using parallel::Algorithms;

/// Binds `record(algorithms, list, ...)` as a method that also submits the list.
template <class... Types>
void def_block(nb::class_<Algorithms>& blocks, const char* name,
               void (*record)(Algorithms&, CommandList&, Types...)) {
  blocks.def(
      name,
      [record](Algorithms& self, Types... arguments) {
        CommandList list(self.device());
        record(self, list, arguments...);
        list.submit();
      },
      nb::call_guard<Interruptible>());
}

void sort_keys(Algorithms& algorithms, Memory keys, Memory sorted) {
  const backend::Range from = runtime::Access::range(keys);
  const backend::Range to = runtime::Access::range(sorted);
  // Half a sort in place would leave the caller without some of the keys.
  std::optional<runtime::Interruption::Shield> runs_to_its_end;
  if (from.memory == to.memory && from.offset == to.offset) runs_to_its_end.emplace();
  CommandList list(algorithms.device());
  algorithms.sort(list, keys, sorted);
  list.submit();
}

void bind_blocks(nb::module_& module) {
  using parallel::Axis;
  using parallel::Layout;
  using parallel::Prefix;
  using parallel::Reduction;
  module.attr("exact_total_words") = parallel::exact_total_words;
  nb::class_<Layout>(module, "Layout").def(nb::init<std::vector<u32>, std::vector<u32>>());
  module.def("product_shape", &parallel::product_shape);
  nb::class_<Algorithms> blocks(module, "Algorithms");
  blocks.def(nb::init<const Device&>());
  blocks.def("release_scratch", &Algorithms::release_scratch, nb::call_guard<WithoutGil>());
  blocks.def("sort", &sort_keys, nb::call_guard<Interruptible>());
  // clang-format off
#define LOCKSTEP_BLOCK(name, call, ...) \
  def_block(blocks, name, +[](Algorithms& self, CommandList& list, __VA_ARGS__) { self.call; })
  LOCKSTEP_BLOCK("reduce", reduce(list, Reduction{op}, values, result), u8 op, Memory values, Memory result);
  LOCKSTEP_BLOCK("argmin", argmin(list, values, Words(result)), Memory values, Memory result);
  LOCKSTEP_BLOCK("argmax", argmax(list, values, Words(result)), Memory values, Memory result);
  LOCKSTEP_BLOCK("reduce_axis", reduce(list, Reduction{op}, values, Axis{length, inner}, results),
                 u8 op, Memory values, u32 length, u32 inner, Memory results);
  LOCKSTEP_BLOCK("argmin_axis", argmin(list, values, Axis{length, inner}, Words(results)),
                 Memory values, u32 length, u32 inner, Memory results);
  LOCKSTEP_BLOCK("argmax_axis", argmax(list, values, Axis{length, inner}, Words(results)),
                 Memory values, u32 length, u32 inner, Memory results);
  LOCKSTEP_BLOCK("dot", dot(list, a, b, Axis{length, inner}, results), Memory a, Memory b, u32 length, u32 inner, Memory results);
  LOCKSTEP_BLOCK("matmul", matmul(list, a, a_layout, b, b_layout, product),
                 Memory a, const Layout& a_layout, Memory b, const Layout& b_layout, Memory product);
  LOCKSTEP_BLOCK("add_exactly", add_exactly(list, values, Buffer<i64>(total)), Memory values, Memory total);
  LOCKSTEP_BLOCK("round_total", round_total(list, Buffer<i64>(total), result), Memory total, Memory result);
  LOCKSTEP_BLOCK("prefix_sum", prefix_sum(list, values, sums, is_exclusive ? Prefix::Exclusive : Prefix::Inclusive),
                 Memory values, Memory sums, bool is_exclusive);
  LOCKSTEP_BLOCK("reduce_segments", reduce_segments(list, Reduction{op}, values, Words(offsets), results),
                 u8 op, Memory values, Memory offsets, Memory results);
  LOCKSTEP_BLOCK("compact", compact(list, values, flags, kept, Words(count)),
                 Memory values, Memory flags, Memory kept, Memory count);
  LOCKSTEP_BLOCK("unique", unique(list, values, kept, Words(count)), Memory values, Memory kept, Memory count);
  LOCKSTEP_BLOCK("histogram", histogram(list, values, Words(counts), Scalar{values.type(), low}, Scalar{values.type(), width}),
                 Memory values, Memory counts, u64 low, u64 width);
  LOCKSTEP_BLOCK("weighted_histogram", weighted_histogram(list, values, weights, sums, Scalar{values.type(), low}, Scalar{values.type(), width}),
                 Memory values, Memory weights, Memory sums, u64 low, u64 width);
  LOCKSTEP_BLOCK("scatter_add", scatter_add(list, values, indices, target, row_length),
                 Memory values, Memory indices, Memory target, u32 row_length);
  LOCKSTEP_BLOCK("gather", gather(list, values, indices, results), Memory values, Memory indices, Memory results);
  LOCKSTEP_BLOCK("scatter", scatter(list, values, indices, target), Memory values, Memory indices, Memory target);
  LOCKSTEP_BLOCK("sort_by_key", sort(list, keys, values, sorted_keys, sorted_values),
                 Memory keys, Memory values, Memory sorted_keys, Memory sorted_values);
  LOCKSTEP_BLOCK("combine_sets", combine_sets(list, parallel::SetOperation{op}, Words(a), Words(b), Words(result)),
                 u8 op, Memory a, Memory b, Memory result);
  LOCKSTEP_BLOCK("count_members", count_members(list, Words(set), Words(count)), Memory set, Memory count);
  LOCKSTEP_BLOCK("is_subset", is_subset(list, Words(part), Words(whole), Words(answer)),
                 Memory part, Memory whole, Memory answer);
  LOCKSTEP_BLOCK("to_indices", to_indices(list, Words(set), Words(indices), Words(count)),
                 Memory set, Memory indices, Memory count);
  LOCKSTEP_BLOCK("from_indices", from_indices(list, indices, Words(set)), Memory indices, Memory set);
#undef LOCKSTEP_BLOCK
  // clang-format on
}

std::vector<u32> words_of(nb::handle array) { return unpack<u32>(HostBytes(array).as()); }

/// Keeps the arrays of `Csr` or `EdgeList` in place.
struct ThreeArrays {
  explicit ThreeArrays(const nb::tuple& arrays) : first(arrays[0]), second(arrays[1]), labels(arrays[2]) {}
  template <class Arrays>
  Arrays as() const {
    return {first.as<u32>(), second.as<u32>(), labels.as<u32>()};
  }

  HostBytes first;
  HostBytes second;
  HostBytes labels;
};

/// The rows of an undirected graph hold each edge both ways already.
Adjacency from_undirected_rows(const Csr& given) {
  const auto copy = [](std::span<const u32> array) { return std::vector(array.begin(), array.end()); };
  const auto kept = std::make_shared<std::array<std::vector<u32>, 3>>(
      std::array{copy(given.offsets), copy(given.targets), copy(given.labels)});
  const Csr rows{(*kept)[0], (*kept)[1], (*kept)[2]};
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
  GraphFileOptions options{.format = GraphFormat{nb::cast<u8>(given["format"])},
                           .header = flag("header"),
                           .names = flag("names") == true,
                           .labels = flag("labels") == true,
                           .undirected = flag("undirected") == true,
                           .progress = [](const ReadProgress&) { runtime::Interruption::poll(); },
                           .comments = flag("comments"),
                           .quotes = flag("quotes"),
                           .ignore_counts = flag("ignore_counts") == true};
  for (const nb::handle column : nb::cast<nb::list>(given["columns"]))
    options.columns.push_back(string_of(nb::cast<nb::bytes>(column)));
  if (!given["separator"].is_none()) options.separator = *nb::cast<nb::str>(given["separator"]).c_str();
  const GraphFile file = interruptibly([&, name = string_of(path)] { return read_graph(name, options); });
  return nb::make_tuple(file.adjacency, ids_of(file.nodes), ids_of(file.labels), file.listed_edges,
                        columns_of(file));
}

void bind_adjacency(nb::module_& module) {
  nb::class_<Adjacency>(module, "Adjacency")
      .def_static("from_edges",
                  [](u64 nodes, const nb::tuple& edges, bool undirected) {
                    const ThreeArrays arrays(edges);
                    const WithoutGil released;
                    return Adjacency::from_edges(nodes, arrays.as<EdgeList>(), {.undirected = undirected});
                  })
      .def_static("from_rows",
                  [](const nb::tuple& rows, bool undirected) {
                    const ThreeArrays arrays(rows);
                    const WithoutGil released;
                    return Adjacency::from_csr(arrays.as<Csr>(), {.undirected = undirected});
                  })
      .def_static("from_undirected_rows",
                  [](const nb::tuple& rows) {
                    const ThreeArrays arrays(rows);
                    const WithoutGil released;
                    return from_undirected_rows(arrays.as<Csr>());
                  })
      .def_prop_ro("is_undirected", &Adjacency::is_undirected)
      .def("rows", [](const Adjacency& self) {
        const auto owner = std::make_shared<Adjacency>(self);
        const auto view = [&](std::span<const u32> array) { return array_over(std::as_bytes(array), owner); };
        const Csr& rows = self.outgoing();
        return nb::make_tuple(view(rows.offsets), view(rows.targets), view(rows.labels));
      });
  module.def("read_graph", &read_graph_file);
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

void bind_graph(nb::module_& module) {
  nb::class_<Graph>(module, "Graph")
      .def_static(
          "place", [](const Device& device, const Adjacency& adjacency) { return Graph(device, adjacency); },
          nb::call_guard<Interruptible>())
      .def("reach_batch", &reach_batch)
      .def("distances",
           [](const Graph& self, nb::handle seeds, const nb::tuple& search) {
             return array_of(interruptibly([&, from = words_of(seeds), options = options_of(search)] {
               return self.distances(from, options);
             }));
           })
      .def("shortest_path",
           [](const Graph& self, nb::handle seeds, u32 target, const nb::tuple& search) {
             return array_of(interruptibly([&, from = words_of(seeds), options = options_of(search)] {
               return self.shortest_path(from, target, options);
             }));
           })
      .def("components",
           [](const Graph& self, const nb::tuple& search) {
             return array_of(interruptibly(
                 [&, options = options_of(search)] { return self.components(options.within); }));
           })
      .def("dataflow", &solve_dataflow);
}

}  // namespace

void bind_library(nb::module_& module) {
  bind_blocks(module);
  bind_adjacency(module);
  bind_graph(module);
}

}  // namespace lockstep::python
