#include "backends/cpu/processor.h"

#include <sys/auxv.h>

#include "backends/llvm/target.h"

namespace lockstep::cpu {
namespace {

// The name of a model would turn on SVE, whose vectors have no fixed length, and instructions for `f16` and
// `bf16` that no test has run. So all ARM64 processors get the same code, but for their atomics. Those
// without LSE include the Cortex-A53, whose 64-bit multiply-add can go wrong straight after an access to
// memory.
codegen::Processor arm64(bool has_lse) {
  return {"aarch64-unknown-linux-gnu", "generic", has_lse ? "+neon,+lse" : "+neon,+fix-cortex-a53-835769"};
}

}  // namespace

// To read a spilled first operand straight from the stack, LLVM 19 swaps the operands of a masked `vcmpph`
// but keeps its predicate, so that `a <= b` becomes `b <= a`. The fault is in its x86 code generator, which
// gets valid IR: see https://github.com/llvm/llvm-project/issues/159723. Without AVX512-FP16 it compares in
// `f32`.
codegen::Processor without_miscompiled_features(codegen::Processor processor) {
  if (processor.has("avx512fp16")) processor.features += ",-avx512fp16";
  return processor;
}

codegen::Processor host_processor() {
#if defined(__aarch64__)
  return arm64((getauxval(AT_HWCAP) & HWCAP_ATOMICS) != 0);
#else
  using codegen::take_message;
  return without_miscompiled_features({take_message(LLVMGetDefaultTargetTriple()),
                                       take_message(LLVMGetHostCPUName()),
                                       take_message(LLVMGetHostCPUFeatures())});
#endif
}

std::vector<InstructionSet> instruction_sets() {
  // A name implies its features to LLVM. They are spelled out for the passes that ask.
  const auto x86 = [](const std::string& name, const std::string& features) {
    return InstructionSet{name, {"x86_64-unknown-linux-gnu", name, features}};
  };
  return {x86("x86-64", ""),
          x86("x86-64-v2", ""),
          x86("x86-64-v3", "+avx,+avx2,+f16c"),
          x86("x86-64-v4", "+avx,+avx2,+f16c,+avx512bw"),
          {"armv8-a", arm64(false)},
          {"armv8.1-a", arm64(true)}};
}

VectorUnit vector_unit_of(const codegen::Processor& processor) {
  if (processor.has("avx512bw")) return {16, true, true};
  // AMD's masked store takes some forty operations, and the code of a bundle may run there.
  const bool may_be_amd = processor.name.starts_with("znver") || processor.name == "x86-64-v3";
  return {processor.has("avx2") ? 8U : 4U, false, processor.has("avx2") && !may_be_amd};
}

}  // namespace lockstep::cpu
