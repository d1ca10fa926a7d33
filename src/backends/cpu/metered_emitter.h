// Makes loops spend fuel, so that every long launch polls the host, at little cost to the loops themselves:
//
// - A loop that is known to be short spends nothing. Its whole cost is added to that of the code around it.
// - A tight `for` loop pays for all its iterations before it starts. If the fuel does not reach, it runs in
//   strips that each use a whole refill. Its body stays as it was.
// - Any other loop pays at the end of each iteration, with a subtraction and a branch. A tight one is
//   unrolled, so that several iterations share these.
#pragma once

#include "backends/cpu/counted_loops.h"
#include "backends/cpu/fuel.h"
#include "backends/llvm/row_emitter.h"

namespace lockstep::cpu {

class MeteredEmitter : public codegen::RowEmitter {
 public:
  /// The most fuel that the rows so far need, apart from what their loops spend themselves.
  u64 unpaid_cost() const { return costs_.front(); }

  /// Ends an iteration of this cost, in a loop of at most so many. Gives the whole loop's unpaid cost.
  u64 pay_unless_short(u64 cost, u64 iterations);

 protected:
  /// Each row runs for `width` invocations at once.
  MeteredEmitter(codegen::Ir& target, const ProgramData& source, Fuel& fuel, u32 width);

  void add_cost(u64 cost) { costs_.back() += cost; }
  codegen::Value compute(RowId id, const Row& row) override;

 private:
  /// The open loop, if it runs in strips.
  struct Strips {
    CountedLoop loop;
    codegen::Block start;
    codegen::Value next;   ///< The slot of the counter's value at the start of the strip.
    codegen::Value limit;  ///< Stands in for the bound.
  };

  /// Whether the row's value is one scalar that all lanes share.
  virtual bool is_uniform(RowId id) const = 0;

  void before_row(RowId id) override;
  void end_iteration(RowId loop) override;
  u32 copies_of_body(RowId loop) const override;

  u64 cost_of(RowId id) const;
  std::optional<u64> cost_if_tight_and_long(RowId loop) const;
  u64 most_iterations(RowId loop) const;
  bool can_run_in_strips(RowId loop, const CountedLoop& counted) const;
  void open_loop(RowId loop);
  void start_strip(const CountedLoop& loop, u64 cost);
  void go_to_next_strip();
  codegen::Value is_below_bound(const CountedLoop& loop, codegen::Value count);

  Fuel& fuel_;
  u32 units_of_a_row_;
  Structure structure_;
  std::map<RowId, CountedLoop> counted_;
  std::vector<u64> costs_ = {0};  ///< Of the rows outside loops, and of an iteration of each open loop.
  std::optional<Strips> strips_;
};

}  // namespace lockstep::cpu
