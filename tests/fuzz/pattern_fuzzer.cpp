// Any bytes as a pattern must compile, or be refused with an `Error` that points into them.
#include <cstdlib>

#include "library/match/tables.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace lockstep;
  const match::Pattern pattern{.text = std::string(bytes, bytes + size), .ignores_case = size % 2 == 1};
  try {
    if (match::compile_patterns({&pattern, 1}).patterns() != 1) std::abort();
  } catch (const Error& error) {
    const SourceLocation& at = error.location();
    if (at.line != 1 || at.column == 0 || at.column > size + 1) std::abort();
  }
  return 0;
}
