// libFuzzer's entry point for the Vyre reader. `make fuzz` builds and runs it.
#include "fuzz/check_import.h"
#include "vyre/encoder.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer looks for this name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace lockstep::testing;
  // Hardly any changed file would pass the digest, so each is also tried with the right one.
  check_import({data, size});
  check_import(with_digest({data, size}));
  return 0;
}
