// Makes loops spend fuel, so that every long launch polls the host, at little cost to the loops themselves:
//
// - A loop that is known to be short spends nothing. Its whole cost is added to that of the code around it.
// - Any other loop pays for each iteration with a subtraction and a branch. It does so right after the test
// at its
//   head: LLVM would sink the body's arithmetic below a later branch, away from its loads, and spill.
// - A tight loop on vectors is unrolled, so that several iterations share these. Scalar loops are not: most
//   have few iterations, and lose more to mispredicted branches than they gain.
#pragma once

#include "backends/cpu/fuel.h"
#include "backends/cpu/iteration_bounds.h"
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

  void before_row(RowId id) override;

 private:
  /// A loop's payment for one iteration, whose price is known only at its end.
  struct Toll {
    RowId place;
    std::optional<Fuel::Payment> payment{};
  };

  RowId place_of_toll(RowId loop) const;
  void end_iteration(RowId loop) override;
  u32 copies_of_body(RowId loop) const override;

  u64 cost_of(RowId id) const;

  Fuel& fuel_;
  u32 width_;
  u32 units_of_a_row_;
  Structure structure_;
  std::vector<u64> most_iterations_;
  std::vector<Toll> tolls_;
  std::vector<u64> costs_ = {0};  ///< Of the rows outside loops, and of an iteration of each open loop.
};

}  // namespace lockstep::cpu
