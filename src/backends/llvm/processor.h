// A processor, as LLVM names it.
#pragma once

#include <string>

namespace lockstep::codegen {

struct Processor {
  std::string triple;
  std::string name;
  std::string features;  ///< As in `+avx2,-avx512f`.

  bool is_x86() const { return triple.starts_with("x86"); }
  bool is_arm64() const { return triple.starts_with("aarch64"); }
  /// Whether `features` turns this one on by name.
  bool has(const std::string& feature) const {
    return ("," + features + ",").find(",+" + feature + ",") != std::string::npos;
  }
};

}  // namespace lockstep::codegen
