#include "formats/graph/lookalikes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/graph/codes.h"

namespace lockstep::formats {
namespace {

// A square of 0 and 1, or of numbers with a diagonal of 0, or with the same names along both sides.
bool is_matrix(const Row& header, Rows rows, u32 first, bool is_whole_file) {
  const std::size_t size = rows.front().fields.size() - first;
  if (is_whole_file ? rows.size() != size : rows.size() > size) return false;
  bool is_binary = true;
  bool has_zero_diagonal = true;
  bool has_same_names = first == 1 && !is_figure(header[1]);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].fields.size() != first + size) return false;
    has_same_names = has_same_names && rows[i][0] == header[1 + i];
    has_zero_diagonal = has_zero_diagonal && numeric_id(rows[i][first + i]) == 0;
    for (std::size_t j = 0; j < size; ++j)
      is_binary = is_binary && numeric_id(rows[i][first + j]).value_or(2) < 2;
  }
  return has_same_names || (size > 2 && (is_binary || has_zero_diagonal));
}

// Each node has one row, and the nodes in that row name it in theirs.
bool is_adjacency_list(Rows rows, bool is_whole_file) {
  std::set<std::string_view> nodes;
  std::set<std::pair<std::string_view, std::string_view>> arcs;
  for (const Row& row : rows) {
    if (row.fields.size() < 3 || !nodes.insert(row[0]).second) return false;
    for (std::size_t i = 1; i < row.fields.size(); ++i) {
      if (row[i] == row[0] || !arcs.emplace(row[0], row[i]).second) return false;
    }
  }
  const auto leads_back = [&](const auto& arc) { return arcs.contains({arc.second, arc.first}); };
  return std::ranges::any_of(rows, [&](const Row& row) { return nodes.contains(row[2]); }) &&
         std::ranges::all_of(arcs, [&](const auto& arc) {
           return leads_back(arc) || (!is_whole_file && !nodes.contains(arc.second));
         });
}

// The share of two columns' values that both have. A node is usually a source in one row and a target in
// another.
double overlap(Rows rows, u32 left, u32 right) {
  std::array<std::set<std::string_view>, 2> values;
  for (const Row& row : rows) {
    values[0].insert(row[left]);
    values[1].insert(row[right]);
  }
  const double common =
      std::ranges::count_if(values[0], [&](auto value) { return values[1].contains(value); });
  return common / (static_cast<double>(values[0].size() + values[1].size()) - common);
}

// The columns that look more like the source and the target than the first two do.
std::optional<std::array<u32, 2>> likelier_ends(Rows rows, u32 first) {
  const u32 second = first + 1;
  const u32 third = first + 2;
  const auto in_most_rows = [&](auto holds) {
    return 2 * std::ranges::count_if(rows, holds) > std::ssize(rows);
  };
  // `a -> b`, `1 calls 2`, or an N-Triples statement.
  const auto has_verb = [&](const Row& row) {
    const std::string_view verb = row[second];
    return verb == "->" || verb == "-->" || verb == "--" || verb == "=>" || verb == "→" ||
           (row.has_numbers(first, third) && !is_figure(verb)) ||
           (verb.starts_with('<') && row.fields.back() == ".");
  };
  if (!in_most_rows([&](const Row& row) { return !row[third].empty(); })) return std::nullopt;
  if (in_most_rows(has_verb)) return std::array{first, third};

  if (common_width(rows).rows != rows.size()) return std::nullopt;  // The parser says more of such rows.

  const double usual = overlap(rows, first, second);
  // Weights often equal some ids by chance, so numbers count only beside a column that numbers the rows.
  if (in_most_rows([&](const Row& row) { return is_figure(row[third]); })) {
    const auto skips = [&](const Row& above, const Row& row) {
      return whole_number(above[first]).value_or(~u64{1}) + 1 != whole_number(row[first]);
    };
    if (std::ranges::adjacent_find(rows, skips) != rows.end() || rows.size() < 2) return std::nullopt;
    if (usual > 0 && whole_number(rows.front()[first]) > 1) return std::nullopt;
  } else if (usual == 0 && overlap(rows, first, third) > 0) {
    return std::array{first, third};
  } else if (usual > 0) {
    return std::nullopt;
  }
  return overlap(rows, second, third) > usual ? std::optional(std::array{second, third}) : std::nullopt;
}

}  // namespace

void refuse_lookalikes(const FileStart& start, const Row& header, Rows rows, u32 first) {
  if (rows.empty() || rows.front().fields.size() < first + 2) return;
  const auto refuse = [&](const Row& row, std::string message, std::string_view advice) {
    throw Error(codes::ambiguous_graph_file, std::move(message),
                fmt::format("{}, or give `--columns {},{}` if those are the source and the target.", advice,
                            first + 1, first + 2),
                start.locate(*row.line));
  };
  constexpr std::string_view rewrite = "write one edge a line";
  if (is_matrix(header, rows, first, start.is_whole_file))
    refuse(rows.front(), "this seems to be an adjacency matrix, which is not read", rewrite);
  if (first == 0 && is_adjacency_list(rows, start.is_whole_file))
    refuse(rows.front(), "this seems to be an adjacency list, which is not read", rewrite);
  for (const Row& row : rows) {
    if (row.fields.size() > first + 2 && (opens_bracket(row[first]) || opens_bracket(row[first + 1])))
      refuse(row, "a name seems to be cut within its brackets", "put double quotes around it");
  }
  if (const auto ends = likelier_ends(rows, first)) {
    const std::string columns = fmt::format("{},{}", (*ends)[0] + 1, (*ends)[1] + 1);
    refuse(rows.front(), "the source and the target seem to be in the columns " + columns,
           fmt::format("give `--columns {}`", columns));
  }
}

}  // namespace lockstep::formats
