// Makes each test program, and the processes that it starts, verify the code after every compiler pass.
#include <cstdlib>

namespace lockstep::testing {
namespace {

[[maybe_unused]] const int verifies_passes = setenv("LOCKSTEP_VERIFY_PASSES", "1", 1);

}  // namespace
}  // namespace lockstep::testing
