// Numbers as they are written. A literal stays text until its type is known, and so is rounded only once.
#pragma once

#include <lockstep/types.h>

#include <exception>
#include <string>

namespace lockstep::text {

/// The value of a maths function of numbers, which like them has no type yet.
struct ComputedNumber {
  struct Width {
    u64 bits = 0;
    std::exception_ptr error;  ///< Why the arguments cannot have this type, if they cannot.
  };

  std::string text;
  Width as_f32{};
  Width as_f64{};

  const Width& as(Type type) const { return type == Type::F32 ? as_f32 : as_f64; }
};

struct Literal {
  std::string_view digits;  ///< Without a sign. Also `inf` or `nan`.
  bool is_negative = false;
  const ComputedNumber* computed = nullptr;  ///< If there is one, `digits` are only for messages.

  /// Whether it has a point or an exponent, is computed, or is `inf` or `nan`.
  bool is_float() const;
  /// The type that it has where its context asks for none.
  Type default_type() const;
};

enum class LiteralFault : u8 { None, Malformed, OutOfRange };

struct LiteralBits {
  u64 bits = 0;
  LiteralFault fault = LiteralFault::None;
};

/// `type` is a numeric value type, and a float type if the literal is a float.
LiteralBits literal_bits(const Literal& literal, Type type);

/// The shortest literal that has these bits in a context of this value type.
std::string literal_text(Type type, u64 bits);

}  // namespace lockstep::text
