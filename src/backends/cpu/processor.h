// The CPU that code is generated for.
#pragma once

#include <lockstep/types.h>

#include <vector>

#include "backends/llvm/processor.h"

namespace lockstep::cpu {

/// Turns off the instructions that LLVM is known to get wrong.
codegen::Processor without_miscompiled_features(codegen::Processor processor);

/// Without those instructions.
codegen::Processor host_processor();

/// A set of instructions that many processors have, under the name that C compilers give it.
struct InstructionSet {
  std::string name;
  codegen::Processor processor;
};

/// Within a family, each includes those before it.
std::vector<InstructionSet> instruction_sets();

struct VectorUnit {
  u32 lanes = 4;                     ///< Of 32 bits, in one register.
  bool has_masks = false;            ///< Masks have registers of their own, and masked stores are cheap.
  bool stores_masked_words = false;  ///< An instruction does that in a few cycles.
};

VectorUnit vector_unit_of(const codegen::Processor& processor);

}  // namespace lockstep::cpu
