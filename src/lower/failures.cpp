#include "lower/failures.h"

#include <algorithm>
#include <functional>

#include "ir/reports.h"
#include "ir/rewriter.h"
#include "ir/signature.h"
#include "lower/predicate.h"

namespace lockstep::lower {
namespace {

/// Whether the program has a log, in which nothing can overwrite a failure or read it back.
bool has_plain_log(const ProgramData& program) {
  if (!program.signature || !program.signature->log) return false;
  const std::vector<bool> is_used = find_used_rows(program);
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Op op = program.rows.ops[id];
    if (is_access(op) && program.rows.immediates[id] == *program.signature->log &&
        (op != Op::AtomicMax || is_used[id]))
      return false;
  }
  return true;
}

bool is_report(const ProgramData& program, RowId id) {
  return program.rows.ops[id] == Op::AtomicMax && program.rows.immediates[id] == *program.signature->log;
}

/// Whether the row leaves the log's first word other than 0.
bool reports_a_site(const ProgramData& program, RowId id) {
  if (!is_report(program, id) || program.constant(program.rows.operands[0][id]) != log_layout::failure)
    return false;
  const Row word = program.rows[program.rows.operands[1][id]];
  return word.op == Op::Or && program.constant(word.operands[1]).value_or(0) != 0;
}

/// The small expressions outside failures that only failures use, such as the invocation's number.
std::vector<bool> find_rows_for_failures(const ProgramData& program, const Structure& structure,
                                         const std::vector<bool>& is_failure) {
  constexpr u32 most_repeated_rows = 16;
  const Rows& rows = program.rows;
  std::vector<bool> is_inside(rows.size());
  std::vector<bool> is_moved(rows.size());
  std::vector<u32> sizes(rows.size());
  for (RowId id = 0; id < rows.size(); ++id) {
    const RowId parent = structure.parent(id);
    is_inside[id] = parent != no_row && (is_failure[parent] || is_inside[parent]);
    const Row row = rows[id];
    if (is_inside[id] || info(row.op).group != OpGroup::Arithmetic) continue;
    sizes[id] = 1;
    for (std::size_t i = 0; i < row.operand_count(); ++i) sizes[id] += sizes[row.operands[i]];
    is_moved[id] = sizes[id] <= most_repeated_rows;
    sizes[id] = std::min(sizes[id], most_repeated_rows);
  }
  for (RowId id = rows.size(); id-- > 0;) {
    const Row row = rows[id];
    for (std::size_t i = 0; !is_inside[id] && !is_moved[id] && i < row.operand_count(); ++i)
      is_moved[row.operands[i]] = false;
  }
  return is_moved;
}

}  // namespace

std::vector<bool> find_failures(const ProgramData& program, const Structure& structure) {
  const Rows& rows = program.rows;
  std::vector<bool> is_failure(rows.size());
  if (!has_plain_log(program)) return is_failure;
  const RowCounter jumps(rows.size(), [&](RowId id) { return is_jump(rows.ops[id]); });
  for (RowId id = 0; id < rows.size(); ++id) {
    const RowId opener = structure.parent(id);
    if (!reports_a_site(program, id) || opener == no_row || rows.ops[opener] != Op::If) continue;
    is_failure[opener] = structure.else_of(opener) == no_row && !jumps.any(opener, id) &&
                         rows.ops[structure.end_of(opener) - 1] == Op::Return;
  }
  return is_failure;
}

u32 count_failure_rows(const ProgramData& program) {
  const Structure structure(program.rows);
  const std::vector<bool> is_failure = find_failures(program, structure);
  u32 count = 0;
  for (RowId id = 0; id < program.rows.size(); ++id) {
    if (!is_failure[id]) continue;
    count += structure.end_of(id) - id;
    id = structure.end_of(id);
  }
  return count;
}

Ssa set_failures_apart(Ssa program) {
  const Structure structure(program.rows);
  const std::vector<bool> is_failure = find_failures(program, structure);
  if (std::ranges::count(is_failure, true) == 0) return program;
  const std::vector<bool> is_moved = find_rows_for_failures(program, structure, is_failure);
  Rewriter pass(program);
  const std::function<void(RowId)> copy_with_moved_operands = [&](RowId id) {
    const Row row = program.rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) {
      if (is_moved[row.operands[i]]) copy_with_moved_operands(row.operands[i]);
    }
    pass.copy(id);
  };
  for (RowId id = 0; id < program.rows.size(); ++id) {
    if (is_failure[id]) {
      const RowId condition = program.rows.operands[0][id];
      if (is_moved[condition]) copy_with_moved_operands(condition);
      pass.out.append(Op::If, {pass.out.append(Op::Unlikely, {pass.new_row[condition]})});
    } else if (!is_moved[id]) {
      copy_with_moved_operands(id);
    }
  }
  return Ssa(std::move(pass.out));
}

// The reports commute with everything, and they stand outside all branches, so their operands stay in scope.
Predicated sink_failures(const Predicated& code) {
  const ProgramData& in = code.program;
  if (!has_plain_log(in)) return code;
  std::vector<bool> stays(in.rows.size());
  std::vector<RowId> conditions;
  const Structure structure(in.rows);
  for (RowId id = in.rows.size(); id-- > 0;) {
    const Row row = in.rows[id];
    const RowId guard = code.guards[id];
    const bool is_guarded_report = guard != no_row && is_report(in, id);
    if (guard != no_row) stays[guard] = true;
    if (is_guarded_report) conditions.push_back(guard);
    if (structure.parent(id) != no_row) stays[id] = true;
    if (is_guarded_report || (info(row.op).is_pure && !stays[id])) continue;
    stays[id] = true;
    for (std::size_t i = 0; i < row.operand_count(); ++i) stays[row.operands[i]] = true;
  }
  if (conditions.empty()) return code;
  std::ranges::sort(conditions);
  conditions.erase(std::ranges::unique(conditions).begin(), conditions.end());

  Rewriter pass(in);
  std::vector<RowId> guards;
  const auto copy_rows = [&](bool those_that_stay) {
    for (RowId id = 0; id < in.rows.size(); ++id) {
      if (stays[id] != those_that_stay) continue;
      guards.resize(pass.copy(id), no_row);
      guards.push_back(code.guards[id] == no_row ? no_row : pass.new_row[code.guards[id]]);
    }
  };
  copy_rows(true);
  RowId any = pass.out.append_constant(Type::Bool, 0);
  for (const RowId condition : conditions) any = pass.out.append(Op::Or, {any, pass.new_row[condition]});
  pass.out.append(Op::If, {pass.out.append(Op::Unlikely, {any})});
  copy_rows(false);
  pass.out.append(Op::End);
  return with_guards(std::move(pass.out), std::move(guards));
}

}  // namespace lockstep::lower
