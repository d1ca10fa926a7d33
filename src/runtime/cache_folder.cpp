// Where a device keeps compiled kernels. It is noted when the device opens, even in a library that compiles
// none.
#include <cstdlib>

#include "runtime/kernel_cache.h"

namespace lockstep::runtime {
namespace {

std::string environment(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

std::string choose_folder(const DeviceOptions& options) {
  if (options.kernel_cache_bytes == 0) return "";
  if (!options.cache_folder.empty()) return options.cache_folder;
  if (std::string named = environment("LOCKSTEP_CACHE_DIR"); !named.empty()) return named;
  if (const std::string caches = environment("XDG_CACHE_HOME"); !caches.empty()) return caches + "/lockstep";
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.cache/lockstep";
}

}  // namespace

KernelCache::KernelCache(const DeviceOptions& options)
    : folder_(choose_folder(options)), most_bytes_(options.kernel_cache_bytes) {}

}  // namespace lockstep::runtime
