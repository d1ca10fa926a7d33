#include "backends/vulkan/executor.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/codes.h"
#include "runtime/interruption.h"
#include "support/text.h"

namespace lockstep::vulkan {
namespace {

constexpr u32 most_copying_threads = 12;
constexpr u64 copy_grain = u64{512} << 10;
constexpr u64 pool_bytes = u64{128} << 20;
constexpr u64 first_piece_of_a_fill = 4096;

const DeviceMemory& memory_of(const backend::Range& range) {
  return static_cast<const DeviceMemory&>(*range.memory);
}
VkBuffer buffer_of(const backend::Range& range) { return memory_of(range).block().slab->buffer(); }
u64 offset_of(const backend::Range& range) { return memory_of(range).block().offset + range.offset; }

backend::Range part_of(const backend::Range& range, u64 begin, u64 end) {
  return {range.memory, range.offset + begin, end - begin};
}

}  // namespace

Executor::Executor(const Context& context, const Layout& layout, u32 threads)
    : context_(context),
      layout_(layout),
      pool_(std::min(threads == 0 ? available_threads() : threads, most_copying_threads)),
      status_(context, sizeof(Status), Slab::Place::Host),
      batches_{Batch(context, layout), Batch(context, layout)} {
  std::memset(status_.data(), 0, sizeof(Status));
}

Executor::~Executor() {
  if (is_interrupted_ && can_release() && std::ranges::none_of(batches_, &Batch::is_running))
    context_.disposer.resume();
}

void Executor::run(std::span<const backend::Command> commands, backend::Receipt* receipt) {
  receipt_ = receipt;
  try {
    if (is_interrupted_) finish_interrupted_work();
    for (const backend::Command& command : commands) {
      if (unchecked_ != nullptr && !std::holds_alternative<backend::Read>(command)) settle();
      std::visit([this](const auto& one) { issue(one); }, command);
    }
    settle();
  } catch (...) {
    is_interrupted_ ? leave_running() : abandon();
    throw;
  }
}

// The device fills only whole words, and with one word.
void Executor::issue(const backend::Fill& fill) {
  u64 pattern = fill.pattern & ~u64{0} >> (64 - 8 * fill.pattern_bytes);
  for (u32 bytes = fill.pattern_bytes; bytes < sizeof pattern; bytes *= 2) pattern |= pattern << (8 * bytes);
  if (pattern != std::rotl(pattern, 32)) return fill_by_copies(fill.to, pattern);

  const u64 begin = std::min(-fill.to.offset % sizeof(u32), fill.to.bytes);
  const u64 end = fill.to.bytes - (fill.to.bytes - begin) % sizeof(u32);
  fill_by_copies(part_of(fill.to, 0, begin), pattern);
  fill_by_copies(part_of(fill.to, end, fill.to.bytes), pattern);
  if (begin == end) return;
  context_.CmdFillBuffer(batch_with_room().next_command(), buffer_of(fill.to), offset_of(fill.to) + begin,
                         end - begin, static_cast<u32>(pattern));
}

void Executor::fill_by_copies(const backend::Range& to, u64 pattern) {
  if (to.bytes == 0) return;
  std::array<u64, first_piece_of_a_fill / sizeof pattern> piece{};
  piece.fill(pattern);
  u64 done = std::min(to.bytes, first_piece_of_a_fill);
  issue(backend::Upload{part_of(to, 0, done), reinterpret_cast<const std::byte*>(piece.data())});
  for (; done < to.bytes; done *= 2) {
    const u64 bytes = std::min(done, to.bytes - done);
    issue(backend::Copy{part_of(to, done, done + bytes), part_of(to, 0, bytes)});
  }
}

void Executor::issue(const backend::Upload& upload) {
  const auto feeds_upload = [&](const Batch::Letter& letter) {
    return std::less{}(letter.to, upload.from + upload.to.bytes) &&
           std::less{}(upload.from, letter.to + letter.bytes);
  };
  if (std::ranges::any_of(
          batches_, [&](const Batch& batch) { return std::ranges::any_of(batch.letters, feeds_upload); }))
    settle();
  for (u64 done = 0; done < upload.to.bytes; done += Batch::staging_bytes) {
    const u64 bytes = std::min(Batch::staging_bytes, upload.to.bytes - done);
    Batch& batch = batch_with_room(bytes);
    const VkBufferCopy region{batch.take_staging(bytes), offset_of(upload.to) + done, bytes};
    copy_on_host(batch.staging().data() + region.srcOffset, upload.from + done, bytes);
    context_.CmdCopyBuffer(batch.next_command(), batch.staging().buffer(), buffer_of(upload.to), 1, &region);
  }
}

void Executor::issue(const backend::Copy& copy) {
  if (copy.to.bytes == 0) return;
  const VkBufferCopy region{offset_of(copy.from), offset_of(copy.to), copy.to.bytes};
  context_.CmdCopyBuffer(batch_with_room().next_command(), buffer_of(copy.from), buffer_of(copy.to), 1,
                         &region);
}

void Executor::issue(const backend::Read& read) {
  u64 done = 0;
  do {
    const u64 bytes = std::min(Batch::staging_bytes, read.from.bytes - done);
    Batch& batch = batch_with_room(bytes);
    VkCommandBuffer commands = batch.next_command();
    const u64 place = batch.take_staging(bytes);
    if (bytes != 0) {
      const VkBufferCopy region{offset_of(read.from) + done, place, bytes};
      context_.CmdCopyBuffer(commands, buffer_of(read.from), batch.staging().buffer(), 1, &region);
    }
    batch.letters.push_back({read.to + done, batch.staging().data() + place, bytes, std::nullopt});
    done += bytes;
  } while (done < read.from.bytes);
  batches_[current_].letters.back().completes = done;
}

void Executor::issue(const backend::Launch& launch) {
  const auto& pipeline = static_cast<const Pipeline&>(*launch.executable);
  // Reads from before a launch that fails are delivered.
  if (pipeline.facts().may_fail && !(batches_[0].letters.empty() && batches_[1].letters.empty())) settle();

  std::array<u32, most_argument_words> words;  // NOLINT(*-member-init): only what is written is read.
  const ArgumentHeader header{.status_address = status_.address(),
                              .tables_address = pipeline.tables_address(),
                              .groups = {launch.groups.x, launch.groups.y, launch.groups.z}};
  std::memcpy(words.data(), &header, sizeof header);
  std::size_t count = header_words;
  const std::span<const Symbol> parameters = pipeline.program().parameters();
  for (u32 i = 0; i < launch.bindings.size(); ++i) {
    const backend::Binding& binding = launch.bindings[i];
    if (parameters[i].is_zeroed()) issue(backend::Fill{pipeline.written_prefixes().to_zero(i, launch), 0, 1});
    u64 first = binding.value;
    if (parameters[i].is_buffer())
      first = binding.range.bytes == 0 ? header.tables_address
                                       : binding.range.memory->address() + binding.range.offset;
    words.at(count++) = static_cast<u32>(first);
    words.at(count++) = static_cast<u32>(first >> 32);
    if (parameters[i].is_buffer()) words.at(count++) = static_cast<u32>(binding.value);
  }
  if (pipeline.facts().pooled_bytes != 0) {
    if (!local_arrays_) local_arrays_.emplace(context_, pool_bytes, Slab::Place::Device);
    words.at(count++) = static_cast<u32>(local_arrays_->address());
    words.at(count++) = static_cast<u32>(local_arrays_->address() >> 32);
  }
  dispatch(pipeline, launch.groups, std::span(words).first(count));
  if (pipeline.facts().may_fail) unchecked_ = &pipeline;
}

void Executor::dispatch(const Pipeline& pipeline, Extent groups, std::span<u32> arguments) {
  const Extent blocks = pipeline.blocks(groups);
  std::array most = std::to_array(context_.gpu.limits.maxComputeWorkGroupCount);
  if (const ShaderFacts& facts = pipeline.facts(); facts.pooled_bytes != 0)
    most = {static_cast<u32>(pool_bytes / facts.pooled_bytes / facts.threads), 1, 1};
  const auto part = [&](std::size_t axis, u64 first) {
    arguments[offsetof(ArgumentHeader, first_block) / sizeof(u32) + axis] = static_cast<u32>(first);
    return static_cast<u32>(std::min<u64>(blocks[axis] - first, most[axis]));
  };
  for (u64 z = 0; z < blocks.z; z += most[2]) {
    for (u64 y = 0; y < blocks.y; y += most[1]) {
      for (u64 x = 0; x < blocks.x; x += most[0])
        dispatch_once(pipeline, {part(0, x), part(1, y), part(2, z)}, arguments);
    }
  }
}

void Executor::dispatch_once(const Pipeline& pipeline, Extent blocks, std::span<const u32> arguments) {
  Batch& batch = batch_with_room();
  VkCommandBuffer commands = batch.next_command();
  const std::span pushed = arguments.first(std::min<std::size_t>(arguments.size(), pushed_words));
  context_.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle());
  context_.CmdPushConstants(commands, layout_.pipeline.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                            static_cast<u32>(pushed.size_bytes()), pushed.data());
  if (arguments.size() > pushed_words) batch.bind_arguments(arguments.subspan(pushed_words));
  context_.CmdDispatch(commands, blocks.x, blocks.y, blocks.z);
}

void Executor::copy_on_host(std::byte* to, const std::byte* from, u64 bytes) {
  const auto copy = [&](u64 begin, u64 end, u32 /*worker*/) {
    std::copy(from + begin, from + end, to + begin);
  };
  pool_.parallel_for(bytes, copy, {.grain = copy_grain, .is_long = bytes >= 4 * copy_grain});
}

Batch& Executor::batch_with_room(u64 staging_bytes) {
  if (!batches_[current_].has_room(staging_bytes)) {
    batches_[current_].send();
    current_ = 1 - current_;
    retire(batches_[current_]);
  }
  return batches_[current_];
}

void Executor::wait_for(Batch& batch) {
  is_interrupted_ = false;
  while (!batch.wait_briefly()) {
    is_interrupted_ = true;  // It stays so if the poll throws.
    runtime::Interruption::poll();
    is_interrupted_ = false;
  }
}

void Executor::retire(Batch& batch) {
  wait_for(batch);
  if (!batch.letters.empty()) throw_if_failed();
  for (const Batch::Letter& letter : batch.letters) {
    copy_on_host(letter.to, letter.from, letter.bytes);
    if (letter.completes && receipt_ != nullptr) receipt_->add_read(*letter.completes);
  }
  batch.letters.clear();
}

void Executor::settle() {
  batches_[current_].send();
  retire(batches_[1 - current_]);
  retire(batches_[current_]);
  throw_if_failed();
  unchecked_ = nullptr;
}

void Executor::throw_if_failed() {
  if (unchecked_ == nullptr) return;
  Status status{};
  std::memcpy(&status, status_.data(), sizeof status);
  if (status.has_cut_a_loop != 0) {
    throw Error(codes::unsupported_by_device,
                fmt::format("the driver of `{}` ({}) cuts long loops short, and did so in the kernel {}",
                            context_.gpu.traits.name, context_.gpu.traits.driver,
                            in_quotes(unchecked_->program().name())),
                "update the driver, give each invocation fewer passes, or use the device `cpu`.");
  }
  if (status.trap != 0) throw unchecked_->program().trap_error(status.trap - 1);
}

void Executor::abandon() noexcept {
  context_.QueueWaitIdle(context_.queue);
  for (Batch& batch : batches_) batch.abandon();
  std::memset(status_.data(), 0, sizeof(Status));
  unchecked_ = nullptr;
  context_.disposer.resume();
}

void Executor::leave_running() noexcept {
  context_.disposer.suspend();
  for (Batch& batch : batches_) batch.forget();
  unchecked_ = nullptr;
}

void Executor::finish_interrupted_work() {
  for (Batch& batch : batches_) wait_for(batch);
  abandon();
}

}  // namespace lockstep::vulkan
