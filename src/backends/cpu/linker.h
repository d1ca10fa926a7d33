// Links an ELF object file of LLVM's, for x86-64 or AArch64, into an image that loads without LLVM.
//
// The code is position-independent and has no writable data. So its sections lie one after another, followed
// by a slot for each address that it takes from the global offset table, and a stub that jumps through the
// slot for each function of the host that it calls.
#pragma once

#include "backends/cpu/code.h"

namespace lockstep::cpu {

Image link(std::string_view object_file);

}  // namespace lockstep::cpu
