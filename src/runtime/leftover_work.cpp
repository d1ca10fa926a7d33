#include "runtime/leftover_work.h"

#include <algorithm>

#include "ir/evaluate.h"
#include "ir/reports.h"
#include "ir/signature.h"
#include "support/float_mode.h"

namespace lockstep::runtime {
namespace {

/// What a value depends on, as bits.
namespace source {
constexpr u8 position = 1;   ///< `gid` or `wid` on the axis.
constexpr u8 groups = 2;     ///< `groups` on the axis.
constexpr u8 iteration = 4;  ///< A variable that a loop may change, so the intervals decide no branch.
}  // namespace source

struct Estimate {
  Interval launched;
  Interval beyond;
  u8 sources = 0;

  bool has(u8 source) const { return (sources & source) != 0; }
};

Estimate unknown(Type type, u8 sources) { return {whole_range(type), whole_range(type), sources}; }

class LeftoverFinder {
 public:
  LeftoverFinder(const Program& program, std::span<const backend::Binding> bindings, Extent groups, u32 axis,
                 std::pmr::memory_resource& memory)
      : program_(program.data()),
        rows_(program_.rows),
        bindings_(bindings),
        groups_(groups),
        axis_(axis),
        shares_scratch_(program.has_grid_barrier()),
        values_(rows_.size(), &memory),
        symbols_(program_.symbols.size(), &memory),
        blocks_(1, &memory),
        work_{.bounds = std::pmr::vector<Bound>(&memory)} {}

  LeftoverWork find() && {
    for (RowId id = 0; id < rows_.size(); ++id) {
      const Op op = rows_.ops[id];
      // An `Else` or `End` has the depth of its opener, which is one less than that of its block.
      const bool ends_block = (op == Op::Else || op == Op::End) && rows_.depths[id] + 2 == blocks_.size();
      if (blocks_.back().is_reached || ends_block) visit(id, rows_[id]);
    }
    if (work_.has_effect && work_.bounds.empty()) add_float_tests();
    return std::move(work_);
  }

 private:
  struct Block {
    bool is_reached = true;
    bool is_certain = false;  ///< An arm that all the invocations beyond the launch take.
    bool skips_else = false;
    u8 sources = 0;  ///< Of the decision to run it.
    u32 loops = 0;
  };

  /// For an array only `value.sources` is kept.
  struct Contents {
    Estimate value;
    u32 depth = 0;
    u32 loops = 0;
  };

  void visit(RowId id, const Row& row) {
    u8 sources = 0;
    for (std::size_t i = 0; i < row.operand_count(); ++i) sources |= values_[row.operands[i]].sources;
    values_[id] = unknown(row.type, sources);
    switch (info(row.op).group) {
      case OpGroup::Source: values_[id] = source_value(row); break;
      case OpGroup::Arithmetic: arithmetic(id, row); break;
      case OpGroup::Variable: variable(id, row); break;
      case OpGroup::Memory:
      case OpGroup::Atomic:
        if (is_access(row.op)) access(id, row);
        break;
      case OpGroup::Subgroup: break;
      case OpGroup::Control: control(id, row); break;
    }
  }

  Estimate source_value(const Row& row) const {
    const auto same = [](Interval all) { return Estimate{all, all}; };
    if (row.op == Op::Const) return same(interval_of(row.type, row.immediate));
    if (row.op == Op::Lane) return same({0, subgroup_size - 1});
    if (row.op == Op::Scalar || row.op == Op::Len) {
      const Symbol& symbol = program_.symbols[row.symbol()];
      return same(
          interval_of(row.type, symbol.is_parameter() ? bindings_[row.symbol()].value : symbol.length));
    }
    const i64 groups = groups_[row.immediate];
    const i64 size = program_.workgroup[row.immediate];
    const bool is_on_axis = row.immediate == axis_;
    if (row.op == Op::LocalId) return same({0, size - 1});
    if (row.op == Op::GroupCount)
      return {{groups, groups}, {groups, groups}, is_on_axis ? source::groups : u8{}};
    const i64 count = row.op == Op::GlobalId ? groups * size : groups;
    if (!is_on_axis) return same({0, count - 1});
    return {{0, count - 1}, {count, whole_range(Type::U32).high}, source::position};
  }

  void arithmetic(RowId id, const Row& row) {
    std::array<Interval, 3> launched{};
    std::array<Interval, 3> beyond{};
    for (std::size_t i = 0; i < row.operand_count(); ++i) {
      launched[i] = values_[row.operands[i]].launched;
      beyond[i] = values_[row.operands[i]].beyond;
    }
    const Type type = program_.operand_type(row);
    Estimate& result = values_[id];
    result.launched = apply_to_intervals(row, type, launched);
    result.beyond = launched == beyond ? result.launched : apply_to_intervals(row, type, beyond);
    if (!is_integer(type) || !result.has(source::position)) return;

    const Op op = row.op;
    if ((op == Op::Add || op == Op::Mul) && result.has(source::groups)) work_.adapts = true;
    if (op == Op::Lt || op == Op::Ge || op == Op::Gt || op == Op::Le) {
      const bool is_open_on_the_right = op == Op::Lt || op == Op::Ge;
      add_comparison(id, row.operands[0], row.operands[1], !is_open_on_the_right);
      add_comparison(id, row.operands[1], row.operands[0], is_open_on_the_right);
    }
  }

  void add_comparison(RowId id, RowId position, RowId end, bool is_closed) {
    const Estimate& limit = values_[end];
    const bool is_data = limit.launched == whole_range(rows_.types[end]);
    if (limit.has(source::position) || !(is_data || limit.launched.is_single())) return;
    const i64 last = std::min(limit.launched.high, whole_range(Type::I64).high - 1);
    add_bound(position, {.row = id,
                         .end_row = end,
                         .is_closed = is_closed,
                         .end = last + (is_closed ? 1 : 0),
                         .is_data = is_data});
  }

  /// Intervals say nothing of floats, so this computes a test like `f32(gid.x) < end` for two invocations:
  /// the first, and the first beyond the launch. If it is the same for both, its end may be anywhere.
  void add_float_tests() {
    const DefaultFloatMode float_mode;
    std::pmr::vector<std::optional<std::array<u64, 2>>> known(rows_.size(), values_.get_allocator());
    for (RowId id = 0; id < rows_.size(); ++id) {
      const Row row = rows_[id];
      if (row.op == Op::Const || row.op == Op::Scalar) {
        const u64 bits = row.op == Op::Const ? row.immediate : bindings_[row.symbol()].value;
        known[id] = {bits, bits};
      } else if (info(row.op).group == OpGroup::Source) {
        const Estimate value = source_value(row);
        known[id] = {static_cast<u64>(value.launched.low), static_cast<u64>(value.beyond.low)};
      }
      const auto operands = std::span(row.operands).first(row.operand_count());
      if (info(row.op).group != OpGroup::Arithmetic ||
          !std::ranges::all_of(operands, [&](RowId operand) { return known[operand].has_value(); }))
        continue;
      const Type type = program_.operand_type(row);
      const auto result = [&](std::size_t invocation) {
        const auto bits = [&](std::size_t i) {
          return i < operands.size() ? known[operands[i]].value()[invocation] : 0;
        };
        return evaluate(row.op, type, row.type, bits(0), bits(1), bits(2));
      };
      known[id] = {result(0), result(1)};
      if (is_float(type) && row.type == Type::Bool && values_[id].has(source::position) &&
          result(0) == result(1))
        work_.bounds.push_back({.row = id, .end_row = no_row, .is_closed = false, .end = 0, .is_data = true});
    }
  }

  void add_bound(RowId position, Bound bound) {
    bound.launched = values_[position].launched;
    bound.beyond = values_[position].beyond;
    if (bound.launched != bound.beyond) work_.bounds.push_back(bound);
  }

  void variable(RowId id, const Row& row) {
    Contents& held = symbols_[row.symbol()];
    const Block& block = blocks_.back();
    if (row.op == Op::Get) {
      values_[id] = held.value;
      if (block.loops > held.loops) values_[id].sources |= source::iteration;
      return;
    }
    const Estimate& value = values_[row.operands[0]];
    if (row.op == Op::Declare || rows_.depths[id] == held.depth) {
      held = {value, rows_.depths[id], block.loops};
      return;
    }
    const u8 sources = held.value.sources | value.sources | block.sources;
    if (block.loops == held.loops) {
      held.value = {hull(held.value.launched, value.launched), hull(held.value.beyond, value.beyond),
                    sources};
      return;
    }
    // The first invocation goes on where the launch ends, so the loop strides by the size of the launch.
    const bool strides =
        held.value.launched.low < held.value.beyond.low && value.launched.low == held.value.beyond.low;
    if (strides) work_.adapts = true;
    held.value = unknown(rows_.types[row.operands[0]], sources);
  }

  void access(RowId id, const Row& row) {
    if (program_.signature && program_.signature->log == row.symbol()) {
      // A failed check counts as a trap does. A line that is printed is no work.
      if (program_.constant(row.operands[0]) == log_layout::failure) add_effect(blocks_.back().sources);
      return;
    }
    const Symbol& symbol = program_.symbols[row.symbol()];
    u8& contents = symbols_[row.symbol()].value.sources;
    const u8 sources = values_[id].sources | blocks_.back().sources;
    values_[id].sources |= contents;
    if (!symbol.is_buffer()) {
      if (writes_memory(row.op)) contents |= sources;
      return;
    }
    const auto length = static_cast<i64>(bindings_[row.symbol()].value);
    const bool is_scratch = symbol.kind == SymbolKind::Scratch;
    if (!is_scratch)
      add_bound(row.operands[0], {.row = id, .end_row = no_row, .is_closed = false, .end = length});
    const bool is_seen = !is_scratch || shares_scratch_ || row.op != Op::Store;
    const Estimate& index = values_[row.operands[0]];
    if (!writes_memory(row.op) || !is_seen || index.beyond.low >= length) return;
    // Further rows that only store other values into the same elements would race, and do no more work.
    add_effect(axis_ > 0 && row.op == Op::Store ? index.sources | blocks_.back().sources : sources);
  }

  void add_effect(u8 sources) { work_.has_effect = work_.has_effect || (sources & source::position) != 0; }

  void control(RowId id, const Row& row) {
    Block& block = blocks_.back();
    const u8 sources = block.sources | (values_[id].sources & source::position);
    if (row.op == Op::If) {
      const Estimate& condition = values_[row.operands[0]];
      const Interval truth = condition.has(source::iteration) ? whole_range(Type::Bool) : condition.beyond;
      blocks_.push_back({truth.high != 0, truth.is_single(), truth.low != 0, sources, block.loops});
    } else if (is_loop(row.op)) {
      const bool runs =
          row.op == Op::Loop || count(values_[id], values_[row.operands[0]], values_[row.operands[1]]);
      blocks_.push_back({.is_reached = runs, .sources = sources, .loops = block.loops + 1});
    } else if (row.op == Op::Else) {
      block.is_reached = !block.skips_else;
    } else if (row.op == Op::End) {
      blocks_.pop_back();
    } else if (is_jump(row.op)) {
      if (row.op == Op::Trap) add_effect(sources);
      jump(row.op);
    }
  }

  /// Gives a `for` loop's counter its intervals, and tells whether the loop may run beyond the launch.
  static bool count(Estimate& counter, const Estimate& first, const Estimate& end) {
    const auto between = [](Interval from, Interval to) {
      return Interval{from.low, to.high > from.low ? to.high - 1 : from.low};
    };
    counter.launched = between(first.launched, end.launched);
    counter.beyond = between(first.beyond, end.beyond);
    return counter.has(source::iteration) || first.beyond.low < end.beyond.high;
  }

  void jump(Op op) {
    const Block own = blocks_.back();
    for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
      block->is_reached = false;
      if (!block->is_certain) break;
    }
    for (Block& block : blocks_) {
      if (ends_invocation(op) || block.loops == own.loops) block.sources |= own.sources;
    }
  }

  const ProgramData& program_;
  const Rows& rows_;
  std::span<const backend::Binding> bindings_;
  Extent groups_;
  u32 axis_;
  bool shares_scratch_;  // Without a grid barrier, no other workgroup can use a plain store to it.
  std::pmr::vector<Estimate> values_;
  std::pmr::vector<Contents> symbols_;
  std::pmr::vector<Block> blocks_;
  LeftoverWork work_;
};

}  // namespace

bool LeftoverWork::is_unfinished(const Program& program, const Bound& bound) const {
  // An end that is in the data may be anywhere, unless a length or a scalar says more.
  if (bound.is_data) return std::ranges::all_of(bounds, &Bound::is_data);
  if (bound.beyond.low >= bound.end) return false;
  const bool descends = bound.beyond.high < bound.launched.high;
  if (descends) return bound.beyond.low < bound.launched.low;
  const i64 last = std::min(bound.beyond.high, bound.end - 1);
  if (bound.launched.high >= last) return false;
  // Another access may reach the rest of the buffer, as in `a[gid.x] + a[gid.x + 256]`.
  const std::vector<u64>& symbols = program.data().rows.immediates;
  return bound.end_row != no_row || std::ranges::none_of(bounds, [&](const Bound& other) {
           return other.end_row == no_row && symbols[other.row] == symbols[bound.row] &&
                  other.launched.high >= last && other.launched.high < other.beyond.high;
         });
}

LeftoverWork find_leftover_work(const Program& program, std::span<const backend::Binding> bindings,
                                Extent groups, u32 axis, std::pmr::memory_resource& memory) {
  return LeftoverFinder(program, bindings, groups, axis, memory).find();
}

}  // namespace lockstep::runtime
