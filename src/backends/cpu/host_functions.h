// The functions that generated code may call by name. LLVM calls them for what a processor has no instruction
// for. They are bound when Lockstep is linked, so nothing depends on the symbols that the process exports.
#pragma once

#include <string_view>

namespace lockstep::cpu {

/// Null for any other name.
void* find_host_function(std::string_view name);

}  // namespace lockstep::cpu
