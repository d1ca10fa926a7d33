// One launch to compare: a program with its inputs, and what came of running it.
#pragma once

#include <lockstep/spec.h>

namespace lockstep::conform {

struct Trial {
  Program program;
  /// One for each `in`, `inout` and scalar parameter. The hidden scalars among them give the inputs their
  /// shapes.
  ValueList inputs;
  bool misaligned = false;  ///< Each buffer starts one element past a 64-byte boundary.
};

struct Outcome {
  enum class Kind : u8 { Done, Trapped, Refused, Failed };

  Kind kind = Kind::Done;
  ValueList outputs;  ///< `Done` only: a trap leaves them unspecified.
  std::string text;   ///< Of the trap, the refusal or the error.
  std::string printed{};

  bool is_done() const { return kind == Kind::Done; }
  /// Whether the program ran as the language defines, to its end, a trap or a failed check.
  bool is_answer() const { return kind <= Kind::Trapped; }
  friend bool operator==(const Outcome&, const Outcome&) = default;
};

/// A size that is one row.
inline SizeExpression size_from(Op op, u64 immediate) {
  return {{.op = op, .type = Type::U32, .immediate = immediate}};
}

}  // namespace lockstep::conform
