// LLVM's optimizer and code generator for one processor.
#pragma once

#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>

#include "backends/llvm/ir.h"
#include "backends/llvm/processor.h"
#include "lower/expansions.h"

namespace lockstep::codegen {

/// Makes the targets of this build known to LLVM, once. Those of the host and NVPTX are always among them.
void register_targets();

bool can_generate_for(const Processor& processor);

/// The ops that LLVM has for the processor.
lower::TargetOps ops_of(const Processor& processor);

/// For one thread at a time.
class Target {
 public:
  /// The module is still empty. Throws D005 unless `can_generate_for(processor)`.
  Target(Ir& ir, const Processor& processor, LLVMCodeGenOptLevel level = LLVMCodeGenLevelDefault);
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  ~Target();

  /// The function is called wherever sums may have become visible, before LLVM turns them into other forms.
  void optimize(const std::function<void()>& before_combining = {});
  /// Leaves out the passes whose time grows with the square of the number of loops in a function.
  void optimize_without_loop_passes();
  void remove_dead_code();
  void merge_equal_values();
  std::string emit(LLVMCodeGenFileType kind);

 private:
  void run_passes(const std::string& passes);

  Ir& ir_;
  bool is_gpu_;
  std::string first_error_;  ///< Of those that LLVM diagnoses and goes on from.
  LLVMTargetMachineRef machine_ = nullptr;
};

/// With these two, a module is a stage for `lower::PassLog`. The first runs LLVM's verifier.
std::optional<std::string> find_fault(const Ir& ir);
inline std::string dump(const Ir& ir) { return ir.text(); }

}  // namespace lockstep::codegen
