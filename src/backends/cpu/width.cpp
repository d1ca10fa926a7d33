#include "backends/cpu/width.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "ir/rewriter.h"
#include "ir/shapes.h"
#include "ir/structure.h"
#include "lower/deferred_writes.h"

namespace lockstep::cpu {
namespace {

// Rough costs, in the time of one arithmetic instruction.
constexpr double access_cost = 1.5;
constexpr double lane_access_cost = 2.5;  // Of one lane, where a vector's accesses go one by one.
constexpr double passes_of_a_loop = 8;
constexpr double idle_lanes_factor = 2.5;  // Where lanes leave a loop at different times.

constexpr u32 most_rows_for_two_registers = 1500;
constexpr u32 most_rows_for_four_registers = 200;

struct Estimate {
  double as_scalars = 0;
  double as_vector = 0;
  double on_wide_values = 0;
  u32 likely_rows = 0;
  u32 most_carried_values = 0;  // From one iteration of a loop to the next, and not the same in all lanes.
  bool is_regular = true;       // It has no gather, and no loop that lanes leave one by one.
  bool has_nested_loops = false;
  bool has_local_array_in_loop = false;
};

u32 registers_of(Type type) { return size_of(type) == 8 ? 2 : 1; }

u32 carried_values(const Ssa& code, const Shapes& shapes, RowId loop) {
  u32 count = 0;
  for (RowId id = loop + 1; (code.rows.marks[id] & mark::merge) != 0; ++id)
    count += shapes.values[id].is_varying() ? registers_of(code.rows.types[id]) : 0;
  return count;
}

// As in `if lid.x == 0`, which only one lane of a vector enters.
bool admits_one_lane(const ProgramData& code, const Shapes& shapes, const Row& row) {
  if (row.op != Op::If || code.rows[row.operands[0]].op != Op::Eq) return false;
  const Row test = code.rows[row.operands[0]];
  const Shape& a = shapes.values[test.operands[0]];
  const Shape& b = shapes.values[test.operands[1]];
  return !a.is_varying() && !b.is_varying() && a.stride != b.stride;
}

// A branch takes a negation in, and a change of sign keeps the bits.
bool is_free(const ProgramData& code, const Row& row) {
  if (row.op != Op::Convert) return row.op == Op::Unlikely || row.op == Op::Not;
  const Type from = code.operand_type(row);
  return !is_float(from) && !is_float(row.type) && size_of(from) == size_of(row.type);
}

Estimate estimate(const Ssa& code, u32 lanes, VectorUnit unit, RowId end) {
  const Shapes shapes = shapes_in_vector(code, lanes);
  const Structure structure(code.rows);
  Estimate total;
  std::vector<Op> open;
  u32 loops = 0;
  std::size_t alone_from = 0;  // The depth of the arm that one lane runs, or 0.
  for (RowId id = 0; id < end; ++id) {
    const Row row = code.rows[id];
    if (row.op == Op::If && code.rows.ops[row.operands[0]] == Op::Unlikely) {
      id = structure.end_of(id);
      continue;
    }
    ++total.likely_rows;
    if (opens_range(row.op)) open.push_back(row.op);
    if (alone_from == 0 && admits_one_lane(code, shapes, row)) alone_from = open.size();
    if ((row.op == Op::Else || row.op == Op::End) && alone_from == open.size()) alone_from = 0;
    if (row.op == Op::Loop) ++loops;
    total.has_nested_loops |= loops > 1;
    if (row.op == Op::Loop)
      total.most_carried_values = std::max(total.most_carried_values, carried_values(code, shapes, id));
    total.is_regular &= row.op != Op::Break || shapes.jump[id] != Scope::Invocation;
    if (row.op == Op::End && open.back() == Op::Loop) --loops;
    if (row.op == Op::End) open.pop_back();
    const double weight = std::pow(passes_of_a_loop, std::min(loops, 4U));
    const bool is_divergent = loops > 0 && shapes.control[id] == Scope::Invocation;
    if (row.op == Op::Set && is_divergent && !unit.has_masks && shapes.merges_apart[row.symbol()])
      total.as_vector += weight * idle_lanes_factor * registers_of(code.symbol_of(id).type);
    if (!is_access(row.op) && info(row.op).group != OpGroup::Arithmetic) continue;
    if (is_free(code, row)) continue;

    double scalar = 1;
    double vector = 1;
    if (is_access(row.op)) {
      const Shape& index = shapes.values[row.operands[0]];
      const bool is_plain = info(row.op).group == OpGroup::Memory;
      const bool is_whole = is_plain ? !index.is_varying() && index.stride <= 8 : index.is_uniform();
      total.is_regular &= is_whole;
      scalar = access_cost;
      vector = is_whole || lower::is_sum_queue(code.symbol_of(id)) ? access_cost : lane_access_cost * lanes;
      total.has_local_array_in_loop |= loops > 0 && code.symbol_of(id).kind == SymbolKind::Local;
    }
    total.as_scalars += weight * scalar * (alone_from != 0 ? 1 : lanes);
    total.as_vector += weight * vector * (is_divergent ? idle_lanes_factor : 1);
    if (size_of(row.type) == 8 && shapes.values[id].is_varying()) total.on_wide_values += weight;
  }
  return total;
}

}  // namespace

Ssa set_scalar_loops_apart(Ssa program, VectorUnit unit) {
  const std::vector<Op>& ops = program.rows.ops;
  const auto meets_others = [](Op op) { return is_barrier(op) || info(op).group == OpGroup::Subgroup; };
  const auto first = std::ranges::find_if(ops, meets_others);
  const auto meeting = static_cast<RowId>(first - ops.begin());
  if (first == ops.end() || is_barrier(*first) || program.rows.depths[meeting] != 0 ||
      std::find(ops.begin(), first, Op::Loop) == first || program.workgroup_invocations() < subgroup_size)
    return program;
  const Estimate cost = estimate(program, unit.lanes, unit, meeting);
  if (cost.as_scalars >= cost.as_vector) return program;
  Rewriter pass(program);
  for (RowId id = 0; id < program.rows.size(); ++id) {
    if (id == meeting) pass.out.append(Op::Barrier);
    pass.copy(id);
  }
  return Ssa(std::move(pass.out));
}

u32 choose_width(const lower::Region<Ssa>& region, VectorUnit unit) {
  const Ssa& code = region.code;
  const u32 invocations = code.workgroup_invocations();
  if (invocations == 1 || region.runs_once) return 1;
  const auto is_subgroup_op = [](Op op) { return info(op).group == OpGroup::Subgroup; };
  if (std::any_of(code.rows.ops.begin(), code.rows.ops.end(), is_subgroup_op))
    return std::min(std::bit_ceil(invocations), subgroup_size);

  // A vector that stays within one row of the workgroup has consecutive ids.
  const u32 row_alignment = u32{1} << std::countr_zero(code.workgroup.x);
  const bool keeps_to_rows = invocations != code.workgroup.x && row_alignment >= 4;
  const u32 widest = std::min(keeps_to_rows ? row_alignment : std::bit_ceil(invocations), subgroup_size);
  const u32 native = std::min(unit.lanes, widest);
  const Estimate cost = estimate(code, native, unit, code.rows.size());
  if (cost.as_scalars < cost.as_vector) return 1;

  // Two registers a value hide the latency of a chain of operations, as long as there are enough of them.
  const bool is_short_of_registers = cost.has_local_array_in_loop || 4 * cost.on_wide_values > cost.as_vector;
  if (is_short_of_registers || cost.likely_rows > most_rows_for_two_registers) return native;
  // A convolution adds many terms to one sum, waits for each addition, and has registers for four.
  const bool is_one_chain = cost.has_nested_loops && cost.most_carried_values == 1 && cost.is_regular &&
                            cost.likely_rows <= most_rows_for_four_registers;
  return std::min((is_one_chain ? 4 : 2) * native, widest);
}

}  // namespace lockstep::cpu
