#include "library/datalog/engine/pipeline.h"

#include <algorithm>
#include <bit>

#include "library/datalog/codes.h"
#include "library/datalog/engine/planning.h"
#include "library/datalog/engine/totals.h"

namespace lockstep::datalog {
namespace {

using End = Stage::End;

/// A frame with so many matches is likely to stay in the cached part of a matrix.
constexpr u64 long_run = 8;

}  // namespace

bool Pipeline::has_nothing_to_read() const {
  if (delta_atom_ != none && !database_.relations[rule_.atoms[delta_atom_].relation].has_delta()) return true;
  return std::ranges::any_of(rule_.atoms, [&](const Atom& atom) {
    return !atom.is_negated && database_.relations[atom.relation].published() == 0;
  });
}

void Pipeline::plan_if_stale() {
  bool is_stale = stages_.empty();
  planned_for_.resize(rule_.atoms.size() + 1);
  for (u32 i = 0; i <= rule_.atoms.size(); ++i) {
    const Atom& atom = i < rule_.atoms.size() ? rule_.atoms[i] : rule_.head;
    if (atom.relation == none) continue;
    const Relation& relation = database_.relations[atom.relation];
    const u32 bits =
        atom.is_negated || &atom == &rule_.head ? 0 : static_cast<u32>(std::bit_width(relation.published()));
    // The size of the delta's relation matters less, and only for the packing.
    const std::pair now(i == delta_atom_ ? bits / 4 : bits, relation.packed_column());
    is_stale |= std::exchange(planned_for_[i], now) != now;
  }
  if (!is_stale) return;
  std::vector<Stage> stages = plan_rule(database_, supervisor_, rule_, delta_atom_);
  // Frames that have been seen stay so as long as they mean the same.
  const auto is_same = [](const Stage& a, const Stage& b) {
    return a.code.words == b.code.words && a.matched == b.matched && a.sets == b.sets && a.index == b.index;
  };
  if (!std::ranges::equal(stages, stages_, is_same)) seen_.clear();
  stages_ = std::move(stages);
  codes_.clear();
  for (const Stage& stage : stages_) codes_.push_back(&database_.kernels.load(stage.code));
}

Set Pipeline::set_of(const View& view) {
  Relation& relation = database_.relations[view.relation];
  if (view.form == View::Form::Totals) return {{}, relation.totals.rows(0, relation.totals.size())};
  if (view.form == View::Form::Set) return relation.set(view.packed);
  if (view.form == View::Form::Sorted) return relation.sorted(view);
  return {{},
          database_.kernels.no_words(),
          {},
          static_cast<u32>(std::min<u64>(relation.log(view.packed).published(), none))};
}

Tables Pipeline::tables_of(const Stage& stage) {
  const AnyBuffer& nothing = database_.kernels.no_words();
  const auto set = [&](u32 i) { return i < stage.sets.size() ? set_of(stage.sets[i]) : Set{{}, nothing}; };
  IndexTable index =
      stage.index
          ? database_.relations[stage.index->relation].log(stage.index->packed).index(*stage.index).table()
          : IndexTable{{}, nothing};
  return {set(0), set(1), std::move(index), database_.record_words()};
}

AnyBuffer Pipeline::matches_of(const View& view) {
  Relation& relation = database_.relations[view.relation];
  if (view.form == View::Form::Sorted) return relation.sorted(view).rows;
  Log& log = relation.log(view.packed);
  return view.form == View::Form::Index ? log.index(view).buckets() : log.rows(0, log.published());
}

Pipeline::Input Pipeline::frames_input(const AnyBuffer& frames, u64 count) const {
  return {{database_.kernels.no_words(), {}, {}, frames}, count};
}

std::optional<Sink> Pipeline::direct_sink(u32 stage, const Input& input, u32 count) {
  const Stage& plan = stages_[stage];
  if (plan.end != End::Head || consumer_ != nullptr) return std::nullopt;
  Relation& head = database_.relations[rule_.head.relation];
  if (head.is_due_for_review() && !has_distinct_results && !keeps_head_form_) {
    supervisor_.review(rule_.head.relation);
    is_outdated_ = head.matrix() != nullptr;
  }
  // One launch cannot both read a buffer as a table and write it.
  if (is_outdated_ || std::ranges::count(plan.sets, rule_.head.relation, &View::relation) != 0)
    return std::nullopt;
  if (head.matrix() != nullptr)
    return head.matrix()->direct_sink(
        count, !input.source.offsets.empty() && input.items >= long_run * input.source.offsets.size());
  if (has_distinct_results && !head.has_hash_set()) return Sink{head.log().room(count)};
  return std::nullopt;
}

Sink Pipeline::scratch_sink(u32 stage, u32 count) {
  const Stage& plan = stages_[stage];
  kit::ScratchPool& scratch = database_.kernels.scratch();
  const std::size_t slot = static_cast<std::size_t>(Scratch::Stages) + 3 * stage;
  const u32 joined = plan.end == End::Join ? count : 0;
  return {scratch.take(slot, database_.kernels.word_type(), u64{count} * plan.code.output_width()),
          scratch.take<u64>(slot + 1, joined), scratch.take<u32>(slot + 2, joined)};
}

Tally Pipeline::launch(LoadedCode& code, const Tables& tables, const Source& source, u32 count,
                       const Sink& sink) {
  Kernels& kernels = database_.kernels;
  kernels.record(kernels.kernel_for(code, count, tables, sink), {{"code", code.words},
                                                                 {"source", source},
                                                                 {"count", count},
                                                                 {"tables", tables},
                                                                 {"sink", sink},
                                                                 {"tally", kernels.tally()}});
  return kernels.submit_for_tally();
}

// The frames of a batch should not take more memory than the relations do.
u64 Pipeline::batch_size() const {
  constexpr u64 tuples_for_an_item = 64;
  const Tuning& tuning = database_.kernels.tuning();
  u64 tuples = rule_.head.relation == none ? 0 : database_.relations[rule_.head.relation].size();
  for (const Atom& atom : rule_.atoms) tuples += database_.relations[atom.relation].size();
  return std::min<u64>(std::max<u64>(tuples / tuples_for_an_item, tuning.least_batch), tuning.batch);
}

void Pipeline::feed(u32 stage, const Input& input) {
  // Wide frames take smaller batches, so that a batch's memory has a bound.
  u64 batch = std::max<u64>(batch_size() / std::max(stages_[stage].code.output_width() / 4, 1U), 1);
  for (u64 first = 0; first < input.items;) {
    const auto count = static_cast<u32>(std::min(batch, input.items - first));
    const std::optional<Sink> direct = direct_sink(stage, input, count);
    if (is_outdated_) return;
    const Sink sink = direct ? *direct : scratch_sink(stage, count);
    Source source = input.source;
    source.first = first;
    if (stage > 0 && stages_[stage].matched) source.matches = matches_of(*stages_[stage].matched);
    const Tally tally = launch(*codes_[stage], tables_of(stages_[stage]), source, count, sink);
    if (tally[1] != 0) {
      if (count == 1) {
        throw Error(codes::datalog_limit, "a `range` of this rule has 2^32 values or more",
                    "narrow it, or give it a longer step.", database_.core.clauses[rule_.clause]);
      }
      batch = count / 2;
      continue;
    }
    first += count;
    supervisor_.after_launch(count);
    if (!direct) {
      if (tally[0] != 0) pass_on(stage, sink, tally);
    } else if (Relation& head = database_.relations[rule_.head.relation]; head.matrix() != nullptr) {
      head.matrix()->count_merged(tally);
    } else {
      head.log().grow(tally[0] >> match_bits);
    }
  }
}

void Pipeline::pass_on(u32 stage, const Sink& sink, const Tally& tally) {
  const Stage& plan = stages_[stage];
  const u64 count = tally[0] >> match_bits;
  const u32 width = plan.code.output_width();
  const AnyBuffer frames = width == 0 ? sink.frames : sink.frames.slice(0, count * width);
  if (plan.end == End::Join) {
    const Source source{frames, sink.offsets.slice(0, count), sink.starts.slice(0, count),
                        database_.kernels.no_words()};
    feed(stage + 1, {source, tally[0] - (count << match_bits)});
  } else if (plan.end == End::Frames) {
    feed(stage + 1, frames_input(frames, count));
  } else if (plan.end == End::Distinct) {
    const auto find_box = [this, stage] { return supervisor_.box_of(rule_, stages_[stage].live); };
    seen_.try_emplace(stage, database_.kernels, plan, find_box)
        .first->second.add(frames, count, feeder(stage + 1));
  } else if (plan.end == End::HostCall && !makes_values(rule_.operations[plan.subject])) {
    call_host(stage, frames, count);
  } else if (plan.end != End::Head) {
    if (!waiting_) waiting_.emplace(stage, RowStore(database_.kernels, width));
    waiting_->second.append(frames, count);
  } else if (consumer_ != nullptr) {
    (*consumer_)(frames, count);
  } else {
    Relation& head = database_.relations[rule_.head.relation];
    head.matrix() != nullptr ? head.matrix()->merge(frames, count) : head.insert(frames, count);
  }
}

Consumer Pipeline::feeder(u32 stage) {
  return [this, stage](const AnyBuffer& frames, u64 count) { feed(stage, frames_input(frames, count)); };
}

void Pipeline::call_host(u32 stage, const AnyBuffer& frames, u64 count) {
  Kernels& kernels = database_.kernels;
  const Tuples results = database_.host.apply(rule_.operations[stages_[stage].subject],
                                              {Words(frames), count}, stages_[stage].code.output_width());
  const AnyBuffer shared =
      results.words.size() == 0 ? kernels.no_words() : kit::share(kernels.device(), results.words.span());
  feed(stage + 1, frames_input(shared, results.count));
}

void Pipeline::compute_groups(const Aggregate& aggregate, const AnyBuffer& frames, u64 count, u32 width) {
  Kernels& kernels = database_.kernels;
  Relation& groups = database_.relations[aggregate.groups];
  LoadedCode& keys_alone = kernels.load(projection(width, groups.arity()));
  for (u64 first = 0; first < count; first += kernels.tuning().batch) {
    const auto part = static_cast<u32>(std::min<u64>(count - first, kernels.tuning().batch));
    const AnyBuffer keys =
        kernels.scratch().take(Scratch::Projected, kernels.word_type(), u64{part} * groups.arity());
    launch(keys_alone, tables_of({}), {kernels.no_words(), {}, {}, frames, first}, part, {keys});
    groups.insert(keys, part);
  }
  groups.begin_round();
  groups.publish();
  if (!groups.has_delta()) return;

  // While all groups are new, the planner may start from any atom.
  const auto run_inner = [&](const Rule& rule, const Consumer* consumer) {
    const u32 delta = &rule == aggregate.rules.data() && groups.delta_begin() > 0 ? 0 : none;
    std::unique_ptr<Pipeline>& inner = inner_[{&rule, delta}];
    if (!inner) inner = std::make_unique<Pipeline>(database_, supervisor_, rule, delta);
    inner->run(consumer);
  };
  Relation* distinct =
      aggregate.rules.size() > 1 ? &database_.relations[aggregate.rules[0].head.relation] : nullptr;
  if (distinct != nullptr) {
    run_inner(aggregate.rules[0], nullptr);
    distinct->publish();
  }
  Totals totals(kernels, aggregate, groups);
  const Consumer add = [&](const AnyBuffer& values, u64 value_count) { totals.add(values, value_count); };
  run_inner(aggregate.rules.back(), &add);
  totals.finish();
  if (distinct != nullptr) distinct->clear();
}

void Pipeline::scan() {
  if (!stages_[0].matched) return feed(0, frames_input(database_.kernels.no_words(), 1));
  Relation& scanned = database_.relations[stages_[0].matched->relation];
  if (delta_atom_ == none && scanned.own_log().first_kept() > 0) return scanned.list(feeder(0));
  const Tuning& tuning = database_.kernels.tuning();
  if (std::exchange(walked_form_, scanned.form_changes()) != scanned.form_changes()) walked_rows_ = 0;
  const u64 end = scanned.own_log().published();
  u64 begin = delta_atom_ == none ? 0 : std::clamp(walked_rows_, scanned.own_log().delta_begin(), end);
  const bool is_thin = delta_atom_ != none && end - begin <= tuning.thin_rows;
  if (is_thin && begin < end && ++thin_rounds_ > tuning.thin_rounds && can_walk()) {
    begin = walked_rows_ = walk(begin, end);
    if (begin < end) thin_rounds_ = tuning.thin_rounds - tuning.thin_rounds / 8;
    if (walked_rows_ <= end) walked_rows_ = 0;
  }
  if (begin < end) feed(0, frames_input(scanned.own_log().rows(begin, end), end - begin));
}

// The frames that wait are always those of the earliest stage that has not had all of its own.
void Pipeline::drain() {
  while (!is_outdated_) {
    for (auto& [stage, seen] : seen_) seen.flush(feeder(stage + 1));
    if (!waiting_) return;
    const auto [stage, store] = *std::exchange(waiting_, std::nullopt);
    const AnyBuffer frames = store.rows(0, store.size());
    if (stages_[stage].end == End::HostCall) {
      call_host(stage, frames, store.size());
    } else {
      compute_groups(rule_.aggregates[stages_[stage].subject], frames, store.size(), store.width());
      feed(stage + 1, frames_input(frames, store.size()));
    }
  }
}

// A few tuples are not worth a large index. The rule can start from the large relation instead, and index the
// small ones, until it has done so for as long as the index would have taken.
bool Pipeline::is_cheaper_in_full() {
  constexpr u32 scans_of_an_index = 8;
  if (!may_run_ahead || full_runs_ == scans_of_an_index) return false;
  // A matrix may have only its delta at hand.
  if (database_.relations[rule_.atoms[delta_atom_].relation].matrix() != nullptr) return false;
  plan_if_stale();
  const u64 few = 64 * database_.relations[rule_.atoms[delta_atom_].relation].published() +
                  16 * database_.kernels.tuning().matrix_rows;
  const bool needs_large_index = std::ranges::any_of(stages_, [&](const Stage& stage) {
    return stage.index && database_.relations[stage.index->relation].unprepared_rows(stage.index->key) > few;
  });
  full_runs_ = needs_large_index ? full_runs_ + 1 : scans_of_an_index;
  return needs_large_index;
}

void Pipeline::run(const Consumer* consumer) {
  if (has_nothing_to_read()) return;
  if (is_cheaper_in_full()) {
    Pipeline full(database_, supervisor_, rule_);
    full.keeps_head_form_ = true;
    return full.run(consumer);
  }
  consumer_ = consumer;
  do {
    is_outdated_ = false;
    waiting_.reset();
    plan_if_stale();
    scan();
    drain();
    if (is_outdated_ || !remembers_frames) seen_.clear();
  } while (is_outdated_);
}

}  // namespace lockstep::datalog
