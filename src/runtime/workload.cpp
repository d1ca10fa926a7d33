// One pass over the rows follows an invocation from the middle of the launch. Values that depend on sizes and
// scalars alone are known, and give the passes of most `for` loops.
#include "runtime/workload.h"

#include <algorithm>

#include "ir/evaluate.h"
#include "ir/program_data.h"

namespace lockstep {
namespace runtime {
namespace {

/// For a loop that only the data can end.
constexpr double guessed_passes = 16;
/// Stands in for a device's, since a resident grid shares out the same work whatever its size.
constexpr u32 typical_resident_groups = 256;

using KnownValues = std::vector<std::optional<u64>>;

std::optional<u64> value_of(const ProgramData& program, const Row& row, const Call& call,
                            const KnownValues& known) {
  if (row.op == Op::Const) return row.immediate;
  if (row.op == Op::Scalar || row.op == Op::Len) {
    const Symbol& symbol = program.symbols[row.symbol()];
    return symbol.is_parameter() ? call.bindings[row.symbol()].value : symbol.length;
  }
  if (info(row.op).notation == Notation::Axis) {
    const u64 groups = call.groups[row.immediate];
    const u64 size = program.workgroup[row.immediate];
    if (row.op == Op::GroupCount) return groups;
    return row.op == Op::GroupId ? groups / 2 : (row.op == Op::LocalId ? 0 : groups / 2 * size);
  }
  if (info(row.op).group != OpGroup::Arithmetic || !is_integer(row.type)) return std::nullopt;
  std::array<u64, 3> operands{};
  for (std::size_t i = 0; i < row.operand_count(); ++i) {
    const std::optional<u64> operand = known[row.operands[i]];
    if (!operand || !is_integer(program.rows.types[row.operands[i]])) return std::nullopt;
    operands[i] = *operand;
  }
  return evaluate(row.op, program.operand_type(row), row.type, operands[0], operands[1], operands[2]);
}

double passes_of(const Row& loop, const KnownValues& known) {
  if (loop.op != Op::For) return guessed_passes;
  const std::optional<u64> first = known[loop.operands[0]];
  const std::optional<u64> end = known[loop.operands[1]];
  if (!first || !end) return guessed_passes;
  const bool runs = evaluate(Op::Lt, loop.type, Type::Bool, *first, *end, 0) != 0;
  return runs ? static_cast<double>((*end - *first) & all_ones(loop.type)) : 0;
}

}  // namespace

Workload estimate(const Program& program, const Call& call, KnownValues& known_values) {
  const ProgramData& data = program.data();
  known_values.assign(data.rows.size(), std::nullopt);
  // How often the rows at each depth run. Anything deeper counts as the last.
  std::array<double, 32> runs{};
  const auto runs_at = [&](u32 depth) -> double& {
    return runs[std::min<std::size_t>(depth, runs.size() - 1)];
  };
  runs[0] = 1.0 * call.groups.x * call.groups.y * call.groups.z * data.workgroup_invocations();

  Workload work;
  for (RowId id = 0; id < data.rows.size(); ++id) {
    const Row row = data.rows[id];
    const u32 depth = data.rows.depths[id];
    known_values[id] = value_of(data, row, call, known_values);
    if (row.op != Op::Const) work.operations += runs_at(depth);
    if (opens_range(row.op) && depth + 1 < runs.size()) {
      constexpr double beyond_any_device = 1e30;
      runs[depth + 1] =
          std::min(runs[depth] * (is_loop(row.op) ? passes_of(row, known_values) : 1), beyond_any_device);
    }
  }
  for (std::size_t i = 0; i < call.bindings.size(); ++i) {
    const Symbol& parameter = program.parameters()[i];
    const double crossings = (parameter.is_input() ? 1 : 0) + (parameter.is_result() ? 1 : 0);
    const auto bytes = static_cast<double>(call.bindings[i].range.bytes);
    work.memory_bytes += bytes * std::max(crossings, 1.0);
    if (call.buffer(i) == nullptr) work.transfer_bytes += bytes * crossings;
  }
  return work;
}

}  // namespace runtime

Workload estimate_workload(const Program& program, std::span<const Argument> arguments, u64 launches) {
  validate(program);
  runtime::Call call;
  call.match(program, arguments, runtime::typical_resident_groups);
  runtime::KnownValues known_values;
  Workload work = runtime::estimate(program, call, known_values);
  work.operations *= static_cast<double>(launches);
  work.memory_bytes *= static_cast<double>(launches);
  return work;
}

}  // namespace lockstep
