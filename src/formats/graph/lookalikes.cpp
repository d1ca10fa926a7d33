#include "formats/graph/lookalikes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/graph/codes.h"

namespace lockstep::formats {
namespace {

enum class Matrix : u8 { No, Likely, Sure };

// A square of 0 and 1, or of numbers with a diagonal of 0, or with the same names along both sides.
Matrix as_matrix(const Row& header, Rows rows, u32 first, bool is_whole_file) {
  const std::size_t size = rows.front().fields.size() - first;
  if (is_whole_file ? rows.size() != size : rows.size() > size) return Matrix::No;
  bool is_binary = true;
  bool has_zero_diagonal = true;
  bool has_same_names = first == 1;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].fields.size() != first + size) return Matrix::No;
    has_same_names = has_same_names && rows[i][0] == header[1 + i];
    has_zero_diagonal = has_zero_diagonal && numeric_id(rows[i][first + i]) == 0;
    for (std::size_t j = 0; j < size; ++j)
      is_binary = is_binary && numeric_id(rows[i][first + j]).value_or(2) < 2;
  }
  const bool has_its_values = size > 2 && (is_binary || has_zero_diagonal);
  // pandas numbers both sides of any table from 0.
  if (has_same_names && (has_its_values || header[1] != "0")) return Matrix::Sure;
  return has_its_values || (has_same_names && size > 3) ? Matrix::Likely : Matrix::No;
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

bool is_arrow(std::string_view field) {
  return field == "→" || field == "←" || field == ":" ||
         (field.size() > 1 && field.find_first_not_of("<-=>") == std::string_view::npos);
}

bool points_left(const Row& row, u32 column) {
  return is_arrow(row[column]) && (row[column].starts_with('<') || row[column] == "←");
}

// Row numbers that were sorted or filtered still never repeat, but neither do the sources of a tree. So the
// next two columns must be far more alike than the first two.
bool has_scattered_row_numbers(Rows rows, u32 first) {
  constexpr std::size_t least_rows = 5;
  std::set<std::string_view> seen;
  const auto is_new = [&](const Row& row) {
    return whole_number(row[first]) && seen.insert(row[first]).second;
  };
  return rows.size() >= least_rows && std::ranges::all_of(rows, is_new) &&
         overlap(rows, first + 1, first + 2) > std::max(0.25, 2 * overlap(rows, first, first + 1));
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
    return is_arrow(verb) || (row.has_numbers(first, third) && !is_figure(verb)) ||
           (verb.starts_with('<') && row.fields.back() == ".");
  };
  if (!in_most_rows([&](const Row& row) { return !row[third].empty(); })) return std::nullopt;
  if (in_most_rows(has_verb)) return std::array{first, third};

  if (common_width(rows).rows != rows.size()) return std::nullopt;  // The parser says more of such rows.

  const double usual = overlap(rows, first, second);
  // Weights often equal some ids by chance, so numbers count only beside a column that numbers the rows.
  if (in_most_rows([&](const Row& row) { return is_figure(row[third]); })) {
    if (has_scattered_row_numbers(rows, first)) return std::array{second, third};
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
  constexpr const char* seems_matrix = "this seems to be an adjacency matrix, which is not read";
  const Matrix matrix = as_matrix(header, rows, first, start.is_whole_file);
  if (matrix == Matrix::Likely) refuse(rows.front(), seems_matrix, rewrite);
  if (matrix == Matrix::Sure) {
    throw Error(codes::ambiguous_graph_file, seems_matrix,
                "write one edge a line, as `nx.to_pandas_edgelist(G).to_csv(FILE)` does.",
                start.locate(*rows.front().line));
  }
  if (first == 0 && is_adjacency_list(rows, start.is_whole_file))
    refuse(rows.front(), "this seems to be an adjacency list, which is not read", rewrite);
  for (const Row& row : rows) {
    if (row.fields.size() > first + 2 && (opens_bracket(row[first]) || opens_bracket(row[first + 1])))
      refuse(row, "a name seems to be cut within its brackets", "put double quotes around it");
  }
  auto ends = likelier_ends(rows, first);
  if (!ends) return;
  const auto leftward = [&](const Row& row) { return points_left(row, first + 1); };
  if (const auto left = std::ranges::find_if(rows, leftward); left != rows.end()) {
    const auto rightward = [&](const Row& row) {
      return is_arrow(row[first + 1]) && row[first + 1].ends_with('>');
    };
    if (std::ranges::any_of(rows, rightward)) {
      throw Error(codes::ambiguous_graph_file, "the arrows point both ways",
                  "write one edge a line, with its source first.", start.locate(*left->line));
    }
    std::ranges::reverse(*ends);
  }
  const std::string columns = fmt::format("{},{}", (*ends)[0] + 1, (*ends)[1] + 1);
  refuse(rows.front(), "the source and the target seem to be in the columns " + columns,
         fmt::format("give `--columns {}`", columns));
}

void refuse_cut_names(const FileStart& start, Rows rows, char separator) {
  if (separator != blanks) return;
  for (const Row& row : rows) {
    const auto dictionary = std::ranges::find_if(row.fields, starts_dictionary);
    if (dictionary == row.fields.end() || dictionary - row.fields.begin() <= 2) continue;
    throw Error(codes::bad_graph_line, std::string(late_dictionary), std::string(late_dictionary_fix),
                start.locate(*row.line));
  }
  const auto has_colon = [](const Row& row) { return row[0].ends_with(':') && !row[1].ends_with(':'); };
  if (count_if_most(rows, has_colon) == 0) return;
  const bool are_pairs = std::ranges::all_of(rows, [](const Row& row) {
    return row.fields.size() == 2 && std::ranges::count(row.line->text, ':') == 1;
  });
  throw Error(codes::ambiguous_graph_file, "the `:` after each source may or may not be part of its name",
              fmt::format("{} if it is not, or give `--columns 1,2` if it is.",
                          are_pairs ? "give `--separator ':'`" : "write one edge a line without it"),
              start.locate(*std::ranges::find_if(rows, has_colon)->line));
}

void refuse_cut_dictionaries(const FileStart& start, Rows rows) {
  for (const Row& row : rows) {
    if (row[2].ends_with('}')) continue;
    throw Error(codes::bad_graph_line, "labels are not read from NetworkX's dictionaries",
                "write the attribute as a column, as `nx.write_edgelist(G, FILE, data=['kind'])` does.",
                start.locate(*row.line));
  }
}

}  // namespace lockstep::formats
