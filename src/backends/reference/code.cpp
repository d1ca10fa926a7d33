#include "backends/reference/code.h"

#include <algorithm>
#include <utility>

#include "ir/structure.h"

namespace lockstep::reference {
namespace {

/// The rows whose registers a row uses: its operands, or the `Declare` of its variable.
class Uses {
 public:
  explicit Uses(const ProgramData& program) : rows_(program.rows), declarations_(program.symbols.size()) {
    for (RowId id = 0; id < rows_.size(); ++id) {
      if (rows_.ops[id] == Op::Declare) declarations_[rows_.immediates[id]] = id;
    }
  }

  std::array<RowId, 3> of(RowId id) const {
    const Row row = rows_[id];
    if (row.op == Op::Get) return {declarations_[row.symbol()], no_row, no_row};
    if (row.op == Op::Set) return {row.operands[0], declarations_[row.symbol()], no_row};
    return row.operands;
  }

 private:
  const Rows& rows_;
  std::vector<RowId> declarations_;
};

/// For each row, the last row that needs its register. What a loop uses, it needs in every pass.
std::vector<RowId> last_uses(const Rows& rows, const Structure& structure, const Uses& uses) {
  std::vector<RowId> last(rows.size());
  for (RowId id = 0; id < rows.size(); ++id) {
    last[id] = rows.ops[id] == Op::For ? structure.end_of(id) : id;
    for (const RowId used : uses.of(id)) {
      if (used == no_row || last[used] > last[id]) continue;
      last[used] = last[id];
      for (RowId loop = structure.loop_around(id); loop != no_row && loop > used;
           loop = structure.loop_around(loop)) {
        last[used] = structure.end_of(loop);
      }
    }
  }
  return last;
}

/// Registers are reused, since every invocation that waits at a barrier keeps a copy of them all.
void assign_registers(Code& code, const Structure& structure) {
  const Rows& rows = code.program.data().rows;
  const Uses uses(code.program.data());
  const std::vector<RowId> last = last_uses(rows, structure, uses);
  // For each row, a linked list of the rows whose registers are free after it.
  std::vector<RowId> first_released(rows.size(), no_row);
  std::vector<RowId> next_released(rows.size());
  std::vector<u32> unused;
  for (RowId id = 0; id < rows.size(); ++id) {
    Instruction& instruction = code.instructions[id];
    const std::array<RowId, 3> used = uses.of(id);
    for (std::size_t i = 0; i < used.size(); ++i) {
      if (used[i] != no_row) instruction.operands[i] = code.instructions[used[i]].result;
    }
    if (instruction.op == Op::Set) instruction.result = instruction.operands[1];
    if (instruction.type != Type::Void || instruction.op == Op::Declare) {
      if (unused.empty()) unused.push_back(code.registers++);
      instruction.result = unused.back();
      unused.pop_back();
      next_released[id] = std::exchange(first_released[last[id]], id);
    }
    for (RowId dead = first_released[id]; dead != no_row; dead = next_released[dead])
      unused.push_back(code.instructions[dead].result);
  }
}

LaneFunction function_of(const ProgramData& program, const Row& row) {
  const Type type = program.operand_type(row);
  if (info(row.op).group == OpGroup::Arithmetic) return lane_function(row.op, type, row.type);
  if (row.op == Op::For) return lane_function(Op::Lt, type, Type::Bool);
  if (row.op == Op::SubgroupPrefixAdd) return lane_function(Op::Add, type, type);
  const std::optional<Op> combining = combining_op(row.op);
  return combining ? lane_function(*combining, type, type) : nullptr;
}

void link_blocks(Code& code, const Structure& structure) {
  const Rows& rows = code.program.data().rows;
  for (RowId id = 0; id < rows.size(); ++id) {
    Instruction& instruction = code.instructions[id];
    RowId range = opens_range(instruction.op) ? id : structure.parent(id);
    if (instruction.op == Op::End) {
      instruction.opener = range;
      range = structure.parent(range);
    }
    if (range == no_row) {
      instruction.block_end = rows.size();
    } else {
      const RowId other_arm = structure.else_of(range);
      instruction.block_end = other_arm != no_row && other_arm > id ? other_arm : structure.end_of(range);
    }
  }
}

void place_arrays(Code& code) {
  for (const Symbol& symbol : code.program.symbols()) {
    u32& used = symbol.kind == SymbolKind::Shared ? code.shared_bytes : code.local_bytes;
    code.array_offsets.push_back(used);
    if (symbol.kind == SymbolKind::Shared || symbol.kind == SymbolKind::Local)
      used += symbol.length * size_of(symbol.type);
  }
}

void list_local_ids(Code& code) {
  const Extent size = code.program.workgroup();
  for (u32 i = 0; i < size.x * size.y * size.z; ++i) {
    code.local_ids[0].push_back(i % size.x);
    code.local_ids[1].push_back(i / size.x % size.y);
    code.local_ids[2].push_back(i / size.x / size.y);
  }
}

}  // namespace

Code::Code(const Program& source) : program(source) {
  const ProgramData& data = program.data();
  instructions.reserve(data.rows.size() + 1);
  for (RowId id = 0; id < data.rows.size(); ++id) {
    const Row row = data.rows[id];
    instructions.push_back(
        {.op = row.op, .type = row.type, .immediate = row.immediate, .function = function_of(data, row)});
    has_subgroup_ops |= info(row.op).group == OpGroup::Subgroup;
  }
  instructions.push_back({.op = Op::Return, .block_end = data.rows.size() + 1});

  const Structure structure(data.rows);
  assign_registers(*this, structure);
  link_blocks(*this, structure);
  place_arrays(*this);
  list_local_ids(*this);
}

}  // namespace lockstep::reference
