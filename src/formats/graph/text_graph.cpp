#include "formats/graph/text_graph.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <utility>

#include "formats/graph/codes.h"
#include "formats/graph/node_numbers.h"
#include "formats/graph/table_checks.h"
#include "library/graph/adjacency.h"
#include "support/host_memory.h"

namespace lockstep::formats {
namespace {

std::vector<std::string_view> cut_at_lines(std::string_view text, std::size_t bytes) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find('\n', std::min(bytes, text.size()) - 1) + 1));
    text.remove_prefix(parts.back().size());
  }
  return parts;
}

u64 mix(u64 first, u64 second) {
  u64 bits = (first << 32 | second) * 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 32)) * 0xD6E8FEB86659FD93;
  return bits ^ (bits >> 32);
}

TableColumns columns_of(const Layout& layout, bool has_labels, bool has_weights) {
  const auto column = [&](u32 index) {
    const std::vector<std::string>& names = layout.column_names;
    return TableColumn{index + 1, index < names.size() ? names[index] : ""};
  };
  TableColumns columns{column(layout.source_column), column(layout.target_column)};
  if (has_labels) columns.label = column(layout.label_column);
  if (has_weights) columns.weight = column(layout.weight_column);
  if (layout.direction_column) columns.direction = column(*layout.direction_column);
  columns.separator = layout.dialect.separator;
  return columns;
}

// The edges that lead back along a stretch's undirected ones.
Stretch reversed_edges(const Stretch& stretch) {
  const std::size_t count = stretch.undirected_edges.size();
  Stretch reversed{.ends = std::vector<u32>(2 * count)};
  for (std::size_t i = 0; i < count; ++i) {
    const u32 edge = stretch.undirected_edges[i];
    reversed.ends[i] = stretch.ends[stretch.edge_count() + edge];
    reversed.ends[count + i] = stretch.ends[edge];
    if (!stretch.labels.empty()) reversed.labels.push_back(stretch.labels[edge]);
    if (!stretch.weights.empty()) reversed.weights.push_back(stretch.weights[edge]);
  }
  return reversed;
}

class TextGraphReader {
 public:
  TextGraphReader(InputStream& input, const GraphFileOptions& options, ThreadPool& pool,
                  const TextSizes& sizes)
      : input_(input), options_(options), pool_(pool), sizes_(sizes), blocks_(input, sizes.block_bytes) {}

  GraphFile read() {
    std::string_view block = blocks_.next();
    if (block.empty()) {
      throw Error(codes::graph_not_text, fmt::format("`{}` is empty", input_.path()),
                  "give a file with one edge a line.");
    }
    layout_ = detect_layout(input_.path(), block, blocks_.is_at_end(), options_);
    for (; lines_ < layout_.skipped_lines; ++lines_) take_line(block);
    parse_from(block);

    Names nodes = layout_.announced ? number_announced_nodes()
                  : layout_.has_names
                      ? number_by_name(std::move(node_names_), {&Stretch::ends, &Stretch::quoted_ends})
                      : number_nodes(stretches_, pool_);
    Names labels = number_by_name(std::move(label_names_), {&Stretch::labels});
    check_skipped_lines(layout_.headings, nodes);
    check_skipped_lines(skipped_lines_, nodes);
    check_quoted_names(stretches_, nodes, input_.path());
    const bool is_undirected =
        layout_.is_undirected || options_.undirected || (edges_ != 0 && undirected_edges_ == edges_);
    if (!is_undirected && undirected_edges_ != 0) {
      for (std::size_t i = 0, count = stretches_.size(); i < count; ++i)
        stretches_.push_back(reversed_edges(stretches_[i]));
    }
    malloc_trim(0);  // The rows are mapped afresh, and so cannot reuse what the numbering has freed.
    std::vector<EdgeList> lists;
    for (const Stretch& stretch : stretches_) {
      const std::span<const u32> ends = stretch.ends;
      lists.push_back(
          {ends.first(ends.size() / 2), ends.last(ends.size() / 2), stretch.labels, stretch.weights});
    }
    GraphFile file{graph::build_adjacency(nodes.size(), lists, is_undirected, pool_), std::move(nodes),
                   std::move(labels), layout_.announced ? layout_.announced->edges : edges_};
    if (layout_.announced) return file;
    if (layout_.declared) check_declared_counts(*layout_.declared, file);
    check_first_edge(layout_, file);
    file.columns = columns_of(layout_, reads_labels(), options_.weights);
    return file;
  }

 private:
  bool reads_labels() const {
    return options_.labels || (options_.evident_labels && layout_.has_evident_labels);
  }

  // One task reads the next block, and so inflates it, while the others parse this one.
  void parse_from(std::string_view block) {
    std::vector<EdgeParser> parsers(
        pool_.size(), {layout_, options_, node_names_, reads_labels() ? &label_names_ : nullptr});
    do {
      const std::vector<std::string_view> parts = cut_at_lines(block, sizes_.stretch_bytes);
      std::vector<Stretch> parsed(parts.size());
      std::vector<std::optional<BadLine>> faults(parts.size());
      std::atomic<std::size_t> next_task = 0;
      const auto work = [&](u64, u64, u32 worker) {
        for (std::size_t task = next_task++; task <= parts.size(); task = next_task++) {
          if (task == 0) {
            block = blocks_.next();
            continue;
          }
          try {
            parsed[task - 1] = parsers[worker].parse(parts[task - 1]);
          } catch (BadLine& fault) {
            faults[task - 1] = std::move(fault);
          }
        }
      };
      pool_.parallel_for(pool_.size(), work, {.is_long = parts.size() > 1});
      for (std::size_t i = 0; i < parts.size(); ++i) keep(std::move(parsed[i]), faults[i]);
      if (options_.progress) options_.progress(input_.progress());
    } while (!block.empty());
  }

  void keep(Stretch stretch, const std::optional<BadLine>& fault) {
    if (fault) {
      throw Error(*fault->code, fault->message, fault->fix,
                  line_location(input_.path(), lines_ + fault->line_in_stretch + 1, fault->text));
    }
    for (const DoubtfulLine& line : std::exchange(stretch.doubtful_lines, {})) {
      skipped_lines_.push_back(
          {line.name, line.kind, line_location(input_.path(), lines_ + line.line_in_stretch + 1, line.text)});
    }
    lines_ += stretch.lines;
    undirected_edges_ += stretch.undirected_edges.size();
    edges_ += stretch.edge_count();
    graph::check_graph_size(0, edges_);
    // The rows will take as much again as the edges do now.
    if (edges_ > 2 * edges_at_last_check_) {
      require_host_memory(2 * sizeof(u32) * edges_);
      edges_at_last_check_ = edges_;
    }
    stretches_.push_back(std::move(stretch));
  }

  Names number_by_name(NameCollector collector, std::initializer_list<std::vector<u32> Stretch::*> lists) {
    NameCollector::Sorted sorted = std::move(collector).sort(pool_);
    for_each_stretch(stretches_, pool_, [&](Stretch& stretch) {
      for (const auto tickets : lists) {
        for (u32& ticket : stretch.*tickets) ticket = sorted.index_of_ticket[ticket];
      }
    });
    return std::move(sorted.names);
  }

  Error mismatch(std::string message, std::string_view hint = {}) const {
    return {
        codes::graph_count_mismatch, std::move(message),
        fmt::format("check that the file is whole{}, correct the header, or name the format with `--format`.",
                    hint),
        layout_.announced->location};
  }

  Names number_announced_nodes() {
    if (layout_.format == GraphFormat::Metis) {
      fold_metis_rows();
    } else if (edges_ != layout_.announced->edges) {
      throw mismatch(fmt::format("the header announces {} edges, but the file has {}",
                                 layout_.announced->edges, edges_));
    }
    for_each_stretch(stretches_, pool_, [](Stretch& stretch) {
      for (u32& node : stretch.ends) --node;
    });
    return NamesAccess::adopt({.size = static_cast<u32>(layout_.announced->nodes)}, nullptr);
  }

  // METIS lists an edge in the rows of both its ends. Keeps one of the two, and checks that the other is
  // there.
  void fold_metis_rows() {
    constexpr std::string_view hint = " and has no stray blank line, which counts as a node";
    const Announced& announced = *layout_.announced;
    u64 node_before = 0;
    u64 loops = 0;
    u64 imbalance = 0;
    for (Stretch& stretch : stretches_) {
      const std::size_t count = stretch.edge_count();
      std::vector<u32> sources;
      std::vector<u32> targets;
      for (std::size_t i = 0; i < count; ++i) {
        const u64 source = node_before + stretch.ends[i] + 1;
        const u32 target = stretch.ends[count + i];
        if (source > announced.nodes) {
          throw mismatch(fmt::format("the header announces {} nodes, but row {} below it has neighbours",
                                     announced.nodes, source),
                         hint);
        }
        imbalance += mix(source, target) - mix(target, source);
        loops += source == target ? 1 : 0;
        if (source > target) continue;
        if (options_.labels) stretch.labels[sources.size()] = stretch.labels[i];
        if (options_.weights) stretch.weights[sources.size()] = stretch.weights[i];
        sources.push_back(static_cast<u32>(source));
        targets.push_back(target);
      }
      if (options_.labels) stretch.labels.resize(sources.size());
      if (options_.weights) stretch.weights.resize(sources.size());
      stretch.ends = std::vector<u32>(2 * sources.size());
      std::ranges::copy(targets, std::ranges::copy(sources, stretch.ends.begin()).out);
      node_before += stretch.rows;
    }
    if (edges_ != 2 * announced.edges && edges_ + loops != 2 * announced.edges) {
      throw mismatch(fmt::format(
          "the header announces {} edges, each to be listed twice, but the file lists {} neighbours",
          announced.edges, edges_));
    }
    if (imbalance != 0) throw mismatch("some edges are not in the rows of both their ends", hint);
  }

  InputStream& input_;
  const GraphFileOptions& options_;
  ThreadPool& pool_;
  TextSizes sizes_;
  LineBlocks blocks_;
  Layout layout_;
  NameCollector node_names_;
  NameCollector label_names_;
  std::vector<Stretch> stretches_;
  std::vector<SkippedLine> skipped_lines_;
  u64 lines_ = 0;
  u64 edges_ = 0;
  u64 undirected_edges_ = 0;
  u64 edges_at_last_check_ = 0;
};

}  // namespace

GraphFile read_text_graph(InputStream& input, const GraphFileOptions& options, ThreadPool& pool,
                          const TextSizes& sizes) {
  return TextGraphReader(input, options, pool, sizes).read();
}

}  // namespace lockstep::formats
