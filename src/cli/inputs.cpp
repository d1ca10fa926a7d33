#include "cli/inputs.h"

#include <fmt/format.h>
#include <lockstep/text.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>

#include "cli/codes.h"
#include "cli/watched_files.h"
#include "formats/shaped_array.h"
#include "ir/size.h"
#include "runtime/binder.h"
#include "runtime/codes.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

std::string expected_inputs(const Program& program) {
  std::string names;
  for (const Symbol& parameter : visible_parameters(program)) {
    if (!parameter.is_input()) continue;
    names += fmt::format("{}{} ({}{})", names.empty() ? "" : ", ", in_quotes(parameter.name),
                         name_of(parameter.type), parameter.is_buffer() ? "[]" : "");
  }
  if (names.empty()) return "leave it out: the kernel has no inputs.";
  return fmt::format("give one NAME=VALUE for each of {}.", names);
}

/// Gives the VALUE of each word to the parameter that the binder chooses for its NAME. A refusal keeps the
/// binder's message, with the command's own code and this `fix`.
std::map<u32, std::string> bind_words(runtime::Binder& binder, const std::vector<std::string>& words,
                                      const std::string& fix) {
  std::map<u32, std::string> values;
  for (const std::string_view word : words) {
    // A name in backquotes may itself hold a `=`, so each one is tried.
    std::size_t equals = word.find('=');
    while (equals != std::string_view::npos && !binder.has_parameter(word.substr(0, equals)))
      equals = word.find('=', equals + 1);
    if (equals == std::string_view::npos) {
      equals = word.find('=');
      if (equals == std::string_view::npos || equals == 0) {
        throw Error(codes::surplus_value, in_quotes(word) + " is not of the form NAME=VALUE",
                    "write each input without spaces, as in `n=4`, `a=1,2,3` or `a=@file.npy`.");
      }
    }
    try {
      values.emplace(binder.by_name(word.substr(0, equals)), word.substr(equals + 1));
    } catch (const Error& error) {
      throw Error(codes::surplus_value, error.message(), fix);
    }
  }
  return values;
}

// The VALUE of each input, by parameter. All are found before any file is read.
std::map<u32, std::string> find_values(const Program& program, const std::vector<std::string>& words) {
  runtime::Binder binder(program, runtime::Binder::Reach::OnlyInputs);
  const std::string fix = expected_inputs(program);
  std::map<u32, std::string> values = bind_words(binder, words, fix);
  if (const Symbol* missing = binder.missing()) {
    throw Error(codes::missing_value, fmt::format("the input {} has no value", in_quotes(missing->name)), fix,
                program.locate(missing->position));
  }
  return values;
}

/// `array` is null for a scalar or a flat buffer.
formats::ShapedFile read_value(const Symbol& parameter, const ArrayParameter* array, const std::string& value,
                               u32 threads = 1, WatchedFiles* watched = nullptr) {
  try {
    if (!value.starts_with('@') && array != nullptr && !array->element.fields.empty()) {
      throw Error(codes::wrong_argument_type, "records cannot be given as a list",
                  fmt::format("save a structured array with `numpy.save`, and write `{}=@FILE.npy`.",
                              parameter.name));
    }
    if (!value.starts_with('@')) return {parse_array(value, parameter.type), std::nullopt};
    const bool may_view = watched != nullptr && parameter.is_read_only();
    std::optional<InputFile> unwatched;
    InputFile& file = may_view ? watched->open(value.substr(1)) : unwatched.emplace(value.substr(1));
    if (array != nullptr)
      return formats::read_shaped_array(file, array->element, parameter.type, {may_view, threads});
    if (parameter.is_result()) {
      const ElementType number{.scalar = parameter.type, .item_bytes = size_of(parameter.type)};
      return formats::read_shaped_array(file, number, parameter.type, {may_view, threads});
    }
    return {formats::read_array(file, parameter.type, {may_view, threads}), std::nullopt};
  } catch (const Error& error) {
    const bool lacks_at = !value.starts_with('@') && access(value.c_str(), F_OK) == 0;
    throw Error(
        {error.code(), error.kind(), {}},
        fmt::format("in the value of {}: {}", in_quotes(parameter.name), error.message()),
        lacks_at ? fmt::format("to read that file, write `{}=@{}`.", parameter.name, value) : error.fix(),
        error.location());
  }
}

Scalar read_scalar(const Symbol& parameter, const std::string& value) {
  const LoadedArray array = read_value(parameter, nullptr, value).words;
  if (array.size() != 1) {
    throw Error(codes::not_one_number,
                fmt::format("{} takes one {}, but {} has {} numbers", in_quotes(parameter.name),
                            name_of(parameter.type), in_quotes(value), array.size()),
                "give one number, with no comma in it.");
  }
  Scalar scalar{parameter.type};
  std::memcpy(&scalar.bits, array.span().bytes.data(), size_of(parameter.type));
  return scalar;
}

/// The extents of each `--shape`, by parameter.
std::map<u32, std::vector<u64>> find_shapes(const Program& program, const std::vector<std::string>& words) {
  runtime::Binder binder(program, runtime::Binder::Reach::OnlyInputs);
  const std::string fix = "give one `--shape` for each input that has several axes.";
  std::map<u32, std::vector<u64>> shapes;
  for (const auto& [index, extents] : bind_words(binder, words, fix)) {
    if (Signature::of(program).array(index) == nullptr) {
      throw Error(codes::surplus_value,
                  fmt::format("{} takes no `--shape`", in_quotes(program.parameters()[index].name)), fix);
    }
    std::string_view rest = extents;
    for (std::size_t comma = 0; comma != std::string_view::npos; rest.remove_prefix(comma + 1)) {
      comma = rest.find(',');
      shapes[index].push_back(option_number(shape_option.name, rest.substr(0, comma), 0, ~u32{0}));
    }
  }
  return shapes;
}

ArrayShape shape_for(const Symbol& parameter, const ArrayParameter& array,
                     const std::optional<std::vector<u64>>& extents) {
  const std::size_t axes = array.extents.size();
  if (!extents && axes == 1) return {};
  const auto fits = [](u64 extent) { return extent <= all_ones(Type::U32); };
  if (!extents || extents->size() != axes || !std::ranges::all_of(*extents, fits)) {
    throw Error(codes::wrong_shape,
                fmt::format("{} has {} {}, and is given {}", in_quotes(parameter.name), axes,
                            axes == 1 ? "axis" : "axes",
                            extents ? fmt::format("the shape ({})", fmt::join(*extents, ", ")) : "no shape"),
                fmt::format("give its extents, as in `--shape {}={}`.", parameter.name,
                            std::string_view("N,M,K,L").substr(0, 2 * axes - 1)));
  }
  ArrayShape shape{.axes = static_cast<u8>(axes)};
  std::ranges::copy(*extents, shape.extents.begin());
  return shape;
}

Grid read_grid(std::string_view text, const Program& program) {
  std::array<u32, 3> counts = {1, 1, 1};
  for (u32& count : counts) {
    const std::size_t comma = &count == &counts.back() ? std::string_view::npos : text.find(',');
    std::string_view number = text.substr(0, comma);
    while (number.starts_with(' ')) number.remove_prefix(1);
    count = static_cast<u32>(option_number(grid_option.name, number, 1, ~u32{0}));
    if (comma == std::string_view::npos) break;
    text.remove_prefix(comma + 1);
  }
  check_grid(program, {counts[0], counts[1], counts[2]});
  return {counts[0], counts[1], counts[2]};
}

}  // namespace

bool has_extension(const std::string& path, std::string_view extension) {
  return path.size() >= extension.size() &&
         strcasecmp(&path[path.size() - extension.size()], std::string(extension).c_str()) == 0;
}

KernelFile read_kernel_file(const Options& options) {
  const std::string path = options.text(file_option.name);
  const std::string kernel = options.text(kernel_option.name);
  if (has_extension(path, bundle_extension)) {
    throw Error(codes::bad_usage, "this command takes a kernel's source, and no bundle",
                "give it the `.lk` file. `lockstep run` and `lockstep bundle` take bundles.", {.file = path});
  }
  if (!has_extension(path, vyre_extension)) return {parse_file(path, {.kernel = kernel})};

  const VyreProgram vyre = read_vyre(path);
  if (kernel.empty() || kernel == vyre.program().name()) return {vyre.program(), vyre};
  throw Error(codes::bad_option_value,
              fmt::format("the only kernel of {} is {}", in_quotes(path), in_quotes(vyre.program().name())),
              "leave `--kernel` out.");
}

KernelFile load_kernel_file(const Options& options) {
  KernelFile file = read_kernel_file(options);
  if (!file.vyre) validate(file.program);
  return file;
}

Device open_device(const Options& options, std::optional<Workload> workload) {
  DeviceOptions bounds{.threads = options.threads(), .workload = workload};
  if (options.values.contains(steps_option.name))
    bounds.step_budget = options.number(steps_option.name, 0, 1, ~u64{0});
  return lockstep::open_device(options.text(device_option.name, "auto"), bounds);
}

Inputs::Inputs(const KernelFile& file, const Options& options, WatchedFiles* watched)
    : program_(file.program) {
  const std::map<u32, std::vector<u64>> shapes = find_shapes(program_, options.all(shape_option.name));
  for (const auto& [index, value] : find_values(program_, options.all(values_option.name))) {
    const Symbol& parameter = program_.parameters()[index];
    if (value.starts_with('@')) paths_[index] = value.substr(1);
    if (parameter.is_buffer()) {
      const ArrayParameter* const form = Signature::of(program_).array(index);
      auto [words, extents] = read_value(parameter, form, value, options.threads(), watched);
      if (form == nullptr && extents) flattened_shapes_[index] = *extents;
      if (shapes.contains(index)) extents = shapes.at(index);
      const LoadedArray& array = arrays_.emplace(index, std::move(words)).first->second;
      if (file.vyre) file.vyre->check_length(parameter.name, array.size());
      const ArrayShape shape = form != nullptr ? shape_for(parameter, *form, extents) : ArrayShape{};
      arguments_.push_back(named(parameter.name, shaped(array.span(), shape)));
    } else {
      arguments_.push_back(named(parameter.name, read_scalar(parameter, value)));
    }
  }
  if (options.has(grid_option.name))
    arguments_.emplace_back(read_grid(options.text(grid_option.name), program_));
}

}  // namespace lockstep::cli
