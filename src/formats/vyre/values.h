// Vyre's values, and what its interpreter does with them.
//
// A value has its kind at run time. Mostly the program fixes it, but a variable, a `Select` or a load of
// halves can have one of several. Such a value is a list of cases, and an operation is written once for each.
#pragma once

#include <functional>

#include "formats/vyre/writer.h"

namespace lockstep::vyre {

struct Case {
  Term when;
  Term term;
};

struct Value {
  Value() = default;
  Value(Term&& only) : term(std::move(only)) {}
  Value(const Term& only) : term(only) {}

  Term term;                ///< If there are no cases.
  std::vector<Case> cases;  ///< Each of another kind. Just one of them holds.
};

/// Joins the cases of one kind, and leaves out those that failed.
Value merge(Writer& out, std::vector<Case> cases);

Value each_case(Writer& out, const Value& value, const std::function<Value(Term)>& operation);

template <class Operation>
Value each(Writer& out, Value value, const Operation& operation) {
  if (!value.cases.empty()) return each_case(out, value, operation);
  if (value.term.kind == Kind::Failed) return value;
  return operation(std::move(value.term));
}

/// These give a `bool` and a `u32`, even after a failure.
Term to_truth(Writer& out, Value value);
Term to_index(Writer& out, Value value);

/// The first four or eight of the bytes that Vyre would store, padded with zeros.
Term low_word(Term term);
Term low_pair(Term term);

Term flushed(Writer& out, const Term& term);
/// A Float as the `f32` that operators take.
Term to_f32(Writer& out, Term term);

Term cast(Writer& out, TypeTag target, Term term);
Term binary(Writer& out, BinOp op, Term&& left, Term&& right, bool right_is_harmless);
Term unary(Writer& out, UnOp op, Term operand);
Term fused_multiply_add(Writer& out, std::array<Term, 3> operands);
Term reduce(Writer& out, ReduceOp op, Term operand);

}  // namespace lockstep::vyre
