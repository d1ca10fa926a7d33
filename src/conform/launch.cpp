#include "conform/launch.h"

#include <fmt/core.h>
#include <lockstep/commands.h>
#include <lockstep/printing.h>

#include <algorithm>

#include "conform/codes.h"
#include "conform/random.h"
#include "ir/codes.h"
#include "ir/signature.h"
#include "runtime/codes.h"
#include "support/host_memory.h"
#include "support/text.h"

namespace lockstep::conform {
namespace {

constexpr u64 alignment = 64;
/// Between buffers: a subgroup of the widest elements. At both ends: the largest workgroup of them.
constexpr u64 guard_bytes = u64{subgroup_size} * 8;
constexpr u64 margin_bytes = u64{limits::workgroup_invocations} * 8;

/// Where a buffer lies in the one allocation that holds them all.
struct Place {
  u32 parameter;
  u64 offset;
  u64 bytes;
};

[[noreturn]] void report_stray_write(const Program& program, std::span<const Place> places, u64 offset) {
  const auto distance = [&](const Place& place) {
    return offset < place.offset ? place.offset - offset
                                 : offset - std::min(offset, place.offset + place.bytes);
  };
  const Place& nearest = *std::ranges::min_element(places, {}, distance);
  const Symbol& buffer = program.parameters()[nearest.parameter];
  throw Error(codes::stray_write,
              fmt::format("a stray write at byte {} of {}, which has {} bytes{}",
                          static_cast<i64>(offset - nearest.offset), in_quotes(buffer.name), nearest.bytes,
                          buffer.is_read_only() ? " and is read-only" : ""),
              "make the back end drop stores and atomics that are out of bounds.");
}

/// No shape for a flat buffer of numbers.
ArrayShape input_shape(const Program& program, const ValueList& inputs, SymbolId parameter) {
  const ArrayParameter* array = lockstep::Signature::of(program).array(parameter);
  if (array == nullptr || !program.parameters()[parameter].is_input()) return {};
  const auto value_of = [&](SymbolId scalar) {
    return inputs.at(std::ranges::count_if(program.parameters().first(scalar), &Symbol::is_input)).at<u32>();
  };
  ArrayShape shape{.axes = static_cast<u8>(array->extents.size()), .has_strides = !array->strides.empty()};
  std::ranges::transform(array->extents, shape.extents.begin(), value_of);
  std::ranges::transform(array->strides, shape.strides.begin(), value_of);
  return shape;
}

Outcome outcome_without_lines(const std::function<ValueList()>& work) {
  using Kind = Outcome::Kind;
  try {
    return {.outputs = work()};
  } catch (const Error& error) {
    if (is_host_exhausted(error)) throw;
    const std::string& message = error.message();
    if (error.code() == codes::unsupported_by_device.id) return {.kind = Kind::Refused, .text = message};
    if (error.code() == codes::trapped.id)
      return {.kind = Kind::Trapped, .text = message.substr(message.find(": ") + 2)};
    if (error.code() == codes::bad_index.id || error.code() == codes::failed_assertion.id)
      return {.kind = Kind::Trapped, .text = message};
    return {.kind = Kind::Failed, .text = fmt::format("{} ({})", message, error.code())};
  } catch (const std::exception& error) {
    if (is_host_exhausted(error)) throw;
    return {.kind = Kind::Failed, .text = error.what()};
  }
}

}  // namespace

std::vector<std::byte> poison(std::size_t bytes) {
  static const auto pattern = [] {
    std::array<std::byte, 4099> prime_period{};
    Random random(0, "poison");
    for (std::byte& byte : prime_period) byte = static_cast<std::byte>(random.between(1, 254));
    return prime_period;
  }();
  std::vector<std::byte> filled(bytes);
  for (std::size_t at = 0; at < bytes; at += pattern.size())
    std::copy_n(pattern.data(), std::min(pattern.size(), bytes - at), &filled[at]);
  return filled;
}

std::vector<Argument> input_arguments(const Program& program, const ValueList& inputs) {
  std::vector<Argument> arguments;
  for (SymbolId id = 0; id < visible_parameters(program).size(); ++id) {
    const Symbol& parameter = program.parameters()[id];
    if (!parameter.is_input() || arguments.size() == inputs.size()) continue;
    const Values& values = inputs[arguments.size()];
    arguments.push_back(named(
        parameter.name, parameter.is_buffer()
                            ? shaped(HostSpan(values.type, values.bytes), input_shape(program, inputs, id))
                            : Argument(Scalar{values.type, values.bits()})));
  }
  return arguments;
}

ValueList launch(const Kernel& kernel, const ValueList& inputs, bool misaligned) {
  const Program& program = kernel.program();
  const std::span<const Symbol> parameters = visible_parameters(program);
  const std::vector<Argument> given = input_arguments(program, inputs);
  const std::vector<u64> lengths = kernel.shape(given).lengths;

  std::vector<Place> places;
  u64 end = margin_bytes;
  for (u32 i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].is_buffer()) continue;
    const u64 element = size_of(parameters[i].type);
    places.push_back(
        {i, checked_round_up(end, alignment) + (misaligned ? element : 0), lengths[i] * element});
    end = places.back().offset + places.back().bytes + guard_bytes;
  }

  // The device is asked first, so that a size beyond all memory is an error.
  const Device device = kernel.device();
  const AnyBuffer arena = device.allocate(Type::U8, end + margin_bytes);
  std::vector<std::byte> before = poison(arena.size());
  std::vector<AnyBuffer> buffers;
  buffers.reserve(places.size());  // The arguments point into it.
  std::vector<Argument> arguments;
  std::size_t input = 0;
  for (const Symbol& parameter : parameters) {
    if (parameter.is_buffer()) {
      const Place& place = places[buffers.size()];
      if (parameter.is_input()) std::ranges::copy(inputs[input].bytes, &before[place.offset]);
      buffers.push_back(arena.slice(place.offset, place.bytes).reinterpret(parameter.type));
      arguments.push_back(
          named(parameter.name, shaped(buffers.back(), input_shape(program, inputs, place.parameter))));
    } else {
      arguments.push_back(given[input]);
    }
    if (parameter.is_input()) ++input;
  }

  // Zeros, so that a read which delivers nothing shows in the guard zones.
  std::vector<std::byte> after(before.size());
  const lockstep::Signature& signature = lockstep::Signature::of(program);
  std::optional<Results> lists;
  if (signature.lists.empty()) {
    CommandList(device)
        .upload(arena, HostSpan(Type::U8, before))
        .launch(kernel, std::span<const Argument>(arguments))
        .read(WritableHostSpan(Type::U8, after), arena)
        .submit();
  } else {
    arena.write({Type::U8, before});
    lists = kernel.run(std::span<const Argument>(arguments));
    arena.read({Type::U8, after});
  }

  ValueList outputs;
  for (const Place& place : places) {
    const Symbol& buffer = parameters[place.parameter];
    const std::span written(&after[place.offset], place.bytes);
    if (signature.is_list(place.parameter)) {
      const AnyBuffer& list = lists->list(buffer.name);
      list.read({buffer.type, outputs.emplace_back(Values::zeros(buffer.type, list.size())).bytes});
      continue;
    }
    if (buffer.is_result()) outputs.push_back({buffer.type, {written.begin(), written.end()}});
    if (!buffer.is_read_only()) std::ranges::copy(written, &before[place.offset]);
  }
  if (!places.empty() && std::memcmp(before.data(), after.data(), before.size()) != 0) {
    report_stray_write(program, places, std::ranges::mismatch(before, after).in1 - before.begin());
  }
  return outputs;
}

Outcome outcome_of(const std::function<ValueList()>& work) {
  std::string printed;
  const PrintTo keep([&](std::string_view lines) { printed += lines; });
  Outcome outcome = outcome_without_lines(work);
  outcome.printed = std::move(printed);
  return outcome;
}

Outcome run_trial(const Device& device, const Trial& trial) {
  return outcome_of([&] { return launch(device.load(trial.program), trial.inputs, trial.misaligned); });
}

}  // namespace lockstep::conform
