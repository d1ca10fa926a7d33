// A folder that lasts as long as a test needs it.
#pragma once

#include <unistd.h>

#include <string>
#include <vector>

namespace lockstep::testing {

/// New and empty. The process that made it removes it, and a forked child does not.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }
  /// The paths of all files below it, sorted.
  std::vector<std::string> files() const;

 private:
  std::string path_;
  pid_t owner_ = getpid();
};

}  // namespace lockstep::testing
