// The forms that a program takes on its way to machine code. Each is a type of its own, so that a pass cannot
// be given the wrong one, and `lower/verify.h` checks the rules that are stated here.
//
//     Source ─> Ssa ─┬─> Predicated                                for a GPU
//                    └─> Regions<Ssa> ─> Regions<Predicated>       for a CPU
#pragma once

#include "ir/shapes.h"
#include "ir/ssa.h"

namespace lockstep::lower {

/// A valid program as front ends write it, with mutable variables and `For` loops. It may exceed the
/// language's limits.
struct Source : ProgramData {
  explicit Source(ProgramData program) : ProgramData(std::move(program)) {}
};

/// Code for lanes that run side by side. Where their control flow has been if-converted, a row runs for all
/// lanes, and a guard switches its side effect off for the inactive ones. Variables are mutable again, and
/// need no `Declare`. A subgroup op sees all 32 lanes. It may hold any lowered op but `CallRegion`.
struct Predicated {
  ProgramData program;
  /// For each row, the `bool` row that says for which lanes it has its effect. `no_row` means all lanes.
  std::vector<RowId> guards;
  /// For each row, how its value differs between lanes. Only the CPU reads these.
  std::vector<Shape> shapes;
};

/// The code between two barriers, which runs for every invocation of the workgroup in turn. It has symbols of
/// its own, and its `Return` ends only the region.
template <class Code>
struct Region {
  Code code;
  std::vector<SymbolId> origin;  ///< For each of its symbols, the same symbol in the skeleton.
  bool runs_once = false;        ///< Every invocation would do the same, so only one runs it.
  u32 width = 1;                 ///< How many invocations run side by side in a vector.
  /// A `Scalar` of the skeleton. Once an invocation has set it, those from that number on need not run.
  std::optional<SymbolId> needed_invocations{};
};

/// The control flow around the regions, which runs once for the whole workgroup and starts each with a
/// `CallRegion`. No value is live across its `GridBarrier`s, so that a workgroup can stop there and resume
/// later.
///
/// Its symbols are the program's, followed by the spill slots of values that are live between regions. A slot
/// is a `Shared` array with an element for each invocation, or for a uniform value a `Scalar`, which a `Set`
/// writes. A region that reads a `Scalar` gets the value from before the region started.
struct Skeleton : ProgramData {
  explicit Skeleton(ProgramData program) : ProgramData(std::move(program)) {}

  std::vector<bool> starts_zeroed;  ///< For each symbol.
  std::vector<bool> spans_regions;  ///< For each symbol.
};

/// A workgroup as one thread runs it.
template <class Code>
struct Regions {
  Skeleton skeleton;
  std::vector<Region<Code>> regions;
};

}  // namespace lockstep::lower
