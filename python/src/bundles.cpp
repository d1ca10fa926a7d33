// Bundles, and the plans of Python kernels as they keep them.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "binding.h"
#include "driver/bundle_builder.h"
#include "ir/signature.h"

namespace lockstep::python {
namespace {

using driver::BundleBuilder;
using runtime::Plan;

/// The text, line and column of each place at which a program may report.
nb::list sites_of(const Program& program) {
  nb::list sites;
  for (const ReportSite& site : Signature::of(program).sites)
    sites.append(nb::make_tuple(text_of(site.text), site.position.line, site.position.column));
  return sites;
}

/// The same program with another text, file, line and column for each of those.
Program with_sites(const Program& program,
                   const std::vector<std::tuple<nb::bytes, nb::bytes, u32, u32>>& sites) {
  ProgramData data = program.data();
  Signature signature = Signature::of(program);
  for (std::size_t i = 0; i < sites.size(); ++i) {
    const auto& [text, file, line, column] = sites[i];
    const std::string name = string_of(file);
    if (data.files.empty() || data.files.back().name != name) data.files.push_back({name, nullptr});
    ReportSite& site = signature.sites.at(i);
    site = {site.kind, string_of(text), {static_cast<u32>(data.files.size() - 1), line, column}};
  }
  if (data.signature) data.signature = std::make_shared<const Signature>(std::move(signature));
  return Program(std::move(data));
}

void add_plan(BundleBuilder& builder, const std::string& name, const Program& declaring,
              const std::vector<std::pair<Program*, std::vector<std::optional<u32>>>>& launches,
              const std::vector<std::pair<u8, i64>>& instructions,
              const std::vector<std::pair<std::string, std::string>>& refusals, u32 variables) {
  Plan plan{.variables = variables};
  for (const auto& [program, sources] : launches) {
    plan.launches.push_back({static_cast<u32>(plan.programs.size()), sources});
    plan.programs.push_back(*program);
  }
  for (const auto& [action, operand] : instructions)
    plan.instructions.push_back({static_cast<Plan::Action>(action), static_cast<u64>(operand)});
  for (const auto& [problem, fix] : refusals) plan.refusals.push_back({problem, fix});
  ProgramData interface = declaring.data();
  interface.name = name;  // It need be no name of the kernel language.
  interruptibly([&] { builder.add(name, Program(std::move(interface)), plan); });
}

}  // namespace

void bind_bundles(nb::module_& module) {
  nb::class_<BundleBuilder>(module, "BundleBuilder")
      .def(nb::init<const std::vector<std::string>&>())
      .def(
          "add",
          [](BundleBuilder& self, const std::string& name, const Program& program) {
            self.add(name, program);
          },
          nb::call_guard<Interruptible>())
      .def("add_plan", &add_plan)
      .def("save",
           [](const BundleBuilder& self, const nb::bytes& path, const std::vector<nb::bytes>& sources) {
             Audience audience;
             for (const nb::bytes& source : sources) audience.limit_to(Audience::of_file(string_of(source)));
             self.save(string_of(path), audience);
           });
  module.def("files_of", [](const Program& program) {
    nb::list names;
    for (const SourceFile& file : program.data().files) names.append(text_of(file.name));
    return names;
  });
  module.def("sites_of", &sites_of);
  module.def("with_sites", &with_sites);
}

}  // namespace lockstep::python
