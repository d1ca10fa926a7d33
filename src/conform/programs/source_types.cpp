#include "conform/programs/source_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "conform/samples.h"
#include "ir/signature.h"

namespace lockstep::conform {
namespace {

constexpr u32 wild_percent = 3;
constexpr u32 most_parts_before_a_field = 8;

// A `bool` may be any byte, and the padding keeps what it has.
void fill_element(const ElementType& element, std::byte* start, Random& random) {
  for (std::byte* item = start; item < start + element.bytes(); item += element.item_bytes) {
    for (const ElementType& field : element.fields) fill_element(field, item + field.offset, random);
    if (!element.fields.empty()) continue;
    if (element.scalar == Type::Bool) {
      *item = static_cast<std::byte>(random.one_of({0, 0, 1, 0x80}));
    } else {
      std::ranges::copy(random_values(element.scalar, 1, wild_percent, random).bytes, item);
    }
  }
}

/// With the axes in any order, and sometimes gaps between the elements.
std::vector<u32> random_strides(const std::vector<u32>& extents, Random& random) {
  std::vector<std::size_t> order(extents.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::swap(order[0], order[random.below(order.size())]);
  std::vector<u32> strides(extents.size());
  u32 span = random.one_of({1, 1, 2});
  for (const std::size_t axis : order) {
    strides[axis] = span;
    span = span * extents[axis] + random.below(2);
  }
  return strides;
}

}  // namespace

std::string joined(std::initializer_list<std::string> parts) {
  return fmt::format("{}", fmt::join(parts, ""));
}

const SourceType& SourceTypes::add(SourceType type) {
  const auto found = std::ranges::find(types_, type.name, &SourceType::name);
  if (found != types_.end()) return *found;
  for (std::size_t i = 0; i < type.members.size(); ++i) {
    const std::string step = type.is_record() ? fmt::format(".f{}", i) : fmt::format("[{}]", i);
    for (const SourceType::Part& part : type.members[i]->parts)
      type.parts.push_back({step + part.path, part.type});
  }
  return types_.emplace_back(std::move(type));
}

const SourceType& SourceTypes::scalar(Type type) {
  return add({.name = std::string(name_of(type)), .parts = {{"", type}}});
}

const SourceType& SourceTypes::fixed(Type type, std::vector<u32> extents) {
  const bool is_vector = extents.size() == 1;
  const SourceType& member = is_vector ? scalar(type) : fixed(type, {extents[1]});
  return add({fmt::format("{}<{}, {}>", is_vector ? "vec" : "mat", name_of(type), fmt::join(extents, ", ")),
              std::vector(extents[0], &member), extents});
}

const SourceType& SourceTypes::record(u32 depth) {
  SourceType type;
  std::string fields;
  for (std::size_t left = random_.between(1, 4), parts = 0; left > 0 && parts < most_parts_before_a_field;
       --left) {
    const SourceType& field = any(depth + 1);
    fields += fmt::format("{}f{}: {}", fields.empty() ? "" : ", ", type.members.size(), field.name);
    type.members.push_back(&field);
    parts += field.parts.size();
  }
  type.name = fmt::format("Record{}", types_.size());
  declarations_ += fmt::format("struct {} {{ {} }}\n", type.name, fields);
  return add(std::move(type));
}

const SourceType& SourceTypes::any(u32 depth) {
  const u32 kind = random_.below(100);
  if (kind < (depth == 0 ? 30 : (depth == 1 ? 10 : 0))) return record(depth);
  const Type type = random_.percent(30) ? Type::F32 : random_.pick(value_types);
  if (kind < 70) return scalar(type);
  if (kind < 92) return fixed(type, {random_.between(2, 4)});
  return fixed(type, {random_.between(2, 3), random_.between(2, 3)});
}

ValueList random_inputs(const Program& program, const std::map<std::string, std::vector<u32>>& extents,
                        Random& random) {
  const std::span<const Symbol> parameters = program.parameters();
  std::vector<u32> hidden(parameters.size());
  ValueList inputs;
  for (SymbolId id = 0; id < parameters.size(); ++id) {
    const Symbol& parameter = parameters[id];
    if (!parameter.is_input()) continue;
    if (!parameter.is_buffer()) {
      inputs.push_back(id < visible_parameters(program).size() ? random_values(parameter.type, 1, 0, random)
                                                               : Values::scalar(hidden[id]));
      continue;
    }
    const std::vector<u32>& shape = extents.at(parameter.name);
    const ArrayParameter* array = lockstep::Signature::of(program).array(id);
    if (array == nullptr) {
      inputs.push_back(random_values(parameter.type, shape[0], wild_percent, random));
      continue;
    }
    const std::vector<u32> strides =
        array->strides.empty() ? std::vector<u32>() : random_strides(shape, random);
    u32 elements = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      hidden[array->extents[axis]] = shape[axis];
      if (!strides.empty()) hidden[array->strides[axis]] = strides[axis];
      elements = strides.empty() ? elements * shape[axis] : elements + strides[axis] * (shape[axis] - 1);
    }
    const std::size_t bytes = array->element.bytes();
    Values& values = inputs.emplace_back(parameter.type, std::vector(elements * bytes, std::byte{0xA5}));
    for (u32 i = 0; i < elements; ++i) fill_element(array->element, &values.bytes[i * bytes], random);
  }
  return inputs;
}

}  // namespace lockstep::conform
