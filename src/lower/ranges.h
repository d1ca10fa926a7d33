// Range analysis. One walk through a program in SSA form writes its integers as linear forms, and learns an
// inequality from each comparison that dominates a row. From those it decides later comparisons and the
// validity of indices. Only rows on which a branch, an index or a wide division depends are looked at.
#pragma once

#include "ir/signature.h"
#include "ir/ssa.h"
#include "ir/structure.h"
#include "lower/integer_values.h"

namespace lockstep::lower {

/// What holds for every invocation that runs a row.
struct RowFinding {
  std::optional<bool> outcome;  ///< Of a comparison.
  RowId same_as = no_row;       ///< The operand that a `min`, `max` or `clamp` gives.
  bool is_analysed = false;
  bool fits_u32 = false;  ///< The row takes 64-bit operands, and would give the same for their low halves.
  bool is_in_bounds = false;
};

class RangeAnalysis {
 public:
  explicit RangeAnalysis(const Ssa& ssa);
  virtual ~RangeAnalysis() = default;

  std::vector<RowFinding> run();

 protected:
  /// The values that a loop's counter takes.
  struct Counter {
    LinearForm first;
    LinearForm last;
  };

  enum class Purpose : u8 { NoWrap, Order };

  /// A subclass may guess a comparison's outcome, and answer for the inequalities that the guess needs.
  virtual std::optional<bool> guessed_outcome(RowId /*comparison*/) const { return std::nullopt; }
  /// Whether to try the opposite, if that guess cannot be had.
  virtual bool may_go_either_way(RowId /*comparison*/) const { return false; }
  /// Whether the form may be taken as at least 0 for the sake of this row, though the facts do not prove it.
  virtual bool suppose(const LinearForm& /*form*/, RowId /*for_row*/, Purpose /*purpose*/) { return false; }
  /// Called for each access, once its index is defined.
  virtual void visit_access(RowId /*access*/) {}

  const Ssa& program;
  const Structure structure;
  Inequalities facts;
  IntegerValues values;
  std::map<UnknownId, Counter> counters;

 private:
  void choose_rows();
  void visit(RowId id);
  void define(RowId id, const Row& row);
  void define_phi(RowId id, SymbolId variable);
  bool is_counter(RowId id) const;
  RowId first_value(RowId phi) const;

  // With a row as `guess`, these may suppose what they cannot prove.
  IntegerValues::Prover prover_for(RowId guess, Purpose purpose);
  std::vector<LinearForm> inequalities(RowId smaller, RowId larger, bool is_strict, RowId guess = no_row);
  bool is_below(RowId smaller, RowId larger, bool is_strict, RowId guess = no_row);
  bool has_outcome(const Row& comparison, bool outcome, RowId guess = no_row);

  RowId chosen_operand(RowId id, const Row& row);
  bool fits_u32(const Row& row);

  void assume(RowId if_row, bool outcome, bool outlives_if);
  std::vector<LinearForm> consequences(const Row& comparison, bool outcome);
  void leave(RowId end);

  bool is_in_bounds(const Row& access);
  bool is_element_of(const ArrayParameter& array, RowId index, u32 words);

  const Rows& rows_;
  std::vector<std::vector<RowId>> edges_;
  std::vector<std::optional<Range>> edge_ranges_;  // For each variable, of its assignments so far.
  std::vector<RowFinding> findings_;
};

}  // namespace lockstep::lower
