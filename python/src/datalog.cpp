// Datalog. Python lets one thread at a time use an engine and its models.
#include <lockstep/datalog_files.h>

#include <deque>

#include "binding.h"

namespace lockstep::python {
namespace {

using namespace datalog;

std::vector<std::string> strings_of(const nb::list& texts) {
  std::vector<std::string> strings;
  for (const nb::handle text : texts) strings.push_back(string_of(nb::cast<nb::bytes>(text)));
  return strings;
}

nb::list list_of(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(text_of(text));
  return list;
}

/// Without a source, the file is read.
Rules parse_rules(nb::handle source, const nb::bytes& file, const nb::list& folders, const nb::list& macros,
                  u32 bits) {
  const SourceOptions options{string_of(file), strings_of(folders), strings_of(macros), bits};
  if (source.is_none()) return interruptibly([&] { return Rules::parse_file(options.file_name, options); });
  return interruptibly(
      [&, text = string_of(nb::cast<nb::bytes>(source))] { return Rules::parse(text, options); });
}

nb::list columns_of(const Rules& rules, const std::string& relation) {
  nb::list columns;
  for (const Column& column : rules.relation(relation).columns)
    columns.append(nb::make_tuple(column.name, static_cast<u8>(column.kind)));
  return columns;
}

/// A column is a list of `bytes`, or a type and an array.
void add_columns(Facts& facts, const std::string& relation, const nb::list& given) {
  std::deque<HostBytes> arrays;
  std::deque<std::vector<std::string_view>> texts;
  std::vector<ColumnValues> columns;
  for (const nb::handle column : given) {
    if (nb::isinstance<nb::tuple>(column)) {
      columns.emplace_back(
          HostSpan(type_from(nb::cast<u8>(column[0])), arrays.emplace_back(column[1]).as<const std::byte>()));
      continue;
    }
    std::vector<std::string_view>& views = texts.emplace_back();
    for (const nb::handle text : nb::cast<nb::list>(column)) {
      const auto bytes = nb::cast<nb::bytes>(text);
      views.emplace_back(bytes.c_str(), bytes.size());
    }
    columns.emplace_back(std::span<const std::string_view>(views));
  }
  interruptibly([&] { columns.empty() ? facts.add(relation, {}) : facts.add_columns(relation, columns); });
}

nb::list texts_of(const Model& model, const std::string& relation, u32 column, nb::handle words) {
  const HostBytes array(words);
  nb::list texts;
  for (const u64 word : array.as<const u64>()) texts.append(text_of(model.text(relation, column, word)));
  return texts;
}

nb::list profile_of(const Model& model) {
  nb::list lines;
  for (const RuleProfile& line : model.profile())
    lines.append(nb::make_tuple(text_of(line.location.file), line.location.line, line.relation, line.seconds,
                                line.tuples, line.matches));
  return lines;
}

}  // namespace

void bind_datalog(nb::module_& module) {
  const nb::call_guard<Interruptible> interruptible;
  nb::class_<Rules>(module, "DatalogRules")
      .def_static("parse", &parse_rules, nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg())
      .def("names",
           [](const Rules& self) {
             nb::list names;
             for (const Declaration& relation : self.relations()) names.append(relation.name);
             return names;
           })
      .def("columns", &columns_of);
  nb::class_<Facts>(module, "DatalogFacts")
      .def(nb::init<const Rules&>())
      .def("add_columns", &add_columns)
      .def("add_rows", [](Facts& self, const std::string& relation,
                          const AnyBuffer& rows) { self.add_rows(relation, rows); })
      .def("read", [](Facts& self, const nb::bytes& folder) {
        return list_of(interruptibly([&, path = string_of(folder)] { return read_facts(self, path); }));
      });
  nb::class_<Model>(module, "DatalogModel")
      .def(
          "size", [](Model& self, const std::string& relation) { return self.size(relation); }, interruptible)
      .def(
          "rows", [](Model& self, const std::string& relation) { return self.rows(relation); }, interruptible)
      .def("texts", &texts_of)
      .def("explain",
           [](Model& self, const nb::bytes& tuple) {
             return text_of(
                 interruptibly([&, text = string_of(tuple)] { return describe(self.explain(text)); }));
           })
      .def("profile", &profile_of)
      .def("warnings", [](const Model& self) { return list_of(self.warnings()); })
      .def("write", [](Model& self, const nb::bytes& folder) {
        return list_of(
            interruptibly([&, path = string_of(folder)] { return write_results(self, path, nullptr); }));
      });
  nb::class_<Engine>(module, "DatalogEngine")
      .def(nb::init<const Device&>())
      .def("run", [](Engine& self, Facts& facts) { return self.run(std::move(facts)); }, interruptible);
}

}  // namespace lockstep::python
