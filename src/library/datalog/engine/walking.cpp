// The part of `Pipeline` that runs thin rounds in one invocation. walk.lk has the method.
#include <algorithm>

#include "library/datalog/engine/pipeline.h"

namespace lockstep::datalog {
namespace {

constexpr std::size_t most_levels = 3;

struct Level {
  Buffer<u32> code;
  AnyBuffer matches;
  Tables tables;
  LOCKSTEP_FIELDS(code, matches, tables)
};

struct Scan {
  u32 begin, end;
  bool reads_head;
  u32 most_waiting;
  LOCKSTEP_FIELDS(begin, end, reads_head, most_waiting)
};

struct Head {
  AnyBuffer rows;
  Buffer<u32> slots;
  u32 size;
  LOCKSTEP_FIELDS(rows, slots, size)
};

}  // namespace

// The kernel writes the head's rows and slots, so no later stage may read those.
bool Pipeline::can_walk() const {
  const RelationId head = rule_.head.relation;
  const auto suits = [&](const Stage& stage) {
    return (stage.end == Stage::End::Join || stage.end == Stage::End::Head) &&
           stage.code.registers <= few_registers && !stage.code.has_float_power &&
           std::ranges::count(stage.sets, head, &View::relation) == 0;
  };
  return consumer_ == nullptr && database_.relations[head].packed_column() == none &&
         stages_.size() <= most_levels && std::ranges::all_of(stages_, suits) &&
         database_.relations[rule_.atoms[delta_atom_].relation].own_log().first_kept() == 0;
}

u64 Pipeline::walk(u64 begin, u64 end) {
  Kernels& kernels = database_.kernels;
  const u32 budget = kernels.tuning().walk_items;
  Relation& head = database_.relations[rule_.head.relation];
  const Relation& scanned = database_.relations[rule_.atoms[delta_atom_].relation];
  const Buffer<u32> slots = head.slots_for(budget);
  Log& log = head.log();
  log.room(budget);

  u32 features = 0;
  const auto level = [&](u32 i) -> Level {
    if (i >= stages_.size()) return {{}, kernels.no_words(), tables_of({})};
    Level made{codes_[i]->words, kernels.no_words(), tables_of(stages_[i])};
    if (i > 0 && stages_[i].matched) made.matches = matches_of(*stages_[i].matched);
    if (i == 0 && &scanned != &head) made.matches = scanned.own_log().rows(0, end);
    features |= Kernels::features_for(
        stages_[i].code, made.tables.a.form != Form::Hashed || made.tables.b.form != Form::Hashed);
    return made;
  };
  const std::array levels = {level(0), level(1), level(2)};
  const auto most_waiting =
      static_cast<u32>(may_run_ahead && &scanned == &head ? kernels.tuning().thin_rows : 0);
  kernels.record(
      kernels.get("walk.lk", "walk", {static_cast<u32>(stages_.size()), few_registers, features}),
      {{"first", levels[0]},
       {"second", levels[1]},
       {"third", levels[2]},
       {"scan", Scan{static_cast<u32>(begin), static_cast<u32>(end), &scanned == &head, most_waiting}},
       {"head", Head{log.rows(0, log.size() + budget), slots, static_cast<u32>(log.size())}},
       {"budget", budget},
       {"tally", kernels.tally()}});
  const Tally tally = kernels.submit_for_tally();
  log.grow((tally[0] >> 32) - log.size());
  supervisor_.after_launch(budget - tally[1]);
  return static_cast<u32>(tally[0]);
}

}  // namespace lockstep::datalog
