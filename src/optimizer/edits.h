// What the passes say of each row of a program, and the program that follows from it.
#pragma once

#include "ir/program_data.h"

namespace lockstep::optimizer {

/// Columns by the ids of the program as written. See `removed_op` and `literal_operand`.
struct Edits {
  std::vector<u8> ops;
  std::vector<u8> renamed;  ///< Not 0 for a value that must have a name.
  std::array<std::vector<RowId>, 3> operands;
  std::vector<u64> immediates;

  void resize(u32 rows);
  std::vector<std::byte> to_bytes() const;
  /// `bytes` are those of edits with this many rows.
  static Edits from_bytes(std::span<const std::byte> bytes, u32 rows);
};

/// Copies the rows that remain, with a `Const` row of its own before each use of a constant, and the symbols
/// that they use. Gives `program` itself if a barrier could no longer be proved uniform. Throws O002 if an
/// operand is gone.
Program apply(const Program& program, const Edits& edits);

[[noreturn]] void refuse_results(std::string_view problem);

}  // namespace lockstep::optimizer
