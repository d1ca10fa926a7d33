#include "conform/programs/regions.h"

#include <algorithm>

namespace lockstep::conform {
namespace {

using Kind = Mode::Kind;
using Layout = Mode::Layout;

constexpr u32 tally_length = 11;

bool allows_atomics(Type element) { return is_integer(element) && size_of(element) >= 4; }

std::vector<Op> atomics(bool only_commutative) {
  std::vector<Op> ops;
  for (const OpInfo& op : op_table()) {
    if (op.group == OpGroup::Atomic && (op.is_commutative || !only_commutative)) ops.push_back(op.op);
  }
  return ops;
}

}  // namespace

Regions::Regions(Draft& draft, u32 invocations) : draft_(draft) {
  Random& random = draft.random;
  const auto random_element = [&] {
    return random.percent(55) ? random.pick(integer_types) : random.pick(element_types);
  };
  const auto length_for = [&](u32 owners) {
    if (random.percent(15)) return random.between(1, 9);
    const u32 length = owners * random.one_of({1U, 1U, 1U, 2U, 3U});
    return random.percent(50) ? length : std::max(length + random.below(9), 5U) - 4;
  };

  for (u32 count = random.between(1, 3); count > 0; --count) {
    const SymbolKind kind = random.one_of(
        {SymbolKind::Out, SymbolKind::Out, SymbolKind::InOut, SymbolKind::InOut, SymbolKind::Scratch});
    const Type type = random_element();
    const SymbolId buffer = add_result(kind, type, length_for(invocations));
    const bool is_partitioned = random.percent(20);
    add(buffer, is_partitioned ? Level::Group : Level::Grid, is_partitioned);
  }
  for (u32 count = random.one_of({0U, 0U, 1U, 1U, 2U}); count > 0; --count) {
    const Type type = random_element();
    const u32 length = std::min(length_for(draft.data.workgroup_invocations()), 1100U);
    add(draft.add_symbol("s", SymbolKind::Shared, type, length), Level::Group, false);
  }
  publish_readable();
}

SymbolId Regions::add_result(SymbolKind kind, Type type, u32 length) {
  if (kind == SymbolKind::InOut) return draft_.add_input(kind, random_values(type, length, 5, draft_.random));
  const SymbolId buffer = draft_.add_symbol("r", kind, type);
  draft_.data.symbols[buffer].size = size_from(Op::Const, length);
  return buffer;
}

void Regions::add(SymbolId symbol, Level scope, bool is_partitioned) {
  regions_.push_back({symbol, scope, is_partitioned});
  Mode mode = random_mode(regions_.back());
  if (mode.kind == Kind::ReadOnly) mode = {};
  modes_.push_back(mode);
}

Mode Regions::random_mode(const Region& region) {
  Random& random = draft_.random;
  const u32 choice = random.below(100);
  if (choice < 10) return {.kind = Kind::ReadOnly};
  if (choice < 18) return {.kind = Kind::Leader, .amount = random.one_of({0U, 0U, 0U, 1U, 33U})};
  if (choice < 23) return {.kind = Kind::Flag, .amount = random.between(1, 200)};
  if (choice < 55 && allows_atomics(draft_.symbol(region.symbol).type)) {
    if (choice < 46) {
      return {.kind = Kind::Accumulate,
              .atomic = random.percent(35) ? Op::AtomicAdd : random.pick(atomics(true))};
    }
    return {.kind = Kind::Claim,
            .atomic = random.one_of({Op::AtomicAdd, Op::AtomicAdd, Op::AtomicOr, Op::AtomicXor, Op::AtomicMax,
                                     Op::AtomicExchange, Op::AtomicCas}),
            .amount = random.between(1, 5)};
  }
  if (random.percent(35)) return {};
  if (region.is_partitioned) return {.layout = Layout::Rotated, .amount = random.between(1, 33)};
  return {.layout = random.one_of({Layout::Shifted, Layout::Shifted, Layout::Reversed, Layout::Swapped,
                                   Layout::Rotated, Layout::Interleaved, Layout::Planar}),
          .amount = random.one_of({1U, 1U, 2U, 3U, 4U})};
}

void Regions::publish_readable() {
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    std::erase(draft_.readable, regions_[i].symbol);
    if (modes_[i].kind == Kind::ReadOnly && !regions_[i].is_partitioned)
      draft_.readable.push_back(regions_[i].symbol);
  }
}

void Regions::barrier(Level scope, bool changes_modes) {
  draft_.emit(scope == Level::Grid ? Op::GridBarrier : Op::Barrier);
  for (std::size_t i = 0; changes_modes && i < regions_.size(); ++i) {
    if (regions_[i].scope < scope || draft_.random.percent(20)) continue;
    const bool was_written = modes_[i].kind != Kind::ReadOnly;
    modes_[i] =
        was_written && draft_.random.percent(60) ? Mode{.kind = Kind::ReadOnly} : random_mode(regions_[i]);
  }
  publish_readable();
}

void Regions::restore(const std::vector<Mode>& modes) {
  Level scope = Level::Varying;
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    if (modes_[i] != modes[i]) scope = std::min(scope, regions_[i].scope);
  }
  modes_ = modes;
  if (scope != Level::Varying) barrier(scope, false);
}

Term Regions::place(const Region& region, Term index) {
  if (!region.is_partitioned) return index;
  Term group = draft_.id(Op::GroupId);
  Term stride = draft_.id(Op::GroupCount);
  for (u32 axis = 1; axis < draft_.data.threads.axes.size(); ++axis) {
    group = draft_.emit(Op::Add, {group, draft_.emit(Op::Mul, {draft_.id(Op::GroupId, axis), stride})});
    if (axis == 1) stride = draft_.emit(Op::Mul, {stride, draft_.id(Op::GroupCount, 1)});
  }
  return draft_.emit(Op::Add, {draft_.apply(Op::Mul, group, draft_.data.workgroup_invocations()), index});
}

Term Regions::own_index(const Region& region, const Mode& mode) {
  Draft& d = draft_;
  const bool is_global = region.scope == Level::Grid;
  const Term own = is_global ? d.global_number() : d.local_number();
  const auto owners = [&] {
    return is_global ? d.invocation_count() : d.number(d.data.workgroup_invocations());
  };
  const auto slot = [&](u32 slots) {
    if (d.random.percent(60)) return d.number(d.random.below(slots));
    return d.apply(Op::Rem, d.index_like(Level::Varying), slots);
  };
  switch (mode.layout) {
    case Layout::Same: return place(region, own);
    case Layout::Shifted: return d.apply(mode.amount % 2 == 0 ? Op::Add : Op::Sub, own, mode.amount);
    case Layout::Reversed:
      return d.emit(Op::Sub, {d.apply(Op::Sub, d.length(region.symbol), mode.amount), own});
    case Layout::Swapped: return d.apply(Op::Xor, own, mode.amount);
    case Layout::Rotated:
      return place(region, d.emit(Op::Rem, {d.apply(Op::Add, own, mode.amount), owners()}));
    case Layout::Interleaved:
      return d.emit(Op::Add, {d.apply(Op::Mul, own, mode.amount + 1), slot(mode.amount + 1)});
    case Layout::Planar: break;
  }
  return d.emit(Op::Add, {d.emit(Op::Mul, {slot(3), owners()}), own});
}

Term Regions::any_index(const Region& region) {
  const Term index = draft_.index_into(region.symbol, Level::Varying);
  if (!region.is_partitioned) return index;
  return place(region, draft_.apply(Op::Rem, index, draft_.data.workgroup_invocations()));
}

Term Regions::any_atomic(SymbolId symbol, Term index) {
  Draft& d = draft_;
  const Op op = d.random.pick(atomics(false));
  if (op == Op::AtomicLoad) return d.emit(op, {index}, symbol);
  const Type type = d.symbol(symbol).type;
  const Term value = d.expression(type, Level::Varying, 1);
  if (op != Op::AtomicCas) return d.emit(op, {index, value}, symbol);
  const Term expected = d.emit(
      Op::Select, {d.condition(Level::Varying), d.emit(Op::Load, {index}, symbol), d.constant(type, 1)});
  return d.emit(op, {index, expected, value}, symbol);
}

std::optional<Term> Regions::exclusive_access(SymbolId symbol, Term index) {
  Draft& d = draft_;
  const Type element = d.symbol(symbol).type;
  const auto load = [&] { return d.emit(Op::Load, {index}, symbol, Type::Void, Level::Varying); };
  const u32 choice = d.random.below(100);
  if (choice < 35 && allows_atomics(element)) {
    const Term old = any_atomic(symbol, index);
    return old.type == Type::Void ? std::nullopt : std::optional(old);
  }
  if (choice >= 85) return load();

  const Level level = d.random.percent(15) ? Level::Grid : Level::Varying;
  Term value = d.expression(value_type(element), level, d.random.below(3));
  if (d.random.percent(40)) value = d.emit(Op::Add, {load(), value});
  // What was there before is read first but used last, so that a load which sinks below the store shows.
  const std::optional<Term> before = d.random.percent(25) ? std::optional(load()) : std::nullopt;
  d.emit(Op::Store, {index, value}, symbol);
  return before;
}

void Regions::claim(const Region& region, const Mode& mode) {
  // Whoever comes first, the old values of one element form the same multiset, and so the same tally.
  Draft& d = draft_;
  const Type type = d.symbol(region.symbol).type;
  const Term index = any_index(region);
  const Term old =
      mode.atomic == Op::AtomicCas
          ? d.emit(mode.atomic, {index, d.constant(type, 0), d.constant(type, mode.amount)}, region.symbol)
          : d.emit(mode.atomic, {index, d.constant(type, mode.amount)}, region.symbol);
  if (!tally_) tally_ = add_result(SymbolKind::Out, Type::U32, tally_length);
  const Term bin = d.apply(Op::Rem, d.emit(Op::Add, {d.fold(old), index}), tally_length);
  d.emit(Op::AtomicAdd, {bin, d.number(1)}, *tally_);
}

std::optional<Term> Regions::access() {
  Draft& d = draft_;
  const u32 chosen = d.random.below(regions_.size());
  const Region region = regions_[chosen];
  const Mode mode = modes_[chosen];
  const Type element = d.symbol(region.symbol).type;
  switch (mode.kind) {
    case Kind::Owned: return exclusive_access(region.symbol, own_index(region, mode));
    case Kind::Leader: {
      d.emit(Op::If, {d.apply(Op::Eq, region.scope == Level::Grid ? d.global_number() : d.local_number(),
                              mode.amount)});
      exclusive_access(region.symbol, any_index(region));
      d.emit(Op::End);
      break;
    }
    case Kind::ReadOnly: {
      const Term index = any_index(region);
      if (allows_atomics(element) && d.random.percent(15))
        return d.emit(Op::AtomicLoad, {index}, region.symbol);
      return region.is_partitioned ? d.emit(Op::Load, {index}, region.symbol) : d.load(region.symbol, index);
    }
    case Kind::Accumulate: {
      const Term index = any_index(region);
      const Term value =
          d.random.percent(25) ? d.constant(element, 1) : d.expression(element, Level::Varying, 1);
      d.emit(mode.atomic, {index, value}, region.symbol);
      break;
    }
    case Kind::Flag: {
      const Type type = value_type(element);
      d.emit(Op::Store, {any_index(region), d.constant(type, small_value(type, mode.amount))}, region.symbol);
      break;
    }
    case Kind::Claim: claim(region, mode); break;
  }
  return std::nullopt;
}

Term Regions::exchange_in_subgroup() {
  Draft& d = draft_;
  if (!mailbox_) mailbox_ = d.add_symbol("s", SymbolKind::Shared, Type::U32, d.data.workgroup_invocations());
  const Term own = d.local_number();
  d.emit(Op::Store, {own, d.expression(Type::U32, Level::Varying, 1)}, *mailbox_);
  d.emit(Op::SubgroupBarrier);

  // An absent lane may be writing its slot in another branch, so only present lanes are read.
  const Term present = d.emit(Op::Ballot, {d.constant(Type::Bool, 1)});
  const Term lane = d.id(Op::Lane);
  const Term peer = d.apply(Op::Xor, lane, d.random.between(1, 31));
  const Term is_present = d.apply(Op::Eq, d.apply(Op::And, d.emit(Op::Shr, {present, peer}), 1), 1);
  const Term slot =
      d.emit(Op::Add, {d.apply(Op::And, own, ~31U), d.emit(Op::Select, {is_present, peer, lane})});
  const Term value = d.emit(Op::Load, {slot}, *mailbox_);
  d.emit(Op::SubgroupBarrier);
  return value;
}

std::vector<Term> Regions::read_back(bool with_grid_barrier) {
  std::vector<Region> chosen;
  Level scope = Level::Group;
  for (const Region& region : regions_) {
    if (region.scope == Level::Grid ? !with_grid_barrier : draft_.symbol(region.symbol).is_result()) continue;
    chosen.push_back(region);
    scope = std::min(scope, region.scope);
  }
  if (!chosen.empty()) barrier(scope, false);
  std::vector<Term> seen;
  seen.reserve(chosen.size());
  for (const Region& region : chosen) {
    // Reading what another workgroup wrote shows a grid barrier that waits for too few.
    const Mode mode = region.scope == Level::Grid ? Mode{.layout = Layout::Reversed, .amount = 1} : Mode{};
    seen.push_back(draft_.emit(Op::Load, {own_index(region, mode)}, region.symbol));
  }
  return seen;
}

}  // namespace lockstep::conform
