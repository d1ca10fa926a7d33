// Programs, and the three things that are done with them: running, checking and the conformance suite.
#include <lockstep/check.h>
#include <lockstep/conform.h>
#include <lockstep/text.h>
#include <lockstep/vyre.h>

#include <nanobind/ndarray.h>

#include <atomic>
#include <future>

#include "ir/signature.h"
#include "route.h"
#include "runtime/binder.h"
#include "support/files.h"
#include "text/stored_source.h"

namespace lockstep::python {
namespace {

/// From extents, and strides or `None`.
ArrayShape shape_from(nb::handle pair) {
  const nb::object extents = pair[0];
  const nb::object strides = pair[1];
  ArrayShape shape{.axes = static_cast<u8>(std::min<std::size_t>(nb::len(extents), ArrayShape::max_axes)),
                   .has_strides = !strides.is_none()};
  for (std::size_t axis = 0; axis < shape.axes; ++axis) {
    shape.extents[axis] = nb::cast<u32>(extents[axis]);
    if (shape.has_strides) shape.strides[axis] = nb::cast<u32>(strides[axis]);
  }
  return shape;
}

/// From a list with an entry for each visible parameter, and then the grid. An entry may be `None`, or a
/// tuple of elements and their shape.
class CallArguments {
 public:
  /// Host arrays for results are storage, unless `copies_results`.
  CallArguments(const Program& program, const nb::list& values, bool copies_results = false) {
    const std::span<const Symbol> parameters = visible_parameters(program);
    arguments_.reserve(parameters.size() + 1);
    for (std::size_t i = 0; i < parameters.size(); ++i) needs_names_ |= values[i].is_none();
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const nb::object value = values[i];
      if (value.is_none()) continue;
      const bool has_shape = PyTuple_CheckExact(value.ptr());
      add(parameters[i], has_shape ? nb::object(value[0]) : value,
          parameters[i].is_result() && !copies_results && !Signature::of(program).is_list(i));
      if (has_shape) arguments_.back() = shaped(arguments_.back(), shape_from(value[1]));
    }
    if (const nb::object grid = values[parameters.size()]; !grid.is_none())
      arguments_.emplace_back(grid_of(grid));
  }

  std::span<const Argument> list() const { return arguments_; }

 private:
  void add(const Symbol& parameter, nb::handle value, bool is_storage) {
    const auto give = [&](const Argument& argument) {
      arguments_.push_back(needs_names_ ? named(parameter.name, argument) : argument);
    };
    if (!parameter.is_buffer()) return give(Scalar{parameter.type, nb::cast<u64>(value)});
    if (nb::isinstance<AnyBuffer>(value)) return give(*nb::inst_ptr<AnyBuffer>(value));
    arrays_.reserve(arguments_.capacity());
    const std::span bytes =
        arrays_.emplace_back(value, is_storage ? HostBytes::Use::Write : HostBytes::Use::Read).as();
    give(is_storage ? into({parameter.type, bytes}) : Argument(HostSpan(parameter.type, bytes)));
  }

  std::vector<Argument> arguments_;
  std::vector<HostBytes> arrays_;
  bool needs_names_ = false;
};

Program parse_valid(const std::optional<nb::bytes>& source, const nb::bytes& path,
                    const std::string& kernel) {
  const std::string text = source ? string_of(*source) : "";
  const ParseOptions options{.file_name = string_of(path), .kernel = kernel};
  const WithoutGil released;
  const Program program = source ? parse(text, options) : parse_file(options.file_name, options);
  validate(program);
  return program;
}

nb::list list_of(std::span<const u32> numbers) {
  nb::list list;
  for (const u32 number : numbers) list.append(number);
  return list;
}

nb::tuple element_of(const ElementType& element) {
  nb::list fields;
  for (const ElementType& field : element.fields) fields.append(element_of(field));
  return nb::make_tuple(text_of(element.name), element.offset, list_of(element.axes),
                        static_cast<u8>(element.scalar), element.item_bytes, fields);
}

nb::list parameters_of(const Program& program) {
  nb::list parameters;
  for (u32 i = 0; i < visible_parameters(program).size(); ++i) {
    const Symbol& parameter = program.parameters()[i];
    nb::object form = nb::none();
    if (const ArrayParameter* array = Signature::of(program).array(i))
      form = nb::make_tuple(array->extents.size(), !array->strides.empty(), element_of(array->element));
    parameters.append(nb::make_tuple(text_of(parameter.name), static_cast<u8>(parameter.kind),
                                     static_cast<u8>(parameter.type), form,
                                     Signature::of(program).is_list(i)));
  }
  return parameters;
}

/// The parameter of each name, and then of each of `positions` further arguments.
nb::list place(const Program& program, const nb::list& names, std::size_t positions) {
  runtime::Binder binder(program, runtime::Binder::Reach::Inputs);
  nb::list parameters;
  for (const nb::handle name : names) parameters.append(binder.by_name(string_of(nb::cast<nb::bytes>(name))));
  binder.expect_positions(positions);
  for (std::size_t i = 0; i < positions; ++i) parameters.append(binder.next_position());
  binder.finish();
  return parameters;
}

/// The length of each visible parameter, and their extents if any has a shape.
nb::tuple sizes_of(const Kernel& kernel, const nb::list& values) {
  const LaunchShape launch = kernel.shape(CallArguments(kernel.program(), values).list());
  nb::list lengths;
  for (std::size_t i = 0; i < visible_parameters(kernel.program()).size(); ++i)
    lengths.append(launch.lengths[i]);
  nb::list extents;
  for (const ArrayShape& shape : launch.shapes)
    extents.append(list_of(std::span(shape.extents).first(shape.axes)));
  return nb::make_tuple(lengths, extents);
}

/// The type, first byte and bytes of the part of a result that Vyre returns. The elements are not read.
nb::object returned_part(const VyreProgram& vyre, const std::string& name, u8 type, u64 bytes) {
  static constexpr std::byte origin{};
  const std::optional<HostSpan> part = vyre.returned(name, {type_from(type), {&origin, bytes}});
  if (!part) return nb::none();
  return nb::make_tuple(static_cast<u8>(part->type), part->bytes.data() - &origin, part->bytes.size());
}

nb::tuple site_of(const Finding::Site& site) {
  const auto& [place, id] = site;
  return nb::make_tuple(text_of(place.file), place.line, place.column,
                        id ? nb::object(nb::make_tuple((*id)[0], (*id)[1], (*id)[2])) : nb::none());
}

nb::tuple check_program(const Program& program, const nb::list& values, u64 seed, u64 steps) {
  const CallArguments arguments(program, values, true);
  const CheckReport report = interruptibly([&] { return check(program, arguments.list(), {seed, steps}); });
  nb::list findings;
  for (const Finding& found : report.findings) {
    findings.append(nb::make_tuple(text_of(name_of(found.kind)), text_of(found.message), text_of(found.fix),
                                   site_of(found.site),
                                   found.other ? nb::object(site_of(*found.other)) : nb::none(),
                                   text_of(found.array), found.index, found.count, text_of(describe(found))));
  }
  return nb::make_tuple(findings, report.omitted);
}

/// The suite takes any exception of a launch for a failure. So it runs on another thread, and is stopped
/// between its jobs.
std::string run_suite(const Device& device, bool is_full, u64 seed, const std::string& ops,
                      std::optional<u32> programs, u32 first_program, u32 shard, u32 shard_count,
                      u32 threads) {
  std::atomic<bool> is_stopped = false;
  const conform::Options options{
      .level = is_full ? conform::Options::Level::Full : conform::Options::Level::Quick,
      .seed = seed,
      .ops = ops,
      .programs = programs,
      .first_program = first_program,
      .shard = shard,
      .shard_count = shard_count,
      .threads = threads,
      .progress = [&](std::size_t, std::size_t) {
        if (is_stopped) throw std::runtime_error("the suite was stopped");
      }};
  std::future<std::string> report = std::async(
      std::launch::async, [&] { return conform::Suite::standard().run(device, options).to_json(); });
  try {
    while (report.wait_for(Interruptible::period) != std::future_status::ready) runtime::Interruption::poll();
  } catch (...) {
    is_stopped = true;
    throw;
  }
  return report.get();
}

/// Gives each list under the number of its parameter: resident memory if that was passed, or else its bytes.
nb::dict run_with_lists(const Kernel& kernel, const nb::list& values, nb::handle context,
                        nb::handle printer) {
  std::optional<Results> found =
      launch({kernel, CallArguments(kernel.program(), values).list(), values, context, printer});
  nb::dict lists;
  if (!found || Signature::of(kernel.program()).lists.empty()) return lists;
  const auto results = std::make_shared<Results>(std::move(*found));
  for (const SymbolId list : Signature::of(kernel.program()).lists) {
    const std::string& name = kernel.program().parameters()[list].name;
    const nb::object given = values[list];
    if (nb::isinstance<AnyBuffer>(PyTuple_CheckExact(given.ptr()) ? nb::object(given[0]) : given)) {
      lists[nb::int_(list)] = nb::cast(results->list(name), nb::rv_policy::copy);
      continue;
    }
    const std::span<const std::byte> bytes = (*results)[name].bytes;
    const nb::capsule owner(new std::shared_ptr<Results>(results),
                            [](void* held) noexcept { delete static_cast<std::shared_ptr<Results>*>(held); });
    lists[nb::int_(list)] =
        nb::ndarray<nb::numpy, u8>(const_cast<std::byte*>(bytes.data()), {bytes.size()}, owner).cast();
  }
  return lists;
}

}  // namespace

void bind_kernels(nb::module_& module) {
  nb::class_<Program>(module, "Program")
      .def_static("parse", &parse_valid, nb::arg().none(), nb::arg(), nb::arg())
      .def_prop_ro("name", [](const Program& self) { return text_of(self.name()); })
      .def("parameters", &parameters_of)
      .def("place", &place)
      .def("signature", [](const Program& self) { return text_of(runtime::signature_text(self)); })
      .def("text", [](const Program& self) { return text_of(print(self)); })
      .def("check", &check_program);

  nb::class_<VyreProgram>(module, "Vyre")
      .def_static("read",
                  [](const nb::bytes& file, const nb::bytes& path) {
                    const HostBytes bytes(file);
                    const std::string name = string_of(path);
                    const WithoutGil released;
                    return VyreProgram(bytes.as(), name);
                  })
      .def("program", [](const VyreProgram& self) { return self.program(); })
      .def("check_length", [](const VyreProgram& self, const std::string& name,
                              u64 length) { self.check_length(name, length); })
      .def("returned", &returned_part);

  nb::class_<Kernel>(module, "Kernel")
      .def_static(
          "compile", [](const Device& device, const Program& program) { return compile(device, program); },
          nb::call_guard<Interruptible>())
      .def("sizes", &sizes_of)
      .def("run", &run_with_lists, nb::arg(), nb::arg().none() = nb::none(), nb::arg().none() = nb::none());

  module.def("upgrade_source",
             [](const nb::bytes& source) { return text_of(text::upgrade_source(string_of(source))); });
  module.def("read_file", [](const nb::bytes& path, u64 most_bytes) {
    const std::string contents =
        interruptibly([&, name = string_of(path)] { return read_file(name, most_bytes); });
    return nb::bytes(contents.data(), contents.size());
  });
  module.def("conform", &run_suite, nb::call_guard<Interruptible>());
}

}  // namespace lockstep::python
