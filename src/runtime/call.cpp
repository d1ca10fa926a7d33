#include "runtime/call.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/size.h"
#include "runtime/codes.h"
#include "runtime/default_launch.h"
#include "support/text.h"

namespace lockstep::runtime {
namespace {

/// A parameter as the kernel language declares it, but without its size.
std::string declaration(const Symbol& parameter) {
  constexpr std::array<std::string_view, 4> directions = {"in", "inout", "out", "scratch"};
  if (!parameter.is_buffer()) return fmt::format("{}: {}", parameter.name, name_of(parameter.type));
  return fmt::format("{}: {} {}[]", parameter.name, directions[static_cast<std::size_t>(parameter.kind)],
                     name_of(parameter.type));
}

std::string signature(const Program& program) {
  std::string list;
  for (const Symbol& parameter : program.parameters())
    list += (list.empty() ? "" : ", ") + declaration(parameter);
  return fmt::format("`{}({})`", program.name(), list);
}

[[noreturn]] void refuse_surplus(const Program& program, std::string message) {
  throw Error(codes::surplus_argument, std::move(message),
              fmt::format("give one argument to each input of {}.", signature(program)));
}

/// Arguments without a name go to the parameters of rank 0, or of ranks 0 and 1, or to all.
std::size_t rank_of(const Symbol& parameter) {
  if (parameter.is_input()) return 0;
  return parameter.kind == SymbolKind::Out ? 1 : 2;
}

bool goes_by_position(const Argument& argument) {
  return argument.name().empty() && !std::holds_alternative<Grid>(argument.value());
}

void place_by_name(const Program& program, const Argument& argument,
                   std::span<const Argument::Value*> values) {
  const std::optional<u32> parameter = program.find_parameter(argument.name());
  if (!parameter) refuse_surplus(program, "the kernel has no parameter " + in_quotes(argument.name()));
  if (values[*parameter] != nullptr) {
    refuse_surplus(program, fmt::format("the parameter {} is given twice", in_quotes(argument.name())));
  }
  values[*parameter] = &argument.value();
}

void place_by_position(const Program& program, std::span<const Argument> given,
                       std::span<const Argument::Value*> values) {
  const std::span<const Symbol> parameters = program.parameters();
  const auto count = static_cast<std::size_t>(std::ranges::count_if(given, goes_by_position));
  std::array<std::size_t, 3> open_up_to{};
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    for (std::size_t rank = rank_of(parameters[i]); values[i] == nullptr && rank < open_up_to.size();
         ++rank) {
      ++open_up_to[rank];
    }
  }
  std::size_t rank = 0;
  while (rank + 1 < open_up_to.size() && open_up_to[rank] < count) ++rank;
  if (count > open_up_to[0] && count != open_up_to[rank]) {
    refuse_surplus(
        program,
        fmt::format(
            "{} arguments go by position, where the inputs take {}, and the inputs and `out` buffers {}",
            count, open_up_to[0], open_up_to[1]));
  }
  std::size_t next = 0;
  for (const Argument& argument : given) {
    if (!goes_by_position(argument)) continue;
    while (values[next] != nullptr || rank_of(parameters[next]) > rank) ++next;
    values[next] = &argument.value();
  }
}

[[noreturn]] void refuse_kind(const Symbol& parameter, const Argument::Value& value) {
  constexpr std::array<std::string_view, 5> kinds = {"a scalar", "a host array", "storage from `into`",
                                                     "a buffer", "a grid"};
  constexpr std::array<std::string_view, 5> fixes = {
      "pass a host array or a buffer.", "pass a host array, `into(storage)` or a buffer.",
      "leave it out and take it from the results, or pass `into(storage)` or a buffer.",
      "leave it out, or pass a buffer.", "pass a single value."};
  throw Error(
      codes::wrong_argument_type,
      fmt::format("the parameter {} is given {}", in_quotes(declaration(parameter)), kinds[value.index()]),
      std::string(fixes[static_cast<std::size_t>(parameter.kind)]));
}

/// The length of the argument for a buffer parameter.
u64 checked_length(const Symbol& parameter, const Argument::Value& value) {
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
    require_type(subject, parameter.type, storage->type);
    return length_of(subject, storage->type, storage->bytes);
  }
  refuse_kind(parameter, value);
}

u64 input_value(const Program& program, const Symbol& parameter, const Argument::Value* value) {
  if (value == nullptr) {
    throw Error(codes::missing_argument,
                fmt::format("the parameter {} has no argument", in_quotes(parameter.name)),
                fmt::format("give one argument to each input of {}.", signature(program)));
  }
  if (parameter.is_buffer()) return checked_length(parameter, *value);
  const auto* scalar = std::get_if<Scalar>(value);
  if (scalar == nullptr) refuse_kind(parameter, *value);
  return scalar_as(subject_of(parameter), parameter.type, *scalar);
}

}  // namespace

void Call::match(const Program& program, std::span<const Argument> given, u32 resident_groups) {
  const std::span<const Symbol> parameters = program.parameters();
  values.assign(parameters.size(), nullptr);
  bindings.assign(parameters.size(), {});
  const Grid* grid = nullptr;
  for (const Argument& argument : given) {
    if (!argument.name().empty()) {
      place_by_name(program, argument, values);
    } else if (const auto* found = std::get_if<Grid>(&argument.value())) {
      if (grid != nullptr)
        throw Error(codes::surplus_argument, "the grid is given twice", "pass one `Grid`.");
      grid = found;
    }
  }
  place_by_position(program, given, values);

  for (u32 i = 0; i < parameters.size(); ++i) {
    if (parameters[i].is_input()) bindings[i].value = input_value(program, parameters[i], values[i]);
  }
  for (u32 i = 0; i < parameters.size(); ++i) {
    const Symbol& parameter = parameters[i];
    if (parameter.is_zeroed()) bindings[i].value = buffer_length(program, i, bindings);
    if (parameter.is_zeroed() && values[i] != nullptr) {
      const u64 length = checked_length(parameter, *values[i]);
      const bool may_be_longer = parameter.kind == SymbolKind::Scratch;
      if (!may_be_longer || length < bindings[i].value)
        require_length(subject_of(parameter), bindings[i].value, length);
    }
    if (parameter.is_buffer()) bindings[i].range.bytes = bindings[i].value * size_of(parameter.type);
  }

  if (grid != nullptr) {
    groups = {grid->x, grid->y, grid->z};
    check_grid(program, groups);
  } else {
    groups = default_grid(program, bindings, resident_groups);
    check_default_launch(program, bindings, groups);
  }
}

void Call::bind(const Program& program, const DeviceState& device) {
  const std::span<const Symbol> parameters = program.parameters();
  footprints.assign(parameters.size(), {});
  const auto is_written = [&](std::size_t i) {
    return !parameters[i].is_read_only() && get<HostSpan>(i) == nullptr;
  };
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (const AnyBuffer* resident = buffer(i)) {
      backend::Range range =
          range_on(device, subject_of(parameters[i]), *resident, is_written(i) ? Use::Write : Use::Read);
      range.bytes = bindings[i].range.bytes;
      bindings[i].range = range;
      footprints[i] = Footprint(device, range);
    } else if (const auto* array = get<HostSpan>(i)) {
      footprints[i] = Footprint(array->bytes);
    } else if (const auto* storage = get<WritableHostSpan>(i)) {
      footprints[i] = Footprint(storage->bytes);
    }
    for (std::size_t other = 0; other < i; ++other) {
      if (!footprints[i].overlaps(footprints[other]) || !(is_written(i) || is_written(other))) continue;
      throw Error(codes::bound_twice,
                  fmt::format("the parameters {} and {} share memory, which the kernel writes",
                              in_quotes(parameters[other].name), in_quotes(parameters[i].name)),
                  "give each its own memory, or let the kernel take one `inout` buffer.");
    }
  }
}

}  // namespace lockstep::runtime
