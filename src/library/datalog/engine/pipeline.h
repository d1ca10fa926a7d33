// Evaluates one rule once. Its stages run depth first, a batch at a time, so the frames between two joins
// take a bounded amount of memory however many there are.
#pragma once

#include "library/datalog/engine/database.h"

namespace lockstep::datalog {

/// What the owner of a pipeline may do between its launches.
class Supervisor {
 public:
  virtual ~Supervisor() = default;
  /// Bounds on all values that these terms of the rule can get, if it knows any.
  virtual std::optional<Box> box_of(const Rule& /*rule*/, const std::vector<Term>& /*terms*/) {
    return std::nullopt;
  }
  virtual void review(RelationId /*relation*/) {}
  virtual void after_launch(u64 /*items*/) {}
};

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
  /// Set this if no two matches give the same tuple, and the head has no tuples yet.
  bool has_distinct_results = false;

  /// Inserts the tuples into the head's relation, or gives them to `consumer` with their duplicates.
  void run(const Consumer* consumer = nullptr);

 private:
  /// The items of a stage.
  struct Input {
    Source source;
    u64 items = 0;
    bool is_scan = false;  ///< Whether they are the first stage's rows, which are still to be looked up.
  };

  bool has_nothing_to_read() const;
  void plan_if_stale();
  Set set_of(const View& view);
  Tables tables_of(const Stage& stage);
  AnyBuffer matches_of(const View& view);
  Source source_of(u32 stage, const Input& input, u64 first, u32 count);
  std::optional<Sink> direct_sink(u32 stage, const Input& input, u32 count);
  Sink scratch_sink(u32 stage, u32 count);
  Tally launch(LoadedCode& code, const Tables& tables, const Source& source, u32 count, const Sink& sink);
  void feed(u32 stage, const Input& input);
  void pass_on(u32 stage, const Sink& sink, const Tally& tally);
  Input frames_input(const AnyBuffer& frames, u64 count) const;
  void pass_on_distinct(u32 stage, const AnyBuffer& frames, u64 count);
  void call_host(u32 stage, const AnyBuffer& frames, u64 count);
  void compute_groups(const Aggregate& aggregate, const AnyBuffer& frames, u64 count, u32 width);

  Database& database_;
  Supervisor& supervisor_;
  const Rule& rule_;
  u32 delta_atom_;
  std::vector<u32>
      planned_sizes_;  ///< For each atom, the bits of its relation's size when the stages were planned.
  std::vector<Stage> stages_;
  std::vector<LoadedCode*> codes_;
  std::map<std::pair<const Rule*, u32>, std::unique_ptr<Pipeline>> inner_;
  std::map<u32, Relation> seen_;  ///< The frames that have passed each stage that makes them distinct.
  const Consumer* consumer_ = nullptr;
  /// The frames of the stage that must have them all before the next can run.
  std::optional<std::pair<u32, RowStore>> waiting_;
};

}  // namespace lockstep::datalog
