#include "backends/cpu/processor.h"

#include "backends/llvm/target.h"

namespace lockstep::cpu {

using codegen::take_message;

codegen::Processor host_processor() {
  // With AVX512-FP16, LLVM 19 miscompiles program 4246 of the conformance suite, which compares `f16` loads.
  std::string features = take_message(LLVMGetHostCPUFeatures());
  if (features.find("+avx512fp16") != std::string::npos) features += ",-avx512fp16";
  return {take_message(LLVMGetDefaultTargetTriple()), take_message(LLVMGetHostCPUName()), features};
}

VectorUnit vector_unit_of(const codegen::Processor& processor) {
  const auto has = [&](const std::string& feature) {
    return ("," + processor.features + ",").find(",+" + feature + ",") != std::string::npos;
  };
  if (has("avx512bw")) return {16, true};
  return {has("avx2") ? 8U : 4U, false};
}

}  // namespace lockstep::cpu
