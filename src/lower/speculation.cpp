#include "lower/speculation.h"

#include <algorithm>
#include <map>

#include "ir/rewriter.h"
#include "ir/structure.h"
#include "lower/tiny_tests.h"

namespace lockstep::lower {
namespace {

constexpr u32 most_repeated_rows = 1024;
constexpr u32 most_saved_values = 128;
// Outside a loop, fewer operations cost less with a test each.
constexpr u32 fewest_operations = 3;

/// The rows that may become bare instructions.
std::vector<bool> candidates(const ProgramData& program, const FloatFlaws& flaws) {
  std::vector<bool> found(program.rows.size());
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    const bool is_plain = row.op == Op::Add || row.op == Op::Sub || row.op == Op::Mul;
    const bool gains =
        row.op == Op::Fma ? flaws.fma == Exact::WithoutSubnormals : is_plain && flaws.flushes_subnormals;
    found[id] = gains && row.type == Type::F32 &&
                std::ranges::none_of(std::span(row.operands).first(row.operand_count()),
                                     [&](RowId operand) { return is_tiny_constant(program, operand); });
  }
  return found;
}

/// Consecutive statements of one block, which can run twice.
struct Stretch {
  RowId begin = 0;
  RowId end = 0;
  u32 operations = 0;           ///< Candidates. One in a loop counts as many.
  std::set<SymbolId> declared;  ///< In the stretch.
  std::set<SymbolId> written;   ///< Those from before it.
};

class StretchFinder {
 public:
  StretchFinder(const ProgramData& program, const Structure& structure, const std::vector<bool>& bare)
      : program_(program), structure_(structure), bare_(bare) {}

  /// The longest that starts and ends with a statement that has a candidate. It may be empty.
  Stretch starting_at(RowId begin) const {
    Stretch longest{begin, begin};
    Stretch growing = longest;
    while (add_statement(growing) && growing.operations > 0) {
      if (growing.operations > longest.operations) longest = growing;
    }
    return longest;
  }

 private:
  bool can_repeat(RowId id, RowId statement) const {
    const Op op = program_.rows.ops[id];
    if (op == Op::Store) return program_.symbol_of(id).kind == SymbolKind::Local;
    if (op == Op::Break || op == Op::Continue) return structure_.loop_around(id) >= statement;
    // An integer that a second run sets would no longer be known as uniform, or as a valid index.
    if (id == statement && op == Op::Set) return program_.symbol_of(id).type == Type::F32;
    if (id == statement && (op == Op::Else || op == Op::End || op == Op::DeclareArray)) return false;
    return !ends_invocation(op) && !is_barrier(op) && info(op).group != OpGroup::Atomic &&
           info(op).group != OpGroup::Subgroup;
  }

  bool add_statement(Stretch& stretch) const {
    const RowId first = stretch.end;
    if (first == program_.rows.size()) return false;
    stretch.end = (opens_range(program_.rows.ops[first]) ? structure_.end_of(first) : first) + 1;
    if (stretch.end - stretch.begin > most_repeated_rows) return false;
    for (RowId id = first; id < stretch.end; ++id) {
      if (!can_repeat(id, first)) return false;
      const Row row = program_.rows[id];
      const RowId loop = structure_.loop_around(id);
      if (bare_[id]) stretch.operations += loop != no_row && loop >= first ? fewest_operations : 1;
      if (row.op == Op::Declare || row.op == Op::DeclareArray) stretch.declared.insert(row.symbol());
      if ((row.op == Op::Set || row.op == Op::Store) && !stretch.declared.contains(row.symbol()))
        stretch.written.insert(row.symbol());
    }
    u64 saved_values = 0;
    for (const SymbolId symbol : stretch.written)
      saved_values += std::max(program_.symbols[symbol].length, 1U);
    return saved_values <= most_saved_values;
  }

  const ProgramData& program_;
  const Structure& structure_;
  const std::vector<bool>& bare_;
};

class Speculator : Rewriter {
 public:
  Speculator(const ProgramData& program, const FloatFlaws& flaws)
      : Rewriter(program),
        structure_(program.rows),
        bare_(candidates(program, flaws)),
        last_use_(program.rows.size()),
        is_in_doubt_(program.rows.size()) {
    for (RowId id = 0; id < in.rows.size(); ++id) {
      const Row row = in.rows[id];
      for (std::size_t i = 0; i < row.operand_count(); ++i) last_use_[row.operands[i]] = id;
    }
  }

  ProgramData run() {
    const StretchFinder finder(in, structure_, bare_);
    for (RowId id = 0; id < in.rows.size();) {
      stretch_ = finder.starting_at(id);
      if (stretch_.operations < fewest_operations) {
        copy(id++);
        continue;
      }
      speculate();
      id = stretch_.end;
    }
    return std::move(out);
  }

 private:
  /// A variable, or an element of a local array, at the start of the stretch.
  struct Saved {
    SymbolId symbol;
    RowId index;  // `no_row` for a variable.
    RowId value;
  };

  void speculate() {
    find_doubtful_rows();
    const TinyTests tests = plan_tiny_tests(in, stretch_.begin, stretch_.end, bare_);
    smallest_ = add_variable(Type::U32);
    out.append(Op::Declare, {word(~u32{0})}, smallest_);
    const std::vector<Saved> saved = read(stretch_.written);
    for (const Saved& one : read(tests.symbols)) test(one.value);
    for (const RowId id : tests.values) {
      if (id < stretch_.begin) test(new_row[id]);
    }
    write_first_run(tests);

    std::map<RowId, SymbolId> results;  // The doubtful values that later rows use.
    for (RowId id = stretch_.begin; id < stretch_.end; ++id) {
      if (!is_in_doubt_[id] || last_use_[id] < stretch_.end) continue;
      results[id] = add_variable(in.rows.types[id]);
      out.append(Op::Declare, {new_row[id]}, results[id]);
    }
    out.append(Op::If, {has_met_a_tiny_value()});
    for (const Saved& one : saved) {
      one.index == no_row ? out.append(Op::Set, {one.value}, one.symbol)
                          : out.append(Op::Store, {one.index, one.value}, one.symbol);
    }
    write_second_run();
    for (const auto& [id, variable] : results) out.append(Op::Set, {new_row[id]}, variable);
    out.append(Op::End);
    for (const auto& [id, variable] : results) new_row[id] = out.append(Op::Get, {}, variable);
  }

  /// Marks the rows whose values may be wrong in the first run.
  void find_doubtful_rows() {
    for (RowId id = stretch_.begin; id < stretch_.end; ++id) {
      const Row row = in.rows[id];
      const bool reads_what_changes =
          info(row.op).has_symbol && row.op != Op::Len &&
          (stretch_.written.contains(row.symbol()) || stretch_.declared.contains(row.symbol()));
      is_in_doubt_[id] =
          bare_[id] || reads_what_changes ||
          std::ranges::any_of(std::span(row.operands).first(row.operand_count()), [&](RowId operand) {
            return operand >= stretch_.begin && is_in_doubt_[operand];
          });
    }
  }

  void write_first_run(const TinyTests& tests) {
    for (RowId id = stretch_.begin; id < stretch_.end; ++id) {
      const Op op = in.rows.ops[id];
      copy(id);
      if (bare_[id]) out.rows.immediates.back() = bare_instruction;
      if (tests.values.contains(id)) test(new_row[id]);
      // Wrong values could keep such a loop going for ever.
      if (op == Op::Loop || (op == Op::For && is_in_doubt_[id])) {
        out.append(Op::If, {has_met_a_tiny_value()});
        out.append(Op::Break);
        out.append(Op::End);
      }
    }
  }

  void write_second_run() {
    std::map<SymbolId, SymbolId> twins;  // An inner block declares its symbols anew.
    for (RowId id = stretch_.begin; id < stretch_.end; ++id) {
      Row row = translated(id);
      const bool is_outermost = structure_.parent(id) == structure_.parent(stretch_.begin);
      if (is_outermost && !is_in_doubt_[id] && !opens_range(row.op)) continue;
      if (row.op == Op::Declare && is_outermost) row.op = Op::Set;
      if (row.op == Op::Declare || row.op == Op::DeclareArray)
        twins[row.symbol()] = out.add_symbol(in.symbols[row.symbol()]);
      if (info(row.op).has_symbol && twins.contains(row.symbol())) row.immediate = twins.at(row.symbol());
      if (bare_[id]) row.immediate = rarely_run;
      new_row[id] = out.rows.append(row, in.rows.positions[id], in.rows.marks[id]);
    }
  }

  /// The present contents of those of the symbols that exist before the stretch.
  std::vector<Saved> read(const std::set<SymbolId>& symbols) {
    std::vector<Saved> contents;
    for (const SymbolId symbol : symbols) {
      if (stretch_.declared.contains(symbol)) continue;
      if (!in.symbols[symbol].is_array())
        contents.push_back({symbol, no_row, out.append(Op::Get, {}, symbol)});
      for (u32 i = 0; in.symbols[symbol].is_array() && i < in.symbols[symbol].length; ++i) {
        const RowId index = word(i);
        contents.push_back({symbol, index, out.append(Op::Load, {index}, symbol)});
      }
    }
    return contents;
  }

  // Doubling drops the sign, and taking 1 away makes a zero the largest of all.
  void test(RowId value) {
    const RowId bits = out.append(Op::Bitcast, {value}, bare_instruction, Type::U32);
    const RowId size = out.append(Op::Sub, {out.append(Op::Add, {bits, bits}), word(1)});
    out.append(Op::Set, {out.append(Op::Min, {out.append(Op::Get, {}, smallest_), size})}, smallest_);
  }

  RowId has_met_a_tiny_value() {
    return out.append(Op::Lt,
                      {out.append(Op::Get, {}, smallest_), word(2 * smallest_bits_that_are_not_tiny - 1)});
  }

  RowId word(u32 value) { return out.append_constant(Type::U32, value); }

  Structure structure_;
  std::vector<bool> bare_;
  std::vector<RowId> last_use_;
  std::vector<bool> is_in_doubt_;
  Stretch stretch_;
  SymbolId smallest_ = 0;  // The least of what `test` has computed in this stretch.
};

}  // namespace

Source speculate_on_subnormals(const Source& program, const FloatFlaws& flaws) {
  return Source(Speculator(program, flaws).run());
}

}  // namespace lockstep::lower
