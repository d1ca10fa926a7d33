// A program reduced to what it means, for the kernel cache and for comparing programs.
//
// Left out are positions, marks, the names and numbering of symbols that are no parameters, such symbols that
// no row uses, where and how often `Const` rows stand, and the payloads of NaNs. The program need not be
// valid.
#pragma once

#include <lockstep/program.h>

namespace lockstep {

/// Bytes that are equal only if one compiled kernel serves both programs.
std::string fingerprint(const Program& program);

/// Whether the fingerprints are equal, but for the numbering of traps.
bool same_program(const Program& a, const Program& b);

}  // namespace lockstep
