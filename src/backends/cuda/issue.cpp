#include "backends/cuda/issue.h"

#include <algorithm>
#include <cstring>

#include "lower/gpu_threads.h"

namespace lockstep::cuda {

void issue(const backend::Fill& fill, StreamHandle stream) {
  const u64 bytes = fill.to.bytes;
  if (bytes == 0) return;
  const Driver& cuda = driver();
  const Address to = address_of(fill.to);
  const auto low = static_cast<u32>(fill.pattern);
  const auto high = static_cast<u32>(fill.pattern >> 32);
  if (fill.pattern_bytes == 1) {
    check(cuda.fill_8(to, static_cast<u8>(low), bytes, stream), "fill a buffer");
  } else if (fill.pattern_bytes == 2) {
    check(cuda.fill_16(to, static_cast<u16>(low), bytes / 2, stream), "fill a buffer");
  } else if (fill.pattern_bytes == 4 || low == high) {
    check(cuda.fill_32(to, low, bytes / 4, stream), "fill a buffer");
  } else {
    // The driver has no 64-bit fill, so one element is written and then doubled.
    check(cuda.fill_32(to, low, 1, stream), "fill a buffer");
    check(cuda.fill_32(to + 4, high, 1, stream), "fill a buffer");
    for (u64 done = 8; done < bytes; done *= 2) {
      check(cuda.copy(to + done, to, std::min(done, bytes - done), stream), "fill a buffer");
    }
  }
}

void issue(const backend::Copy& copy, StreamHandle stream) {
  if (copy.to.bytes == 0) return;
  check(driver().copy(address_of(copy.to), address_of(copy.from), copy.to.bytes, stream), "copy a buffer");
}

void issue(const backend::Launch& launch, StreamHandle stream, const LaunchMemory& memory) {
  constexpr std::size_t trailing_words = sizeof(TrailingArguments) / sizeof(u64);
  constexpr std::size_t most_words = 2 * lower::most_parameters + trailing_words;
  // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): a launch uses only a few of the words.
  std::array<u64, most_words> words;
  std::array<void*, most_words> arguments;
  // NOLINTEND(cppcoreguidelines-pro-type-member-init)

  const Module& module = module_of(launch).version_for(launch.bindings);
  u64* word = words.data();
  for (u32 i = 0; i < launch.bindings.size(); ++i) {
    const Symbol& parameter = module.parameters()[i];
    const backend::Binding& binding = launch.bindings[i];
    if (memory.log != 0 && module.log() == i) {
      *word++ = memory.log;
    } else if (parameter.is_buffer()) {
      if (parameter.is_zeroed())
        issue(backend::Fill{module.written_prefixes().to_zero(i, launch), 0, 1}, stream);
      *word++ = binding.range.bytes == 0 ? memory.nowhere : address_of(binding.range);
    }
    *word++ = binding.value;
  }
  const TrailingArguments trailing = {.groups = {launch.groups.x, launch.groups.y, launch.groups.z},
                                      .first_block = {},
                                      .control = memory.control};
  std::memcpy(word, &trailing, sizeof trailing);
  std::transform(words.data(), word + trailing_words, arguments.begin(), [](u64& one) { return &one; });
  const std::span<u64, 3> first_block(word + offsetof(TrailingArguments, first_block) / sizeof(u64), 3);
  module.launch(stream, launch.groups, arguments.data(), first_block);
}

}  // namespace lockstep::cuda
