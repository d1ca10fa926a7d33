// Lets rules search for records by their fields.
#pragma once

#include "library/datalog/core.h"

namespace lockstep::datalog {

/// An index goes by columns, so a join on a field would try every pair of records. Where a rule has such a
/// join, this adds a hidden relation of the records beside their fields, and a shortcut that reads it.
void add_field_relations(Core& core, std::vector<Rule>& rules);

}  // namespace lockstep::datalog
