#include "lower/verify.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "ir/structure.h"
#include "ir/validate.h"
#include "lower/bounds.h"
#include "lower/regions.h"
#include "lower/speculation.h"
#include "lower/unrolling.h"

namespace lockstep::lower {
namespace {

struct BrokenRule : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void require(bool holds, const char* problem) {
  if (!holds) throw BrokenRule(problem);
}

void require(bool holds, RowId id, std::string_view problem) {
  if (!holds) throw BrokenRule(fmt::format("row {} {}", id, problem));
}

template <class Check>
Fault fault_of(const Check& check) {
  try {
    check();
  } catch (const BrokenRule& broken) {
    return broken.what();
  }
  return std::nullopt;
}

/// What a stage's rows may do that those of a front end may not.
struct Extensions {
  bool is_lowered = true;  // `LocalId` has a fourth axis, variables need no `Declare`, and there is no `For`.
  std::vector<Op> lowered_ops{};
  const Skeleton* skeleton = nullptr;  // Of a region or of itself. A `Set` may then write a spill slot.
};

bool has_extended_immediate(const Row& row, const Extensions& extensions) {
  if (info(row.op).group == OpGroup::Arithmetic) return is_bare_instruction(row) || is_rarely_run(row);
  return (extensions.is_lowered && row.op == Op::LocalId && row.immediate == linear_axis) ||
         row.op == Op::CallRegion;
}

/// An op of the language with the same operands and result.
Op typed_like(Op op) {
  switch (op) {
    case Op::DivUnchecked:
    case Op::RemUnchecked: return Op::Rem;
    case Op::Unlikely: return Op::Not;
    case Op::FirstLane: return Op::BitNot;
    case Op::Vote: return Op::Ballot;
    case Op::CallRegion: return Op::Barrier;
    default: return op;
  }
}

// The validator sees a copy without the extensions, in which a row's line is its number plus 1.
void check_types_and_scopes(const ProgramData& program, const Extensions& extensions) {
  ProgramData plain = program.without_rows();
  plain.files.clear();
  if (extensions.skeleton != nullptr) plain.traps = extensions.skeleton->traps;
  for (RowId id = 0; id < program.rows.size(); ++id) {
    Row row = program.rows[id];
    require(static_cast<std::size_t>(row.op) < ops_of_all_stages().size(), id, "has no known op");
    require(typed_like(row.op) == row.op || std::ranges::count(extensions.lowered_ops, row.op) != 0, id,
            "has an op of another stage");
    if (has_extended_immediate(row, extensions)) row.immediate = 0;
    row.op = typed_like(row.op);
    if (extensions.skeleton != nullptr && row.op == Op::Set && row.immediate < program.symbols.size() &&
        program.symbol_of(id).kind == SymbolKind::Scalar) {
      row.immediate = plain.add_symbol({.type = program.symbol_of(id).type});
    }
    plain.rows.append(row, {.line = id + 1});
  }
  try {
    validate_rows(plain, extensions.is_lowered ? Declarations::Optional : Declarations::Required);
  } catch (const Error& error) {
    throw BrokenRule(fmt::format("row {} is not valid: {}", error.location().line - 1, error.message()));
  }
  require(plain.rows.depths == program.rows.depths, "the column of depths is out of date");
}

void check_rows(const ProgramData& program, const Extensions& extensions) {
  check_types_and_scopes(program, extensions);
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Op op = program.rows.ops[id];
    const auto has = [&](u8 marks) { return (program.rows.marks[id] & marks) != 0; };
    if (!extensions.is_lowered) {
      require(!has(static_cast<u8>(~(mark::statement | mark::named))), id, "has a mark of a later stage");
      continue;
    }
    require(op != Op::For, id, "is a `for`, which SSA construction removes");
    require(!has(mark::in_bounds) || is_access(op), id, "is marked as in bounds, but is no access");
    require(!has(mark::unmasked) || op == Op::Store || op == Op::Load, id,
            "is marked as unmasked, but is no store or load");
    require(!has(mark::unrolled | mark::rolled) || op == Op::Loop || op == Op::If, id,
            "is to be unrolled, but is no loop");
    require(!has(mark::merge) || op == Op::Get, id, "is marked as a phi, but reads no variable");
    require(!has(mark::counter) || has(mark::merge), id, "is marked as a loop counter, but is no phi");
  }
}

void check_phis(const Ssa& ssa, bool is_region) {
  const Rows& rows = ssa.rows;
  const auto edges = assignments_by_variable(ssa);
  std::vector<u32> reads(ssa.symbols.size());
  for (RowId id = 0; id < rows.size(); ++id) {
    if (rows.ops[id] == Op::Get) ++reads[rows.immediates[id]];
  }
  const Structure structure(rows);
  // The `Loop` or `End` from which only phis lead to this row. A region also has its spills between them.
  RowId join = no_row;
  for (RowId id = 0; id < rows.size(); ++id) {
    if ((rows.marks[id] & mark::merge) == 0) {
      const Op op = rows.ops[id];
      if (!is_region || info(op).group == OpGroup::Control)
        join = op == Op::Loop || op == Op::End ? id : no_row;
      continue;
    }
    require(join != no_row, id, "is a phi, but stands neither at the head of a loop nor after an `end`");
    const std::vector<RowId>& incoming = edges[rows.immediates[id]];
    require(!incoming.empty() && incoming.front() < id, id, "is a phi without an edge from an earlier row");
    require(reads[rows.immediates[id]] == 1, id, "is a phi whose variable is read again");
    const RowId end = rows.ops[join] == Op::Loop ? structure.end_of(join) : join;
    require(incoming.back() < end, id, "is a phi whose variable is set after its range");
  }
}

void check_ssa(const Ssa& ssa, const Extensions& extensions) {
  check_rows(ssa, extensions);
  check_phis(ssa, extensions.skeleton != nullptr);
  const Rows& rows = ssa.rows;
  for (RowId id = 0; id < rows.size(); ++id) {
    const Op next = id + 1 < rows.size() ? rows.ops[id + 1] : Op::End;
    if (rows.ops[id] == Op::Trap) {
      // A region first notes that the invocation has ended.
      require(next == Op::Return || extensions.skeleton != nullptr, id, "is a trap that no `return` follows");
    } else if (is_jump(rows.ops[id])) {
      require(next == Op::Else || next == Op::End, id, "is a jump, but its block goes on");
    }
  }
}

void check_predicated(const Predicated& code, const Extensions& extensions) {
  const Rows& rows = code.program.rows;
  check_rows(code.program, extensions);
  require(code.guards.size() == rows.size(), "the guards are not one for each row");
  require(code.shapes.size() == rows.size(), "the shapes are not one for each row");
  const Structure structure(rows);
  const auto end_of_scope = [&](RowId value) {
    const RowId range = structure.parent(value);
    if (range == no_row) return rows.size();
    return std::min(structure.end_of(range),
                    value < structure.else_of(range) ? structure.else_of(range) : no_row);
  };
  for (RowId id = 0; id < rows.size(); ++id) {
    const RowId guard = code.guards[id];
    if (guard == no_row) continue;
    const Op op = rows.ops[id];
    require(is_access(op) || op == Op::DeclareArray || op == Op::Trap ||
                (op == Op::Set && code.program.symbol_of(id).kind == SymbolKind::Scalar),
            id, "has a guard, but does not touch memory");
    require(guard < id && rows.types[guard] == Type::Bool, id, "has a guard that is no earlier `bool`");
    require(id < end_of_scope(guard), id, "has a guard from a block that has ended");
  }
}

void check_skeleton(const Skeleton& skeleton, std::size_t regions) {
  check_rows(skeleton, {.lowered_ops = {Op::CallRegion}, .skeleton = &skeleton});
  require(skeleton.starts_zeroed.size() == skeleton.symbols.size() &&
              skeleton.spans_regions.size() == skeleton.symbols.size(),
          "the facts about symbols are not one for each symbol");
  u64 calls = 0;
  RowId last_grid_barrier = 0;
  for (RowId id = 0; id < skeleton.rows.size(); ++id) {
    const Row row = skeleton.rows[id];
    const OpGroup group = info(row.op).group;
    const bool is_for_workgroup = row.op == Op::Const || row.op == Op::Scalar || row.op == Op::Set ||
                                  group == OpGroup::Arithmetic ||
                                  (group == OpGroup::Control && row.op != Op::Trap && row.op != Op::Barrier);
    require(is_for_workgroup, id, "belongs in a region");
    if (row.op == Op::CallRegion) require(row.immediate == calls++, id, "does not call the next region");
    if (row.op == Op::GridBarrier) last_grid_barrier = id;
    for (std::size_t i = 0; i < row.operand_count(); ++i)
      require(row.operands[i] >= last_grid_barrier, id, "uses a value from before a grid barrier");
  }
  require(calls == regions, "the calls are not one for each region");
}

template <class Code>
void check_place_of_region(const Region<Code>& region, const ProgramData& code, const Skeleton& skeleton) {
  require(std::has_single_bit(region.width) && region.width <= subgroup_size,
          "the width is no power of two up to 32");
  require(region.origin.size() == code.symbols.size() ||
              (std::is_same_v<Code, Predicated> && region.origin.size() < code.symbols.size()),
          "the origins are not one for each symbol");
  for (SymbolId id = 0; id < code.symbols.size(); ++id) {
    const Symbol& own = code.symbols[id];
    if (id >= region.origin.size()) {
      require(own.kind == SymbolKind::Variable, "a symbol without an origin is no variable");
      continue;
    }
    require(region.origin[id] < skeleton.symbols.size(), "a symbol's origin is not in the skeleton");
    const Symbol& origin = skeleton.symbols[region.origin[id]];
    require(own.kind == origin.kind && own.type == origin.type && own.length == origin.length,
            "a symbol differs from its origin");
  }
  for (RowId id = 0; id < code.rows.size(); ++id)
    require(!is_barrier(code.rows.ops[id]), id, "is a barrier inside a region");
}

void check_region(const Region<Ssa>& region, const Skeleton& skeleton) {
  check_ssa(region.code, {.lowered_ops = {Op::Unlikely, Op::FirstLane}, .skeleton = &skeleton});
  check_place_of_region(region, region.code, skeleton);
}

void check_region(const Region<Predicated>& region, const Skeleton& skeleton) {
  const Rows& rows = region.code.program.rows;
  check_predicated(region.code,
                   {.lowered_ops = {Op::DivUnchecked, Op::RemUnchecked, Op::Unlikely, Op::FirstLane},
                    .skeleton = &skeleton});
  check_place_of_region(region, region.code.program, skeleton);
  for (RowId id = 0; id < rows.size(); ++id) {
    require(rows.ops[id] != Op::If || region.code.shapes[rows.operands[0][id]].is_uniform(), id,
            "branches on a condition that differs between the lanes of a vector");
  }
}

template <class Code>
Fault fault_of_regions(const Regions<Code>& all) {
  if (const Fault fault = fault_of([&] { check_skeleton(all.skeleton, all.regions.size()); }))
    return "in the skeleton, " + *fault;
  for (std::size_t i = 0; i < all.regions.size(); ++i) {
    if (const Fault fault = fault_of([&] { check_region(all.regions[i], all.skeleton); }))
      return fmt::format("in region {}, {}", i, *fault);
  }
  return std::nullopt;
}

}  // namespace

Fault find_fault(const Source& source) {
  return fault_of([&] { check_rows(source, {.is_lowered = false}); });
}

Fault find_fault(const Ssa& ssa) {
  return fault_of([&] { check_ssa(ssa, {.lowered_ops = {Op::Unlikely}}); });
}

Fault find_fault(const Predicated& code) {
  return fault_of([&] {
    check_predicated(code, {.lowered_ops = {Op::DivUnchecked, Op::RemUnchecked, Op::Unlikely, Op::Vote}});
  });
}

Fault find_fault(const Regions<Ssa>& regions) { return fault_of_regions(regions); }
Fault find_fault(const Regions<Predicated>& regions) { return fault_of_regions(regions); }

}  // namespace lockstep::lower
