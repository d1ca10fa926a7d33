// Programs as code for a CPU.
#pragma once

#include <lockstep/program.h>

#include "backends/cpu/abi.h"
#include "backends/llvm/processor.h"

namespace lockstep::cpu {

struct ObjectCode {
  CodeFacts facts;
  std::string object_file;
};

/// The program must be valid.
ObjectCode emit_object(const Program& program, const codegen::Processor& processor);

/// The optimized LLVM IR for this machine.
std::string emit_llvm(const Program& program);

}  // namespace lockstep::cpu
