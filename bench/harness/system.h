// What the benchmark needs from outside its process: peers' modules, other programs, and files.
#pragma once

#include <string>
#include <vector>

#include "peers/peer.h"

namespace bench {

/// The path of a file in the folder of this program.
std::string beside_program(const std::string& name);

/// Null if the module was not built, or a library that it needs is not installed.
void* find_peer(const std::string& module, const std::string& entry);

/// Calls an entry point of the module built from peers/MODULE/. Returns false if that peer is missing.
template <class Signature, class... Arguments>
bool call_peer(const std::string& module, const std::string& entry, Arguments&&... arguments) {
  auto* function = reinterpret_cast<Signature*>(find_peer(module, entry));
  if (function == nullptr) return false;
  try {
    function(std::forward<Arguments>(arguments)...);
  } catch (const PeerMissing&) {
    return false;
  }
  return true;
}

struct Finished {
  double seconds = 0;
  double peak_bytes = 0;  ///< Never less than this process holds at the start.
  std::string output;
};

/// Runs a program, with more `NAME=VALUE` settings in its environment. Throws unless it succeeds.
Finished run_program(std::vector<std::string> words, std::vector<std::string> settings = {});

/// Removed, with its contents, by the destructor.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  /// Returns the file's path.
  std::string write(const std::string& name, std::string_view contents) const;

 private:
  std::string folder_;
};

}  // namespace bench
