#include "library/datalog/engine/pipeline.h"

#include <algorithm>
#include <bit>

#include "library/datalog/codes.h"
#include "library/datalog/engine/totals.h"

namespace lockstep::datalog {
namespace {

using End = Stage::End;

/// A stage forgets the frames that it has seen when they are this many batches, unless they are bits.
constexpr u64 most_seen_batches = 32;
/// A frame with so many matches is likely to stay in the cached part of a matrix.
constexpr u64 long_run = 16;

/// The order of a rule's steps decides how its new symbols and records are numbered. So a rule that makes any
/// is planned only by what is the same on every device.
class CurrentSizes final : public Statistics {
 public:
  CurrentSizes(Database& database, bool is_portable, bool has_choices)
      : relations_(database.relations), is_portable_(is_portable), has_choices_(has_choices) {}

  double rows(RelationId relation) override { return static_cast<double>(relations_[relation].published()); }
  double distinct_values(RelationId relation, u32 column) override {
    return has_choices_ ? relations_[relation].distinct_values(column, is_portable_) : rows(relation) / 2;
  }
  double unprepared_rows(RelationId relation, const std::vector<u32>& key) override {
    if (is_portable_) return key.empty() ? 0 : rows(relation);
    return static_cast<double>(relations_[relation].unprepared_rows(key));
  }

 private:
  std::deque<Relation>& relations_;
  bool is_portable_;
  bool has_choices_;
};

}  // namespace

bool Pipeline::has_nothing_to_read() const {
  if (delta_atom_ != none && !database_.relations[rule_.atoms[delta_atom_].relation].has_delta()) return true;
  return std::ranges::any_of(rule_.atoms, [&](const Atom& atom) {
    return !atom.is_negated && database_.relations[atom.relation].published() == 0;
  });
}

void Pipeline::plan_if_stale() {
  bool is_stale = stages_.empty();
  u32 free_atoms = 0;
  planned_sizes_.resize(rule_.atoms.size());
  for (u32 i = 0; i < rule_.atoms.size(); ++i) {
    if (rule_.atoms[i].is_negated || i == delta_atom_) continue;
    const auto bits =
        static_cast<u32>(std::bit_width(database_.relations[rule_.atoms[i].relation].published()));
    is_stale |= std::exchange(planned_sizes_[i], bits) != bits;
    ++free_atoms;
  }
  if (!is_stale) return;
  CurrentSizes sizes(database_, makes_values(rule_), free_atoms > 1);
  const double distinct_fan_out = database_.kernels.tuning().distinct_fan_out;
  std::vector<Stage> stages = plan_stages(rule_, order_body(rule_, delta_atom_, sizes), distinct_fan_out,
                                          database_.core.clauses[rule_.clause]);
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
  if (view.form == View::Form::Set) return relation.set();
  return {{}, database_.kernels.no_words(), static_cast<u32>(std::min<u64>(relation.published(), none))};
}

Tables Pipeline::tables_of(const Stage& stage) {
  const AnyBuffer& nothing = database_.kernels.no_words();
  const auto set = [&](u32 i) { return i < stage.sets.size() ? set_of(stage.sets[i]) : Set{{}, nothing}; };
  IndexTable index = stage.index ? database_.relations[stage.index->relation].index(*stage.index).table()
                                 : IndexTable{{}, nothing};
  return {set(0), set(1), std::move(index), database_.record_words()};
}

AnyBuffer Pipeline::matches_of(const View& view) {
  Relation& relation = database_.relations[view.relation];
  return view.form == View::Form::Index ? relation.index(view).buckets()
                                        : relation.rows(0, relation.published());
}

Pipeline::Input Pipeline::frames_input(const AnyBuffer& frames, u64 count) const {
  return {{database_.kernels.no_words(), {}, {}, frames}, count};
}

// Rows are looked up for each batch, because the head's may have moved since the last.
Source Pipeline::source_of(u32 stage, const Input& input, u64 first, u32 count) {
  Source source = input.source;
  const std::optional<View>& matched = stages_[stage].matched;
  if (input.is_scan) {
    Relation& relation = database_.relations[matched->relation];
    const u64 begin = first + (delta_atom_ == none ? 0 : relation.delta_begin());
    source.matches = relation.rows(begin, begin + count);
  } else {
    if (matched && stage > 0) source.matches = matches_of(*matched);
    source.first = first;
  }
  return source;
}

std::optional<Sink> Pipeline::direct_sink(u32 stage, const Input& input, u32 count) {
  const Stage& plan = stages_[stage];
  if (plan.end != End::Head || consumer_ != nullptr) return std::nullopt;
  Relation& head = database_.relations[rule_.head.relation];
  if (head.is_due_for_review() && !has_distinct_results) supervisor_.review(rule_.head.relation);
  // One launch cannot both read a buffer as a table and write it.
  if (std::ranges::count(plan.sets, View{rule_.head.relation, View::Form::Set}) != 0) return std::nullopt;
  return head.direct_sink(
      count, has_distinct_results,
      input.items >= long_run * (input.source.offsets.empty() ? input.items : input.source.offsets.size()));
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

void Pipeline::feed(u32 stage, const Input& input) {
  // Wide frames take smaller batches, so that a batch's memory has a bound.
  u64 batch =
      std::max(database_.kernels.tuning().batch / std::max(stages_[stage].code.output_width() / 4, 1U), 1U);
  for (u64 first = 0; first < input.items;) {
    const auto count = static_cast<u32>(std::min(batch, input.items - first));
    const std::optional<Sink> direct = direct_sink(stage, input, count);
    const Sink sink = direct ? *direct : scratch_sink(stage, count);
    const Tally tally =
        launch(*codes_[stage], tables_of(stages_[stage]), source_of(stage, input, first, count), count, sink);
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
    if (direct) database_.relations[rule_.head.relation].count_new_rows(tally[0] >> match_bits);
    if (!direct && tally[0] != 0) pass_on(stage, sink, tally);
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
    pass_on_distinct(stage, frames, count);
  } else if (plan.end == End::HostCall && !makes_values(rule_.operations[plan.subject])) {
    call_host(stage, frames, count);
  } else if (plan.end != End::Head) {
    if (!waiting_) waiting_.emplace(stage, RowStore(database_.kernels, width));
    waiting_->second.append(frames, count);
  } else if (consumer_ != nullptr) {
    (*consumer_)(frames, count);
  } else {
    database_.relations[rule_.head.relation].insert(frames, count);
  }
}

void Pipeline::pass_on_distinct(u32 stage, const AnyBuffer& frames, u64 count) {
  const auto [entry, is_new] =
      seen_.try_emplace(stage, database_.kernels, stages_[stage].code.output_width());
  Relation& seen = entry->second;
  const bool is_full =
      seen.form() != Form::Dense && seen.size() > most_seen_batches * database_.kernels.tuning().batch;
  if (is_full) seen.clear();
  if (is_new || is_full) seen.allow_matrix(true);
  if (seen.is_due_for_review()) seen.review(supervisor_.box_of(rule_, stages_[stage].live).value_or(Box()));
  seen.begin_round();
  seen.insert(frames, count);
  seen.publish();
  feed(stage + 1, frames_input(seen.rows(seen.delta_begin(), seen.size()), seen.size() - seen.delta_begin()));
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

void Pipeline::run(const Consumer* consumer) {
  if (has_nothing_to_read()) return;
  plan_if_stale();
  consumer_ = consumer;
  Relation* scanned = stages_[0].matched ? &database_.relations[stages_[0].matched->relation] : nullptr;
  Input input = frames_input(database_.kernels.no_words(), 1);
  if (scanned != nullptr)
    input = {input.source, scanned->published() - (delta_atom_ == none ? 0 : scanned->delta_begin()), true};
  if (scanned != nullptr && delta_atom_ == none && scanned->has_forgotten_rows()) {
    scanned->list_in_batches([&](const AnyBuffer& rows, u64 count) { feed(0, frames_input(rows, count)); });
  } else {
    feed(0, input);
  }
  while (waiting_) {
    const auto [stage, store] = *std::exchange(waiting_, std::nullopt);
    const AnyBuffer frames = store.rows(0, store.size());
    if (stages_[stage].end == End::HostCall) {
      call_host(stage, frames, store.size());
    } else {
      compute_groups(rule_.aggregates[stages_[stage].subject], frames, store.size(), store.width());
      feed(stage + 1, frames_input(frames, store.size()));
    }
  }
  if (!remembers_frames) seen_.clear();
}

}  // namespace lockstep::datalog
