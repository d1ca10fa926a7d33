// The instruction sets that bundles have CPU code for, and the host's among them. It needs no LLVM.
#pragma once

#include <lockstep/types.h>
#include <sys/auxv.h>

namespace lockstep::cpu {

struct Level {
  std::string_view name;
  std::string_view family;
  std::string_view instruction_set;  ///< Its name in `instruction_sets`.
};

/// Within a family, each has all the instructions of those before it.
inline constexpr std::array<Level, 5> levels = {{
    {"x86-64-v1", "x86-64", "x86-64"},
    {"x86-64-v3", "x86-64", "x86-64-v3"},
    {"x86-64-v4", "x86-64", "x86-64-v4"},
    {"armv8-a", "arm64", "armv8-a"},
    {"armv8.1-a", "arm64", "armv8.1-a"},
}};

/// The highest that this machine runs.
inline const Level& host_level() {
#ifdef __aarch64__
  return levels[(getauxval(AT_HWCAP) & HWCAP_ATOMICS) != 0 ? 4 : 3];
#else
  __builtin_cpu_init();  // A static constructor may get here first.
  if (__builtin_cpu_supports("x86-64-v4")) return levels[2];
  return levels[__builtin_cpu_supports("x86-64-v3") ? 1 : 0];
#endif
}

}  // namespace lockstep::cpu
