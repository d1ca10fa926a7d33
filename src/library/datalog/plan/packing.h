// Decides where a rule handles 32 values of a variable at once, as a block and a mask.
#pragma once

#include "library/datalog/plan/stage_builder.h"

namespace lockstep::datalog {

/// Whether the operation is a test that can be applied to the mask of one operand, given the other's value.
bool is_test_of_masks(const Operation& operation);

u32 occurrences(const std::vector<Term>& terms, const Term& term);

/// The column that the atom of step `now` should be read packed by, or `none` to read its tuples.
u32 choose_packing(const Rule& rule, const std::vector<Step>& order, u32 now, const StageBuilder& state,
                   Forms& forms);

/// For each column of a relation, how much an entry would cost its rules if that column were packed. It is 1
/// for a column whose values the recursion only carries along.
std::vector<double> packing_costs(const Core& core, RelationId relation);

}  // namespace lockstep::datalog
