#include "backends/cpu/counted_loops.h"

#include <algorithm>

#include "ir/ssa.h"

namespace lockstep::cpu {
namespace {

constexpr u32 deepest_search = 4;

class Finder {
 public:
  Finder(const ProgramData& program, const Structure& structure)
      : program_(program), rows_(program.rows), structure_(structure) {}

  std::map<RowId, CountedLoop> run() {
    const auto assignments = assignments_by_variable(program_);
    for (RowId id = 0; id < rows_.size(); ++id) {
      if (!is_counter(id)) continue;
      const RowId first = rows_.operands[0][assignments[rows_.immediates[id]].front()];
      const RowId bound = rows_.operands[1][id + 1];
      const u64 iterations = std::min(counted_passes(program_, assignments, id).value_or(unbounded),
                                      longest_distance(first, bound, 0));
      loops_[structure_.parent(id)] = {id, first, bound, iterations};
    }
    return std::move(loops_);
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
  std::map<RowId, CountedLoop> loops_;
};

}  // namespace

std::map<RowId, CountedLoop> find_counted_loops(const ProgramData& program, const Structure& structure) {
  return Finder(program, structure).run();
}

}  // namespace lockstep::cpu
