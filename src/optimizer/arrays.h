// A program's arrays, as kernels/arrays.lk reads them. With the rows, this is all that the passes see.
#pragma once

#include "ir/program_data.h"

namespace lockstep::optimizer {

/// The words of `Arrays::words` for each symbol.
namespace array_word {
enum : u8 {
  Length,  ///< `no_row` for a symbol that is no array.
  Place,   ///< The offset of a table in `Arrays::table_bytes`, or `no_row`.
  ElementType,
  ElementBytes,
  Count
};
}  // namespace array_word

struct Arrays {
  explicit Arrays(const ProgramData& program);

  std::vector<u32> words;
  std::vector<u8> table_bytes;  ///< Each table is padded to an even length.
};

}  // namespace lockstep::optimizer
