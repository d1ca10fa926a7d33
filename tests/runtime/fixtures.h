// What the runtime's tests share.
#pragma once

#include <gmock/gmock.h>
#include <lockstep/lockstep.h>

#include <atomic>
#include <numeric>

#include "helpers/devices.h"
#include "helpers/error_code.h"
#include "helpers/temporary_folder.h"

namespace lockstep::testing {

using Words = std::vector<u32>;

inline Words ascending(u32 count, u32 first = 0) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

inline constexpr std::string_view add_source =
    "kernel add(a: in u32[], n: u32, sum: out u32[len(a)]) { sum[gid.x] = a[gid.x] + n; }";

/// Starts a child process, which fails if `body` gives false, throws or hangs.
int start_child(const std::function<bool()>& body);
bool succeeded(int child);

/// The calls of `operator new` that `action` makes on this thread, apart from those inside a probed back end.
u64 allocations_in(const std::function<void()>& action);

/// Settings and counters for a device that computes with the interpreter, but behaves like a GPU: its memory
/// is its own, is limited, and starts dirty.
struct Probe {
  std::string name = "probe";
  std::string target;
  u64 memory_bytes = u64{1} << 30;
  u32 most_groups_at_once = ~u32{0};
  bool refuses_programs = false;
  /// Edits the lengths of the results that it reports.
  std::function<void(std::vector<u64>&)> misreport;

  std::atomic<u64> live_bytes = 0;
  std::atomic<u32> live_backends = 0;
  std::atomic<u32> allocations = 0;
  std::atomic<u32> compilations = 0;
  std::atomic<u32> submissions = 0;
  std::atomic<u32> launches = 0;
  std::atomic<u64> uploaded_bytes = 0;
  std::atomic<u64> read_bytes = 0;

  std::unique_ptr<backend::Backend> make_backend();
  Device open(const DeviceOptions& options = {}) { return Device(make_backend(), options); }
};

}  // namespace lockstep::testing
