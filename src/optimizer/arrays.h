// A program's arrays, as kernels/arrays.lk reads them. With the rows, this is all that the passes see.
#pragma once

#include "ir/program_data.h"

namespace lockstep::optimizer {

struct Arrays {
  explicit Arrays(const ProgramData& program);

  std::vector<u32> words;
  std::vector<u8> table_bytes;  ///< Each table is padded to an even length.
};

}  // namespace lockstep::optimizer
