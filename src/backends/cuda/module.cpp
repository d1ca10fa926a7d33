#include "backends/cuda/module.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "ir/signature.h"
#include "runtime/codes.h"
#include "runtime/interruption.h"
#include "support/float_mode.h"
#include "support/fork.h"

namespace lockstep::cuda {
namespace {

constexpr Extent largest_grid = {0x7FFF'FFFF, 0xFFFF, 0xFFFF};

}  // namespace

std::vector<std::byte> assemble(const Stream& stream, Code code) {
  std::string& text = code.ptx.text;
  const DefaultFloatMode for_the_drivers_compiler;
  const OutsideCapture outside(stream.context());
  // The driver keeps these three until the link is destroyed. It takes the log's size in place of a pointer.
  std::array<char, 4096> log{};
  std::array options = {JitOption::ErrorLog, JitOption::ErrorLogBytes};
  std::array<void*, 2> values = {log.data(), std::bit_cast<void*>(log.size() - 1)};
  Owned<LinkHandle> link(stream.context(), driver().destroy_link);
  check(driver().create_link(options.size(), options.data(), values.data(), link.receiver()),
        "start its compiler");

  void* cubin = nullptr;
  std::size_t cubin_bytes = 0;
  Status status = driver().add_to_link(link.get(), JitInput::Ptx, text.data(), text.size() + 1, "kernel.ptx",
                                       0, nullptr, nullptr);
  if (status == Status::Success) status = driver().complete_link(link.get(), &cubin, &cubin_bytes);
  if (status != Status::Success) {
    throw Error(
        codes::device_failed,
        fmt::format("the NVIDIA driver could not compile the kernel: {}. {}", describe(status), log.data()),
        "update the driver, or use the device `cpu`. `lockstep emit --target ptx` prints the code.");
  }

  text.assign(static_cast<const char*>(cubin), cubin_bytes);
  return packed(code);
}

Module::Module(const Stream& stream, const Hardware& hardware, const Program& program,
               std::span<const std::byte> assembled, std::function<Code()> general_code)
    : stream_(stream),
      program_(program),
      parameters_(program_.parameters()),
      workgroup_(program.workgroup()),
      log_(Signature::of(program).log),
      may_trap_(program.uses(Op::Trap)),
      is_cooperative_(program.has_grid_barrier()),
      hardware_(hardware),
      general_code_(std::move(general_code)),
      module_(stream.context(), driver().unload_module) {
  Code code = unpacked<Code>(assembled);
  written_prefixes_ = std::move(code.written_prefixes);
  shape_ = code.ptx.shape;
  assumptions_ = code.ptx.assumptions;
  const std::string& cubin = code.ptx.text;  // It lies on the heap, and so is aligned as an ELF file must be.

  const OutsideCapture outside(stream.context());
  check(driver().load_module(module_.receiver(), cubin.data()), "load the kernel");
  check(driver().find_function(&function_, module_.get(), entry_name), "load the kernel");
  int blocks = 0;
  check(driver().resident_blocks(&blocks, function_, static_cast<int>(shape_.threads), 0), "load the kernel");
  if (blocks == 0) {
    throw Error(codes::unsupported_by_device,
                fmt::format("a workgroup of `{}` needs more registers or shared memory than the GPU has",
                            program.name()),
                "make the workgroup smaller, or use the device `cpu`.");
  }
  resident_blocks_ = static_cast<u32>(blocks) * hardware.multiprocessors;
  int local_bytes = 0;
  check(driver().function_attribute(&local_bytes, FunctionAttribute::LocalBytes, function_),
        "load the kernel");
  has_large_stack_ = static_cast<u32>(local_bytes) > LocalMemory::initial_bytes;
}

Module::~Module() {
  Context& context = stream_.context();
  if (has_large_stack_) context.release([&context] { context.local_memory().shrink(); });
}

u32 Module::resident_groups() const {
  if (shape_.merged_invocations == 0) return resident_blocks_;
  return std::max(1U, resident_blocks_ * shape_.merged_invocations / workgroup_.x);
}

bool Module::keeps_grid_barriers(Extent groups) const {
  const Extent blocks = shape_.blocks(groups, workgroup_);
  const u64 plane = u64{blocks.x} * blocks.y;
  return !is_cooperative_ ||
         (hardware_.may_cooperate && plane <= resident_blocks_ && plane * blocks.z <= resident_blocks_);
}

const Module& Module::version_for(std::span<const backend::Binding> bindings) const {
  bool holds = true;
  for (std::size_t i = 0; assumptions_.has_short_buffers && i < bindings.size(); ++i) {
    const backend::Range& range = bindings[i].range;
    if (range.bytes == 0 || range.memory == nullptr) continue;
    holds &= bindings[i].value <= longest_short_buffer;
    holds &= !assumptions_.is_aligned[i] || (range.memory->address() + range.offset) % widest_access == 0;
  }
  if (holds) return *this;
  return *without_assumptions_.get([&] {
    const ForkDelay delay;
    const runtime::Interruption::Shield shield;
    return std::make_unique<const Module>(stream_, hardware_, program_, assemble(stream_, general_code_()),
                                          nullptr);
  });
}

void Module::launch(StreamHandle stream, Extent groups, void** arguments,
                    std::span<u64, 3> first_block) const {
  const auto queue = [&] {
    launch_blocks(stream, shape_.blocks(groups, workgroup_), arguments, first_block);
  };
  if (!has_large_stack_) return queue();
  stream_.context().local_memory().watch(queue);
}

void Module::launch_blocks(StreamHandle stream, Extent blocks, void** arguments,
                           std::span<u64, 3> first_block) const {
  const Driver& cuda = driver();
  u64& x = first_block[0];
  u64& y = first_block[1];
  u64& z = first_block[2];
  if (is_cooperative_) {
    x = y = z = 0;
    check(cuda.launch_cooperative(function_, blocks.x, blocks.y, blocks.z, shape_.threads, 1, 1, 0, stream,
                                  arguments),
          "launch the kernel");
    return;
  }
  const auto part = [&](std::size_t axis) {
    return static_cast<u32>(std::min<u64>(blocks[axis] - first_block[axis], largest_grid[axis]));
  };
  for (z = 0; z < blocks.z; z += largest_grid.z) {
    for (y = 0; y < blocks.y; y += largest_grid.y) {
      for (x = 0; x < blocks.x; x += largest_grid.x) {
        check(cuda.launch(function_, part(0), part(1), part(2), shape_.threads, 1, 1, 0, stream, arguments,
                          nullptr),
              "launch the kernel");
      }
    }
  }
}

}  // namespace lockstep::cuda
