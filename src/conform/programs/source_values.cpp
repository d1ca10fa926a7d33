#include "conform/programs/source_values.h"

#include <fmt/core.h>

namespace lockstep::conform {

std::string SourceValues::part(Type type) {
  const SourceValue variable = random_.pick(variables);
  const SourceType::Part chosen = random_.pick(variable.type->parts);
  const std::string text = variable.text + chosen.path;
  return chosen.type == type ? text : fmt::format("{}({})", name_of(type), text);
}

std::string SourceValues::scalar(Type type, u32 depth) {
  if (depth == 0 || random_.percent(35)) return part(type);
  const auto operand = [&](Type of) { return scalar(of, depth - 1); };
  if (type == Type::Bool) {
    const Type compared = random_.one_of({Type::U32, Type::I64, Type::F32});
    return joined({"(", operand(compared), random_.one_of({" < ", " >= ", " != "}), operand(compared), ")"});
  }
  switch (random_.below(4)) {
    case 0:
      return joined({"(", operand(type), random_.one_of({" + ", " - ", " * ", " / "}), operand(type), ")"});
    case 1:
      return joined(
          {"(", operand(type), random_.one_of({" + ", " * "}), std::to_string(random_.between(1, 9)), ")"});
    case 2: return joined({random_.one_of({"min(", "max("}), operand(type), ", ", operand(type), ")"});
    default: return joined({"select(", operand(Type::Bool), ", ", operand(type), ", ", operand(type), ")"});
  }
}

std::string SourceValues::value(const SourceType& type) {
  if (type.is_scalar()) return scalar(type.parts[0].type);
  std::vector<std::string> ready;
  for (const SourceValue& variable : variables) {
    if (variable.type == &type) ready.push_back(variable.text);
  }
  if (!ready.empty() && random_.percent(70)) {
    if (random_.percent(70)) return random_.pick(ready);
    return joined({"select(", scalar(Type::Bool), ", ", random_.pick(ready), ", ", random_.pick(ready), ")"});
  }
  std::string members;
  for (std::size_t i = 0; i < type.members.size(); ++i) {
    const SourceType& member = *type.members[i];
    members += joined({i == 0 ? "" : ", ", type.is_record() ? fmt::format("f{}: ", i) : "",
                       member.is_scalar() ? scalar(member.parts[0].type, 1) : value(member)});
  }
  return type.is_record() ? type.name + "(" + members + ")" : "[" + members + "]";
}

SourceValue SourceValues::algebra() {
  const Type real = random_.one_of({Type::F32, Type::F32, Type::F64});
  const Type number = random_.one_of({real, real, Type::I32, Type::U64});
  const u32 order = random_.between(2, 3);
  const SourceType& vector = types_.fixed(number, {order});
  const SourceType& matrix = types_.fixed(number, {order, order});
  const SourceType& real_vector = types_.fixed(real, {order});
  const SourceType& real_matrix = types_.fixed(real, {order, order});
  const SourceType& triple = types_.fixed(number, {3});
  const SourceType& one = types_.scalar(number);
  switch (random_.below(10)) {
    case 0: return {joined({"dot(", value(vector), ", ", value(vector), ")"}), &one};
    case 1: return {joined({value(matrix), " @ ", value(vector)}), &vector};
    case 2: return {joined({"transpose(", value(matrix), ") @ ", value(matrix)}), &matrix};
    case 3: return {joined({"cross(", value(triple), ", ", value(triple), ")"}), &triple};
    case 4: return {joined({random_.one_of({"det(", "trace("}), value(matrix), ")"}), &one};
    case 5: return {joined({"inverse(", value(real_matrix), ")"}), &real_matrix};
    case 6: return {joined({"outer(", value(vector), ", ", value(vector), ")"}), &matrix};
    case 7: return {joined({"normalize(", value(real_vector), ")"}), &real_vector};
    case 8: return {joined({"fold<max>(", value(vector), ")"}), &one};
    default: return {joined({value(vector), " * ", scalar(number), " - ", value(vector)}), &vector};
  }
}

SourceValue SourceValues::bits_or_search() {
  const Type bits = random_.one_of({Type::U32, Type::U64});
  const SourceType& word = types_.scalar(Type::U32);
  const auto count = [&] { return scalar(Type::U32) + " % 70"; };
  switch (random_.below(5)) {
    case 0:
      return {joined({random_.one_of({"lower_bound", "upper_bound"}), "(PRIMES, ", count(), ")"}), &word};
    case 1: return {joined({"nth_set_bit(", scalar(bits), ", ", count(), ")"}), &word};
    case 2: return {joined({"morton2(", scalar(Type::U32), ", ", scalar(Type::U32), ")"}), &word};
    case 3:
      return {joined({"extract_bits(", scalar(bits), ", ", count(), ", ", count(), ")"}),
              &types_.scalar(bits)};
    default:
      return {joined({random_.one_of({"swap_bytes(", "next_power_of_two("}), scalar(bits), ")"}),
              &types_.scalar(bits)};
  }
}

std::string SourceValues::hash(const std::string& text, Type type) {
  const std::string bits =
      is_float(type) ? fmt::format("bitcast<{}>({})", name_of(unsigned_type(type)), text) : text;
  return size_of(type) == 8 ? fmt::format("u32({0} ^ {0} >> 32)", bits) : "u32(" + bits + ")";
}

}  // namespace lockstep::conform
