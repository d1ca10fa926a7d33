// An image in this process's memory, which is never writable and executable at once.
#pragma once

#include "backends/cpu/code.h"

namespace lockstep::cpu {

class LoadedCode {
 public:
  explicit LoadedCode(const Image& image);

  Entry entry() const { return entry_; }

 private:
  struct Unmap {
    u64 bytes;
    void operator()(std::byte* start) const;
  };

  std::unique_ptr<std::byte, Unmap> memory_;
  Entry entry_;
};

}  // namespace lockstep::cpu
