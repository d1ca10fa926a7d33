#include "runtime/call.h"

#include <fmt/core.h>

#include <algorithm>
#include <new>

#include "ir/codes.h"
#include "ir/signature.h"
#include "ir/size.h"
#include "runtime/array_shapes.h"
#include "runtime/binder.h"
#include "runtime/codes.h"
#include "runtime/default_launch.h"
#include "runtime/log.h"
#include "support/text.h"

namespace lockstep::runtime {
namespace {

bool goes_by_position(const Argument& argument) {
  return argument.name().empty() && !std::holds_alternative<Grid>(argument.value());
}

[[noreturn]] void refuse_kind(const Program& program, u32 index, const Argument::Value& value) {
  const Symbol& parameter = program.parameters()[index];
  constexpr std::array<std::string_view, 5> kinds = {"a scalar", "a host array", "storage from `into`",
                                                     "a buffer", "a grid"};
  constexpr std::array<std::string_view, 5> fixes = {
      "pass a host array or a buffer.", "pass a host array, `into(storage)` or a buffer.",
      "leave it out and take it from the results, or pass `into(storage)` or a buffer.",
      "leave it out, or pass a buffer.", "pass a single value."};
  throw Error(codes::wrong_argument_type,
              fmt::format("the parameter {} is given {}",
                          in_quotes(parameter.name + ": " + type_text(program, index)), kinds[value.index()]),
              std::string(fixes[static_cast<std::size_t>(parameter.kind)]));
}

/// The length of the argument for a buffer parameter.
u64 checked_length(const Program& program, u32 index, const Symbol& parameter, const Argument::Value& value) {
  const Subject subject = subject_of(parameter);
  if (const auto* buffer = std::get_if<const AnyBuffer*>(&value)) {
    require_type(subject, parameter.type, (*buffer)->type());
    return (*buffer)->size();
  }
  if (const auto* array = std::get_if<HostSpan>(&value); array != nullptr && parameter.is_input()) {
    require_type(subject, parameter.type, array->type);
    return length_of(subject, array->type, array->bytes);
  }
  if (const auto* storage = std::get_if<WritableHostSpan>(&value);
      storage != nullptr && parameter.is_result()) {
    if (Signature::of(program).is_list(index)) {
      throw Error(codes::wrong_argument_type,
                  fmt::format("the list {} is given storage, which cannot grow", in_quotes(parameter.name)),
                  "leave `into` out, and take the list from the results.");
    }
    require_type(subject, parameter.type, storage->type);
    return length_of(subject, storage->type, storage->bytes);
  }
  refuse_kind(program, index, value);
}

u64 input_value(const Program& program, u32 index, const Symbol& parameter, const Argument::Value& value) {
  if (parameter.is_buffer()) return checked_length(program, index, parameter, value);
  const auto* scalar = std::get_if<Scalar>(&value);
  if (scalar == nullptr) refuse_kind(program, index, value);
  return scalar_as(subject_of(parameter), parameter.type, *scalar);
}

void require_whole_space(const Program& program, std::span<const backend::Binding> bindings, Extent groups) {
  if (!Signature::of(program).has_index_space) return;
  const Extent needed = default_grid(program, bindings, 0);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (groups[axis] >= needed[axis]) continue;
    throw Error(
        codes::bad_grid,
        fmt::format("the grid is too small: the kernel's index space takes {} workgroups in {}, not {}",
                    needed[axis], "xyz"[axis], groups[axis]),
        "leave the grid out, and the launch covers the whole space.");
  }
}

}  // namespace

void Call::give_shape(u32 parameter, const ArrayShape& shape) {
  if (shape.axes > ArrayShape::max_axes)
    throw Error(codes::wrong_shape, "a shape has more than four axes", "join some of them.");
  shapes.resize(values.size());
  shapes[parameter] = shape;
}

const Grid* Call::place(const Program& program, std::span<const Argument> given) {
  const std::size_t count = program.parameters().size();
  values.assign(count, nullptr);
  shapes.clear();
  if (program.data().signature) shapes.resize(count);
  const auto give = [&](u32 parameter, const Argument& argument) {
    values[parameter] = &argument.value();
    if (argument.shape().axes != 0) give_shape(parameter, argument.shape());
  };

  // Most launches, and all of a library's, have their arguments in order and any grid last.
  const auto leading = static_cast<u32>(std::ranges::find_if_not(given, goes_by_position) - given.begin());
  const Grid* const last_grid = leading + 1 == given.size() && given.back().name().empty()
                                    ? std::get_if<Grid>(&given.back().value())
                                    : nullptr;
  if ((leading == given.size() || last_grid != nullptr) &&
      Binder::fills_in_order(visible_parameters(program), leading)) {
    for (u32 i = 0; i < leading; ++i) give(i, given[i]);
    return last_grid;
  }

  Binder binder(program, Binder::Reach::All);
  const Grid* grid = nullptr;
  std::size_t positions = 0;
  for (const Argument& argument : given) {
    if (!argument.name().empty()) {
      give(binder.by_name(argument.name()), argument);
    } else if (const auto* found = std::get_if<Grid>(&argument.value())) {
      if (grid != nullptr)
        throw Error(codes::surplus_argument, "the grid is given twice", "pass one `Grid`.");
      grid = found;
    } else {
      ++positions;
    }
  }
  if (positions != 0) binder.expect_positions(positions);
  for (const Argument& argument : given) {
    if (goes_by_position(argument)) give(binder.next_position(), argument);
  }
  binder.finish();
  return grid;
}

void Call::match(const Program& program, std::span<const Argument> given, u32 resident_groups) {
  const std::span<const Symbol> parameters = program.parameters();
  const Grid* const grid = place(program, given);
  bindings.assign(parameters.size(), {});
  for (u32 i = 0; i < parameters.size(); ++i) {
    if (parameters[i].is_input() && values[i] != nullptr)
      bindings[i].value = input_value(program, i, parameters[i], *values[i]);
  }
  if (!shapes.empty()) bind_shapes(program, shapes, bindings);
  for (u32 i = 0; i < parameters.size(); ++i) {
    const Symbol& parameter = parameters[i];
    if (parameter.is_zeroed()) bindings[i].value = buffer_length(program, i, bindings);
    if (parameter.is_zeroed() && values[i] != nullptr) {
      const u64 length = checked_length(program, i, parameter, *values[i]);
      const bool may_be_longer = parameter.kind == SymbolKind::Scratch;
      if (!may_be_longer || length < bindings[i].value)
        require_length(subject_of(parameter), bindings[i].value, length);
    }
    if (parameter.is_buffer()) bindings[i].range.bytes = bindings[i].value * size_of(parameter.type);
    if (!shapes.empty() && shapes[i].axes != 0 && Signature::of(program).array(i) == nullptr)
      check_flat_shape(parameter, shapes[i], bindings[i].value);
  }

  if (grid != nullptr) {
    groups = {grid->x, grid->y, grid->z};
    check_grid(program, groups);
    require_whole_space(program, bindings, groups);
  } else {
    groups = default_grid(program, bindings, resident_groups);
    check_default_launch(program, bindings, groups);
  }
  if (!shapes.empty()) check_grid_for_log(program, groups);
}

ArrayShape Call::shape_of(std::size_t parameter) const {
  if (!shapes.empty() && shapes[parameter].axes != 0) return shapes[parameter];
  return {.axes = 1, .extents = {static_cast<u32>(bindings[parameter].value)}};
}

void Call::bind(const Program& program, const DeviceState& device) {
  const std::span<const Symbol> parameters = program.parameters();
  footprints.resize(parameters.size());
  const auto is_written = [&](std::size_t i) {
    return !parameters[i].is_read_only() && get<HostSpan>(i) == nullptr;
  };
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (const AnyBuffer* resident = buffer(i)) {
      // These are built in place. A copy of a struct that was just written stalls on the pending stores.
      backend::Range& range = bindings[i].range;
      const u64 bytes = range.bytes;
      new (&range) backend::Range(
          range_on(device, subject_of(parameters[i]), *resident, is_written(i) ? Use::Write : Use::Read));
      range.bytes = bytes;
      new (&footprints[i]) Footprint(device, range);
    } else if (const auto* array = get<HostSpan>(i)) {
      footprints[i] = Footprint(array->bytes);
    } else if (const auto* storage = get<WritableHostSpan>(i)) {
      footprints[i] = Footprint(storage->bytes);
    } else {
      footprints[i] = {};
    }
  }
  // Most buffers are only read, and those need not be compared with each other.
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Footprint written = footprints[i];
    if (parameters[i].is_read_only() || written.begin == written.end || !is_written(i)) continue;
    for (const Footprint& footprint : footprints) {
      if (footprint.begin >= written.end || footprint.end <= written.begin) continue;
      if (&footprint == &footprints[i] || !written.overlaps(footprint)) continue;
      const auto other = static_cast<std::size_t>(&footprint - footprints.data());
      throw Error(codes::bound_twice,
                  fmt::format("the parameters {} and {} share memory, which the kernel writes",
                              in_quotes(parameters[std::min(i, other)].name),
                              in_quotes(parameters[std::max(i, other)].name)),
                  "give each its own memory, or let the kernel take one `inout` buffer.");
    }
  }
}

}  // namespace lockstep::runtime
