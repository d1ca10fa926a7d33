#include "lower/grid_split_state.h"

#include <algorithm>

namespace lockstep::lower {
namespace {

SymbolId add_parameter(ProgramData& program, std::string name, SymbolKind kind) {
  while (std::ranges::count(program.symbols, name, &Symbol::name) != 0) name += '_';
  return program.add_symbol({.name = std::move(name), .kind = kind, .type = Type::U32});
}

}  // namespace

SplitState::SplitState(const SplitPlan& plan, ProgramData& out)
    : plan_(plan),
      out_(out),
      state_(add_parameter(out, "split_state", SymbolKind::InOut)),
      record_(plan.layout.group_words, no_row) {
  launch_ = out_.append(Op::Scalar, {}, add_parameter(out, "split_launch", SymbolKind::Scalar));
  locate_invocation();
  begin_launch();
}

void SplitState::locate_invocation() {
  RowId group = word(0);
  RowId groups = word(1);
  local_id_ = word(0);
  for (const u64 axis : {2, 1, 0}) {
    const RowId count = out_.append(Op::GroupCount, {}, axis);
    group = multiply_add(group, count, out_.append(Op::GroupId, {}, axis));
    groups = out_.append(Op::Mul, {groups, count});
    if (out_.workgroup[axis] == 1) continue;
    local_id_ = multiply_add(local_id_, word(out_.workgroup[axis]), out_.append(Op::LocalId, {}, axis));
  }
  const RowId size = word(out_.workgroup_invocations());
  const RowId header = word(SplitLayout::header_words);
  invocations_ = out_.append(Op::Mul, {groups, size});
  column_start_ = out_.append(Op::Add, {multiply_add(group, size, header), local_id_});
  const RowId records = multiply_add(invocations_, word(plan_.layout.invocation_words), header);
  record_start_ = multiply_add(group, word(plan_.layout.group_words), records);
}

// The record is read before the barrier here, and written only after it. Invocations that have returned still
// help.
void SplitState::begin_launch() {
  return_if(out_.append(Op::Ne, {load(shared_index(group_word::next_launch)), launch_}));
  resumed_barrier_ = load(shared_index(group_word::barrier));
  for (RowId id = 0; id < plan_.rows.size(); ++id) {
    const std::optional<SplitPlan::KeptValue>& kept = plan_.kept_values[id];
    for (u32 i = 0; kept && kept->is_shared && i < words_of(plan_.rows.types[id]); ++i) {
      if (record_[kept->words[i]] == no_row) record_[kept->words[i]] = load(shared_index(kept->words[i]));
    }
  }
  for (const SplitPlan::KeptSymbol& kept : plan_.kept_shared) {
    move_array(Direction::Restore, kept.symbol, {shared_index(kept.first_word), word(1)}, local_id_,
               word(out_.workgroup_invocations()));
  }
  if (plan_.returned_word && !plan_.kept_shared.empty()) store(shared_index(group_word::living), word(0));
  out_.append(Op::Barrier);
  if (plan_.returned_word) return_if(decode(Type::Bool, {load(private_index(*plan_.returned_word))}));
}

// A GPU would queue the stores of all its threads to that one word.
void SplitState::store_once(RowId index, RowId value) {
  if (plan_.returned_word) return store(index, value);
  out_.append(Op::If, {out_.append(Op::Eq, {local_id_, word(0)})});
  store(index, value);
  out_.append(Op::End);
}

void SplitState::return_if(RowId condition) {
  out_.append(Op::If, {condition});
  out_.append(Op::Return);
  out_.append(Op::End);
}

RowId SplitState::stride_term(RowId source) {
  const Type type = plan_.rows.types[source];
  RowId position = out_.append(Op::LocalId);
  if (type != Type::U32) position = out_.append(Op::Convert, {position}, 0, type);
  return out_.append(Op::Mul, {position, out_.append_constant(type, plan_.shapes.values[source].stride)});
}

RowId SplitState::placeholder(RowId source) {
  const bool has_stride = plan_.shapes.values[source].stride != 0;
  return has_stride ? stride_term(source) : out_.append_constant(plan_.rows.types[source], 0);
}

RowId SplitState::restore(RowId source) {
  const Type type = plan_.rows.types[source];
  const SplitPlan::KeptValue& kept = plan_.kept_values[source].value();
  Words words{};
  for (u32 i = 0; i < words_of(type); ++i) {
    words[i] = kept.is_shared ? record_[kept.words[i]] : load(private_index(kept.words[i]));
  }
  RowId value = decode(type, words);
  const Shape shape = plan_.shapes.values[source];
  if (!kept.is_shared || !is_integer(type)) return value;
  if (shape.zero_bits != 0) {
    const u64 mask = shape.zero_bits < 64 ? ~u64{0} << shape.zero_bits : 0;
    value = out_.append(Op::And, {value, out_.append_constant(type, mask)});
  }
  return shape.stride != 0 ? out_.append(Op::Add, {value, stride_term(source)}) : value;
}

void SplitState::save(RowId source, RowId value) {
  const SplitPlan::KeptValue& kept = plan_.kept_values[source].value();
  if (kept.is_shared && plan_.shapes.values[source].stride != 0)
    value = out_.append(Op::Sub, {value, stride_term(source)});
  const Words words = encode(value);
  for (u32 i = 0; i < words_of(plan_.rows.types[source]); ++i) {
    kept.is_shared ? store_once(shared_index(kept.words[i]), words[i])
                   : store(private_index(kept.words[i]), words[i]);
  }
}

SplitState::Words SplitState::encode(RowId value) {
  const Type type = out_.rows.types[value];
  if (type == Type::Bool) return {out_.append(Op::Convert, {value}, 0, Type::U32)};
  const RowId bits =
      type == unsigned_type(type) ? value : out_.append(Op::Bitcast, {value}, 0, unsigned_type(type));
  if (words_of(type) == 1) return {bits};
  return {out_.append(Op::Convert, {bits}, 0, Type::U32),
          out_.append(Op::Convert, {out_.append(Op::Shr, {bits, word(32)})}, 0, Type::U32)};
}

RowId SplitState::decode(Type type, Words words) {
  if (type == Type::Bool) return out_.append(Op::Ne, {words[0], word(0)});
  RowId bits = words[0];
  if (words_of(type) == 2) {
    const RowId high = out_.append(Op::Shl, {out_.append(Op::Convert, {words[1]}, 0, Type::U64), word(32)});
    bits = out_.append(Op::Or, {high, out_.append(Op::Convert, {words[0]}, 0, Type::U64)});
  }
  return type == unsigned_type(type) ? bits : out_.append(Op::Bitcast, {bits}, 0, type);
}

// A variable counts as one element.
void SplitState::move_element(Direction direction, SymbolId symbol, Place place, RowId element) {
  const Type type = value_type(out_.symbols[symbol].type);
  const bool is_array = out_.symbols[symbol].is_array();
  Words words{};
  if (direction == Direction::Save) {
    words = encode(is_array ? out_.append(Op::Load, {element}, symbol) : out_.append(Op::Get, {}, symbol));
  }
  for (u32 i = 0; i < words_of(type); ++i) {
    const RowId index =
        multiply_add(multiply_add(element, word(words_of(type)), word(i)), place.step, place.first);
    if (direction == Direction::Save) {
      store(index, words[i]);
    } else {
      words[i] = load(index);
    }
  }
  if (direction == Direction::Save) return;
  if (is_array) {
    out_.append(Op::Store, {element, decode(type, words)}, symbol);
  } else {
    out_.append(Op::Set, {decode(type, words)}, symbol);
  }
}

void SplitState::move_array(Direction direction, SymbolId array, Place place, RowId first, RowId step) {
  const SymbolId cursor = out_.add_symbol({.kind = SymbolKind::Variable, .type = Type::U32});
  out_.append(Op::Declare, {first}, cursor);
  out_.append(Op::Loop);
  const RowId element = out_.append(Op::Get, {}, cursor);
  out_.append(Op::If, {out_.append(Op::Ge, {element, word(out_.symbols[array].length)})});
  out_.append(Op::Break);
  out_.append(Op::End);
  move_element(direction, array, place, element);
  out_.append(Op::Set, {out_.append(Op::Add, {element, step})}, cursor);
  out_.append(Op::End);
}

void SplitState::move_private(Direction direction, RowId barrier) {
  for (const SplitPlan::KeptSymbol& kept : plan_.kept_private) {
    if (!kept.is_live_at(barrier)) continue;
    const Place place{private_index(kept.first_word), invocations_};
    if (out_.symbols[kept.symbol].is_array()) {
      move_array(direction, kept.symbol, place, word(0), word(1));
    } else {
      move_element(direction, kept.symbol, place, word(0));
    }
  }
}

void SplitState::save_shared(RowId barrier) {
  const auto is_live = [&](const SplitPlan::KeptSymbol& kept) { return kept.is_live_at(barrier); };
  if (std::ranges::none_of(plan_.kept_shared, is_live)) return;
  // Where some invocations may have returned, the others number themselves afresh.
  const RowId living = shared_index(group_word::living);
  const RowId rank = plan_.returned_word ? out_.append(Op::AtomicAdd, {living, word(1)}, state_) : local_id_;
  out_.append(Op::Barrier);
  // A race that parts the workgroup must not make a loop that never ends.
  const RowId helpers = plan_.returned_word ? out_.append(Op::Max, {load(living), word(1)})
                                            : word(out_.workgroup_invocations());
  for (const SplitPlan::KeptSymbol& kept : plan_.kept_shared) {
    if (is_live(kept))
      move_array(Direction::Save, kept.symbol, {shared_index(kept.first_word), word(1)}, rank, helpers);
  }
}

void SplitState::stop_at(RowId barrier) {
  move_private(Direction::Save, barrier);
  save_shared(barrier);
  const RowId next_launch = out_.append(Op::Add, {launch_, word(1)});
  store_once(shared_index(group_word::barrier), word(plan_.barriers_before[barrier] + 1));
  store_once(shared_index(group_word::next_launch), next_launch);
  store_once(word(0), next_launch);
}

void SplitState::resume_at(RowId barrier) { move_private(Direction::Restore, barrier); }

void SplitState::note_return() { store(private_index(plan_.returned_word.value()), word(1)); }

}  // namespace lockstep::lower
