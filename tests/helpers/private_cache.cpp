// Gives each test program, and the processes that it starts, an empty kernel cache of their own.
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

namespace {

class PrivateCache {
 public:
  PrivateCache() {
    if (mkdtemp(folder_.data()) == nullptr) std::abort();
    setenv("LOCKSTEP_CACHE_DIR", folder_.c_str(), 1);
  }
  ~PrivateCache() {
    std::error_code ignored;
    if (getpid() == owner_) std::filesystem::remove_all(folder_, ignored);
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "lockstep-cache-XXXXXX";
  pid_t owner_ = getpid();
};

const PrivateCache private_cache;

}  // namespace
