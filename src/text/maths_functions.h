// The built-in maths functions and constants. A function is no op: it is written in the kernel language,
// under src/maths, and a call becomes a copy of its rows.
#pragma once

#include "ir/function_rows.h"

namespace lockstep::maths {

enum class Form : u8 {
  Unary,    ///< T -> T
  Binary,   ///< T, T -> T
  Scaling,  ///< T, i32 -> T
  Split,    ///< T -> T, i32
};

struct Function {
  std::string_view name;
  Form form;
  /// The files in src/maths that define NAME_f32 and NAME_f64.
  std::string_view f32_file;
  std::string_view f64_file;

  std::size_t argument_count() const { return form == Form::Binary || form == Form::Scaling ? 2 : 1; }
  /// The arguments that are floats come first.
  std::size_t float_count() const { return form == Form::Binary ? 2 : 1; }
};

std::span<const Function> functions();

/// Null if there is none.
const Function* function_named(std::string_view name);

/// `type` is `F32` or `F64`. The rows are parsed when they are first asked for.
const FunctionRows& rows_of(const Function& function, Type type);

/// The bits of the first result, computed on the host in any floating-point mode.
u64 compute(const Function& function, Type type, u64 first, u64 second = 0);

struct NamedNumber {
  std::string_view name;
  std::string_view digits;
};

inline constexpr std::array<NamedNumber, 6> constants = {{
    {"pi", "3.14159265358979323846264338328"},
    {"tau", "6.28318530717958647692528676656"},
    {"euler", "2.71828182845904523536028747135"},
    {"ln2", "0.693147180559945309417232121458"},
    {"ln10", "2.30258509299404568401799145468"},
    {"sqrt2", "1.41421356237309504880168872421"},
}};

}  // namespace lockstep::maths
