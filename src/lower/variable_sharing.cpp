#include "lower/variable_sharing.h"

#include <algorithm>
#include <map>

#include "ir/structure.h"

namespace lockstep::lower {
namespace {

struct LiveRange {
  SymbolId variable = 0;
  RowId first = no_row;
  RowId last = 0;
};

bool is_on_variable(Op op) { return info(op).group == OpGroup::Variable; }

/// In the order of their first rows.
std::vector<LiveRange> find_live_ranges(const ProgramData& program) {
  const Rows& rows = program.rows;
  std::vector<LiveRange> ranges(program.symbols.size());
  for (RowId id = 0; id < rows.size(); ++id) {
    if (!is_on_variable(rows.ops[id])) continue;
    const SymbolId variable = rows[id].symbol();
    ranges[variable] = {variable, std::min(ranges[variable].first, id), id};
  }
  std::erase_if(ranges, [](const LiveRange& range) { return range.first == no_row; });

  // A variable that is used both inside and outside a loop is live in all of it.
  const Structure structure(rows);
  for (LiveRange& range : ranges) {
    for (RowId loop = structure.loop_around(range.first);
         loop != no_row && structure.end_of(loop) < range.last; loop = structure.loop_around(loop)) {
      range.first = loop;
    }
    for (RowId loop = structure.loop_around(range.last); loop != no_row && loop > range.first;
         loop = structure.loop_around(loop)) {
      range.last = structure.end_of(loop);
    }
  }
  std::ranges::stable_sort(ranges, {}, &LiveRange::first);
  return ranges;
}

}  // namespace

void share_variables(Predicated& code) {
  ProgramData& program = code.program;
  std::vector<SymbolId> new_symbol(program.symbols.size());
  std::map<Type, std::multimap<RowId, SymbolId>> slots;  // By type, and by the last row that needs them.
  for (const LiveRange& range : find_live_ranges(program)) {
    std::multimap<RowId, SymbolId>& of_type = slots[program.symbols[range.variable].type];
    const bool has_free_slot = !of_type.empty() && of_type.begin()->first < range.first;
    new_symbol[range.variable] = has_free_slot ? of_type.extract(of_type.begin()).mapped() : range.variable;
    of_type.emplace(range.last, new_symbol[range.variable]);
  }
  for (RowId id = 0; id < program.rows.size(); ++id) {
    if (is_on_variable(program.rows.ops[id]))
      program.rows.immediates[id] = new_symbol[program.rows.immediates[id]];
  }
}

}  // namespace lockstep::lower
