// Scratch memory, and host arrays that kernels read.
#include <lockstep/kit.h>

#include <algorithm>

#include "runtime/checks.h"

namespace lockstep::kit {
namespace {

/// Slots hold whole words of this size, so that they can be taken as elements of any type.
constexpr u64 word_bytes = sizeof(u64);
/// The longest buffer that is whole words, whatever its elements.
constexpr u64 longest_padded = (u64{1} << 32) - word_bytes;

u64 in_whole_words(u64 bytes) { return (bytes + word_bytes - 1) / word_bytes * word_bytes; }

}  // namespace

AnyBuffer ScratchPool::take_numbered(std::size_t slot, Type type, u64 length) {
  if (slot >= slots_.size()) slots_.resize(slot + 1);
  AnyBuffer& kept = slots_[slot];
  if (kept.type() == type && kept.size() >= length && length != 0) return kept.slice(0, length);
  if (length == 0) return AnyBuffer().reinterpret(type);
  const u64 bytes = in_whole_words(runtime::buffer_bytes({"the scratch buffer"}, type, length));
  if (kept.size_bytes() >= bytes && length <= longest_padded)
    return kept.slice(0, bytes / size_of(kept.type())).reinterpret(type).slice(0, length);

  const u64 padded = in_whole_words(growth_ == Growth::Spare ? bytes + bytes / 8 : bytes) / size_of(type);
  kept = {};  // The old memory goes first, so that both need not fit at once.
  kept = device_.allocate(type, std::max(length, std::min(padded, longest_padded)));
  return kept.slice(0, length);
}

u64 ScratchPool::size_bytes() const {
  u64 bytes = 0;
  for (const AnyBuffer& kept : slots_) bytes += kept.size_bytes();
  return bytes;
}

AnyBuffer share(const Device& device, HostSpan elements, std::shared_ptr<const void> owner) {
  if (!device.shares_host_memory()) return device.upload(elements);
  return device.wrap(elements.type, reinterpret_cast<u64>(elements.bytes.data()),
                     element_count(elements.bytes.size(), elements.type), std::move(owner));
}

}  // namespace lockstep::kit
