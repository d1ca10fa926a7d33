#include "lower/tiny_tests.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

namespace lockstep::lower {
namespace {

constexpr u32 tested_grain = 63;
constexpr u32 safe_grain = 126;
constexpr u32 unknown_grain = 1000;

u32 grain_of_constant(u64 bits) {
  const auto field = static_cast<i32>(bits >> 23 & 0xFF);
  if (field == 0) return (bits & 0x7FFFFF) == 0 ? 0 : unknown_grain;
  return std::max(150 - field - std::countr_zero(bits | 1 << 23), 0);
}

bool gives_whole_number(const ProgramData& program, const Row& row) {
  if (row.op == Op::Convert) return !is_float(program.operand_type(row));
  return row.op == Op::Floor || row.op == Op::Ceil || row.op == Op::Trunc || row.op == Op::Round ||
         row.op == Op::RoundEven;
}

class Planner {
 public:
  Planner(const ProgramData& program, RowId begin, RowId end)
      : program_(program), rows_(program.rows), begin_(begin), end_(end) {
    for (RowId id = begin; id < end; ++id) {
      if (assigned_value(id) != no_row) written_.insert(rows_[id].symbol());
    }
  }

  TinyTests plan(const std::vector<bool>& bare) {
    for (RowId id = begin_; id < end_; ++id) {
      if (bare[id]) protect(id);
    }
    // What is assumed of a symbol must hold for every value that it is given, which may be another's.
    while (std::exchange(has_new_assumption_, false)) {
      for (RowId id = begin_; id < end_; ++id) {
        if (assigned_value(id) == no_row) continue;
        const auto assumed = symbol_grains_.find(rows_[id].symbol());
        if (assumed != symbol_grains_.end()) require(assigned_value(id), assumed->second);
      }
    }
    return std::move(tests_);
  }

 private:
  RowId assigned_value(RowId id) const {
    const Op op = rows_.ops[id];
    if (op == Op::Set || op == Op::Declare) return rows_.operands[0][id];
    return op == Op::Store ? rows_.operands[1][id] : no_row;
  }

  RowId without_sign_changes(RowId id) const {
    while (id >= begin_ && (rows_.ops[id] == Op::Neg || rows_.ops[id] == Op::Abs)) id = rows_.operands[0][id];
    return id;
  }

  /// Whether the row reads a symbol whose grain is kept as a whole. A running sum then needs no test in its
  /// loop.
  bool reads_tracked_symbol(RowId id) const {
    const Row row = rows_[id];
    if (id < begin_ || (row.op != Op::Get && row.op != Op::Load)) return false;
    return row.op == Op::Get || (written_.contains(row.symbol()) && program_.symbol_of(id).type == Type::F32);
  }

  u32 grain(RowId id) const {
    id = without_sign_changes(id);
    const Row row = rows_[id];
    if (const auto known = grains_.find(id); known != grains_.end()) return known->second;
    if (row.op == Op::Const) return grain_of_constant(row.immediate);
    if (gives_whole_number(program_, row)) return 0;
    const auto assumed = reads_tracked_symbol(id) ? symbol_grains_.find(row.symbol()) : symbol_grains_.end();
    return assumed == symbol_grains_.end() ? unknown_grain : assumed->second;
  }

  /// `most` is at least `tested_grain`.
  void require(RowId id, u32 most) {
    if (grain(id) <= most) return;
    id = without_sign_changes(id);
    if (reads_tracked_symbol(id)) {
      symbol_grains_[rows_[id].symbol()] = most == safe_grain ? safe_grain : tested_grain;
      tests_.symbols.insert(rows_[id].symbol());
      has_new_assumption_ = true;
    } else {
      grains_[id] = tested_grain;
      tests_.values.insert(id);
    }
  }

  u32 protect_product(RowId a, RowId b) {
    if (grain(b) < grain(a)) std::swap(a, b);
    require(a, tested_grain);
    require(b, safe_grain - grain(a));
    return grain(a) + grain(b);
  }

  u32 protect_term(RowId id) {
    require(id, safe_grain);
    return grain(id);
  }

  void protect(RowId id) {
    const Op op = rows_.ops[id];
    const auto [a, b, c] = rows_[id].operands;
    const bool is_sum = op == Op::Add || op == Op::Sub;
    const u32 first = is_sum ? protect_term(a) : protect_product(a, b);
    const u32 result = op == Op::Mul ? first : std::max(first, protect_term(is_sum ? b : c));
    grains_[id] = result;
  }

  const ProgramData& program_;
  const Rows& rows_;
  RowId begin_;
  RowId end_;
  std::set<SymbolId> written_;
  std::map<RowId, u32> grains_;
  std::map<SymbolId, u32> symbol_grains_;
  bool has_new_assumption_ = false;
  TinyTests tests_;
};

}  // namespace

bool is_tiny_constant(const ProgramData& program, RowId id) {
  const u64 magnitude = program.constant(id).value_or(0) & 0x7FFFFFFF;
  return magnitude != 0 && magnitude < smallest_bits_that_are_not_tiny;
}

TinyTests plan_tiny_tests(const ProgramData& program, RowId begin, RowId end, const std::vector<bool>& bare) {
  return Planner(program, begin, end).plan(bare);
}

}  // namespace lockstep::lower
