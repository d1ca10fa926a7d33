// Programs as code for a CPU.
#pragma once

#include "backends/cpu/abi.h"
#include "backends/cpu/processor.h"
#include "lower/pass_log.h"

namespace lockstep::cpu {

struct ObjectCode {
  CodeFacts facts;
  std::string object_file;
};

/// The program must be valid. With a `short_row`, the code is for launches whose rows are no longer.
ObjectCode emit_object(const Program& program, const codegen::Processor& processor, u32 short_row = 0);

/// The optimized LLVM IR.
std::string emit_llvm(const Program& program, const codegen::Processor& processor = host_processor());

/// The code of `emit_object` as text.
std::string emit_assembly(const Program& program, const codegen::Processor& processor,
                          const lower::PassLog& log = {});

}  // namespace lockstep::cpu
