#include "runtime/host_backend.h"

#include <algorithm>
#include <cstring>

#include "runtime/interruption.h"
#include "runtime/submission_queue.h"
#include "support/float_mode.h"
#include "support/host_memory.h"

namespace lockstep::runtime {
namespace {

/// Fills and copies are shared out in pieces of this many bytes.
constexpr LoopHints in_pieces{.grain = u64{256} << 10};
/// One thread writes this much in a fraction of a second, even to pages that it must first fault in.
constexpr u64 bytes_between_polls = u64{256} << 20;

class HostMemory final : public backend::Memory {
 public:
  explicit HostMemory(u64 bytes) : block_(bytes) {}
  u64 address() const override { return reinterpret_cast<u64>(block_.bytes().data()); }
  bool starts_zeroed() const override { return true; }

 private:
  HostBlock block_;
};

}  // namespace

HostBackend::HostBackend(u32 threads) : pool_(threads) {}

HostBackend::~HostBackend() = default;

std::unique_ptr<backend::Memory> HostBackend::allocate(u64 bytes) {
  return std::make_unique<HostMemory>(bytes);
}

backend::Memory* HostBackend::address_space() { return &whole_memory_; }

void HostBackend::submit(std::span<const backend::Command> commands, backend::Receipt& receipt) {
  if (SubmissionQueue* queue = queue_.find()) queue->wait_for_all();
  execute(commands, receipt);
}

std::unique_ptr<backend::Pending> HostBackend::start(std::span<const backend::Command> commands,
                                                     backend::Receipt& receipt) {
  return queue_.get().start([this, commands, &receipt] { execute(commands, receipt); });
}

void HostBackend::execute(std::span<const backend::Command> commands, backend::Receipt& receipt) {
  const DefaultFloatMode mode;
  for (const backend::Command& command : commands) {
    if (&command != commands.data()) Interruption::poll();
    if (const auto* launched = std::get_if<backend::Launch>(&command)) {
      launch(*launched);
    } else if (const auto* filled = std::get_if<backend::Fill>(&command)) {
      fill(*filled);
    } else if (const auto* upload = std::get_if<backend::Upload>(&command)) {
      copy(pointer_to(upload->to), upload->from, upload->to.bytes);
    } else if (const auto* copied = std::get_if<backend::Copy>(&command)) {
      copy(pointer_to(copied->to), pointer_to(copied->from), copied->to.bytes);
    } else {
      const auto& read = std::get<backend::Read>(command);
      copy(read.to, pointer_to(read.from), read.from.bytes);
      receipt.add_read(read.from.bytes);
    }
  }
}

template <class Body>
void HostBackend::for_each_piece(u64 bytes, const Body& body) {
  for (u64 done = 0; done < bytes; done += bytes_between_polls) {
    if (done != 0) Interruption::poll();
    const auto on_piece = [&](u64 begin, u64 end, u32) { body(done + begin, done + end); };
    pool_.parallel_for(std::min(bytes - done, bytes_between_polls), on_piece, in_pieces);
  }
}

void HostBackend::zero(const backend::Range& range) { fill({range, 0, 1}); }

void HostBackend::fill(const backend::Fill& command) {
  std::array<std::byte, 64> line;
  for (std::size_t i = 0; i < line.size() && command.pattern != 0; ++i) {
    line[i] = static_cast<std::byte>(command.pattern >> (8 * (i & (command.pattern_bytes - 1))));
  }
  std::byte* const to = pointer_to(command.to);
  const auto fill_piece = [&](u64 begin, u64 end) {
    if (command.pattern == 0) {
      std::memset(to + begin, 0, end - begin);
      return;
    }
    for (; end - begin >= line.size(); begin += line.size())
      std::memcpy(to + begin, line.data(), line.size());
    std::memcpy(to + begin, line.data(), end - begin);
  };
  for_each_piece(command.to.bytes, fill_piece);
}

void HostBackend::copy(std::byte* to, const std::byte* from, u64 bytes) {
  // A buffer that wraps the caller's array may be read into that same array.
  if (bytes != 0 && std::less<>()(to, from + bytes) && std::less<>()(from, to + bytes)) {
    std::memmove(to, from, bytes);
    return;
  }
  for_each_piece(bytes, [&](u64 begin, u64 end) { std::memcpy(to + begin, from + begin, end - begin); });
}

}  // namespace lockstep::runtime
