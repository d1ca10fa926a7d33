// The types of values and of buffer elements.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace lockstep {

using u8 = std::uint8_t;
using i8 = std::int8_t;
using u16 = std::uint16_t;
using i16 = std::int16_t;
using u32 = std::uint32_t;
using i32 = std::int32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;
using f32 = float;
using f64 = double;

/// An IEEE 754 binary16 element, as its bits. Kernels load it as `f32`.
struct f16 {
  u16 bits;
  friend bool operator==(f16, f16) = default;
};

/// A bfloat16 element, as its bits. Kernels load it as `f32`.
struct bf16 {
  u16 bits;
  friend bool operator==(bf16, bf16) = default;
};

/// `Bool` to `F64` are value types. `U32` to `BF16` are element types.
enum class Type : u8 { Void, Bool, U32, I32, U64, I64, F32, F64, U8, I8, U16, I16, F16, BF16 };

inline constexpr std::array<std::string_view, 14> type_names = {
    "void", "bool", "u32", "i32", "u64", "i64", "f32", "f64", "u8", "i8", "u16", "i16", "f16", "bf16"};

constexpr std::string_view name_of(Type type) { return type_names[static_cast<std::size_t>(type)]; }

constexpr std::optional<Type> type_named(std::string_view name) {
  for (std::size_t i = 1; i < type_names.size(); ++i) {
    if (type_names[i] == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

/// Bytes in memory. A `bool` scalar argument takes one.
constexpr u32 size_of(Type type) {
  constexpr std::array<u8, type_names.size()> sizes = {0, 1, 4, 4, 8, 8, 4, 8, 1, 1, 2, 2, 2, 2};
  return sizes[static_cast<std::size_t>(type)];
}

constexpr u32 bit_width(Type type) { return type == Type::Bool ? 1 : 8 * size_of(type); }
constexpr bool is_value(Type type) { return type >= Type::Bool && type <= Type::F64; }
constexpr bool is_element(Type type) { return type >= Type::U32; }

constexpr bool is_float(Type type) {
  return type == Type::F32 || type == Type::F64 || type == Type::F16 || type == Type::BF16;
}

constexpr bool is_integer(Type type) { return is_element(type) && !is_float(type); }

/// True for signed integers only.
constexpr bool is_signed(Type type) {
  return type == Type::I32 || type == Type::I64 || type == Type::I8 || type == Type::I16;
}

/// The type that a load of this element gives, and that a store takes.
constexpr Type value_type(Type element) {
  if (element <= Type::F64) return element;
  if (is_float(element)) return Type::F32;
  return is_signed(element) ? Type::I32 : Type::U32;
}

/// `u32` or `u64`, whichever is as wide as this value type.
constexpr Type unsigned_type(Type value) { return size_of(value) == 8 ? Type::U64 : Type::U32; }

/// The low `bit_width(type)` bits set.
constexpr u64 all_ones(Type type) { return size_of(type) == 8 ? ~u64{0} : (u64{1} << bit_width(type)) - 1; }

/// The one NaN that a store or a `bitcast` of this float type gives.
constexpr u64 canonical_nan(Type type) {
  if (type == Type::F64) return 0x7FF8000000000000;
  if (type == Type::F32) return 0x7FC00000;
  return type == Type::F16 ? 0x7E00 : 0x7FC0;
}

/// The `Type` of a C++ type, or `Void` if it has none.
template <class T>
inline constexpr Type type_of = Type::Void;
// clang-format off
template <> inline constexpr Type type_of<bool> = Type::Bool;
template <> inline constexpr Type type_of<u32> = Type::U32;
template <> inline constexpr Type type_of<i32> = Type::I32;
template <> inline constexpr Type type_of<u64> = Type::U64;
template <> inline constexpr Type type_of<i64> = Type::I64;
template <> inline constexpr Type type_of<f32> = Type::F32;
template <> inline constexpr Type type_of<f64> = Type::F64;
template <> inline constexpr Type type_of<u8> = Type::U8;
template <> inline constexpr Type type_of<i8> = Type::I8;
template <> inline constexpr Type type_of<u16> = Type::U16;
template <> inline constexpr Type type_of<i16> = Type::I16;
template <> inline constexpr Type type_of<f16> = Type::F16;
template <> inline constexpr Type type_of<bf16> = Type::BF16;
// clang-format on

/// Three counts, x fastest: a workgroup's size, or a launch's workgroups.
struct Extent {
  u32 x = 1;
  u32 y = 1;
  u32 z = 1;

  constexpr u32 operator[](std::size_t axis) const { return std::array{x, y, z}[axis]; }
  friend bool operator==(const Extent&, const Extent&) = default;
};

}  // namespace lockstep
