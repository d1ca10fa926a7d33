// Rule sets. Their rows have the fields of `Rule` and `Allowlist` in _rules.py.
#include "findings.h"

namespace lockstep::python {
namespace {

using namespace match;

std::string string_at(nb::handle row, std::size_t index) {
  return string_of(nb::cast<nb::bytes>(row[index]));
}

std::vector<Allowlist> allowlists_of(nb::handle rows) {
  std::vector<Allowlist> lists;
  for (const nb::handle row : rows) {
    lists.push_back({strings_of(row[0]), static_cast<Allowlist::Target>(nb::cast<u8>(row[1])),
                     strings_of(row[2]), strings_of(row[3]), nb::cast<bool>(row[4])});
  }
  return lists;
}

RuleSet compile_rules(const nb::list& rows, const nb::list& allowlists, const nb::bytes& mark,
                      const nb::list& files) {
  Rules all{
      .allowlists = allowlists_of(allowlists), .allow_mark = string_of(mark), .files = strings_of(files)};
  for (const nb::handle row : rows) {
    all.rules.push_back({string_at(row, 0), string_at(row, 1), nb::cast<std::optional<u32>>(row[2]),
                         strings_of(row[3]), nb::cast<double>(row[4]), string_at(row, 5),
                         allowlists_of(row[6]), nb::cast<bool>(row[7]), string_at(row, 8),
                         strings_of(row[9])});
  }
  const WithoutGil released;
  return RuleSet(std::move(all));
}

nb::tuple tuple_of(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(text_of(text));
  return nb::tuple(list);
}

nb::list rows_of(const std::vector<Allowlist>& lists) {
  nb::list rows;
  for (const Allowlist& list : lists) {
    rows.append(nb::make_tuple(tuple_of(list.regexes), static_cast<u8>(list.target), tuple_of(list.paths),
                               tuple_of(list.stop_words), list.needs_all));
  }
  return rows;
}

nb::tuple given_rules(const RuleSet& set) {
  const Rules& all = set.given();
  nb::list rows;
  for (const Rule& rule : all.rules) {
    rows.append(nb::make_tuple(text_of(rule.name), text_of(rule.pattern), rule.group, tuple_of(rule.keywords),
                               rule.entropy, text_of(rule.path), rows_of(rule.allowlists), rule.is_generic,
                               text_of(rule.description), tuple_of(rule.tags)));
  }
  return nb::make_tuple(rows, rows_of(all.allowlists), text_of(all.allow_mark), tuple_of(all.files));
}

}  // namespace

nb::class_<RuleMatcher> bind_rules(nb::module_& module) {
  nb::class_<RuleSet>(module, "RuleSet")
      .def_static("compile", &compile_rules)
      .def_static("read",
                  [](const nb::bytes& path) {
                    return interruptibly([name = string_of(path)] { return RuleSet(read_rules(name)); });
                  })
      .def("given", &given_rules)
      .def("notices", [](const RuleSet& self) { return tuple_of(self.given().notices); });
  nb::class_<RuleMatcher> matchers(module, "RuleMatcher");
  matchers.def_static(
      "place", [](const Device& device, const RuleSet& rules) { return RuleMatcher(device, rules); },
      nb::call_guard<Interruptible>());
  return matchers;
}

}  // namespace lockstep::python
