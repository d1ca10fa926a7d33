// Evaluates one rule once. Its stages run depth first, a batch at a time, so the frames between two joins
// take a bounded amount of memory however many there are.
#pragma once

#include "library/datalog/engine/database.h"
#include "library/datalog/engine/seen_frames.h"
#include "library/datalog/engine/supervisor.h"

namespace lockstep::datalog {

class Pipeline {
 public:
  /// With a `delta_atom`, that atom reads only the last round's tuples. The rule must outlast the pipeline.
  Pipeline(Database& database, Supervisor& supervisor, const Rule& rule, u32 delta_atom = none)
      : database_(database), supervisor_(supervisor), rule_(rule), delta_atom_(delta_atom) {}

  const Rule& rule() const { return rule_; }
  u32 delta_atom() const { return delta_atom_; }

  /// Set this if the rule's other versions join all later tuples with everything. A frame then need never be
  /// joined twice, even in another round.
  bool remembers_frames = false;
  /// Set this if the rule has no other version, and may take its own new tuples in the round that finds them.
  bool may_run_ahead = false;
  /// Set this if no two matches give the same tuple, and the head has no tuples yet.
  bool has_distinct_results = false;

  /// Inserts the tuples into the head's relation, or gives them to `consumer` with their duplicates.
  void run(const Consumer* consumer = nullptr);

 private:
  /// The items of a stage.
  struct Input {
    Source source;
    u64 items = 0;
  };

  bool has_nothing_to_read() const;
  void plan_if_stale();
  Set set_of(const View& view);
  Tables tables_of(const Stage& stage);
  AnyBuffer matches_of(const View& view);
  bool is_cheaper_in_full();
  void scan();
  bool can_walk() const;
  /// Gives the first row that is still to do.
  u64 walk(u64 begin, u64 end);
  std::optional<Sink> direct_sink(u32 stage, const Input& input, u32 count);
  Sink scratch_sink(u32 stage, u32 count);
  Tally launch(LoadedCode& code, const Tables& tables, const Source& source, u32 count, const Sink& sink);
  u64 batch_size() const;
  void feed(u32 stage, const Input& input);
  void pass_on(u32 stage, const Sink& sink, const Tally& tally);
  Input frames_input(const AnyBuffer& frames, u64 count) const;
  Consumer feeder(u32 stage);
  void drain();
  void call_host(u32 stage, const AnyBuffer& frames, u64 count);
  void compute_groups(const Aggregate& aggregate, const AnyBuffer& frames, u64 count, u32 width);

  Database& database_;
  Supervisor& supervisor_;
  const Rule& rule_;
  u32 delta_atom_;
  /// For the head and each atom, the bits of its relation's size and its packed column when the stages were
  /// planned.
  std::vector<std::pair<u32, u32>> planned_for_;
  bool is_outdated_ =
      false;  ///< Whether the head has changed its form in this run, which must then start again.
  u32 thin_rounds_ = 0;
  u32 full_runs_ = 0;
  bool keeps_head_form_ = false;
  u64 walked_rows_ = 0;  ///< The rows of the delta atom that it has run ahead to.
  u32 walked_form_ = 0;  ///< A change of that relation's form renumbers them.
  std::vector<Stage> stages_;
  std::vector<LoadedCode*> codes_;
  std::map<std::pair<const Rule*, u32>, std::unique_ptr<Pipeline>> inner_;
  std::map<u32, SeenFrames> seen_;
  const Consumer* consumer_ = nullptr;
  /// The frames of the stage that must have them all before the next can run.
  std::optional<std::pair<u32, RowStore>> waiting_;
};

}  // namespace lockstep::datalog
