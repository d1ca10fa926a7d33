// Input files whose pages a launch reads in place. That costs no copy, but another process can change them.
#pragma once

#include <csignal>
#include <deque>

#include "support/input_file.h"

namespace lockstep::cli {

/// While it exists, reading a page that one of its files has lost ends the command with an error instead of
/// SIGBUS. Only one may exist at a time.
class WatchedFiles {
 public:
  explicit WatchedFiles(bool reports_json);
  WatchedFiles(const WatchedFiles&) = delete;
  WatchedFiles& operator=(const WatchedFiles&) = delete;
  ~WatchedFiles();

  InputFile& open(const std::string& path) { return files_.emplace_back(path); }

  /// Throws if any has been written to. Nothing computed from them may be shown before this has passed.
  void require_unchanged() const;

 private:
  static void handle_bus_error(int signal);

  bool reports_json_;
  std::deque<InputFile> files_;
  struct sigaction earlier_action_{};
};

}  // namespace lockstep::cli
