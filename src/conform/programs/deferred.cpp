#include "conform/programs/deferred.h"

#include <algorithm>

#include "conform/samples.h"
#include "ir/rewriter.h"
#include "ir/signature.h"
#include "ir/size.h"
#include "ir/ssa.h"

namespace lockstep::conform {
namespace {

constexpr u32 most_targets = 2;
constexpr u32 sites_of_a_target = 3;

/// Without races, only the result of an atomic or the size of a resident grid can show the schedule.
bool may_see_schedule(const ProgramData& program) {
  const std::vector<bool> is_used = find_used_rows(program);
  for (RowId id = 0; id < program.rows.size(); ++id) {
    if (is_used[id] && info(program.rows.ops[id]).group == OpGroup::Atomic) return true;
  }
  return program.threads.resident;
}

struct Site {
  Op op;
  SymbolId target;
};

}  // namespace

Trial with_deferred_writes(Trial trial, Random& random) {
  if (trial.program.data().signature || may_see_schedule(trial.program.data())) return trial;
  const Program stated = with_stated_launch(trial.program);
  Rewriter pass(stated.data());
  const Rows& rows = pass.in.rows;

  std::vector<std::vector<Site>> sites(rows.size());
  for (u32 number = random.between(1, most_targets); number > 0; --number) {
    const Type type = random.pick(std::span(value_types).subspan(1));
    const Op op = random.one_of(
        {Op::Accumulate, Op::Accumulate, Op::AccumulateMin, Op::AccumulateMax, Op::Append, Op::Append});
    std::vector<RowId> values;
    for (RowId id = 0; id < rows.size(); ++id) {
      if (rows.types[id] == type && rows.ops[id] != Op::Const && !info(rows.ops[id]).has_effect)
        values.push_back(id);
    }
    if (values.empty()) continue;
    const SymbolId target = pass.out.add_symbol(
        {.name = "deferred" + std::to_string(number), .kind = SymbolKind::InOut, .type = type});
    trial.inputs.push_back(random_values(type, random.one_of({1U, 5U, 300U}), 10, random));
    for (u32 i = random.between(1, sites_of_a_target); i > 0; --i)
      sites[random.pick(values)].push_back({op, target});
  }

  ProgramData& out = pass.out;
  for (RowId id = 0; id < rows.size(); ++id) {
    const RowId value = pass.copy(id);
    for (const auto [op, target] : sites[id]) {
      if (op == Op::Append) {
        out.append(op, {value}, target);
        continue;
      }
      // One index in every few is past the end.
      const RowId end = out.append(
          Op::Add, {out.append(Op::Len, {}, target), out.append_constant(Type::U32, random.below(2))});
      out.append(op, {out.append(Op::Rem, {out.append(Op::GlobalId), end}), value}, target);
    }
  }
  attach_signature(out, {});
  trial.program = Program(std::move(out));
  return trial;
}

}  // namespace lockstep::conform
