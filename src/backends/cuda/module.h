// A program as machine code on a GPU.
#pragma once

#include <lockstep/backend.h>

#include "backends/cuda/code.h"
#include "backends/cuda/stream.h"
#include "runtime/lazy.h"

namespace lockstep::cuda {

/// The packed code, with the driver's machine code in place of its PTX. Loading that compiles nothing.
std::vector<std::byte> assemble(const Stream& stream, Code code);

struct Hardware {
  u32 architecture;
  u32 multiprocessors;
  bool may_cooperate;  ///< Whether it takes cooperative launches.
};

class Module final : public backend::Executable {
 public:
  /// `assembled` is the result of `assemble`. `general_code` gives the version without assumptions.
  Module(const Stream& stream, const Hardware& hardware, const Program& program,
         std::span<const std::byte> assembled, std::function<Code()> general_code);
  ~Module() override;

  u32 resident_groups() const override;
  bool keeps_grid_barriers(Extent groups) const override;

  const Program& program() const { return program_; }
  std::span<const Symbol> parameters() const { return parameters_; }
  const lower::WrittenPrefixes& written_prefixes() const { return written_prefixes_; }
  std::optional<SymbolId> log() const { return log_; }
  bool may_trap() const { return may_trap_; }
  bool may_fail() const { return may_trap_ || log_; }

  /// This one if its assumptions hold, or else one without any, which is compiled when it is first needed.
  const Module& version_for(std::span<const backend::Binding> bindings) const;

  /// Queues the kernel, as several driver launches if the hardware's grid is too small. `arguments` point to
  /// the entry's words, among them those of `first_block`, which this sets.
  void launch(StreamHandle stream, Extent groups, void** arguments, std::span<u64, 3> first_block) const;

 private:
  void launch_blocks(StreamHandle stream, Extent blocks, void** arguments,
                     std::span<u64, 3> first_block) const;

  const Stream& stream_;
  Program program_;
  std::span<const Symbol> parameters_;
  lower::WrittenPrefixes written_prefixes_;
  Extent workgroup_;
  std::optional<SymbolId> log_;
  bool may_trap_;
  bool is_cooperative_;
  Hardware hardware_;
  BlockShape shape_;
  Assumptions assumptions_;
  std::function<Code()> general_code_;
  mutable runtime::Lazy<std::unique_ptr<const Module>> without_assumptions_;
  Owned<ModuleHandle> module_;
  FunctionHandle function_ = nullptr;
  u32 resident_blocks_ = 0;
  bool has_large_stack_ = false;
};

}  // namespace lockstep::cuda
