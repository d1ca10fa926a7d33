// A loaded kernel, and how its workgroups are spread over threads.
#pragma once

#include <lockstep/backend.h>

#include "backends/cpu/loaded_code.h"
#include "backends/cpu/short_rows.h"
#include "support/thread_pool.h"

namespace lockstep::cpu {

class Executable final : public backend::Executable {
 public:
  /// Without `compile_version`, the kernel gets no versions for short rows.
  Executable(const Program& program, Code code, u32 threads, ShortRows::Compile compile_version = {});

  u32 resident_groups() const override { return threads_; }
  bool keeps_grid_barriers(Extent /*groups*/) const override { return true; }

  const Program& program() const { return program_; }
  const lower::WrittenPrefixes& written_prefixes() const { return written_prefixes_; }
  /// May be null.
  const ShortRows* short_rows() const { return short_rows_.get(); }

  /// The buffers have been zeroed. Throws for a trap or an interruption.
  void run(const backend::Launch& launch, ThreadPool& pool) const;

 private:
  class Run;

  Program program_;
  CodeFacts facts_;
  LoadedCode code_;
  u32 threads_;
  lower::WrittenPrefixes written_prefixes_;
  std::vector<std::optional<Op>> accumulators_;
  bool has_loops_;
  mutable std::atomic<bool> last_run_was_long_;
  std::unique_ptr<ShortRows> short_rows_;
};

}  // namespace lockstep::cpu
