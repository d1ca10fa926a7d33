// Lists of nodes and labels, as people type them.
#include <fmt/core.h>

#include <algorithm>

#include "formats/graph/codes.h"
#include "formats/graph/fields.h"
#include "formats/graph/input_stream.h"
#include "formats/graph/names.h"
#include "formats/graph/wildcards.h"
#include "formats/number.h"
#include "library/graph/codes.h"
#include "support/text.h"

namespace lockstep {
namespace {

/// The nodes or the labels of a file.
struct Kind {
  const Names& names;
  const ErrorCode& code;
  std::string_view word;
  std::string_view fix_if_none;
  std::string hint;  ///< How else the file could be read. It may be empty.
};

Kind nodes_of(const GraphFile& graph) {
  return {
      graph.nodes, codes::no_such_node, "node", "give a graph file with an edge in it.",
      graph.unused_names.empty()
          ? ""
          : fmt::format(" To name them by an attribute instead, give `--name-from {}`.", graph.unused_names)};
}

Kind labels_of(const GraphFile& graph) {
  const bool is_column = graph.columns && graph.columns->label;
  return {graph.labels, codes::no_such_label, "label",
          "it has no labels at all; save it again with `--keep-labels`.",
          is_column ? fmt::format(" They are those of column {}, and `--label-from` takes another.",
                                  graph.columns->label->number)
                    : ""};
}

class ListReader {
 public:
  ListReader(const Kind& kind, const MissingName& on_missing, SourceLocation location = {})
      : names_(kind.names), kind_(kind), on_missing_(on_missing), location_(std::move(location)) {}

  // Text that is a name is never split, so names with separators seldom need quotes.
  void add(std::string_view text) {
    if (const std::optional<u32> index = names_.find(text)) return found_.push_back(*index);
    formats::Fields fields;
    bool has_closed_quotes = false;
    for (const char separator : std::string_view("\t;, ")) {
      if (!fields.split(text, separator)) continue;
      has_closed_quotes = true;
      if (fields.size_with_empty() == 1 && separator != formats::blanks) continue;
      if (fields.size() == 1 && fields[0] == text) return add_matching(text);
      for (std::size_t i = 0; i < fields.size(); ++i) {
        if (!fields[i].empty()) add_field(fields[i], separator);
      }
      return;
    }
    if (has_closed_quotes) return miss(text);
    throw Error(codes::bad_name_list, fmt::format("{} has a quote that is not closed", in_quotes(text)),
                "close it, and write a quote within a name as `\"\"`.", location_);
  }

  bool has_read_a_name() const { return has_missed_ || !found_.empty(); }
  std::vector<u32> take() { return std::move(found_); }

 private:
  void add_field(std::string_view field, char separator) {
    const std::optional<u32> index = names_.find(field);
    if (index) return found_.push_back(*index);
    separator == formats::blanks || !names_.are_numbers() ? add_matching(field) : add(field);
  }

  void add_matching(std::string_view wanted) {
    if (wanted.find('*') == std::string_view::npos) return miss(wanted);
    const std::size_t before = found_.size();
    for (u32 index = 0; index < names_.size(); ++index) {
      if (formats::matches_wildcards(wanted, names_[index])) found_.push_back(index);
    }
    if (found_.size() == before) miss(wanted);
  }

  void miss(std::string_view name) {
    // Nodes that would share a name have their ids after it. Such a name is ambiguous, and must not be
    // skipped.
    if (!names_.are_numbers() && formats::NamesAccess::has_prefix(names_, std::string(name) + '@')) {
      throw Error(
          kind_.code, fmt::format("{} is only the start of some {}s' names", in_quotes(name), kind_.word),
          fmt::format("write {} for all of them, or one in full.", in_quotes(std::string(name) + "@*")),
          location_);
    }
    if (!on_missing_) throw unknown(name);
    on_missing_(name);
    has_missed_ = true;
  }

  Error unknown(std::string_view name) const {
    const std::string message = fmt::format("the graph has no {} {}", kind_.word, in_quotes(name));
    if (names_.size() == 0) {
      return {kind_.code, message, std::string(kind_.fix_if_none), location_};
    }
    return {kind_.code, message,
            fmt::format("write it exactly as the graph's file does; its {} {}s run from {} to {}.{}",
                        names_.size(), kind_.word, in_quotes(names_[0]), in_quotes(names_[names_.size() - 1]),
                        kind_.hint),
            location_};
  }

  const Names& names_;
  const Kind& kind_;
  const MissingName& on_missing_;
  SourceLocation location_;
  std::vector<u32> found_;
  bool has_missed_ = false;
};

std::vector<u32> find_all(const Kind& kind, std::string_view list, const MissingName& on_missing) {
  const Names& names = kind.names;
  ListReader reader(kind, on_missing);
  for (std::string_view rest = list; !rest.empty();) {
    const std::string_view line = formats::take_line(rest);
    reader.add(!names.are_numbers() && names.find(line) ? line : formats::trim(line));
  }
  if (reader.has_read_a_name()) return reader.take();
  throw Error(codes::bad_name_list, fmt::format("the list {} names no {}", in_quotes(list), kind.word),
              "give one or more, separated by commas.");
}

// Where nodes have names like `%3`, a line that starts so is a query, even if that node is missing.
bool is_query_comment(std::string_view line, const Names& nodes) {
  if (!formats::is_comment(line) || formats::is_failed_cell(line)) return false;
  const std::string_view first = line.substr(0, line.find_first_of("\t;, "));
  if (nodes.find(first) || nodes.find(line)) return false;
  if (nodes.are_numbers() || first.find_first_not_of(line[0]) == std::string_view::npos) return true;
  return !formats::NamesAccess::has_prefix(nodes, line.substr(0, 1));
}

}  // namespace

std::vector<u32> find_nodes(const GraphFile& graph, std::string_view list, const MissingName& on_missing) {
  return find_all(nodes_of(graph), list, on_missing);
}

std::vector<u32> find_labels(const GraphFile& graph, std::string_view list, const MissingName& on_missing) {
  return find_all(labels_of(graph), list, on_missing);
}

std::vector<std::vector<u32>> read_queries(const std::string& path, const GraphFile& graph,
                                           const MissingName& on_missing) {
  formats::InputStream input(path);
  formats::LineBlocks blocks(input, 1 << 20);
  std::vector<std::vector<u32>> queries;
  const Kind nodes = nodes_of(graph);
  u64 number = 0;
  for (std::string_view block = blocks.next(); !block.empty(); block = blocks.next()) {
    while (!block.empty()) {
      const std::string_view line = formats::trim(formats::take_line(block));
      ++number;
      if (is_query_comment(line, graph.nodes)) continue;
      ListReader reader(nodes, on_missing, formats::line_location(path, number, line));
      reader.add(line);
      if (reader.has_read_a_name()) queries.push_back(reader.take());
    }
  }
  if (!queries.empty()) return queries;
  throw Error(codes::bad_name_list, fmt::format("`{}` holds no query", path),
              "write one set of nodes a line.");
}

}  // namespace lockstep
