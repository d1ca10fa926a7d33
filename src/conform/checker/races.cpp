#include "conform/checker/races.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "support/host_memory.h"

namespace lockstep::checker {
namespace {

using reference::for_each_lane;
using reference::LaneMask;

// Lists grow with the lines that touch an element, which would make a long kernel take quadratic time. So
// each access earns the walk of a few records. While the finder is in debt, all sites of a kind count as one
// past the first few records. Every element with a race is still found, though not every pair of lines.
constexpr i64 initial_credit = 1 << 24;
constexpr i64 credit_per_access = 7;
constexpr u32 other_sites_in_debt = 4;

// A site that races with itself on an element needs no more witnesses than this.
constexpr u32 most_rivals = 3;

bool is_store(Op op) { return op == Op::Store || op == Op::AtomicStore; }

}  // namespace

u64 length_of(const reference::Job& job, SymbolId symbol) {
  const Symbol& array = job.code.program.symbols()[symbol];
  return array.is_buffer() ? job.parameters[symbol].value : array.length;
}

u32 elements_touched(const Rows& rows, RowId access) {
  return rows.ops[access] == Op::LoadWide ? size_of(rows.types[access]) : 1;
}

RaceFinder::RaceFinder(const reference::Job& job)
    : program_(job.code.program.data()),
      sites_(program_.rows.size()),
      shadows_(program_.symbols.size()),
      credit_(initial_credit) {
  const Rows& rows = program_.rows;
  std::vector<bool> is_written(shadows_.size());
  std::vector<bool> has_plain_access(shadows_.size());
  std::map<std::tuple<u64, u32, u32, std::optional<Kind>>, RowId> firsts;
  for (RowId id = 0; id < rows.size(); ++id) {
    const Op op = rows.ops[id];
    // An accumulation takes effect only after the launch, and so races with nothing.
    if (!is_access(op) || is_accumulation(op)) continue;
    const bool is_atomic = info(op).group == OpGroup::Atomic;
    Kind kind = is_atomic ? Kind::AtomicUpdate : Kind::Load;
    if (op == Op::AtomicLoad) kind = Kind::AtomicLoad;
    if (is_store(op)) kind = is_atomic ? Kind::AtomicStore : Kind::Store;

    const u64 symbol = rows.immediates[id];
    const SourcePosition at = rows.positions[id];
    const auto first_row = [&](std::optional<Kind> of_kind) {
      return at.line == 0 ? id : firsts.try_emplace({symbol, at.file, at.line, of_kind}, id).first->second;
    };
    sites_[id] = {first_row(kind), first_row(std::nullopt), kind};
    if (writes_memory(op)) is_written[symbol] = true;
    if (!is_atomic) has_plain_access[symbol] = true;
  }

  for (SymbolId id = 0; id < shadows_.size(); ++id) {
    if (!is_written[id] || !has_plain_access[id] || program_.symbols[id].kind == SymbolKind::Local) continue;
    shadows_[id].length = length_of(job, id);
    shadows_[id].pages.resize(shadows_[id].length / page_size + 1);
  }
}

inline RaceFinder::Link& RaceFinder::Shadow::list_of(u64 index) {
  std::unique_ptr<Page>& page = pages[index / page_size];
  if (!page) page = std::make_unique<Page>();
  return (*page)[index % page_size];
}

void RaceFinder::barrier(const reference::Event& event) {
  if (program_.rows.ops[event.row] != Op::SubgroupBarrier) return;
  ++now_;
  if (event.lanes == ~LaneMask{0}) {
    last_full_barrier_ = now_;
    return;
  }
  std::array<u64, subgroup_size> known{};
  for_each_lane(event.lanes, [&](u32 lane) { known[lane] = now_; });
  for_each_lane(~event.lanes, [&](u32 absent) {
    for_each_lane(event.lanes,
                  [&](u32 lane) { known[absent] = std::max(known[absent], known_until_[lane][absent]); });
  });
  for_each_lane(event.lanes, [&](u32 lane) { known_until_[lane] = known; });
}

void RaceFinder::access(const reference::Event& event) {
  Shadow& shadow = shadows_[program_.rows.immediates[event.row]];
  if (shadow.length == 0) return;
  const Symbol& array = program_.symbol_of(event.row);
  const u64 forget_before = array.kind == SymbolKind::Shared ? phase_start_ : grid_phase_start_;
  const u32 elements = elements_touched(program_.rows, event.row);
  const bool has_value = is_store(program_.rows.ops[event.row]);

  // Scattered accesses wait for memory twice, so all lanes start their waits before any goes on.
  const auto in_bounds = [&](auto visit) {
    for_each_lane(event.lanes, [&](u32 lane) {
      if (event.indices[lane] < shadow.length) visit(shadow.list_of(event.indices[lane]));
    });
  };
  if (array.is_buffer()) {
    in_bounds([](const Link& list) { __builtin_prefetch(&list); });
    in_bounds([&](Link list) {
      if (list != 0) __builtin_prefetch(&record(list));
    });
  }

  Record access{
      .time = now_, .group = event.group, .first_place = event.first, .site = sites_[event.row].first};
  for_each_lane(event.lanes, [&](u32 lane) {
    access.lanes = 1U << lane;
    if (has_value) access.value = stored_bits(array.type, event.values[lane]);
    const u64 end = std::min(event.indices[lane] + elements, shadow.length);
    for (u64 index = event.indices[lane]; index < end; ++index)
      touch(shadow.list_of(index), access, index, forget_before);
  });
}

// A record covers another if every later access that is unordered with the other is unordered with it too. A
// foreign record covers the new access, and the new access covers what is ordered before it. Since equal
// stores do not race, a store is needless only under a cover with its value, or under two with different
// values.
void RaceFinder::touch(Link& list, const Record& access, u64 index, u64 forget_before) {
  const auto lane = static_cast<u32>(std::countr_zero(access.lanes));
  const Kind kind = sites_[access.site].kind;
  bool is_needless = false;
  const Record* foreign_cover = nullptr;
  bool has_second_cover = false;
  Record* twin = nullptr;
  RowId reported = no_row;
  u32 rivals = 0;
  u32 other_sites = 0;
  credit_ += credit_per_access;
  const u32 most_other_sites = credit_ > 0 ? ~u32{0} : other_sites_in_debt;

  for (Link* link = &list; *link != 0;) {
    Record& old = record(*link);
    if (old.time < forget_before) {
      remove(*link);
      continue;
    }
    --credit_;
    other_sites += old.site != access.site ? 1 : 0;
    const bool is_unrelated =
        old.site != access.site && (other_sites <= most_other_sites || sites_[old.site].kind != kind);
    if (is_unrelated && old.lanes == access.lanes && old.time >= turn_start_) {
      link = &old.next;  // The common case: this invocation, on another line.
      continue;
    }
    const LaneMask unordered = unordered_lanes(old, lane);
    if (unordered != 0 && conflicts(old, access)) {
      if (std::exchange(reported, sites_[old.site].first_of_line) != sites_[old.site].first_of_line)
        report(old, unordered, access, index);
      is_needless |= old.site == access.site && ++rivals >= most_rivals;
    }

    const bool has_same_value = old.value == access.value;
    if (is_unrelated) {
      // Neither covers the other.
    } else if (is_foreign(old)) {
      is_needless |= has_same_value || (foreign_cover != nullptr && foreign_cover->value != old.value);
      foreign_cover = &old;
    } else if (old.time == now_ && old.site == access.site && has_same_value) {
      twin = &old;
    } else if (has_same_value) {
      old.lanes = unordered;
    } else {
      // Of the stores that are ordered for all lanes, or are this lane's own, the newest covers the others.
      const LaneMask covered =
          old.time < std::max(phase_start_, last_full_barrier_) ? old.lanes : access.lanes;
      if ((old.lanes & covered) != 0 && std::exchange(has_second_cover, true)) old.lanes &= ~covered;
    }

    if (old.lanes == 0) {
      remove(*link);
    } else {
      link = &old.next;
    }
  }

  if (twin != nullptr) {
    twin->lanes |= access.lanes;
  } else if (!is_needless) {
    insert(list, access);
  }
}

// From another workgroup, or from another subgroup since the last barrier.
inline bool RaceFinder::is_foreign(const Record& old) const {
  return old.time < workgroup_start_ || (old.time >= phase_start_ && old.time < turn_start_);
}

inline LaneMask RaceFinder::unordered_lanes(const Record& old, u32 lane) const {
  if (is_foreign(old)) return old.lanes;
  if (old.time < std::max(phase_start_, last_full_barrier_)) return 0;
  LaneMask lanes = old.lanes & ~(1U << lane);
  if (old.time == now_) return lanes;
  for_each_lane(lanes, [&](u32 other) {
    if (old.time < known_until_[lane][other]) lanes ^= 1U << other;
  });
  return lanes;
}

inline bool RaceFinder::conflicts(const Record& a, const Record& b) const {
  const auto both = [&](auto... kinds) {
    return ((sites_[a.site].kind == kinds) || ...) && ((sites_[b.site].kind == kinds) || ...);
  };
  if (both(Kind::Load, Kind::AtomicLoad)) return false;
  if (both(Kind::AtomicLoad, Kind::AtomicStore, Kind::AtomicUpdate)) return false;
  return !both(Kind::Store, Kind::AtomicStore) || a.value != b.value;
}

void RaceFinder::report(const Record& old, LaneMask lanes, const Record& access, u64 index) {
  const std::pair<RowId, RowId> lines =
      std::minmax(sites_[old.site].first_of_line, sites_[access.site].first_of_line);
  if (latest_race_ == race_of_lines_.end() || latest_race_->first != lines)
    latest_race_ = race_of_lines_.try_emplace(lines, races_.size()).first;
  if (latest_race_->second == races_.size()) {
    races_.push_back({{old.site, old.group, old.first_place + std::countr_zero(lanes)},
                      {access.site, access.group, access.first_place + std::countr_zero(access.lanes)},
                      index});
  }
  ++races_[latest_race_->second].count;
}

void RaceFinder::insert(Link& list, const Record& access) {
  Link link = reusable_;
  if (link != 0) {
    reusable_ = record(link).next;
  } else {
    link = next_new_++;
    if (link == 0) throw std::bad_alloc();
    if (link / chunk_size == chunks_.size()) {
      constexpr u32 chunks_at_a_look = 512;
      if (chunks_.size() % chunks_at_a_look == chunks_at_a_look - 1)
        require_host_memory(sizeof(Record) * chunk_size * chunks_at_a_look);
      chunks_.push_back(std::make_unique_for_overwrite<Record[]>(chunk_size));
    }
  }
  record(link) = access;
  record(link).next = std::exchange(list, link);
}

void RaceFinder::remove(Link& link) {
  const Link removed = link;
  link = std::exchange(record(removed).next, reusable_);
  reusable_ = removed;
}

}  // namespace lockstep::checker
