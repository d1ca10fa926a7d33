#include "formats/datalog/file_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "library/datalog/codes.h"
#include "library/datalog/core.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

class Given {
 public:
  explicit Given(const Directive& directive) : directive_(directive) {
    const std::vector<std::string_view> known = {"IO",         "filename", "delimiter", "headers",
                                                 "rfc4180",    "compress", "columns",   "fact-dir",
                                                 "output-dir", "dbname",   "format"};
    for (const auto& option : directive.options) {
      if (std::ranges::count(known, option.first) != 0) continue;
      throw Error(
          codes::datalog_bad_option, fmt::format("there is no option {}", in_quotes(option.first)),
          suggest_name(option.first, known,
                       "use `IO`, `filename`, `delimiter`, `headers`, `rfc4180`, `columns` or `compress`."),
          directive.location);
    }
  }

  std::string text(const std::string& name, const std::string& fallback) const {
    const auto found = directive_.options.find(name);
    return found == directive_.options.end() ? fallback : found->second;
  }

  bool flag(const std::string& name) const {
    const std::string value = text(name, "false");
    if (value != "true" && value != "false") refuse(name, "give `true` or `false`.");
    return value == "true";
  }

  [[noreturn]] void refuse(const std::string& name, std::string fix,
                           const ErrorCode& code = codes::datalog_bad_option) const {
    throw Error(code, fmt::format("`{}` cannot be {}", name, in_quotes(text(name, ""))), std::move(fix),
                directive_.location);
  }

 private:
  const Directive& directive_;
};

std::vector<u32> read_columns(const Given& given, std::size_t arity) {
  const std::string list = given.text("columns", "");
  std::vector<u32> fields(list.empty() ? arity : 0);
  std::iota(fields.begin(), fields.end(), 0);
  for (std::size_t at = 0; at < list.size();) {
    const std::size_t end = std::min(list.find(':', at), list.size());
    const std::optional<u64> field = Values(32).parse_number(Kind::Unsigned, list.substr(at, end - at));
    fields.push_back(static_cast<u32>(field.value_or(none)));
    at = end + 1;
  }
  if (fields.size() < arity || std::ranges::count(fields, none) != 0)
    given.refuse("columns", "give the field of each column, from 0, as in `columns=\"2:0\"`.");
  fields.resize(arity);
  return fields;
}

}  // namespace

FileOptions::FileOptions(const Directive& directive, const Declaration& relation, const std::string& folder) {
  const Given given(directive);
  const bool is_input = directive.action == Directive::Action::Input;
  const std::string stream = is_input ? "stdin" : "stdout";
  const std::string kind = given.text("IO", "file");
  if (kind != "file" && kind != stream) {
    given.refuse("IO", fmt::format("use `file` or `{}`. SQLite and JSON are not supported.", stream),
                 kind == "sqlite" || kind.starts_with("json") ? codes::datalog_unsupported
                                                              : codes::datalog_bad_option);
  }
  const bool prints_all = !is_input && folder == "-";
  is_standard_stream = kind == stream || prints_all;
  has_header = given.flag("headers") || prints_all;
  has_quotes = given.flag("rfc4180");
  is_compressed = given.flag("compress") ||
                  (!directive.options.contains("compress") && given.text("filename", "").ends_with(".gz"));
  delimiter = given.text("delimiter", has_quotes ? "," : "\t");
  if (delimiter.empty() || delimiter.find_first_of(has_quotes ? "\n\"" : "\n") != std::string::npos)
    given.refuse("delimiter", "give the text between two fields, such as `\",\"`.");
  fields = read_columns(given, relation.columns.size());
  path = given.text("filename", relation.name + (is_input ? ".facts" : is_compressed ? ".csv.gz" : ".csv"));
  const std::string home = given.text(is_input ? "fact-dir" : "output-dir", folder);
  if (!path.starts_with('/') && !home.empty()) path.insert(0, home.ends_with('/') ? home : home + "/");
}

}  // namespace lockstep::datalog
