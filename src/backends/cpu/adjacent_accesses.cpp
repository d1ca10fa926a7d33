#include "backends/cpu/adjacent_accesses.h"

#include <algorithm>

#include "backends/cpu/lane_memory.h"
#include "ir/structure.h"

namespace lockstep::cpu {
namespace {

/// A value as a constant offset from a numbered one, modulo 2^32. Equal computations have equal numbers.
struct Place {
  RowId start = no_row;  ///< `no_row` is 0.
  u32 offset = 0;
  friend auto operator<=>(const Place&, const Place&) = default;
};

std::vector<Place> number_values(const ProgramData& program) {
  std::vector<Place> places(program.rows.size());
  std::map<std::tuple<Op, Type, u64, std::array<Place, 3>>, RowId> numbers;
  const auto is_word = [](Type type) { return type == Type::U32 || type == Type::I32; };
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    places[id] = {id};
    if (!info(row.op).is_pure || !is_word(row.type)) continue;
    std::array<Place, 3> operands{};
    for (std::size_t i = 0; i < row.operand_count(); ++i) operands[i] = places[row.operands[i]];
    const auto [a, b, c] = operands;
    const auto number = [&](Type type, std::array<Place, 3> of) {
      return numbers.try_emplace({row.op, type, row.immediate, of}, id).first->second;
    };
    if (row.op == Op::Const) {
      places[id] = {no_row, static_cast<u32>(row.immediate)};
    } else if (row.op == Op::Convert && is_word(program.operand_type(row))) {
      places[id] = a;
    } else if (row.op == Op::Add || (row.op == Op::Sub && b.start == no_row)) {
      const bool has_constant = a.start == no_row || b.start == no_row;
      places[id] = {has_constant ? std::min(a.start, b.start) : number(Type::U32, {{{a.start}, {b.start}}}),
                    row.op == Op::Add ? a.offset + b.offset : a.offset - b.offset};
    } else {
      places[id] = {
          number(info(row.op).group == OpGroup::Arithmetic ? program.operand_type(row) : row.type, operands)};
    }
  }
  return places;
}

void group_stores(const lower::Predicated& code, const std::vector<Place>& places, AdjacentAccesses& found) {
  const Rows& rows = code.program.rows;
  const auto place_of = [&](RowId store) { return places[rows.operands[0][store]]; };
  std::map<SymbolId, std::vector<RowId>> runs;
  const auto end_run = [&](std::vector<RowId>& run) {
    std::ranges::sort(run, {}, place_of);
    const auto has_gap = [&](RowId a, RowId b) { return place_of(b).offset != place_of(a).offset + 1; };
    if (run.size() > 1 && std::ranges::adjacent_find(run, has_gap) == run.end()) {
      for (const RowId store : run) found.store_groups[store] = run;
    }
    run.clear();
  };
  for (RowId id = 0; id <= rows.size(); ++id) {
    if (id == rows.size() || info(rows.ops[id]).group == OpGroup::Control ||
        rows.ops[id] == Op::SubgroupBarrier) {
      for (auto& [array, run] : runs) end_run(run);
      runs.clear();
      continue;
    }
    const Row row = rows[id];
    if (!is_access(row.op) || code.program.symbol_of(id).kind == SymbolKind::Local) continue;
    std::vector<RowId>& run = runs[row.symbol()];
    const Shape& index = code.shapes[row.operands[0]];
    const bool may_join = row.op == Op::Store && (index.is_varying() || index.stride > 1);
    if (!run.empty() &&
        (!may_join || run.size() == most_stores_in_a_group || code.guards[id] != code.guards[run[0]] ||
         place_of(id).start != place_of(run[0]).start))
      end_run(run);
    if (may_join) run.push_back(id);
  }
}

bool dominates(const Structure& structure, RowId earlier, RowId id) {
  const RowId range = structure.parent(earlier);
  return range == no_row || (id < structure.end_of(range) &&
                             (structure.else_of(range) < earlier) == (structure.else_of(range) < id));
}

void pair_loads(const lower::Predicated& code, const std::vector<Place>& places, AdjacentAccesses& found) {
  const Rows& rows = code.program.rows;
  const Structure structure(rows);
  std::map<std::pair<SymbolId, Place>, RowId> single;
  for (RowId id = 0; id < rows.size(); ++id) {
    const Row row = rows[id];
    if (row.op != Op::Load) continue;
    const Symbol& array = code.program.symbol_of(id);
    const Shape& index = code.shapes[row.operands[0]];
    if (!array.is_read_only() || size_of(array.type) != 4 ||
        (!index.is_varying() && index.stride <= most_vectors_of_a_strided_load))
      continue;
    const Place own = places[row.operands[0]];
    for (const u32 offset : {own.offset - 1, own.offset + 1}) {
      const auto other = single.find({row.symbol(), {own.start, offset}});
      if (other == single.end() || found.load_pairs.contains(id) || !dominates(structure, other->second, id))
        continue;
      found.load_pairs[id] = found.load_pairs[other->second] =
          offset == own.offset - 1 ? std::array{other->second, id} : std::array{id, other->second};
      single.erase(other);
    }
    if (!found.load_pairs.contains(id)) single[{row.symbol(), own}] = id;
  }
}

void find_streams(const lower::Predicated& code, const std::vector<Place>& places, AdjacentAccesses& found) {
  const Rows& rows = code.program.rows;
  const Structure structure(rows);
  std::map<std::pair<SymbolId, RowId>, RowId> heads;
  for (RowId id = 0; id < rows.size(); ++id) {
    const Row row = rows[id];
    if ((row.op != Op::Load && row.op != Op::Store) || !code.program.symbol_of(id).is_buffer()) continue;
    const Shape& index = code.shapes[row.operands[0]];
    if (index.is_varying() || index.stride == 0 || index.stride > most_vectors_of_a_strided_load) continue;
    const RowId loop = structure.loop_around(id);
    if (loop != no_row && structure.loop_around(loop) != no_row) continue;
    const auto [head, is_new] = heads.try_emplace({row.symbol(), places[row.operands[0]].start}, id);
    if (is_new || !dominates(structure, head->second, id)) found.stream_heads.insert(head->second = id);
  }
}

}  // namespace

AdjacentAccesses find_adjacent_accesses(const lower::Predicated& code) {
  AdjacentAccesses found;
  if (std::ranges::all_of(code.shapes, [](const Shape& shape) { return shape.is_uniform(); })) return found;
  const std::vector<Place> places = number_values(code.program);
  group_stores(code, places, found);
  pair_loads(code, places, found);
  if (code.program.workgroup.x != code.program.workgroup_invocations()) find_streams(code, places, found);
  return found;
}

}  // namespace lockstep::cpu
