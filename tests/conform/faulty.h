// The interpreter with a fault put into it, as a device.
#pragma once

#include <lockstep/conform.h>

#include "conform/inliner.h"
#include "helpers/temporary_folder.h"

namespace lockstep::conform::testing {

/// Sees each row, whose operands are rows of `out` already. It gives the row that takes its place (`no_row`
/// to drop it), or nothing to keep it. It may also change the row.
using RowFault = std::function<std::optional<RowId>(Inliner& out, Row& row)>;

struct Fault {
  RowFault row;
  std::function<void(ProgramData& program)> program;
  std::function<void(std::span<backend::Binding> bindings, Extent& groups)> launch;
  std::function<void(backend::Receipt& receipt, u64 bytes)> read;  ///< Replaces the report of a read.
};

Device faulty_device(Fault fault);

/// Computes `op` on operands of `type` as this expression of `a`, `b` and `c`. For a conversion, `result` is
/// its target.
Fault miscomputing(Op op, Type type, const std::string& expression, Type result = Type::Void);
Fault confusing(Op op, Op with);

/// `Suite::standard()`, made once.
const Suite& standard_suite();

using lockstep::testing::TemporaryFolder;

}  // namespace lockstep::conform::testing
