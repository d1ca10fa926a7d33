#include "backends/cpu/iteration_bounds.h"

#include <algorithm>

#include "ir/ssa.h"

namespace lockstep::cpu {
namespace {

constexpr u32 deepest_search = 4;

class Analysis {
 public:
  Analysis(const ProgramData& program, const Structure& structure)
      : program_(program), rows_(program.rows), structure_(structure) {}

  std::vector<u64> run() {
    std::vector<u64> iterations(rows_.size(), unbounded);
    const auto assignments = assignments_by_variable(program_);
    for (RowId id = 0; id < rows_.size(); ++id) {
      if (!is_counter(id)) continue;
      const RowId first = rows_.operands[0][assignments[rows_.immediates[id]].front()];
      const RowId bound = rows_.operands[1][id + 1];
      iterations[structure_.parent(id)] = std::min(
          counted_passes(program_, assignments, id).value_or(unbounded), longest_distance(first, bound, 0));
    }
    return iterations;
  }

 private:
  // A loop that was cut into regions leaves its counter behind, outside any loop.
  bool is_counter(RowId id) const {
    const RowId loop = structure_.parent(id);
    return (rows_.marks[id] & mark::counter) != 0 && loop != no_row && rows_.ops[loop] == Op::Loop &&
           rows_.ops[id + 1] == Op::Ge && rows_.operands[0][id + 1] == id;
  }

  // If `first + n` wraps, the loop has no iterations.
  u64 longest_distance(RowId first, RowId bound, u32 depth) const {
    const Row row = rows_[bound];
    if (row.op == Op::Min && depth < deepest_search) {
      return std::min(longest_distance(first, row.operands[0], depth + 1),
                      longest_distance(first, row.operands[1], depth + 1));
    }
    if (row.op == Op::Add && row.operands[0] == first) return largest(row.operands[1], depth);
    return is_signed(row.type) ? unbounded : largest(bound, depth);
  }

  // Of the value's bits as an unsigned number.
  u64 largest(RowId id, u32 depth) const {
    const Row row = rows_[id];
    if (row.op == Op::Const) return row.immediate;
    if (is_signed(row.type) || depth >= deepest_search) return unbounded;
    const auto of_operand = [&](std::size_t i) { return largest(row.operands[i], depth + 1); };
    if (is_counter(id)) return largest(rows_.operands[1][id + 1], depth + 1);
    if (row.op == Op::Min || row.op == Op::And) return std::min(of_operand(0), of_operand(1));
    if (row.op != Op::Add) return unbounded;
    const u64 left = of_operand(0);
    return left + std::min(of_operand(1), unbounded - left);
  }

  const ProgramData& program_;
  const Rows& rows_;
  const Structure& structure_;
};

}  // namespace

std::vector<u64> bound_iterations(const ProgramData& program, const Structure& structure) {
  return Analysis(program, structure).run();
}

}  // namespace lockstep::cpu
