#include "lower/grid_split_plan.h"

#include <algorithm>
#include <map>

#include "ir/ssa.h"

namespace lockstep::lower {
namespace {

/// Hands out words, and takes each back after the last use of its value.
class WordAllocator {
 public:
  explicit WordAllocator(u32& words) : words_(words) {}

  u32 take(RowId from, RowId until) {
    u32 word = words_;
    if (!taken_until_.empty() && taken_until_.begin()->first < from) {
      word = taken_until_.extract(taken_until_.begin()).mapped();
    } else {
      ++words_;
    }
    taken_until_.emplace(until, word);
    return word;
  }

 private:
  u32& words_;
  std::multimap<RowId, u32> taken_until_;
};

}  // namespace

SplitPlan::SplitPlan(const Ssa& program)
    : rows(program.rows),
      structure(rows),
      shapes(shapes_in_workgroup(program)),
      barriers_before(rows.size() + 1),
      last_use(rows.size()),
      kept_values(rows.size()),
      is_early_return(rows.size()),
      outermost_loop_(rows.size(), no_row) {
  for (RowId id = 0; id < rows.size(); ++id) {
    const Row row = rows[id];
    const RowId loop = structure.loop_around(id);
    if (loop != no_row) outermost_loop_[id] = std::min(loop, outermost_loop_[loop]);
    barriers_before[id + 1] = barriers_before[id] + (row.op == Op::GridBarrier ? 1 : 0);
    has_barrier_in_loop |= row.op == Op::GridBarrier && loop != no_row;
    last_use[id] = id;
    for (std::size_t i = 0; i < row.operand_count(); ++i) {
      const RowId operand = row.operands[i];
      last_use[operand] = std::max(last_use[operand], end_of_use(operand, id));
    }
  }
  find_segments();
  keep_values();
  keep_symbols(program);
  find_early_returns();
}

RowId SplitPlan::block_begin(RowId id) const {
  const RowId opener = structure.parent(id);
  if (opener == no_row) return 0;
  return (structure.else_of(opener) < id ? structure.else_of(opener) : opener) + 1;
}

RowId SplitPlan::block_end(RowId id) const {
  const RowId opener = structure.parent(id);
  if (opener == no_row) return rows.size();
  const RowId otherwise = structure.else_of(opener);
  return otherwise != no_row && id <= otherwise ? otherwise : structure.end_of(opener);
}

RowId SplitPlan::end_of_use(RowId definition, RowId use) const {
  RowId end = use;
  for (RowId loop = structure.loop_around(use); loop != no_row && loop > definition;
       loop = structure.loop_around(loop)) {
    end = structure.end_of(loop);
  }
  return end;
}

void SplitPlan::find_segments() {
  // A statement that may leave a loop starts a segment. It then sees each earlier value as the same row as
  // later exits do, which keeps the proof that the value is uniform where those exits meet.
  const RowCounter exits(rows.size(),
                         [&](RowId id) { return rows.ops[id] == Op::Break || rows.ops[id] == Op::Continue; });
  for (RowId id = 0; id < rows.size();) {
    if (is_cut(id) || rows.ops[id] == Op::Else || rows.ops[id] == Op::End) {
      ++id;
    } else if (!precedes_cut(id)) {
      id = block_end(id);
    } else {
      Segment& segment = segments.emplace_back(Segment{id, statement_end(id)});
      while (!is_cut(segment.end) && !exits.any(segment.end, statement_end(segment.end))) {
        segment.end = statement_end(segment.end);
      }
      for (; id < segment.end; ++id) {
        if (last_use[id] >= segment.end && info(rows.ops[id]).group != OpGroup::Source)
          segment.results.push_back(id);
      }
    }
  }
}

void SplitPlan::keep_values() {
  WordAllocator private_words(layout.invocation_words);
  WordAllocator shared_words(layout.group_words);
  for (const Segment& segment : segments) {
    for (const RowId id : segment.results) {
      if (barriers_before[last_use[id]] == barriers_before[id]) continue;
      KeptValue& kept = kept_values[id].emplace(KeptValue{shapes.values[id].scope <= Scope::Workgroup});
      for (u32 i = 0; i < words_of(rows.types[id]); ++i) {
        kept.words[i] = (kept.is_shared ? shared_words : private_words).take(id, last_use[id]);
      }
    }
  }
}

void SplitPlan::keep_symbols(const ProgramData& program) {
  struct LiveRange {
    RowId begin = no_row;
    RowId end = 0;
  };
  std::vector<LiveRange> ranges(program.symbols.size());
  for (RowId id = 0; id < rows.size(); ++id) {
    const Op op = rows.ops[id];
    if (!info(op).has_symbol) continue;
    LiveRange& range = ranges[rows.immediates[id]];
    const bool reads =
        (is_access(op) && op != Op::Store) || (op == Op::Get && (rows.marks[id] & mark::merge) == 0);
    if (program.symbol_of(id).kind == SymbolKind::Shared) {
      if (writes_memory(op)) range.begin = std::min({range.begin, id, outermost_loop_[id]});
      if (reads)
        range.end =
            std::max(range.end, outermost_loop_[id] != no_row ? structure.end_of(outermost_loop_[id]) : id);
    } else if (op == Op::Declare || op == Op::DeclareArray) {
      range.begin = id;
    } else if (reads && range.begin != no_row) {
      range.end = std::max(range.end, end_of_use(range.begin, id));
    }
  }
  for (SymbolId id = 0; id < ranges.size(); ++id) {
    const auto [begin, end] = ranges[id];
    if (begin >= end || barriers_before[begin] == barriers_before[end]) continue;
    const Symbol& symbol = program.symbols[id];
    const bool is_shared = symbol.kind == SymbolKind::Shared;
    u32& words = is_shared ? layout.group_words : layout.invocation_words;
    (is_shared ? kept_shared : kept_private).push_back({id, begin, end, words});
    words += (symbol.is_array() ? symbol.length : 1) * words_of(symbol.type);
  }
}

void SplitPlan::find_early_returns() {
  for (RowId id = 0; id < rows.size(); ++id) {
    if (rows.ops[id] != Op::Return || shapes.control[id] <= Scope::Workgroup) continue;
    if (id > 0 && rows.ops[id - 1] == Op::Trap) continue;  // No launch follows a trap.
    is_early_return[id] = barriers_before[std::min(id, outermost_loop_[id])] != barriers_before.back();
    if (is_early_return[id] && !returned_word) returned_word = layout.invocation_words++;
  }
}

}  // namespace lockstep::lower
