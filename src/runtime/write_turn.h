// Makes launches from different threads take turns if they write the same host memory, as they would on a
// GPU. Side by side they could lose even atomic updates, since a launch takes its buffers to be its own.
#pragma once

#include <lockstep/backend.h>

#include <thread>

namespace lockstep::runtime {

class WriteTurn {
 public:
  /// Waits, interruptibly, until no running launch in this process writes memory that this one writes.
  WriteTurn(const Program& program, const backend::Launch& launch);
  WriteTurn(const WriteTurn&) = delete;
  WriteTurn& operator=(const WriteTurn&) = delete;
  ~WriteTurn();

 private:
  struct Running;

  bool writes(std::size_t parameter) const;
  bool overlaps(const WriteTurn& other) const;
  bool is_free() const;

  Running& running_;
  std::span<const Symbol> parameters_;
  std::span<const backend::Binding> bindings_;
  std::thread::id thread_ = std::this_thread::get_id();
  WriteTurn* next_ = nullptr;
};

}  // namespace lockstep::runtime
