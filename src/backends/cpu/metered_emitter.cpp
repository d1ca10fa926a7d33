#include "backends/cpu/metered_emitter.h"

#include <algorithm>
#include <bit>

#include "backends/cpu/abi.h"
#include "backends/llvm/arithmetic.h"
#include "ir/ssa.h"

namespace lockstep::cpu {
namespace {

using codegen::Value;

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
      units_of_a_row_(std::max(width / lanes_of_one_unit, 1U)),
      structure_(source.rows),
      counted_(find_counted_loops(source, structure_)) {}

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

void MeteredEmitter::before_row(RowId id) {
  if (program.rows.ops[id] == Op::Loop) open_loop(id);
  if (strips_ && id == strips_->loop.exit() + 1) go_to_next_strip();
  add_cost(cost_of(id));
}

void MeteredEmitter::end_iteration(RowId loop) {
  const u64 cost = costs_.back();
  costs_.pop_back();
  add_cost(strips_ ? cost : pay_unless_short(cost, most_iterations(loop)));
  strips_.reset();
}

u64 MeteredEmitter::most_iterations(RowId loop) const {
  const auto counted = counted_.find(loop);
  return counted != counted_.end() ? counted->second.most_iterations : unbounded;
}

// Of one iteration. A tight loop does so little in one that paying for each would show.
std::optional<u64> MeteredEmitter::cost_if_tight_and_long(RowId loop) const {
  u64 cost = 0;
  for (RowId id = loop + 1; id <= structure_.end_of(loop); ++id) {
    const Op op = program.rows.ops[id];
    cost += cost_of(id);
    if (op == Op::Loop || is_barrier(op) || cost > costliest_tight_iteration * units_of_a_row_)
      return std::nullopt;
  }
  return is_short(cost, most_iterations(loop)) ? std::nullopt : std::optional(cost);
}

// With more than two copies, LLVM starts to spill in a loop that carries several variables.
u32 MeteredEmitter::copies_of_body(RowId loop) const {
  if (strips_ || !cost_if_tight_and_long(loop)) return 1;
  u32 variables = 0;
  for (RowId id = loop + 1; id < structure_.end_of(loop); ++id)
    variables += (program.rows.marks[id] & mark::merge) != 0 ? 1 : 0;
  return variables <= 1 ? 4 : 2;
}

// A new strip repeats the rows before the test, so they must only read. A loop with other exits often takes
// them early, and then gains nothing from paying in advance.
bool MeteredEmitter::can_run_in_strips(RowId loop, const CountedLoop& counted) const {
  const auto ops = program.rows.ops.begin();
  if (counted.first > loop || counted.bound > loop || ops[counted.exit()] != Op::If) return false;
  if (!is_uniform(counted.counter) || !is_uniform(counted.first) || !is_uniform(counted.bound)) return false;
  return std::all_of(ops + loop + 1, ops + counted.counter, [](Op op) { return op == Op::Get; }) &&
         std::none_of(ops + structure_.end_of(counted.exit()), ops + structure_.end_of(loop),
                      [](Op op) { return op == Op::Break || op == Op::Return; });
}

void MeteredEmitter::open_loop(RowId loop) {
  costs_.push_back(0);
  const std::optional<u64> cost = cost_if_tight_and_long(loop);
  const auto counted = counted_.find(loop);
  // With a power of two, the price takes one shift.
  if (cost && counted != counted_.end() && can_run_in_strips(loop, counted->second))
    start_strip(counted->second, std::bit_ceil(*cost));
}

void MeteredEmitter::start_strip(const CountedLoop& loop, u64 cost) {
  const Value bound = values[loop.bound];
  const codegen::IrType type = LLVMTypeOf(bound);
  const u32 bits = codegen::Ir::bits_of(bound);
  const Value next = ir.slot(type);
  const Value limit = ir.slot(type);
  const codegen::Block start = ir.add_block();
  ir.store(values[loop.first], next);
  ir.jump(start);
  ir.enter(start);

  // If the counter starts past the bound, this wraps to a large number, and the slow path sorts it out.
  const Value count = ir.load(type, next);
  Value rest = ir.resize(ir.binary(LLVMSub, bound, count), 64);
  if (bits == 64) rest = ir.intrinsic("umin", {rest, ir.wide(full_fuel)});
  ir.store(bound, limit);
  const Value price = ir.binary(LLVMMul, rest, cost);
  fuel_.spend(price, [&] {
    const Value strip = ir.intrinsic("umin", {rest, ir.wide(full_fuel / cost)});
    const auto shorten = [&] {
      fuel_.refill(ir.binary(LLVMSub, ir.wide(full_fuel), ir.binary(LLVMMul, strip, cost)));
      ir.store(ir.add(count, ir.resize(strip, bits)), limit);
      return nullptr;
    };
    const auto refund = [&] {
      fuel_.refund(price);
      return nullptr;
    };
    ir.choose(is_below_bound(loop, count), shorten, refund);
  });
  strips_ = {loop, start, next, ir.load(type, limit)};
}

Value MeteredEmitter::compute(RowId id, const Row& row) {
  if (!strips_ || id != strips_->loop.test()) return RowEmitter::compute(id, row);
  return codegen::arithmetic(ir, row.op, program.operand_type(row), row.type, operand(row, 0),
                             strips_->limit);
}

void MeteredEmitter::go_to_next_strip() {
  const Value count = values[strips_->loop.counter];
  const codegen::Block is_over = ir.add_block();
  ir.store(count, strips_->next);
  ir.branch(is_below_bound(strips_->loop, count), strips_->start, is_over, codegen::Odds::Unlikely);
  ir.enter(is_over);
}

Value MeteredEmitter::is_below_bound(const CountedLoop& loop, Value count) {
  return codegen::arithmetic(ir, Op::Lt, program.rows.types[loop.counter], Type::Bool, count,
                             values[loop.bound]);
}

}  // namespace lockstep::cpu
