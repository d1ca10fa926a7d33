// Puts rows in ascending order, which is the one order that does not depend on the device.
#pragma once

#include "library/datalog/engine/relation.h"

namespace lockstep::datalog {

/// All rows of the relation, by their first column, then their second, and so on. With `adds_ranks`, each row
/// is followed by its position.
AnyBuffer sorted_rows(Kernels& kernels, Relation& relation, const std::vector<Kind>& kinds,
                      bool adds_ranks = false);

}  // namespace lockstep::datalog
