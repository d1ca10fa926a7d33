#include <fmt/core.h>
#include <lockstep/datalog_files.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "formats/datalog/file_options.h"
#include "formats/datalog/line_reader.h"
#include "library/datalog/access.h"
#include "library/datalog/codes.h"
#include "library/datalog/value_text.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

constexpr std::size_t npos = std::string_view::npos;

std::string find_file(const FileOptions& options, const Directive& directive) {
  if (options.is_standard_stream) return "/dev/stdin";
  for (const std::string& path : {options.path, options.path + ".gz"}) {
    if (access(path.c_str(), F_OK) == 0) return path;
  }
  throw Error(
      codes::datalog_bad_fact,
      fmt::format("there is no file `{}` with the facts of {}", options.path, in_quotes(directive.relation)),
      "name the folder of the fact files with `-F`, or the file with `filename=\"...\"`.",
      directive.location);
}

class FactFile {
 public:
  FactFile(Facts::State& facts, const Directive& directive, const std::string& folder,
           std::vector<std::string>& warnings)
      : facts_(facts),
        id_(facts.core.find_relation(directive.relation)),
        declared_(facts.core.declarations[id_]),
        options_(directive, declared_, folder),
        path_(find_file(options_, directive)),
        lines_(path_),
        warnings_(warnings) {
    for (const u32 field : options_.fields) needed_ = std::max<std::size_t>(needed_, field + std::size_t{1});
    const bool has_records = std::ranges::count(declared_.columns, Kind::Record, &Column::kind) != 0;
    skips_brackets_ = has_records && options_.delimiter.find_first_of(", ") != npos;
    takes_empty_lines_ = needed_ == 0 || (needed_ == 1 && declared_.columns[0].kind == Kind::Symbol);
    expects_surplus_ = needed_ == 0 || directive.options.contains("columns");
  }

  void read() {
    while (const std::optional<std::string_view> line = lines_.next()) {
      line_ = *line;
      if (line_.empty() && !takes_empty_lines_) continue;
      if (!options_.has_quotes) require_text(line_);
      options_.has_quotes ? split_quoted() : split();
      if (options_.has_header && lines_.number() == 1) {
        check_header();
      } else if (!is_blank()) {
        add_tuple();
      }
    }
  }

 private:
  struct Cell {
    std::string_view text;
    std::size_t offset;
  };

  [[noreturn]] void fail(std::size_t offset, std::string message, std::string fix) const {
    throw Error(codes::datalog_bad_fact, std::move(message), std::move(fix),
                {path_, static_cast<u32>(lines_.number()), static_cast<u32>(offset + 1),
                 std::string(line_.substr(0, offset + 200))});
  }

  /// A file with other line endings, or in a wide encoding without its mark, shows that in its first line.
  void require_text(std::string_view unquoted) const {
    if (lines_.number() != 1 || unquoted.find_first_of(std::string_view("\r\0", 2)) == npos) return;
    fail(0, "this line has a carriage return or a zero byte within it",
         "save the facts as UTF-8 text, with a line feed after each tuple.");
  }

  std::size_t find_delimiter(std::size_t from) const {
    if (!skips_brackets_)
      return options_.delimiter.size() == 1 ? line_.find(options_.delimiter[0], from)
                                            : line_.find(options_.delimiter, from);
    bool starts_value = false;
    for (u64 depth = 0; from < line_.size(); ++from) {
      const char letter = line_[from];
      if (depth == 0 && line_.substr(from).starts_with(options_.delimiter)) return from;
      if (letter == '[' || letter == '(') ++depth;
      if (depth > 0 && (letter == ']' || letter == ')')) --depth;
      if (depth > 0 && starts_value && letter == '"') {
        for (++from; from < line_.size() && line_[from] != '"'; ++from) from += line_[from] == '\\' ? 1 : 0;
      }
      starts_value = letter == '[' || letter == '(' || letter == ',' || (starts_value && letter == ' ');
    }
    return npos;
  }

  void split() {
    cells_.clear();
    for (std::size_t at = 0; at != npos;) {
      const std::size_t end = find_delimiter(at);
      cells_.push_back({line_.substr(at, end - at), at});
      at = end == npos ? npos : end + options_.delimiter.size();
    }
  }

  /// Appends a field from behind its opening quote, and gives the position behind the closing one.
  std::size_t unquote(std::size_t at, std::string& field) {
    const u64 first_line = lines_.number();
    while (true) {
      const std::size_t quote = line_.find('"', at);
      field += line_.substr(at, quote - at);
      if (quote != npos && !line_.substr(quote).starts_with("\"\"")) return quote + 1;
      if (quote == npos) field.append(lines_.carriage_returns(), '\r');
      field += quote == npos ? '\n' : '"';
      at = quote == npos ? 0 : quote + 2;
      if (quote != npos) continue;
      const std::optional<std::string_view> more = lines_.next();
      line_ = more.value_or("");
      if (!more)
        fail(0, fmt::format("the quote that opens in line {} never closes", first_line),
             "close it, and double each `\"` inside it.");
    }
  }

  void split_quoted() {
    cells_.clear();
    unquoted_.clear();
    for (std::size_t at = 0; at != npos;) {
      std::string& field = unquoted_.emplace_back();
      const bool is_quoted = line_.substr(at).starts_with('"');
      const std::size_t end = is_quoted ? unquote(at + 1, field) : std::min(find_delimiter(at), line_.size());
      if (!is_quoted) field = line_.substr(at, end - at);
      require_text(is_quoted ? line_.substr(end, 1) : field);
      if (end < line_.size() && !line_.substr(end).starts_with(options_.delimiter))
        fail(end, "text follows the closing quote of a field", "double each `\"` inside a quoted field.");
      cells_.push_back({field, at});
      at = end == line_.size() ? npos : end + options_.delimiter.size();
    }
  }

  std::string delimiter_advice() const {
    for (const std::string_view other : {"\t", ",", ";", "|", " "}) {
      if (other == options_.delimiter || line_.find(other) == npos) continue;
      return fmt::format("if that is what separates the fields, write `.input {}(delimiter=\"{}\")`.",
                         declared_.name, other == "\t" ? "\\t" : other);
    }
    return fmt::format("give every line a field for each column, with {} between them.",
                       options_.delimiter == "\t" ? "one tab" : in_quotes(options_.delimiter));
  }

  /// Whether the line has only blanks and delimiters, and cannot be a tuple of symbols.
  bool is_blank() const {
    const auto is_symbol = [](const Column& column) { return column.kind == Kind::Symbol; };
    return needed_ > 0 &&
           std::ranges::all_of(cells_, [](const Cell& cell) { return trimmed(cell.text).empty(); }) &&
           (cells_.size() < needed_ || !std::ranges::all_of(declared_.columns, is_symbol));
  }

  /// Fields go by position, as in Soufflé, which a header in another order may not expect.
  void check_header() {
    std::string fields;
    bool is_in_order = true;
    for (u32 column = 0; column < declared_.columns.size(); ++column) {
      const auto named = std::ranges::find(cells_, declared_.columns[column].name, &Cell::text);
      if (named == cells_.end()) return;
      is_in_order &= named - cells_.begin() == options_.fields[column];
      fields += fmt::format("{}{}", column == 0 ? "" : ":", named - cells_.begin());
    }
    if (is_in_order) return;
    warnings_.push_back(
        fmt::format("{}:1: the header has the columns in another order; `columns=\"{}\"` would follow it",
                    path_, fields));
  }

  void add_tuple() {
    if (cells_.size() < needed_) {
      fail(line_.size(),
           fmt::format("this line has {} field{}, and {} needs {}", cells_.size(),
                       cells_.size() == 1 ? "" : "s", in_quotes(declared_.name), needed_),
           delimiter_advice());
    }
    if (cells_.size() > needed_ && !std::exchange(expects_surplus_, true)) {
      warnings_.push_back(fmt::format("{}:{}: the line has {} fields, of which {} takes the first {}", path_,
                                      lines_.number(), cells_.size(), in_quotes(declared_.name), needed_));
    }
    Tuples& tuples = facts_.tuples[id_];
    const std::vector<TypeId>& types = facts_.core.relations[id_].types;
    row_.clear();
    for (u32 column = 0; column < types.size(); ++column) {
      const std::optional<u64> word =
          parse_value(facts_.core, facts_.values, types[column], cells_[options_.fields[column]].text);
      if (!word) refuse_field(column);
      row_.push_back(*word);
    }
    if (lines_.number() == 1 && !types.empty()) warn_of_header();
    for (const u64 word : row_) tuples.words.push_back(word);
    ++tuples.count;
  }

  void warn_of_header() {
    for (u32 column = 0; column < declared_.columns.size(); ++column) {
      if (cells_[options_.fields[column]].text != declared_.columns[column].name) return;
    }
    warnings_.push_back(fmt::format(
        "{}:1: the names of the columns are read as a fact; `headers=true` would skip them", path_));
  }

  std::string_view likely_cause(std::string_view field, Kind kind) const {
    if (!options_.has_quotes && (field.starts_with('"') || field.ends_with('"')))
      return " For fields in quotes, give `.input` the option `rfc4180=true`.";
    if (kind < Kind::Symbol && Values(64).parse_number(kind, trimmed(field)))
      return " With `--wide`, or `bits=64` in Python, values have 64 bits.";
    if (kind == Kind::Record && field.find_first_of("$[") != npos)
      return " Check each branch's name and fields, and put a symbol with a comma or a bracket in double "
             "quotes.";
    const bool may_be_name = !field.empty() && field.find_first_of("0123456789") != 0;
    return lines_.number() == 1 && may_be_name
               ? " If this line is a header, give `.input` the option `headers=true`."
               : "";
  }

  [[noreturn]] void refuse_field(u32 column) const {
    const Cell& cell = cells_[options_.fields[column]];
    const Column& declared = declared_.columns[column];
    fail(cell.offset,
         fmt::format("{} is no value of the type {}, for the column {} of {}", in_quotes(cell.text),
                     in_quotes(declared.type), in_quotes(declared.name), in_quotes(declared_.name)),
         fmt::format("write {}, or change the declaration.{}",
                     expected_form(facts_.core, facts_.core.relations[id_].types[column]),
                     likely_cause(cell.text, declared.kind)));
  }

  Facts::State& facts_;
  RelationId id_;
  const Declaration& declared_;
  FileOptions options_;
  std::string path_;
  LineReader lines_;
  std::vector<std::string>& warnings_;
  std::size_t needed_ = 0;
  bool skips_brackets_ = false;  ///< Whether a delimiter inside a record is part of it.
  bool takes_empty_lines_ = false;
  bool expects_surplus_ = false;
  std::string_view line_;
  std::vector<Cell> cells_;
  std::deque<std::string> unquoted_;
  std::vector<u64> row_;
};

}  // namespace

std::vector<std::string> read_facts(Facts& facts, const std::string& folder) {
  Facts::State& state = Access::state(facts);
  std::vector<std::string> warnings;
  for (const Directive& directive : state.core.directives) {
    if (directive.action == Directive::Action::Input) FactFile(state, directive, folder, warnings).read();
  }
  return warnings;
}

}  // namespace lockstep::datalog
