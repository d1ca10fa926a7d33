// Call a float coarse if it is 0 or at least 2^-40 in size. A product of two such is a multiple of 2^-126. So
// is a coarse addend, and so is their rounded sum: neither it nor a later sum built on it can be subnormal.
#include "lower/speculation.h"

#include <map>
#include <set>

#include "ir/rewriter.h"
#include "ir/structure.h"

namespace lockstep::lower {
namespace {

constexpr u32 smallest_coarse_bits = (127 - 40) << 23;
constexpr u32 most_repeated_rows = 1024;
constexpr u32 most_saved_values = 128;

class Speculator : Rewriter {
 public:
  explicit Speculator(const ProgramData& program) : Rewriter(program), structure_(program.rows) {}

  ProgramData run() {
    for (RowId id = 0; id < in.rows.size(); ++id) {
      if (in.rows.ops[id] == Op::For && survey(id)) {
        speculate(id);
        id = structure_.end_of(id);
      } else {
        copy(id);
      }
    }
    return std::move(out);
  }

 private:
  struct Saved {
    SymbolId symbol;
    RowId index;  // `no_row` for a variable.
    RowId value;
  };

  bool is_fma(RowId id) const { return in.rows.ops[id] == Op::Fma && in.rows.types[id] == Type::F32; }

  // Wrong values must not make the first run long.
  bool has_fixed_bounds(RowId id, RowId outer_loop) const {
    const auto is_fixed = [&](RowId bound) {
      return bound < outer_loop || info(in.rows.ops[bound]).group == OpGroup::Source;
    };
    return is_fixed(in.rows.operands[0][id]) && is_fixed(in.rows.operands[1][id]);
  }

  bool can_repeat(RowId id, RowId loop) const {
    const Op op = in.rows.ops[id];
    if (op == Op::For) return has_fixed_bounds(id, loop);
    if (op == Op::Store) return in.symbol_of(id).kind == SymbolKind::Local;
    return op != Op::Loop && !ends_invocation(op) && !is_barrier(op) && info(op).group != OpGroup::Atomic &&
           info(op).group != OpGroup::Subgroup;
  }

  /// Whether the loop gains. Fills `declared_` and `written_`.
  bool survey(RowId loop) {
    const RowId end = structure_.end_of(loop);
    if (end - loop > most_repeated_rows) return false;
    declared_.clear();
    written_.clear();
    bool has_fma = false;
    for (RowId id = loop + 1; id < end; ++id) {
      if (!can_repeat(id, loop)) return false;
      has_fma = has_fma || is_fma(id);
      const Row row = in.rows[id];
      if (row.op == Op::Declare || row.op == Op::DeclareArray) declared_[row.symbol()] = row.symbol();
      if ((row.op != Op::Set && row.op != Op::Store) || declared_.contains(row.symbol())) continue;
      const RowId value = row.operands[row.op == Op::Set ? 0 : 1];
      bool& is_sum = written_.try_emplace(row.symbol(), true).first->second;
      is_sum = is_sum && value > loop && is_fma(value) && in.symbol_of(id).type == Type::F32;
    }
    u64 saved_values = 0;
    for (const auto& [symbol, is_sum] : written_) saved_values += std::max(in.symbols[symbol].length, 1U);
    return has_fma && saved_values <= most_saved_values;
  }

  void speculate(RowId loop) {
    const RowId end = structure_.end_of(loop);
    smallest_ = add_variable(Type::U32);
    out.append(Op::Declare, {word(~u32{0})}, smallest_);
    const std::vector<Saved> saved = save();
    const std::set<RowId> doubtful = doubtful_operands(loop);
    for (const RowId id : doubtful) {
      if (id < loop) note(new_row[id]);
    }
    for (RowId id = loop; id <= end; ++id) {
      copy(id);
      if (is_fma(id)) out.rows.immediates.back() = bare_instruction;
      if (doubtful.contains(id)) note(new_row[id]);
    }

    const RowId smallest = out.append(Op::Get, {}, smallest_);
    out.append(Op::If, {out.append(Op::Lt, {smallest, word(2 * smallest_coarse_bits - 1)})});
    for (const Saved& one : saved) {
      one.index == no_row ? out.append(Op::Set, {one.value}, one.symbol)
                          : out.append(Op::Store, {one.index, one.value}, one.symbol);
    }
    for (auto& [symbol, twin] : declared_) twin = out.add_symbol(in.symbols[symbol]);
    for (RowId id = loop; id <= end; ++id) {
      const RowId copied = copy(id);
      const Row row = in.rows[id];
      if (is_fma(id)) out.rows.immediates[copied] = rarely_run;
      if (info(row.op).has_symbol && declared_.contains(row.symbol()))
        out.rows.immediates[copied] = declared_.at(row.symbol());
    }
    out.append(Op::End);
  }

  std::vector<Saved> save() {
    std::vector<Saved> saved;
    for (const auto& [symbol, is_sum] : written_) {
      const std::size_t first = saved.size();
      if (!in.symbols[symbol].is_array()) saved.push_back({symbol, no_row, out.append(Op::Get, {}, symbol)});
      for (u32 i = 0; in.symbols[symbol].is_array() && i < in.symbols[symbol].length; ++i) {
        const RowId index = word(i);
        saved.push_back({symbol, index, out.append(Op::Load, {index}, symbol)});
      }
      for (std::size_t i = first; is_sum && i < saved.size(); ++i) note(saved[i].value);
    }
    return saved;
  }

  std::set<RowId> doubtful_operands(RowId loop) const {
    std::set<RowId> operands;
    for (RowId id = loop; id < structure_.end_of(loop); ++id) {
      if (!is_fma(id)) continue;
      const auto [a, b, c] = in.rows[id].operands;
      operands.insert({a, b});
      if (!is_running_sum(c, loop)) operands.insert(c);
    }
    return operands;
  }

  bool is_running_sum(RowId id, RowId loop) const {
    const Row row = in.rows[id];
    if (id < loop || (row.op != Op::Get && row.op != Op::Load)) return id > loop && is_fma(id);
    return written_.contains(row.symbol()) && written_.at(row.symbol());
  }

  // Doubling drops the sign, and taking 1 away makes a zero the largest of all.
  void note(RowId value) {
    const RowId bits = out.append(Op::Bitcast, {value}, bare_instruction, Type::U32);
    const RowId size = out.append(Op::Sub, {out.append(Op::Add, {bits, bits}), word(1)});
    out.append(Op::Set, {out.append(Op::Min, {out.append(Op::Get, {}, smallest_), size})}, smallest_);
  }

  RowId word(u32 value) { return out.append_constant(Type::U32, value); }

  Structure structure_;
  std::map<SymbolId, SymbolId> declared_;  // In the loop, each with its twin in the second run.
  std::map<SymbolId, bool> written_;       // From outside it, and whether it only takes results of `fma`.
  SymbolId smallest_ = 0;
};

}  // namespace

ProgramData speculate_on_fma(const ProgramData& program) { return Speculator(program).run(); }

}  // namespace lockstep::lower
