// Gives each test program, and the processes that it starts, an empty kernel cache of their own.
#include <cstdlib>

#include "helpers/temporary_folder.h"

namespace lockstep::testing {
namespace {

struct PrivateCache {
  PrivateCache() { setenv("LOCKSTEP_CACHE_DIR", folder.path().c_str(), 1); }

  TemporaryFolder folder;
};

const PrivateCache private_cache;

}  // namespace
}  // namespace lockstep::testing
