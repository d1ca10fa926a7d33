#include "backends/cuda/executor.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

namespace lockstep::cuda {
namespace {

constexpr u64 mailbox_bytes = u64{256} << 10;
constexpr std::size_t most_letters = 256;
/// Up to this size the driver puts the bytes themselves into its queue, which needs no staging and no wait.
constexpr u64 largest_inline_upload = u64{64} << 10;

bool is_watched(const backend::Launch& launch) {
  const std::optional<SymbolId> log = module_of(launch).log();
  return log && launch.bindings[*log].range.memory == nullptr;
}

bool overlap(const std::byte* a, u64 a_bytes, const std::byte* b, u64 b_bytes) {
  return std::less{}(a, b + b_bytes) && std::less{}(b, a + a_bytes);
}

}  // namespace

Executor::Executor(const Stream& stream, Allocator& allocator, Queue& queue, u32 threads)
    : stream_(stream),
      queue_(queue),
      staging_(stream, threads),
      mailbox_(stream, mailbox_bytes),
      trap_word_(stream, sizeof(u32)),
      barrier_word_(allocator, sizeof(u64)),
      nowhere_(allocator, 2 * sizeof(u64)) {
  letters_.reserve(most_letters);
}

void Executor::run(std::span<const backend::Command> commands, backend::Receipt& receipt) {
  queue_.make_way_for(commands);
  recover();
  letters_before_unchecked_ = 0;
  receipt_ = &receipt;
  try {
    issue_all(commands);
    settle();
  } catch (...) {
    give_up();
    throw;
  }
}

bool Executor::is_autonomous(const backend::Command& command) {
  if (const auto* launch = std::get_if<backend::Launch>(&command))
    return !module_of(*launch).may_trap() && !is_watched(*launch);
  return std::holds_alternative<backend::Fill>(command) || std::holds_alternative<backend::Copy>(command);
}

void Executor::enqueue(std::span<const backend::Command> commands, const Event& done) {
  queue_.make_way_for(commands);
  recover();
  try {
    issue_all(commands);
    done.record();
  } catch (...) {
    give_up();
    throw;
  }
}

void Executor::issue_all(std::span<const backend::Command> commands) {
  has_only_transfers_ = false;  // Another library may have made the stream wait for its own.
  for (const backend::Command& command : commands) {
    if (must_wait_before(command)) settle();
    std::visit([this](const auto& one) { issue(one); }, command);
  }
}

bool Executor::must_wait_before(const backend::Command& command) const {
  if (std::holds_alternative<backend::Read>(command)) return false;
  if (unchecked_ != nullptr || !queue_.may_fail()) return unchecked_ != nullptr;
  const auto* launch = std::get_if<backend::Launch>(&command);
  if (launch == nullptr || letters_.size() != letters_before_unchecked_) return true;
  const Module& module = module_of(*launch);
  for (u32 i = 0; i < launch->bindings.size(); ++i) {
    const bool has_fill = module.parameters()[i].is_zeroed() && launch->bindings[i].range.bytes != 0 &&
                          module.written_prefixes().to_zero(i, *launch).bytes != 0;
    if (has_fill) return true;
  }
  return module.may_fail() && !is_watched(*launch);
}

void Executor::issue(const backend::Fill& fill) { cuda::issue(fill, stream_.handle()); }

void Executor::issue(const backend::Upload& upload) {
  const u64 bytes = upload.to.bytes;
  if (bytes == 0) return;
  const auto feeds_upload = [&](const Letter& letter) {
    return overlap(letter.to, letter.bytes, upload.from, bytes);
  };
  if (std::ranges::any_of(letters_, feeds_upload)) settle();
  if (bytes <= largest_inline_upload) {
    check(cuda_.upload(address_of(upload.to), upload.from, bytes, stream_.handle()), "receive data");
  } else {
    if (!std::exchange(has_only_transfers_, true)) stream_.wait();
    staging_.upload(address_of(upload.to), {upload.from, bytes});
  }
}

void Executor::issue(const backend::Launch& launch) {
  const Module& module = module_of(launch);
  has_only_transfers_ = false;
  if (is_watched(launch) || queue_.may_fail()) {
    letters_before_unchecked_ = letters_.size();
    return queue_.add_awaited(launch);
  }
  const Address nowhere = nowhere_.address();
  cuda::issue(launch, stream_.handle(),
              {.nowhere = nowhere,
               .control = {.trap_address = trap_word_.device_address(),
                           .barrier_address = barrier_word_.address(),
                           .halt_address = nowhere + sizeof(u64),
                           .alarm_address = nowhere + sizeof(u64),
                           .ticket = 0}});
  if (module.may_trap()) {
    unchecked_ = &module;
    letters_before_unchecked_ = letters_.size();
  }
}

void Executor::issue(const backend::Copy& copy) { cuda::issue(copy, stream_.handle()); }

void Executor::issue(const backend::Read& read) {
  const u64 bytes = read.from.bytes;
  if (bytes > mailbox_bytes) {
    if (unchecked_ != nullptr || queue_.may_fail() || !letters_.empty()) settle();
    staging_.read({read.to, bytes}, address_of(read.from));
    receipt_->add_read(bytes);
    return;
  }
  if (mailbox_used_ + bytes > mailbox_bytes || letters_.size() == most_letters) settle();
  std::byte* place = mailbox_.data() + mailbox_used_;
  if (bytes != 0) check(cuda_.read(place, address_of(read.from), bytes, stream_.handle()), "send data");
  letters_.push_back({read.to, place, bytes});
  constexpr u64 alignment = 64;
  mailbox_used_ += (bytes + alignment - 1) / alignment * alignment;
}

void Executor::settle() {
  stream_.wait();
  const Module* launched = std::exchange(unchecked_, nullptr);
  const std::atomic_ref trap_word(*reinterpret_cast<u32*>(trap_word_.data()));
  const u32 trap = launched != nullptr ? trap_word.load() : 0;
  if (trap != 0 || queue_.has_own_failure()) letters_.resize(letters_before_unchecked_);
  for (const Letter& letter : letters_) {
    std::copy_n(letter.from, letter.bytes, letter.to);
    receipt_->add_read(letter.bytes);
  }
  letters_.clear();
  mailbox_used_ = 0;
  letters_before_unchecked_ = 0;
  if (trap != 0) throw launched->program().trap_error(trap - 1);
  queue_.settle();
}

void Executor::give_up() noexcept {
  if (!stream_.context().has_abandoned_work()) cuda_.wait_for_stream(stream_.handle());
  are_words_clear_ = false;
  queue_.abandon_awaited();
  unchecked_ = nullptr;
  letters_.clear();
  mailbox_used_ = 0;
}

void Executor::recover() {
  stream_.context().finish_abandoned_work();
  if (are_words_clear_) return;
  std::memset(trap_word_.data(), 0, sizeof(u32));
  issue(backend::Fill{{&barrier_word_, 0, sizeof(u64)}, 0, 1});
  are_words_clear_ = true;
}

}  // namespace lockstep::cuda
