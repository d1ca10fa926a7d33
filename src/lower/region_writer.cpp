#include "lower/region_writer.h"

#include <algorithm>

#include "ir/ssa.h"
#include "lower/bounds.h"
#include "lower/workgroups.h"

namespace lockstep::lower {
namespace {

bool tells_invocations_apart(Op op) {
  const OpGroup group = info(op).group;
  return op == Op::LocalId || op == Op::GlobalId || op == Op::Lane || group == OpGroup::Atomic ||
         group == OpGroup::Subgroup;
}

}  // namespace

RegionWriter::RegionWriter(const ProgramData& program, const Shapes& shapes, const Homes& homes,
                           const ProgramData& skeleton)
    : in_(program), shapes_(shapes), homes_(homes), skeleton_(skeleton), out_(region_.code) {
  out_.workgroup = program.workgroup;
}

void RegionWriter::restore_operands(RowId begin, RowId end) {
  for (RowId id = begin; id < end; ++id) {
    const Row row = in_.rows[id];
    for (std::size_t i = 0; i < row.operand_count(); ++i) {
      if (row.operands[i] < begin) restore(row.operands[i]);
    }
  }
}

// Only small expressions are recomputed, which bounds the recursion.
RowId RegionWriter::restore(RowId id) {
  if (const auto found = new_row_.find(id); found != new_row_.end()) return found->second;
  const Row row = in_.rows[id];
  if (!homes_.is_recomputed[id])
    return new_row_[id] = load(homes_.of_value[id], row.type, shapes_.values[id].stride);
  for (std::size_t i = 0; i < row.operand_count(); ++i) restore(row.operands[i]);
  return append_translated(id);
}

void RegionWriter::copy(RowId id) {
  const Row row = in_.rows[id];
  const SymbolId variable_home =
      info(row.op).group == OpGroup::Variable ? homes_.of_variable[row.symbol()] : no_home;
  if (variable_home == no_home) {
    append_translated(id);
  } else if (row.op == Op::Get) {
    new_row_[id] = load(variable_home, row.type, homes_.variable_stride[row.symbol()]);
  } else {
    store(variable_home, new_row_.at(row.operands[0]), homes_.variable_stride[row.symbol()], 0);
  }

  const SymbolId home = homes_.of_value[id];
  if (home == no_home || home == variable_home) return;
  if (skeleton_.symbols[home].kind == SymbolKind::Scalar) {
    uniform_values_.push_back(id);
  } else {
    store(home, new_row_.at(id), 0, mark::unmasked);
  }
}

RowId RegionWriter::append_translated(RowId id) {
  Row row = in_.rows[id];
  for (std::size_t i = 0; i < row.operand_count(); ++i) row.operands[i] = new_row_.at(row.operands[i]);
  if (info(row.op).has_symbol) row.immediate = local(row.symbol());
  return new_row_[id] = out_.rows.append(row, in_.rows.positions[id], in_.rows.marks[id]);
}

void RegionWriter::wait(u32 target) {
  store(homes_.waiting, out_.append_constant(Type::U32, target), 0, 0);
  out_.append(Op::Return);
}

void RegionWriter::wake(u32 target) {
  const RowId waiting = load(homes_.waiting, Type::U32, 0);
  const RowId is_woken = out_.append(Op::Eq, {waiting, out_.append_constant(Type::U32, target)});
  store(homes_.waiting, out_.append(Op::Select, {is_woken, out_.append_constant(Type::U32, 0), waiting}), 0,
        0);
}

void RegionWriter::skip_waiting_invocations() {
  out_.append(Op::If, {is_waiting(out_)});
  out_.append(Op::Return);
  out_.append(Op::End);
}

RowId RegionWriter::is_waiting(ProgramData& code) {
  const RowId waiting =
      code.append(Op::Load, {code.append(Op::LocalId, {}, linear_axis)}, local(homes_.waiting));
  code.rows.marks[waiting] = mark::in_bounds;
  return code.append(Op::Ne, {waiting, code.append_constant(Type::U32, 0)});
}

void RegionWriter::note_running() { store(homes_.any_running, out_.append_constant(Type::Bool, 1), 0, 0); }

void RegionWriter::save_uniform_values() {
  for (const RowId id : uniform_values_)
    store(homes_.of_value[id], new_row_.at(id), shapes_.values[id].stride, 0);
}

std::optional<Region<Ssa>> RegionWriter::finish(bool some_may_be_waiting) {
  out_ = remove_dead_rows(out_);
  if (out_.rows.size() == 0) return std::nullopt;
  region_.runs_once = std::none_of(out_.rows.ops.begin(), out_.rows.ops.end(), tells_invocations_apart) &&
                      std::none_of(out_.symbols.begin(), out_.symbols.end(),
                                   [](const Symbol& symbol) { return symbol.kind == SymbolKind::Local; });
  if (some_may_be_waiting && !region_.runs_once) {
    local(homes_.waiting);
    out_ = return_first_if(out_, [&](ProgramData& code) { return is_waiting(code); });
  }
  return std::move(region_);
}

SymbolId RegionWriter::local(SymbolId symbol) {
  const auto [entry, is_new] = new_symbol_.try_emplace(symbol, out_.symbols.size());
  if (is_new) {
    const Symbol& origin = skeleton_.symbols[symbol];
    out_.add_symbol({.kind = origin.kind,
                     .type = origin.type,
                     .length = origin.length,
                     .may_have_copies = origin.may_have_copies});
    region_.origin.push_back(symbol);
  }
  return entry->second;
}

RowId RegionWriter::load(SymbolId home, Type type, u64 stride) {
  if (skeleton_.symbols[home].kind == SymbolKind::Scalar) {
    const RowId base = out_.append(Op::Scalar, {}, local(home));
    return stride == 0 ? base : out_.append(Op::Add, {base, position_term(type, stride)});
  }
  const RowId value = out_.append(Op::Load, {out_.append(Op::LocalId, {}, linear_axis)}, local(home));
  out_.rows.marks[value] = mark::in_bounds;
  return type == Type::Bool ? out_.append(Op::Convert, {value}, 0, Type::Bool) : value;
}

void RegionWriter::store(SymbolId home, RowId value, u64 stride, u8 marks) {
  const Type type = out_.rows.types[value];
  if (skeleton_.symbols[home].kind == SymbolKind::Scalar) {
    out_.append(Op::Set, {stride == 0 ? value : out_.append(Op::Sub, {value, position_term(type, stride)})},
                local(home));
    return;
  }
  if (type == Type::Bool) value = out_.append(Op::Convert, {value}, 0, Type::U32);
  const RowId stored =
      out_.append(Op::Store, {out_.append(Op::LocalId, {}, linear_axis), value}, local(home));
  out_.rows.marks[stored] = mark::in_bounds | marks;
}

RowId RegionWriter::position_term(Type type, u64 stride) {
  const RowId position = out_.append(Op::Convert, {out_.append(Op::LocalId)}, 0, type);
  return out_.append(Op::Mul, {position, out_.append_constant(type, stride)});
}

}  // namespace lockstep::lower
