// The integer values of a program in SSA form, as linear forms. A walk through the rows defines each in turn.
//
// Sums, differences, multiples and narrowing conversions are linear modulo 2^bits, so a row's form may differ
// from its value by a multiple of that. Any other row is an unknown of its own, with a range. Equal
// computations share their unknown.
//
// A value is *stable* if no race can change it. Past a barrier or the edge of a loop, a back end may rebuild
// a uniform value from what another invocation computed. So in a program that has those, what relates a value
// that is not stable to its operands is known only up to the next such place.
#pragma once

#include <functional>
#include <map>

#include "ir/program_data.h"
#include "lower/linear_form.h"

namespace lockstep::lower {

class IntegerValues {
 public:
  /// Says whether a form is at least 0. It may go by more than the facts.
  using Prover = std::function<bool(const LinearForm&)>;

  struct Unknown {
    RowId row;  ///< One that has this value, or `no_row` for a parameter that no row has read.
    bool is_stable;
  };

  IntegerValues(const ProgramData& program, Inequalities& facts);

  /// The operands must have been defined. A conversion asks `prover` whether its operand has wrapped.
  void define(RowId id, const Prover& prover);
  void define_as(RowId id, RowId same) { forms_[id] = forms_[same]; }
  /// For a phi or a counter.
  UnknownId define_within(RowId id, Range range);
  /// Call it for every row, defined or not. `also` is a row on which a counter depends.
  void note_stability(RowId id, RowId also = no_row);

  const LinearForm& modulo_width(RowId id) const { return forms_[id]; }
  /// The row's very value: its form if that does not wrap, and otherwise an unknown.
  LinearForm exact(RowId id, const Prover& prover = nullptr) { return exact(id, prover, 0); }
  Range range_of(RowId id) { return facts_.range_of(exact(id)); }
  /// The value of a `Len` or a `Scalar` row. If the host computes it from others, it is their form.
  LinearForm parameter(Op op, SymbolId symbol);

  const Unknown& unknown(UnknownId id) const { return unknowns_[id]; }
  /// Assumes it beyond the block in which it was found out.
  void assume_for_later(const LinearForm& nonnegative);

 private:
  LinearForm exact(RowId id, const Prover& prover, u32 depth);
  UnknownId add_unknown(RowId id, Type type);
  std::optional<LinearForm> without_wrap(const LinearForm& form, Type type, const Prover& prover) const;
  std::optional<LinearForm> size_form(const SizeExpression& size);
  std::optional<LinearForm> linear(const Row& row, const Prover& prover);
  void define_unknown(RowId id, const Row& row);
  void assume_limits(const Row& row, const LinearForm& result);

  const ProgramData& program_;
  Inequalities& facts_;
  bool may_be_rebuilt_;
  std::vector<LinearForm> forms_;
  std::vector<bool> is_stable_;
  std::vector<Unknown> unknowns_;
  std::map<std::pair<Op, SymbolId>, LinearForm> parameters_;
  std::map<std::pair<Type, LinearForm>, UnknownId> wrapped_;
  std::map<std::tuple<Op, Type, u64, std::vector<LinearForm>>, UnknownId> computed_;
};

}  // namespace lockstep::lower
