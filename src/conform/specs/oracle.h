// What each arithmetic op means, in plain C++ on bits. It shares nothing with the interpreter, so that each
// is a check on the other: integers are computed exactly in 128 bits and then cut down.
#pragma once

#include <lockstep/ops.h>

namespace lockstep::conform::oracle {

/// Any arithmetic op but `Convert` and `Bitcast`, at one T.
using Function = u64 (*)(Type type, u64 a, u64 b, u64 c);
Function function_of(Op op, Type type);

inline u64 compute(Op op, Type type, u64 a, u64 b = 0, u64 c = 0) {
  return function_of(op, type)(type, a, b, c);
}

u64 convert(Type from, Type to, u64 bits);

/// The value that a load of this element gives, and the element that a store of this value leaves.
u64 loaded(Type element, u64 bits);
u64 stored(Type element, u64 value);

}  // namespace lockstep::conform::oracle
