// Vyre's arithmetic wraps on literals too, where the kernel language would refuse it.
#include <gmock/gmock.h>
#include <lockstep/lockstep.h>

#include "encoder.h"
#include "helpers/devices.h"

namespace lockstep::testing {
namespace {

TEST(VyreConstants, WrapInTheImportedText) {
  const std::string file = encode_vyre(
      "1 | o:wo:U32:5 | (Store o 0 (Sub 2 5)) (Store o 1 (Shl 1 40)) (Store o 2 (Div (Mul 65536 65537) 2)) "
      "(Store o 3 (Negate (Popcount 7))) (Store o 4 (Add (Select true 4294967295 0) 2))");
  const Program program = parse(import_vyre(file_bytes(file)));
  EXPECT_THAT(opened_device("reference").load(program).run().get<u32>("o"),
              ::testing::ElementsAre(0xFFFFFFFD, 256, 32768, 0xFFFFFFFD, 1));
}

}  // namespace
}  // namespace lockstep::testing
