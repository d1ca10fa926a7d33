// Values and comparisons that the optimizer's tests share.
#pragma once

#include <algorithm>
#include <bit>
#include <limits>

#include "ir/program_data.h"

namespace lockstep::testing {

inline std::vector<Type> types_in(TypeSet set) {
  std::vector<Type> types;
  for (u32 type = 0; type < type_names.size(); ++type) {
    if (set.contains(static_cast<Type>(type))) types.push_back(static_cast<Type>(type));
  }
  return types;
}

inline std::vector<u64> edge_values(Type type) {
  if (type == Type::Bool) return {0, 1};
  const u64 sign = all_ones(type) / 2 + 1;
  if (!is_float(type)) return {0, 1, 37, sign - 1, sign, all_ones(type) - 769, all_ones(type)};
  std::vector<u64> values = {0, sign, 1, canonical_nan(type)};
  for (const f32 value : {2.5F, -3e9F, std::numeric_limits<f32>::infinity()})
    values.push_back(type == Type::F32 ? std::bit_cast<u32>(value) : std::bit_cast<u64>(f64{value}));
  return values;
}

/// All pairs of edge values, with some third ones.
inline std::vector<std::array<u64, 3>> edge_operands(Op op, Type type) {
  const std::string_view letters = info(op).operands;
  const auto values = [&](std::size_t i) {
    return i < letters.size() ? edge_values(type_of_letter(letters[i], type)) : std::vector<u64>{0};
  };
  const std::vector<u64> thirds = values(2);
  std::vector<std::array<u64, 3>> operands;
  for (const u64 a : values(0)) {
    for (const u64 b : values(1)) operands.push_back({a, b, thirds[operands.size() * 5 / 4 % thirds.size()]});
  }
  return operands;
}

/// Every column, with the marks and positions.
inline bool have_same_rows(const Program& one, const Program& other) {
  const Rows& a = one.data().rows;
  const Rows& b = other.data().rows;
  const auto same_place = [](SourcePosition p, SourcePosition q) {
    return p.line == q.line && p.column == q.column;
  };
  return a.ops == b.ops && a.types == b.types && a.operands == b.operands && a.immediates == b.immediates &&
         a.marks == b.marks && std::ranges::equal(a.positions, b.positions, same_place);
}

}  // namespace lockstep::testing
