#include "formats/graph/attribute_columns.h"

#include <fmt/core.h>

#include "formats/graph/codes.h"
#include "formats/graph/column_names.h"
#include "library/graph/codes.h"
#include "support/text.h"

namespace lockstep::formats {
namespace {

class AttributeColumns {
 public:
  AttributeColumns(const Layout& layout, const FileStart& start, const Row& header, Rows rows)
      : layout_(layout), start_(start), header_(header), rows_(rows) {
    const std::size_t width = std::max(header.width, common_width(rows).width);
    for (u32 column = row_name_columns(header); column < width; ++column) {
      if (!is_end(column) && column != layout.direction_column) others_.push_back(column);
    }
  }

  u32 given(const std::string& choice, std::string_view what) const {
    const std::optional<u64> number = whole_number(trim(choice));
    const auto named = std::ranges::find(header_.fields, lower_case(trim(choice)), lower_case);
    const u64 column = number ? *number - 1 : named - header_.fields.begin();
    if ((number ? column < ~u32{0} : named != header_.fields.end()) && !is_end(column)) return column;
    throw Error(codes::bad_columns, fmt::format("{} is no column of {}", in_quotes(choice), what),
                "give a name in the header or a number from 1, and not that of the source or the target.",
                location());
  }

  u32 weights() const {
    if (layout_.has_dictionaries) {
      throw Error(codes::bad_weight, "the weights in NetworkX's dictionaries are not read",
                  "write the file with `write_weighted_edgelist`.", location());
    }
    if (const std::optional<u32> named = find_weight(header_); named && !is_end(*named)) return *named;
    if (rows_.empty()) return layout_.weight_column;
    std::vector<u32> numeric = others_;
    const auto has_no_number = [&](u32 column) {
      return std::ranges::none_of(rows_, [&](const Row& row) { return is_figure(row[column]); });
    };
    if (numeric.size() > 1) std::erase_if(numeric, has_no_number);
    // Without a header, KONECT's timestamps follow the weights.
    if (numeric.size() == 1 || (!numeric.empty() && header_.fields.empty())) return numeric.front();
    if (numeric.empty()) {
      throw Error(codes::bad_weight, "the table has no column of weights",
                  "add one, with a point and no comma in its numbers, or read the table without weights.",
                  location());
    }
    throw Error(codes::ambiguous_graph_file, "the header does not say which column has the weights",
                fmt::format("give it by name or number, as in `--weight-from {}`.", numeric.front() + 1),
                location());
  }

  /// Whether the column is named as one of labels, or without a header has words.
  bool has_evident_labels(u32 column) const {
    if (layout_.has_dictionaries || column == layout_.direction_column || rows_.empty()) return false;
    const std::string_view first = rows_.front()[column];
    return header_.fields.empty() ? !first.empty() && !is_figure(first) : names_label(header_[column]);
  }

  u32 first_other_than(u32 taken) const {
    const auto other = std::ranges::find_if(others_, [&](u32 column) { return column != taken; });
    return other == others_.end() ? taken : *other;
  }

 private:
  bool is_end(u64 column) const { return column == layout_.source_column || column == layout_.target_column; }

  SourceLocation location() const {
    const Line* line = header_.line != nullptr || rows_.empty() ? header_.line : rows_.front().line;
    return line != nullptr ? start_.locate(*line) : SourceLocation{.file = start_.path};
  }

  const Layout& layout_;
  const FileStart& start_;
  const Row& header_;
  Rows rows_;
  std::vector<u32> others_;
};

}  // namespace

void choose_attribute_columns(Layout& layout, const FileStart& start, const Row& header, Rows rows,
                              const GraphFileOptions& options) {
  const AttributeColumns columns(layout, start, header, rows);
  if (options.weights)
    layout.weight_column =
        options.weight_from.empty() ? columns.weights() : columns.given(options.weight_from, "weights");
  if (!options.label_from.empty()) layout.label_column = columns.given(options.label_from, "labels");
  if (!options.label_from.empty() || options.columns.size() == 3) {
    layout.has_evident_labels = true;
    return;
  }
  if (options.weights && layout.label_column == layout.weight_column)
    layout.label_column = columns.first_other_than(layout.weight_column);
  layout.has_evident_labels = columns.has_evident_labels(layout.label_column);
}

}  // namespace lockstep::formats
