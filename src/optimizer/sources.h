// The optimizer's own programs: the files under kernels/, and those that they import but that are written
// here, from the op table and the limits.
#pragma once

#include <lockstep/optimizer.h>

#include "text/module.h"

namespace lockstep::optimizer {

/// The op of a row that is gone.
inline constexpr u8 removed_op = 0xFF;
/// A second operand that is no row: a constant, whose bits are the row's immediate.
inline constexpr RowId literal_operand = no_row - 1;

/// The words of the kernels' `counts`. Each pass has one before these.
inline constexpr u32 removed_rows_count = pass_names.size();
inline constexpr u32 removed_effects_count = removed_rows_count + 1;
inline constexpr u32 count_words = removed_effects_count + 1;

enum class Step : u8 {
  Limits,
  Neighbours,
  AskForBlocks,
  LinkBlocks,
  AskForEffects,
  Values,
  Rewrite,
  Needs,
  Sweep
};
inline constexpr u32 step_count = static_cast<u32>(Step::Sweep) + 1;

inline constexpr TypeSet every_type{0xFFFF};

/// The files, read once for all kernels.
class StepSource {
 public:
  /// `Step::Values` will fold the ops on these types.
  explicit StepSource(TypeSet types);

  TypeSet types() const { return types_; }
  /// `group` is `Schedule::group`.
  Program program(Step step, u32 group);

 private:
  TypeSet types_;
  text::Sources sources_;
  text::Module module_;
};

}  // namespace lockstep::optimizer
