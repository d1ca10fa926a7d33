// Single values worth testing, as bits.
#pragma once

#include <lockstep/spec.h>

#include "conform/random.h"

namespace lockstep::conform {

inline constexpr std::array value_types = {Type::Bool, Type::U32, Type::I32, Type::U64,
                                           Type::I64,  Type::F32, Type::F64};
inline constexpr std::array integer_types = {Type::U32, Type::I32, Type::U64, Type::I64};
inline constexpr std::array element_types = {Type::U32, Type::I32, Type::U64, Type::I64,
                                             Type::F32, Type::F64, Type::U8,  Type::I8,
                                             Type::U16, Type::I16, Type::F16, Type::BF16};

/// Where ops change behaviour: limits, powers of two and their neighbours, rounding ties, subnormals, NaNs.
const std::vector<u64>& edge_values(Type type);

/// Member `index` of the small numbers 0, 1, -1, 2, -2 and so on. Floats step by a quarter.
u64 small_value(Type type, u32 index);

/// A number whose sums and products stay finite and keep their low digits interesting.
u64 ordinary_value(Type type, Random& random);

/// Any bits, with extra weight on short numbers, runs of ones, near-ties and the edges.
u64 any_value(Type type, Random& random);

/// `bits`, or the canonical NaN if they are another NaN.
u64 canonical(Type type, u64 bits);

/// `size` elements from `ordinary_value`, of which `wild_percent` in a hundred come from `any_value` instead.
Values random_values(Type type, std::size_t size, u32 wild_percent, Random& random);

}  // namespace lockstep::conform
