#include <fmt/core.h>
#include <lockstep/datalog_files.h>
#include <zlib.h>

#include <deque>
#include <filesystem>

#include "formats/datalog/file_options.h"
#include "library/datalog/access.h"
#include "library/datalog/codes.h"
#include "library/datalog/value_text.h"
#include "runtime/interruption.h"
#include "support/new_file.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

using Writer = std::function<void(std::string_view)>;

constexpr u64 rows_of_a_piece = 1 << 16;
/// A process may keep only so many files open, so those of a larger program are published in groups.
constexpr std::size_t most_open_files = 500;

/// One member of a gzip file, which may have any number of them.
std::string gzipped(std::string_view text) {
  constexpr int window_with_gzip_header = 15 + 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window_with_gzip_header, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ends(&stream, deflateEnd);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(text.data()));
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) throw InternalError("zlib did not finish a result file");
  packed.resize(stream.total_out);
  return packed;
}

/// Puts the field at the end of the text in the quotes of RFC 4180.
void quote_from(std::string& text, std::size_t begin) {
  const std::string field = text.substr(begin);
  text.resize(begin);
  text += '"';
  for (const char letter : field) text.append(letter == '"' ? 2 : 1, letter);
  text += '"';
}

std::string header_of(const Declaration& relation, const FileOptions& options) {
  std::string header;
  for (const Column& column : relation.columns)
    header += (header.empty() ? "" : options.delimiter) + column.name;
  return options.has_header ? header + "\n" : "";
}

/// Without quotes, a file has no way to write a line break or its delimiter inside a field. A reader knows
/// that the commas and blanks between a record's brackets are the record's.
/// Gives what is wrong with such a field, if anything.
std::string_view flaw_of(std::string_view field, Kind kind, bool is_last, const FileOptions& options) {
  if (field.find('\n') != std::string_view::npos || (is_last && field.ends_with('\r'))) return "a line break";
  if (kind == Kind::Record && options.delimiter.find_first_of(", ") != std::string::npos) return {};
  return field.find(options.delimiter) == std::string_view::npos ? "" : "the delimiter";
}

void write_rows(Model& model, const std::string& name, const FileOptions& options, const Writer& write) {
  constexpr std::size_t longest_piece = 1 << 24;
  const Core& core = Access::core(model.rules());
  const std::vector<TypeId>& types = core.relations[core.find_relation(name)].types;
  if (types.empty()) return write(model.size(name) > 0 ? "()\n" : "");
  const AnyBuffer rows = model.rows(name);
  const Values& values = Access::values(model);
  bool checks_fields = !options.is_standard_stream;
  std::string text;
  for (u64 first = 0; first < rows.size(); first += rows_of_a_piece * types.size()) {
    runtime::Interruption::poll();
    const Words words(rows.slice(first, std::min(rows.size() - first, rows_of_a_piece * types.size())));
    for (u64 i = 0, column = 0; i < words.size(); ++i) {
      const std::size_t begin = text.size();
      append_value(text, core, values, types[column], words[i],
                   options.has_quotes ? Quoting::InRecords : Quoting::Bare);
      const Kind kind = core.kind_of(types[column]);
      if (kind >= Kind::Symbol && options.has_quotes) {
        quote_from(text, begin);
      } else if (kind >= Kind::Symbol && checks_fields) {
        const std::string_view field = std::string_view(text).substr(begin);
        const std::string_view flaw = flaw_of(field, kind, column + 1 == types.size(), options);
        checks_fields = flaw.empty();
        if (!flaw.empty()) {
          Access::warn(model, fmt::format("`{}` cannot be read again, since {} has {}; `.output "
                                          "{}(rfc4180=true)` would put it in quotes",
                                          options.path, in_quotes(field), flaw, name));
        }
      }
      if (++column == types.size()) column = 0;
      text += column == 0 ? std::string_view("\n") : options.delimiter;
      if (text.size() > longest_piece) write(std::exchange(text, {}));
    }
    write(text);
    text.clear();
  }
}

FileOptions options_of(const Rules& rules, const Directive& directive, const std::string& folder) {
  return {directive, rules.relation(directive.relation), folder};
}

void require_separate_files(const Rules& rules, const std::string& folder) {
  std::map<std::filesystem::path, const Directive*> writers;
  for (const Directive& directive : rules.directives()) {
    if (directive.action != Directive::Action::Output) continue;
    const FileOptions options = options_of(rules, directive, folder);
    if (options.is_standard_stream) continue;
    const Directive& first =
        *writers.try_emplace(std::filesystem::path(options.path).lexically_normal(), &directive)
             .first->second;
    if (first.relation == directive.relation) continue;
    throw Error(codes::datalog_bad_option,
                fmt::format("both {} and {} would be written to `{}`", in_quotes(first.relation),
                            in_quotes(directive.relation), options.path),
                "give each a `filename` of its own.", directive.location);
  }
}

}  // namespace

bool is_printed(const Directive& output, const std::string& folder) {
  return FileOptions(output, {}, folder).is_standard_stream;
}

void check_outputs(const Rules& rules, const std::string& folder) {
  require_separate_files(rules, folder);
  for (const Directive& directive : rules.directives()) {
    if (directive.action != Directive::Action::Output) continue;
    const FileOptions options = options_of(rules, directive, folder);
    if (!options.is_standard_stream) require_writable(options.path);
  }
}

std::vector<std::string> write_results(Model& model, const std::string& folder, const Writer& print) {
  require_separate_files(model.rules(), folder);
  std::vector<std::string> paths;
  std::deque<NewFile> files;
  const auto publish = [&] {
    for (NewFile& file : files) file.flush();
    for (NewFile& file : files) file.publish();
    files.clear();
  };
  for (const Directive& directive : model.rules().directives()) {
    const std::string& name = directive.relation;
    if (directive.action == Directive::Action::PrintSize && print)
      print(fmt::format("{}\t{}\n", name, model.size(name)));
    if (directive.action != Directive::Action::Output) continue;
    const FileOptions options = options_of(model.rules(), directive, folder);
    const std::string header = header_of(model.rules().relation(name), options);
    if (options.is_standard_stream) {
      if (!print) continue;
      print(fmt::format("---------------\n{}\n{}===============\n", name, header));
      write_rows(model, name, options, print);
      print("===============\n");
      continue;
    }
    if (files.size() == most_open_files) publish();
    NewFile& file = files.emplace_back(paths.emplace_back(options.path));
    const Writer write = [&](std::string_view text) {
      file.write(bytes_of(options.is_compressed ? gzipped(text) : text));
    };
    write(header);
    write_rows(model, name, options, write);
  }
  publish();
  return paths;
}

}  // namespace lockstep::datalog
