// Compiled kernels on disk, shared by the processes of one user.
//
// An entry is one file, `KEY.lkc`: a format mark, a checksum of the key and the code, then the code. A cache
// only saves time, so whatever goes wrong here counts as a miss.
#pragma once

#include <lockstep/backend.h>

#include <mutex>

#include "support/digest.h"

namespace lockstep::runtime {

class KernelCache {
 public:
  explicit KernelCache(const DeviceOptions& options);

  /// The code from the cache, or else from the back end.
  std::vector<std::byte> code_for(const Program& program, backend::Backend& backend);

  /// The bytes under this key, or else those that `make` gives, which are then kept.
  std::vector<std::byte> remember(const Digest& key, const std::function<std::vector<std::byte>()>& make);

 private:
  struct Usage {
    u64 bytes = 0;
    u64 entries = 0;
  };

  std::string path_of(const Digest& key) const;
  std::optional<std::vector<std::byte>> find(const Digest& key) const;
  void store(const Digest& key, std::span<const std::byte> code);
  Usage trim() const;

  std::string folder_;  // Empty if the cache is off.
  u64 most_bytes_;
  std::mutex mutex_;
  Usage room_;  // What this process may add before it looks at the folder again.
};

}  // namespace lockstep::runtime
