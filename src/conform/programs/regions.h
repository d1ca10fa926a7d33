// The memory that several invocations of a random program can write, and the rules that keep it free of
// races.
#pragma once

#include "conform/programs/draft.h"

namespace lockstep::conform {

/// What every invocation may do to a region until a barrier of the region's scope changes it.
struct Mode {
  enum class Kind : u8 {
    Owned,       ///< Anything, to the elements that `layout` gives to this invocation alone.
    Leader,      ///< One invocation does anything anywhere.
    ReadOnly,    ///< Loads anywhere.
    Accumulate,  ///< One commutative atomic anywhere, its result unused.
    Flag,        ///< Stores of one value anywhere.
    Claim,       ///< One atomic with one operand anywhere, its results only counted.
  };
  enum class Layout : u8 { Same, Shifted, Reversed, Swapped, Rotated, Interleaved, Planar };

  Kind kind = Kind::Owned;
  Layout layout = Layout::Same;
  Op atomic = Op::AtomicAdd;
  u32 amount = 0;  ///< The layout's distance, the leader's number, or the one value.

  friend bool operator==(const Mode&, const Mode&) = default;
};

class Regions {
 public:
  /// Adds written buffers and shared arrays for a launch of `invocations`.
  Regions(Draft& draft, u32 invocations);

  const std::vector<Mode>& modes() const { return modes_; }

  /// A barrier of this scope, which then gives new modes to some of the regions that it orders.
  void barrier(Level scope, bool changes_modes);
  /// Returns to earlier modes, with a barrier if one is needed.
  void restore(const std::vector<Mode>& modes);

  /// One access that the modes allow. Gives what it read, if anything.
  std::optional<Term> access();
  /// A value from another lane by way of shared memory, under any control flow.
  Term exchange_in_subgroup();
  /// What a final barrier and one load from each array see. Results are read only after a grid barrier.
  std::vector<Term> read_back(bool with_grid_barrier);

 private:
  struct Region {
    SymbolId symbol;
    Level scope;
    /// A buffer in which each workgroup keeps to its own run of elements, so that `barrier()` orders it.
    bool is_partitioned;
  };

  void add(SymbolId symbol, Level scope, bool is_partitioned);
  Mode random_mode(const Region& region);
  void publish_readable();
  Term place(const Region& region, Term index);
  Term own_index(const Region& region, const Mode& mode);
  Term any_index(const Region& region);
  Term any_atomic(SymbolId symbol, Term index);
  std::optional<Term> exclusive_access(SymbolId symbol, Term index);
  void claim(const Region& region, const Mode& mode);
  SymbolId add_result(SymbolKind kind, Type type, u32 length);

  Draft& draft_;
  std::vector<Region> regions_;
  std::vector<Mode> modes_;
  std::optional<SymbolId> tally_;
  std::optional<SymbolId> mailbox_;
};

}  // namespace lockstep::conform
