#include <atomic>
#include <bitset>

#include "ir/codes.h"
#include "ir/signature.h"
#include "ir/validity.h"

namespace lockstep {

void renumber_symbols(ProgramData& program, std::span<const SymbolId> new_ids) {
  std::vector<Symbol> ordered(new_ids.size());
  for (SymbolId id = 0; id < new_ids.size(); ++id) ordered[new_ids[id]] = std::move(program.symbols[id]);
  program.symbols = std::move(ordered);

  // An id that names nothing stays, for the validator to report.
  const auto renumber = [&](Op op, u64& immediate) {
    const bool has_symbol = static_cast<std::size_t>(op) < op_table().size() && info(op).has_symbol;
    if (has_symbol && immediate < new_ids.size()) immediate = new_ids[immediate];
  };
  const auto renumber_size = [&](SizeExpression& size) {
    for (Row& row : size) renumber(row.op, row.immediate);
  };
  Rows& rows = program.rows;
  for (RowId id = 0; id < rows.size(); ++id) renumber(rows.ops[id], rows.immediates[id]);
  for (Symbol& symbol : program.symbols) renumber_size(symbol.size);
  for (SizeExpression& axis : program.threads.axes) renumber_size(axis);
}

namespace {

void move_parameters_first(ProgramData& data) {
  std::vector<SymbolId> new_ids(data.symbols.size());
  SymbolId next_parameter = 0;
  SymbolId next_other = data.parameter_count();
  for (SymbolId id = 0; id < new_ids.size(); ++id)
    new_ids[id] = data.symbols[id].is_parameter() ? next_parameter++ : next_other++;
  renumber_symbols(data, new_ids);
}

/// What `Program::data` refers to. A copy of that is plain data again, which may be changed.
struct FrozenData : ProgramData {
  mutable std::atomic<bool> is_valid = false;
  mutable std::atomic<u8> launch_axes = unknown_launch_axes;
};

std::atomic<bool>& validity_of(const Program& program) {
  return static_cast<const FrozenData&>(program.data()).is_valid;
}

}  // namespace

bool is_known_to_be_valid(const Program& program) { return validity_of(program); }
void remember_as_valid(const Program& program) { validity_of(program) = true; }

std::atomic<u8>& remembered_launch_axes(const Program& program) {
  return static_cast<const FrozenData&>(program.data()).launch_axes;
}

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
  return {codes::trapped, "the kernel trapped: " + site.text + site.calls,
          "correct the input that the kernel rejects here; the buffers that it writes are now unspecified.",
          locate(site.position)};
}

}  // namespace lockstep
