// A buffer that is only ever updated by one commutative atomic, whose result nothing uses, may be kept once
// for each thread and combined at the end. Its updates then need no lock.
#pragma once

#include "ir/program_data.h"

namespace lockstep::cpu {

/// For each parameter, the arithmetic op that accumulates into it, if any.
std::vector<std::optional<Op>> find_accumulators(const ProgramData& program);

void fill_with_identity(Op op, Type type, std::span<std::byte> elements);
void accumulate(Op op, Type type, std::byte* into, std::span<const std::byte> elements);

}  // namespace lockstep::cpu
