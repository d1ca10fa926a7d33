#include "backends/cpu/processor.h"

#include "backends/llvm/target.h"

namespace lockstep::cpu {

using codegen::take_message;

codegen::Processor host_processor() {
  return {take_message(LLVMGetDefaultTargetTriple()), take_message(LLVMGetHostCPUName()),
          take_message(LLVMGetHostCPUFeatures())};
}

VectorUnit vector_unit_of(const codegen::Processor& processor) {
  const auto has = [&](const std::string& feature) {
    return ("," + processor.features + ",").find(",+" + feature + ",") != std::string::npos;
  };
  if (has("avx512bw")) return {16, true};
  return {has("avx2") ? 8U : 4U, false};
}

}  // namespace lockstep::cpu
