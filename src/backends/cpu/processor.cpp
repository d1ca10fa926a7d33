#include "backends/cpu/processor.h"

#include "backends/llvm/target.h"

namespace lockstep::cpu {

using codegen::take_message;

// To read a spilled first operand straight from the stack, LLVM 19 swaps the operands of a masked `vcmpph`
// but keeps its predicate, so that `a <= b` becomes `b <= a`. The fault is in its x86 code generator, which
// gets valid IR: see https://github.com/llvm/llvm-project/issues/159723. Without AVX512-FP16 it compares in
// `f32`.
codegen::Processor without_miscompiled_features(codegen::Processor processor) {
  if (processor.has("avx512fp16")) processor.features += ",-avx512fp16";
  return processor;
}

codegen::Processor host_processor() {
  return without_miscompiled_features({take_message(LLVMGetDefaultTargetTriple()),
                                       take_message(LLVMGetHostCPUName()),
                                       take_message(LLVMGetHostCPUFeatures())});
}

VectorUnit vector_unit_of(const codegen::Processor& processor) {
  if (processor.has("avx512bw")) return {16, true, true};
  // AMD's masked store takes some forty operations.
  return {processor.has("avx2") ? 8U : 4U, false,
          processor.has("avx2") && !processor.name.starts_with("znver")};
}

}  // namespace lockstep::cpu
