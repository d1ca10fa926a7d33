#include <atomic>
#include <bitset>

#include "ir/codes.h"
#include "ir/program_data.h"
#include "ir/validity.h"

namespace lockstep {
namespace {

void move_parameters_first(ProgramData& data) {
  std::vector<SymbolId> new_id(data.symbols.size());
  std::vector<Symbol> ordered;
  ordered.reserve(data.symbols.size());
  SymbolId next_parameter = 0;
  SymbolId next_other = data.parameter_count();
  for (SymbolId id = 0; id < new_id.size(); ++id) {
    new_id[id] = data.symbols[id].is_parameter() ? next_parameter++ : next_other++;
  }
  ordered.resize(new_id.size());
  for (SymbolId id = 0; id < new_id.size(); ++id) ordered[new_id[id]] = std::move(data.symbols[id]);
  data.symbols = std::move(ordered);

  // An id that names nothing stays, for the validator to report.
  const auto renumber = [&](Op op, u64& immediate) {
    const bool has_symbol = static_cast<std::size_t>(op) < op_table().size() && info(op).has_symbol;
    if (has_symbol && immediate < new_id.size()) immediate = new_id[immediate];
  };
  const auto renumber_size = [&](SizeExpression& size) {
    for (Row& row : size) renumber(row.op, row.immediate);
  };
  for (RowId id = 0; id < data.rows.size(); ++id) renumber(data.rows.ops[id], data.rows.immediates[id]);
  for (Symbol& symbol : data.symbols) renumber_size(symbol.size);
  for (SizeExpression& axis : data.threads.axes) renumber_size(axis);
}

/// What `Program::data` refers to. A copy of that is plain data again, which may be changed.
struct FrozenData : ProgramData {
  mutable std::atomic<bool> is_valid = false;
};

std::atomic<bool>& validity_of(const Program& program) {
  return static_cast<const FrozenData&>(program.data()).is_valid;
}

}  // namespace

bool is_known_to_be_valid(const Program& program) { return validity_of(program); }
void remember_as_valid(const Program& program) { validity_of(program) = true; }

struct Program::Contents {
  FrozenData data;
  u32 parameter_count = 0;
  std::bitset<256> used_ops;
};

Program::Program(ProgramData data) {
  move_parameters_first(data);
  auto contents = std::make_shared<Contents>();
  contents->parameter_count = data.parameter_count();
  for (const Op op : data.rows.ops) contents->used_ops.set(static_cast<std::size_t>(op));
  static_cast<ProgramData&>(contents->data) = std::move(data);
  contents_ = std::move(contents);
}

const ProgramData& Program::data() const { return contents_->data; }
const std::string& Program::name() const { return data().name; }
Extent Program::workgroup() const { return data().workgroup; }
const Threads& Program::threads() const { return data().threads; }
std::span<const Symbol> Program::symbols() const { return data().symbols; }
std::span<const Symbol> Program::parameters() const { return symbols().first(contents_->parameter_count); }
u32 Program::row_count() const { return data().rows.size(); }
Row Program::row(RowId id) const { return data().rows[id]; }
SourcePosition Program::position(RowId id) const { return data().rows.positions[id]; }
SourceLocation Program::locate(SourcePosition position) const { return data().locate(position); }
bool Program::uses(Op op) const { return contents_->used_ops[static_cast<std::size_t>(op)]; }

std::optional<u32> Program::find_parameter(std::string_view name) const {
  for (u32 i = 0; i < contents_->parameter_count; ++i) {
    if (data().symbols[i].name == name) return i;
  }
  return std::nullopt;
}

Error Program::trap_error(u32 number) const {
  const TrapSite& site = data().traps.at(number);
  return {codes::trapped, "the kernel trapped: " + site.text,
          "correct the input that the kernel rejects here; the buffers that it writes are now unspecified.",
          locate(site.position)};
}

}  // namespace lockstep
