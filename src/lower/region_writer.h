// Writes the rows of one region, with the spills and reloads of the values that it shares with other regions.
#pragma once

#include <unordered_map>

#include "ir/shapes.h"
#include "ir/structure.h"
#include "lower/regions.h"

namespace lockstep::lower {

inline constexpr SymbolId no_home = ~SymbolId{0};

/// The spill slots, called homes, of the values and variables that are live between regions.
struct Homes {
  std::vector<bool> is_recomputed;    ///< For each row.
  std::vector<SymbolId> of_value;     ///< For each row.
  std::vector<SymbolId> of_variable;  ///< For each symbol.
  std::vector<u64> variable_stride;   ///< A `Scalar` home holds `value - stride * lid.x`.
  SymbolId waiting = 0;               ///< For each invocation, 0 or what it waits for.
  SymbolId any_running = 0;
};

/// What an invocation that has returned waits for. One that has left a pass or a loop waits for that jump's
/// target.
inline constexpr u32 waits_for_ever = 1;
inline u32 waits_for(Op jump, RowId loop) { return 2 + 2 * loop + (jump == Op::Break ? 0 : 1); }

class RegionWriter {
 public:
  RegionWriter(const ProgramData& program, const Shapes& shapes, const Homes& homes,
               const ProgramData& skeleton);

  /// Makes the operands that these rows take from other regions available.
  void restore_operands(RowId begin, RowId end);
  void copy(RowId id);
  /// Ends the region for the invocation, and keeps it out of later ones.
  void wait(u32 target);
  void wake(u32 target);
  void skip_waiting_invocations();
  void note_running();
  /// Hands on the uniform values. They go last and together, so that even under a race they agree with each
  /// other.
  void save_uniform_values();

  /// Empty if the region does nothing.
  std::optional<Region<Ssa>> finish(bool some_may_be_waiting);

 private:
  RowId restore(RowId id);
  RowId append_translated(RowId id);
  SymbolId local(SymbolId symbol);
  RowId load(SymbolId home, Type type, u64 stride);
  void store(SymbolId home, RowId value, u64 stride, u8 marks);
  RowId position_term(Type type, u64 stride);
  RowId is_waiting(ProgramData& code);

  const ProgramData& in_;
  const Shapes& shapes_;
  const Homes& homes_;
  const ProgramData& skeleton_;
  Region<Ssa> region_;
  ProgramData& out_;
  std::unordered_map<RowId, RowId> new_row_;
  std::unordered_map<SymbolId, SymbolId> new_symbol_;
  std::vector<RowId> uniform_values_;
};

}  // namespace lockstep::lower
