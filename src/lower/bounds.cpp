#include "lower/bounds.h"

#include <algorithm>
#include <bit>

#include "ir/ssa.h"
#include "ir/structure.h"
#include "lower/comparisons.h"

namespace lockstep::lower {
namespace {

constexpr u64 u32_max = all_ones(Type::U32);
constexpr SymbolId no_symbol = ~SymbolId{0};

// What is known of a `u32`.
struct Bounds {
  u64 low = 0;
  u64 high = u32_max;
  SymbolId below_length = no_symbol;
  SymbolId within_length = no_symbol;  // At most that length.
  SymbolId has_room_in = no_symbol;    // `room` elements from this index lie within that length.
  u64 room = 0;
};

Bounds between(u64 low, u64 high) { return high <= u32_max ? Bounds{low, high} : Bounds{}; }

class BoundsProver {
 public:
  explicit BoundsProver(ProgramData& program)
      : program_(program),
        rows_(program.rows),
        structure_(rows_),
        edges_(assignments_by_variable(program)),
        bounds_(rows_.size()),
        is_stable_(rows_.size()) {}

  void run() {
    for (RowId id = 0; id < rows_.size(); ++id) {
      const Row row = rows_[id];
      if (row.type == Type::U32) bounds_[id] = bounds_of(id, row);
      is_stable_[id] = is_stable(id, row);
      if (is_access(row.op) && is_in_bounds(row)) rows_.marks[id] |= mark::in_bounds;

      if (opens_range(row.op)) scopes_.push_back(undo_.size());
      if (row.op == Op::If) assume(id, true, false);
      if (row.op == Op::Else || row.op == Op::End) forget_to(scopes_.back());
      if (row.op == Op::Else) assume(structure_.parent(id), false, false);
      if (row.op == Op::End) leave(id);
    }
  }

 private:
  void leave(RowId end) {
    scopes_.pop_back();
    const RowId opener = structure_.parent(end);
    if (rows_.ops[opener] != Op::If) return;
    const RowId else_row = structure_.else_of(opener);
    if (is_jump(rows_.ops[std::min(else_row, end) - 1])) assume(opener, false, true);
    if (else_row != no_row && is_jump(rows_.ops[end - 1])) assume(opener, true, true);
  }

  // A fact that outlives its `if` may outlive a barrier too, after which a back end may rebuild a value from
  // what another invocation loaded. Under a race that differs, so such facts hold for stable values only.
  void assume(RowId if_row, bool outcome, bool outlives_if) {
    for (const Comparison& fact : implied_comparisons(program_, rows_.operands[0][if_row], outcome).all) {
      const Bounds smaller = bounds_[fact.smaller];
      const Bounds larger = bounds_[fact.larger];
      const u64 gap = fact.is_strict ? 1 : 0;
      if (smaller.low + gap > larger.high) continue;  // It cannot hold, and would leave empty bounds.
      if (!outlives_if || is_stable_[fact.smaller]) {
        Bounds& refined = refine(fact.smaller);
        refined.high = std::min(refined.high, larger.high - gap);
        if (larger.below_length != no_symbol) refined.below_length = larger.below_length;
        if (fact.is_strict && larger.within_length != no_symbol) refined.below_length = larger.within_length;
      }
      if (!outlives_if || is_stable_[fact.larger]) {
        refine(fact.larger).low = std::max(larger.low, smaller.low + gap);
        assume_room(rows_[fact.larger], smaller.low + gap);
      }
    }
  }

  // `sub_sat(len(a), start) >= span` is how a kernel asks, without wrapping, whether a whole tile is there.
  void assume_room(const Row& difference, u64 at_least) {
    if (difference.op != Op::SubSat || at_least == 0) return;
    const SymbolId symbol = bounds_[difference.operands[0]].within_length;
    if (symbol == no_symbol) return;
    Bounds& start = refine(difference.operands[1]);
    start.has_room_in = symbol;
    start.room = at_least;
  }

  Bounds& refine(RowId id) {
    undo_.emplace_back(id, bounds_[id]);
    return bounds_[id];
  }

  void forget_to(std::size_t size) {
    for (; undo_.size() > size; undo_.pop_back()) bounds_[undo_.back().first] = undo_.back().second;
  }

  // Whether no race can change the value.
  bool is_stable(RowId id, const Row& row) const {
    if ((rows_.marks[id] & mark::counter) != 0) return is_stable_[first_value(row)];
    const bool is_load = row.op == Op::Load || row.op == Op::LoadWide;
    if (!info(row.op).is_pure && !(is_load && program_.symbol_of(id).is_read_only())) return false;
    return std::all_of(row.operands.begin(), row.operands.begin() + row.operand_count(),
                       [&](RowId operand) { return is_stable_[operand]; });
  }

  RowId first_value(const Row& get) const { return rows_.operands[0][edges_[get.symbol()].front()]; }

  bool is_in_bounds(const Row& access) const {
    const Symbol& memory = program_.symbols[access.symbol()];
    const Bounds& index = bounds_[access.operands[0]];
    const u64 last = index.high + (access.op == Op::LoadWide ? size_of(access.type) - 1 : 0);
    const Row* size = memory.size.size() == 1 ? memory.size.data() : nullptr;
    if (memory.is_array()) return last < memory.length;
    if (size != nullptr && size->op == Op::Const) return last < size->immediate;
    if (index.has_room_in == access.symbol() && last - index.high < index.room) return true;
    if (access.op == Op::LoadWide) return false;
    return index.below_length == access.symbol() ||
           (size != nullptr && size->op == Op::Len && index.below_length == size->symbol());
  }

  Bounds bounds_of(RowId id, const Row& row) const {
    if (row.op == Op::Const) return between(row.immediate, row.immediate);
    if (row.op == Op::Len) return {.within_length = row.symbol()};
    if (row.op == Op::Lane) return between(0, std::min(subgroup_size, program_.workgroup_invocations()) - 1);
    if (row.op == Op::LocalId) return between(0, program_.workgroup[row.immediate] - 1);
    if (row.op == Op::Load) return between(0, all_ones(program_.symbol_of(id).type));
    if (row.op == Op::Popcount || row.op == Op::Clz || row.op == Op::Ctz) {
      return between(0, bit_width(program_.operand_type(row)));
    }
    if (row.op == Op::Convert && program_.operand_type(row) == Type::Bool) return between(0, 1);
    if ((rows_.marks[id] & mark::counter) != 0) return between(bounds_[first_value(row)].low, u32_max);
    if ((rows_.marks[id] & mark::merge) != 0) return merged(id, row);
    if (info(row.op).group != OpGroup::Arithmetic || program_.operand_type(row) != Type::U32) return {};

    const Bounds& a = bounds_[row.operands[0]];
    if (row.op == Op::Convert) return a;
    if (row.operand_count() == 1) return {};
    const Bounds& b = bounds_[row.operands[1]];
    if (row.op == Op::Select) return either(b, bounds_[row.operands[2]]);
    if (row.op == Op::Clamp) return binary(Op::Min, binary(Op::Max, a, b), bounds_[row.operands[2]]);
    return binary(row.op, a, b);
  }

  Bounds merged(RowId id, const Row& get) const {
    Bounds all = bounds_[first_value(get)];
    for (const RowId edge : edges_[get.symbol()]) {
      if (edge > id) return {};
      all = either(all, bounds_[rows_.operands[0][edge]]);
    }
    return all;
  }

  static Bounds either(const Bounds& a, const Bounds& b) {
    return between(std::min(a.low, b.low), std::max(a.high, b.high));
  }

  static Bounds sum(const Bounds& start, const Bounds& offset) {
    Bounds result = between(start.low + offset.low, start.high + offset.high);
    if (offset.high < start.room) {
      result.has_room_in = start.has_room_in;
      result.room = start.room - offset.high;
    }
    return result;
  }

  static Bounds binary(Op op, const Bounds& a, const Bounds& b) {
    const bool is_plain_shift = b.high < 32;
    if (op == Op::Add) return a.room >= b.room ? sum(a, b) : sum(b, a);
    if (op == Op::Sub && a.low >= b.high) return between(a.low - b.high, a.high - b.low);
    if (op == Op::Mul) return between(a.low * b.low, a.high * b.high);
    if (op == Op::Div && b.low > 0) return between(a.low / b.high, a.high / b.low);
    if (op == Op::Rem) return between(0, std::min(a.high, std::max<u64>(b.high, 1) - 1));
    if (op == Op::And) return between(0, std::min(a.high, b.high));
    if (op == Op::Or || op == Op::Xor) return between(0, std::bit_ceil(std::max(a.high, b.high) + 1) - 1);
    if (op == Op::Shl && is_plain_shift) return between(a.low << b.low, a.high << b.high);
    if (op == Op::Shr) return between(0, is_plain_shift ? a.high >> b.low : a.high);
    if (op == Op::Max) return between(std::max(a.low, b.low), std::max(a.high, b.high));
    if (op != Op::Min) return {};
    return {std::min(a.low, b.low), std::min(a.high, b.high), std::min(a.below_length, b.below_length),
            std::min(a.within_length, b.within_length)};
  }

  ProgramData& program_;
  Rows& rows_;
  Structure structure_;
  std::vector<std::vector<RowId>> edges_;
  std::vector<Bounds> bounds_;
  std::vector<bool> is_stable_;
  std::vector<std::pair<RowId, Bounds>> undo_;
  std::vector<std::size_t> scopes_;
};

}  // namespace

void mark_accesses_in_bounds(Ssa& program) { BoundsProver(program).run(); }

}  // namespace lockstep::lower
