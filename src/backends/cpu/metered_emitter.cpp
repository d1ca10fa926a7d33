#include "backends/cpu/metered_emitter.h"

#include <algorithm>

#include "backends/cpu/abi.h"
#include "ir/ssa.h"

namespace lockstep::cpu {
namespace {

// An access may miss the caches, and an atomic may fight other threads for its line.
constexpr u64 access_cost = 8;
constexpr u64 atomic_cost = 32;
constexpr u32 lanes_of_one_unit = 8;

constexpr u64 costliest_short_loop = full_fuel / 8;
constexpr u64 costliest_tight_iteration = 64;

bool is_short(u64 cost, u64 iterations) {
  return iterations <= costliest_short_loop / std::max<u64>(cost, 1);
}

}  // namespace

MeteredEmitter::MeteredEmitter(codegen::Ir& target, const ProgramData& source, Fuel& fuel, u32 width)
    : RowEmitter(target, source),
      fuel_(fuel),
      width_(width),
      units_of_a_row_(std::max(width / lanes_of_one_unit, 1U)),
      structure_(source.rows),
      most_iterations_(bound_iterations(source, structure_)) {}

u64 MeteredEmitter::cost_of(RowId id) const {
  const Op op = program.rows.ops[id];
  u64 cost = 1;
  if (is_access(op)) cost = info(op).group == OpGroup::Atomic ? atomic_cost : access_cost;
  if (op == Op::DeclareArray) cost += program.symbol_of(id).length;
  return cost * units_of_a_row_;
}

u64 MeteredEmitter::pay_unless_short(u64 cost, u64 iterations) {
  if (is_short(cost, iterations)) return cost * iterations;
  fuel_.spend(cost);
  return cost;  // An iteration that leaves the loop does not get here.
}

// Every iteration that repeats must pass it.
RowId MeteredEmitter::place_of_toll(RowId loop) const {
  const Rows& rows = program.rows;
  RowId place = loop + 1;
  for (RowId id = loop + 1; rows.ops[id] != Op::End && rows.ops[id] != Op::Loop && !is_jump(rows.ops[id]);
       ++id) {
    if (is_access(rows.ops[id])) break;
    if (rows.ops[id] != Op::If) continue;
    const RowId end = structure_.end_of(id);
    if (std::find(rows.ops.begin() + id, rows.ops.begin() + end, Op::Continue) != rows.ops.begin() + end)
      break;
    place = end + 1;
    if (rows.ops[end - 1] == Op::Break) break;
    id = end;
  }
  return place;
}

void MeteredEmitter::before_row(RowId id) {
  if (!tolls_.empty() && tolls_.back().place == id && !tolls_.back().payment)
    tolls_.back().payment = fuel_.spend(1);
  if (program.rows.ops[id] == Op::Loop) {
    costs_.push_back(0);
    // Most loops with a known bound turn out to be short.
    tolls_.push_back({most_iterations_[id] == unbounded ? place_of_toll(id) : no_row});
  }
  add_cost(cost_of(id));
}

void MeteredEmitter::end_iteration(RowId loop) {
  const u64 cost = costs_.back();
  const Toll toll = tolls_.back();
  costs_.pop_back();
  tolls_.pop_back();
  if (toll.payment) fuel_.set_price(*toll.payment, cost);
  add_cost(toll.payment ? cost : pay_unless_short(cost, most_iterations_[loop]));
}

u32 MeteredEmitter::copies_of_body(RowId loop) const {
  if (width_ == 1) return 1;
  u64 cost = 0;
  u32 variables = 0;
  for (RowId id = loop + 1; id < structure_.end_of(loop); ++id) {
    cost += cost_of(id);
    if (program.rows.ops[id] == Op::Loop || cost > costliest_tight_iteration * units_of_a_row_) return 1;
    if ((program.rows.marks[id] & mark::merge) != 0) ++variables;
  }
  if (is_short(cost, most_iterations_[loop])) return 1;
  // With more than two copies, LLVM starts to spill in a loop that carries several variables.
  return variables <= 1 ? 4 : 2;
}

}  // namespace lockstep::cpu
