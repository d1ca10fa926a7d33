#include "backends/cpu/shared_layout.h"

#include <algorithm>

#include "ir/structure.h"
#include "lower/bounds.h"

namespace lockstep::cpu {
namespace {

constexpr u32 most_phases = 8;
constexpr u64 passes_of_a_loop = 8;

/// The weights of an array's accesses, by their strides. The last is for all larger ones, and for gathers.
struct Use {
  std::array<u64, most_phases + 2> weights{};
  bool is_plain = true;
};

void count_accesses(const lower::Region<lower::Predicated>& region, std::vector<Use>& uses) {
  const Rows& rows = region.code.program.rows;
  const Structure structure(rows);
  for (RowId id = 0; id < rows.size(); ++id) {
    const Row row = rows[id];
    if (!is_access(row.op)) continue;
    Use& use = uses[region.origin[row.symbol()]];
    use.is_plain &= (row.op == Op::Load || row.op == Op::Store) && (rows.marks[id] & mark::in_bounds) != 0;
    const RowId loop = structure.loop_around(id);
    const u64 weight =
        loop == no_row ? 1
                       : passes_of_a_loop * (structure.loop_around(loop) == no_row ? 1 : passes_of_a_loop);
    const Shape& index = region.code.shapes[row.operands[0]];
    use.weights[index.is_varying() ? most_phases + 1 : std::min<u64>(index.stride, most_phases + 1)] +=
        weight;
  }
}

}  // namespace

std::vector<u32> choose_phases(const lower::Regions<lower::Predicated>& regions) {
  const std::vector<Symbol>& symbols = regions.skeleton.symbols;
  std::vector<Use> uses(symbols.size());
  for (const lower::Region<lower::Predicated>& region : regions.regions) count_accesses(region, uses);
  std::vector<u32> phases(symbols.size(), 1);
  for (SymbolId id = 0; id < symbols.size(); ++id) {
    const Use& use = uses[id];
    if (symbols[id].kind != SymbolKind::Shared || !use.is_plain) continue;
    u64 all = 0;
    for (u32 stride = 1; stride <= most_phases; ++stride) all += use.weights[stride];
    for (u32 stride = 2; stride <= most_phases; stride *= 2) {
      if (symbols[id].length % stride == 0 && 3 * use.weights[stride] > 2 * all) phases[id] = stride;
    }
  }
  return phases;
}

}  // namespace lockstep::cpu
