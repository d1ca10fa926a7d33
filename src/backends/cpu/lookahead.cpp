#include "backends/cpu/lookahead.h"

#include <algorithm>
#include <map>

#include "backends/llvm/arithmetic.h"

namespace lockstep::cpu {
namespace {

constexpr u32 invocations_ahead = 16;
constexpr u32 most_prefetches = 4;
constexpr u32 most_rows_of_an_index = 128;
/// A shorter buffer stays in the nearer caches.
constexpr u64 fewest_bytes = u64{1} << 20;

class Lookahead {
 public:
  Lookahead(Ir& ir, const Frame& frame, const lower::Region<lower::Predicated>& region,
            const std::function<Value(RowId)>& source)
      : ir_(ir),
        frame_(frame),
        region_(region),
        program_(region.code.program),
        source_(source),
        slices_(program_.rows.size()) {}

  void emit() {
    const auto edges = assignments_by_variable(program_);
    std::vector<std::pair<SymbolId, RowId>> chosen;
    for (RowId id = 0; id < program_.rows.size() && chosen.size() < most_prefetches; ++id) {
      const Row row = program_.rows[id];
      // A phi is taken to have its first value: that of a probe's first attempt, say.
      const bool is_phi = (program_.rows.marks[id] & mark::merge) != 0;
      slices_[id] =
          is_phi ? slices_[program_.rows.operands[0][edges[row.symbol()].front()]] : slice_of(id, row);
      if (!is_access(row.op) || !program_.symbol_of(id).is_buffer()) continue;
      const Slice& index = slices_[row.operands[0]];
      if (index.rows != 0 && index.is_scattered &&
          std::ranges::count(chosen, row.symbol(), &std::pair<SymbolId, RowId>::first) == 0)
        chosen.emplace_back(row.symbol(), index.row);
    }
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      const Array& first = array(chosen[i].first);
      ir_.when(ir_.compare(LLVMIntUGE, first.length, fewest_bytes / size_of(first.element)), [&] {
        values_.clear();
        const Value address = codegen::address_of(ir_, first, value_of(chosen[i].second));
        ir_.intrinsic("prefetch", {ir_.pointer()}, {address, ir_.word(0), ir_.word(3), ir_.word(1)});
      });
    }
  }

 private:
  /// What it takes to compute a value for another invocation.
  struct Slice {
    RowId row = no_row;
    u32 rows = 0;  ///< 0 if it cannot be done.
    bool moves = false;
    bool is_loaded = false;
    /// It has been hashed. A plain loaded index is left alone: it is often in order, as where a row starts.
    bool is_scattered = false;
  };

  const Array& array(SymbolId symbol) const { return frame_.array(region_.origin[symbol]); }

  Slice slice_of(RowId id, const Row& row) const {
    const bool is_load = row.op == Op::Load && program_.symbol_of(id).is_read_only();
    if (!is_load && !info(row.op).is_pure) return {};
    Slice slice{id, 1, (row.op == Op::GlobalId || row.op == Op::LocalId) && row.immediate == 0};
    for (std::size_t i = 0; i < row.operand_count(); ++i) {
      const Slice& operand = slices_[row.operands[i]];
      if (operand.rows == 0 || (is_load && operand.is_scattered)) return {};
      slice = {id, slice.rows + operand.rows, slice.moves || operand.moves,
               slice.is_loaded || operand.is_loaded, slice.is_scattered || operand.is_scattered};
    }
    slice.is_loaded |= is_load && slice.moves;
    const bool mixes = row.op == Op::Xor || row.op == Op::And || row.op == Op::Shr ||
                       row.op == Op::RemUnchecked || row.op == Op::MulHi;
    slice.is_scattered |= mixes && slice.is_loaded && row.type != Type::Bool;
    return slice.rows <= most_rows_of_an_index ? slice : Slice{};
  }

  // Every load is checked, and every divisor has been made harmless, so any invocation's value is safe to
  // compute.
  Value value_of(RowId id) {
    id = slices_[id].row;
    if (const auto found = values_.find(id); found != values_.end()) return found->second;
    const Row row = program_.rows[id];
    std::array<Value, 3> operands{};
    for (std::size_t i = 0; i < row.operand_count(); ++i) operands[i] = value_of(row.operands[i]);
    Value& value = values_[id];
    if (row.op == Op::Const) return value = ir_.constant(ir_.type(row.type), row.immediate);
    if (info(row.op).group == OpGroup::Source)
      return value = slices_[id].moves ? ir_.binary(LLVMAdd, source_(id), invocations_ahead) : source_(id);
    if (row.op != Op::Load)
      return value = codegen::arithmetic(ir_, row, program_.operand_type(row), operands[0], operands[1],
                                         operands[2]);
    const Array& from = array(row.symbol());
    return value = codegen::load_if(ir_, from, operands[0],
                                    codegen::access_condition(ir_, from, operands[0], nullptr, false));
  }

  Ir& ir_;
  const Frame& frame_;
  const lower::Region<lower::Predicated>& region_;
  const ProgramData& program_;
  const std::function<Value(RowId)>& source_;
  std::vector<Slice> slices_;
  std::map<RowId, Value> values_;
};

}  // namespace

void prefetch_ahead(Ir& ir, const Frame& frame, const lower::Region<lower::Predicated>& region,
                    const std::function<Value(RowId)>& source) {
  Lookahead(ir, frame, region, source).emit();
}

}  // namespace lockstep::cpu
