#include "lower/flatten.h"

#include "ir/rewriter.h"
#include "ir/structure.h"
#include "lower/predicate.h"
#include "lower/speculation.h"
#include "lower/unrolling.h"

namespace lockstep::lower {
namespace {

constexpr u32 most_flattened_rows = 24;

bool needs_its_branch(Op op) {
  return op == Op::Loop || op == Op::DeclareArray || is_jump(op) || is_barrier(op) ||
         info(op).group == OpGroup::Subgroup;
}

// `var x = 0; if c { x = a[i]; }`
bool loads_into_zero(const ProgramData& program, const Structure& structure, RowId set) {
  const Rows& rows = program.rows;
  const RowId opener = structure.parent(set);
  const RowId value = rows.operands[0][set];
  if (rows.ops[value] != Op::Load || value < opener || !program.symbol_of(value).is_buffer()) return false;
  for (RowId id = opener + 1; id < set; ++id) {
    if (rows.ops[id] == Op::Set && rows.immediates[id] == rows.immediates[set]) return false;
  }
  for (RowId id = opener - 1; id != no_row && rows.ops[id] == Op::Declare; --id) {
    if (rows.immediates[id] == rows.immediates[set]) return program.constant(rows.operands[0][id]) == 0;
  }
  return false;
}

}  // namespace

Predicated flatten_short_branches(const Predicated& code) {
  const ProgramData& in = code.program;
  const Structure structure(in.rows);
  const RowCounter obstacles(in.rows.size(), [&](RowId id) {
    return needs_its_branch(in.rows.ops[id]) || is_rarely_run(in.rows[id]);
  });
  const RowCounter loads(in.rows.size(), [&](RowId id) {
    return (in.rows.ops[id] == Op::Load || in.rows.ops[id] == Op::LoadWide) && in.symbol_of(id).is_buffer();
  });
  const auto is_short = [&](RowId opener) {
    const RowId end = structure.end_of(opener);
    const bool is_in_a_copy = (in.rows.marks[opener] & mark::unrolled) != 0;
    return (end - opener <= most_flattened_rows || is_in_a_copy) && loads.any(opener, end) &&
           !obstacles.any(opener, end);
  };

  Rewriter pass(in);
  ProgramData& out = pass.out;
  std::vector<RowId> guards;
  std::vector<RowId> conditions;  // For each flattened `if` that is open, whether its current arm runs.
  const auto within_arm = [&](RowId condition) {
    if (conditions.empty()) return condition;
    return condition == no_row ? conditions.back() : out.append(Op::And, {conditions.back(), condition});
  };
  for (RowId id = 0; id < in.rows.size(); ++id) {
    const Row row = pass.translated(id);
    if (row.op == Op::If && (!conditions.empty() || is_short(id))) {
      conditions.push_back(within_arm(row.operands[0]));
    } else if (row.op == Op::Else && !conditions.empty()) {
      const RowId first_arm = conditions.back();
      conditions.pop_back();
      conditions.push_back(within_arm(out.append(Op::Not, {first_arm})));
    } else if (row.op == Op::End && !conditions.empty()) {
      conditions.pop_back();
    } else if (row.op == Op::Set && !conditions.empty()) {
      // A guarded load gives 0 by itself, and a blend would make the thread wait for it here.
      if (loads_into_zero(in, structure, id)) {
        pass.copy(id);
        continue;
      }
      const RowId old = out.append(Op::Get, {}, row.symbol());
      out.append(Op::Set, {out.append(Op::Select, {conditions.back(), row.operands[0], old})}, row.symbol());
    } else {
      const RowId own_guard = code.guards[id] == no_row ? no_row : pass.new_row[code.guards[id]];
      const RowId guard = is_access(row.op) ? within_arm(own_guard) : own_guard;
      guards.resize(pass.copy(id), no_row);
      guards.push_back(guard);
    }
  }
  return with_guards(std::move(out), std::move(guards));
}

}  // namespace lockstep::lower
