#include "ir/validate.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/codes.h"
#include "ir/inlined_calls.h"
#include "ir/structure.h"
#include "ir/uniformity.h"
#include "ir/validity.h"

namespace lockstep {
namespace {

void check_statements(const ProgramData& program) {
  const u32 statements = count_statements(program.rows);
  if (statements <= limits::statements) return;
  throw Error(codes::too_many_statements,
              fmt::format("the kernel has {} statements after inlining, and the limit is {}", statements,
                          limits::statements),
              "turn repeated statements or calls into a loop, or split the kernel.",
              program.locate(program.position));
}

void check_expression_depth(const ProgramData& program) {
  const std::vector<u32> depths = expression_depths(program.rows);
  const auto deepest = std::max_element(depths.begin(), depths.end());
  if (deepest == depths.end() || *deepest <= limits::expression_depth) return;
  const auto id = static_cast<RowId>(deepest - depths.begin());
  throw Error(codes::expression_too_deep,
              fmt::format("this expression is {} deep, and the limit is {}{}", *deepest,
                          limits::expression_depth, calls_at_row(program, id)),
              "name a part of it with `let`.", program.locate(program.rows.positions[id]));
}

/// An `else if`, or the test of a `while`: ranges that are no deeper block in the source.
bool continues_its_parent(const Rows& rows, const Structure& structure, RowId opener) {
  const RowId parent = structure.parent(opener);
  if (rows.ops[opener] != Op::If || parent == no_row) return false;
  const RowId end = structure.end_of(opener);
  if (rows.ops[parent] == Op::Loop) return rows.ops[opener + 1] == Op::Break && end == opener + 2;
  return structure.else_of(parent) < opener && end + 1 == structure.end_of(parent);
}

void check_block_depth(const ProgramData& program) {
  const Rows& rows = program.rows;
  if (std::ranges::all_of(rows.depths, [](u32 depth) { return depth < limits::block_depth; })) return;
  const Structure structure(rows);
  std::vector<u32> depths(rows.size());
  for (RowId id = 0; id < rows.size(); ++id) {
    if (!opens_range(rows.ops[id])) continue;
    const RowId parent = structure.parent(id);
    depths[id] =
        (parent == no_row ? 0 : depths[parent]) + (continues_its_parent(rows, structure, id) ? 0 : 1);
    if (depths[id] <= limits::block_depth) continue;
    throw Error(
        codes::blocks_too_deep,
        fmt::format("blocks are more than {} deep here{}", limits::block_depth, calls_at_row(program, id)),
        "join conditions, or leave early with `return`, `break` or `continue`.",
        program.locate(rows.positions[id]));
  }
}

}  // namespace

u32 count_statements(const Rows& rows) {
  const auto is_statement = [](u8 marks) { return (marks & mark::statement) != 0; };
  return static_cast<u32>(std::count_if(rows.marks.begin(), rows.marks.end(), is_statement));
}

std::vector<u32> expression_depths(const Rows& rows) {
  std::vector<u32> depths(rows.size());
  for (RowId id = 0; id < rows.size(); ++id) {
    if (rows.types[id] == Type::Void || rows.ops[id] == Op::For) continue;
    u32 below = 0;
    for (const std::vector<RowId>& column : rows.operands) {
      const RowId operand = column[id];
      if (operand == no_row) break;
      const bool is_named = (rows.marks[operand] & mark::named) != 0;
      below = std::max({below, 1U, is_named ? 1U : depths[operand]});
    }
    depths[id] = below + 1;
  }
  return depths;
}

void validate_extent(const ProgramData& program) {
  check_statements(program);
  check_expression_depth(program);
  check_block_depth(program);
}

void refuse_malformed(const ProgramData& program, const std::string& problem, SourcePosition at) {
  throw Error(codes::malformed_program, "the program is malformed: " + problem,
              "correct the front end or pass that wrote it.", program.locate(at));
}

void validate_all_but_barriers(const Program& program) {
  if (is_known_to_be_valid(program)) return;
  const ProgramData& data = program.data();
  validate_declarations(data);
  validate_rows(data);
  validate_deferred_writes(data);
  validate_extent(data);
  if (!program.uses(Op::Barrier) && !program.has_grid_barrier()) remember_as_valid(program);
}

void validate(const Program& program) {
  validate_all_but_barriers(program);
  if (is_known_to_be_valid(program)) return;
  check_barriers(program.data());
  remember_as_valid(program);
}

}  // namespace lockstep
