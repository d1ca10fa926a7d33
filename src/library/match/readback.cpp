#include "library/match/readback.h"

#include <bit>
#include <utility>

namespace lockstep::match {

void Output::bring_to_host(const Device& device) {
  const u64 bytes = findings.resident_keys.size_bytes() + findings.resident_starts.size_bytes();
  if (!device.shares_host_memory() && host.bytes().size() < bytes) {
    host = {};
    host = HostBlock(std::bit_ceil(bytes));
  }
  auto* free = reinterpret_cast<u64*>(host.bytes().data());
  const auto bring = [&](const Buffer<u64>& from) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): such a device's addresses are the host's.
    if (device.shares_host_memory()) return std::span(reinterpret_cast<u64*>(from.address()), from.size());
    const std::span to(std::exchange(free, free + from.size()), from.size());
    if (!to.empty()) from.read_concurrently(to);
    return to;
  };
  findings.keys = bring(findings.resident_keys);
  findings.starts = bring(findings.resident_starts);
}

// Few states are live at any one position, so only the blocks that hold their starts are read.
void read_live_starts(const Tables& tables, const Carry& carry, std::vector<LiveStart>& live) {
  constexpr u64 block_words = 512;
  const std::vector<u64> states = carry.states.read();
  std::vector<u64> starts;
  u64 first_word = 0;  // The word of states at which `starts` begins.
  for (u32 regex = 0; regex < tables.regexes(); ++regex) {
    const u64 begin = tables.header(regex, field::Carry);
    for (u64 word = begin; word < begin + tables.header(regex, field::Words); ++word) {
      if (states[word] != 0 && 64 * (word - first_word) >= starts.size()) {
        first_word = word;
        starts = carry.starts.slice(64 * word, 64 * std::min(block_words, states.size() - word)).read();
      }
      // A state without successors has given its result, and nothing has to wait for it.
      const u64* masks =
          &tables
               .data[tables.header(regex, field::Record) + part::Masks + state_mask::Count * (word - begin)];
      const u64 with_successors =
          masks[state_mask::Advances] | masks[state_mask::Loops] | masks[state_mask::Jumps];
      for (u64 pending = states[word] & with_successors; pending != 0; pending &= pending - 1) {
        live.push_back({tables.header(regex, field::Pattern),
                        starts[64 * (word - first_word) + std::countr_zero(pending)] - 1});
      }
    }
  }
}

}  // namespace lockstep::match
