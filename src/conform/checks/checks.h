// The four kinds of check. Each can run all of its cases, or the one that a failure names. A spec or chain is
// left after its first failure.
#pragma once

#include "conform/tally.h"

namespace lockstep::conform {

struct Context {
  const Suite& suite;
  const Options& options;
  Device device;
  Device interpreter;
};

/// The specs share kernels. Each runs from buffers and on constants at every workgroup size, and then its
/// laws.
void check_elementwise(const Context& context, std::span<const Spec* const> specs, Tally& tally);
void recheck_elementwise(const Context& context, const Spec& spec, const Failure& saved, Tally& tally);

/// A spec that takes a launch, or a call of its runner, for each case.
void check_kernel(const Context& context, const Spec& spec, Tally& tally);
void recheck_kernel(const Context& context, const Spec& spec, const Failure& saved, Tally& tally);

/// Throws C001 if a step is missing, or cannot take the result of the one before it.
std::vector<Operand> chain_inputs(const Suite& suite, const Chain& chain);
void check_chain(const Context& context, const Chain& chain, Tally& tally);
void recheck_chain(const Context& context, const Chain& chain, const Failure& saved, Tally& tally);

void check_random_program(const Context& context, u32 number, Tally& tally);
void recheck_program(const Context& context, const Failure& saved, Tally& tally);
/// Makes the finding's program and inputs as small as still fails in the same way.
void shrink_finding(const Context& context, Finding& finding);
/// Records that `failure` needs this whole launch.
void add_program_finding(const Context& context, Failure failure, const Trial& trial, const Outcome& actual,
                         Tally& tally);

/// The case of a saved failure. Throws C002 if it does not fit the operands.
Case saved_case(const Failure& saved, std::span<const Operand> operands);
/// Throws C004 if the failure is of another version of its spec or chain.
void require_version(const Failure& saved, u32 version);
/// It has no case, and so a workgroup of 0.
Failure generator_failure(const Spec& spec, const std::exception& error);

}  // namespace lockstep::conform
