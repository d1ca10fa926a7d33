#include <fmt/core.h>

#include <algorithm>

#include "ir/codes.h"
#include "ir/signature.h"
#include "ir/ssa.h"
#include "ir/validate.h"
#include "support/text.h"

namespace lockstep {
namespace {

const ArrayParameter* array_of(const ProgramData& program, SymbolId buffer) {
  return program.signature ? program.signature->array(buffer) : nullptr;
}

std::string writing_text(Op op) { return op == Op::Store ? "an assignment" : in_quotes(info(op).spelling); }

void check_accumulation(const ProgramData& program, RowId id) {
  const Symbol& buffer = program.symbol_of(id);
  const Type type = program.operand_type(program.rows[id]);
  const ArrayParameter* const array = array_of(program, program.rows[id].symbol());
  const bool holds_words = array != nullptr && !array->element.fields.empty() &&
                           (buffer.type == Type::U32 || buffer.type == Type::U8);
  if (type == buffer.type || holds_words) return;
  throw Error(codes::bad_deferred_write,
              fmt::format("{} cannot put {} into {}, which holds {}", writing_text(program.rows.ops[id]),
                          name_of(type), in_quotes(buffer.name), name_of(buffer.type)),
              "declare its elements as one of: u32, i32, u64, i64, f32, f64.",
              program.locate(program.rows.positions[id]));
}

/// An `out` buffer starts as zeros, which a user would take for no value at all.
void check_start(const ProgramData& program, RowId id) {
  const Op op = program.rows.ops[id];
  const Type type = program.operand_type(program.rows[id]);
  const bool zero_is_neutral =
      op == Op::Accumulate || (op == Op::AccumulateMax && type == unsigned_type(type));
  if (zero_is_neutral || program.symbol_of(id).kind != SymbolKind::Out) return;
  throw Error(codes::bad_deferred_write,
              fmt::format("{} would count the 0 with which the `out` buffer {} starts", writing_text(op),
                          in_quotes(program.symbol_of(id).name)),
              "make it `inout`, and pass the value to start from, such as an infinity.",
              program.locate(program.rows.positions[id]));
}

/// A load that nothing uses is a front end's mark for an index that is out of bounds.
void check_loads(const ProgramData& program, std::span<const RowId> first_writes) {
  const std::vector<bool> is_used = find_used_rows(program);
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row row = program.rows[id];
    if (!is_access(row.op) || !is_used[id] || program.symbol_of(id).kind != SymbolKind::Out) continue;
    const RowId write = first_writes[row.symbol()];
    if (write == no_row || !is_deferred(program.rows.ops[write])) continue;
    throw Error(codes::bad_deferred_write,
                fmt::format("this always reads 0, since {} changes {} only when the launch ends",
                            writing_text(program.rows.ops[write]), in_quotes(program.symbol_of(id).name)),
                "read it in a later launch.", program.locate(program.rows.positions[id]));
  }
}

void check_append(const ProgramData& program, RowId id) {
  const SymbolId list = program.rows[id].symbol();
  const SourcePosition at = program.rows.positions[id];
  if (!program.signature || !program.signature->is_list(list))
    refuse_malformed(program, "its signature lacks a list", at);
  const std::string name = in_quotes(program.symbols[list].name);
  const ArrayParameter* const array = array_of(program, list);
  if (array != nullptr && (array->extents.size() != 1 || !array->strides.empty())) {
    throw Error(codes::bad_deferred_write, fmt::format("the list {} has several axes, or strides", name),
                "give it one axis, and for rows an element such as `vec<f32, 3>`.", program.locate(at));
  }
  const SizeExpression& size = program.symbols[array != nullptr ? array->extents[0] : list].size;
  if (!size.empty() && (size.size() != 1 || size[0].op != Op::Const || size[0].immediate != 0)) {
    throw Error(codes::bad_deferred_write, fmt::format("the list {} has a size, but starts empty", name),
                "leave its brackets empty; in the builder, declare it with `list`.", program.locate(at));
  }
  if (program.threads.axes.empty() && !program.threads.resident) {
    throw Error(codes::short_launch, fmt::format("there is no default launch for the list {}", name),
                "write `over(...)` or `threads(...)` after the parameters.",
                program.locate(program.position));
  }
}

}  // namespace

void validate_deferred_writes(const ProgramData& program) {
  const Rows& rows = program.rows;
  std::vector<RowId> first_writes(program.parameter_count(), no_row);
  for (RowId id = 0; id < rows.size(); ++id) {
    const Op op = rows.ops[id];
    if (!writes_memory(op) || rows.immediates[id] >= first_writes.size()) continue;
    if (is_accumulation(op)) check_accumulation(program, id);
    if (is_accumulation(op)) check_start(program, id);
    if (op == Op::Append) check_append(program, id);

    RowId& first = first_writes[rows.immediates[id]];
    if (first == no_row) first = id;
    if (rows.ops[first] == op || (!is_deferred(op) && !is_deferred(rows.ops[first]))) continue;
    const u32 line = rows.positions[first].line;
    throw Error(codes::bad_deferred_write,
                fmt::format("{} is changed by {} here, and by {}{}", in_quotes(program.symbol_of(id).name),
                            writing_text(op), writing_text(rows.ops[first]),
                            line == 0 ? "" : fmt::format(" on line {}", line)),
                "give each kind of change a buffer of its own, or a kernel of its own.",
                program.locate(rows.positions[id]));
  }
  if (std::ranges::any_of(first_writes, [&](RowId id) { return id != no_row && is_deferred(rows.ops[id]); }))
    check_loads(program, first_writes);
}

}  // namespace lockstep
