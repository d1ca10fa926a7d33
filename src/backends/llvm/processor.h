// A processor, as LLVM names it.
#pragma once

#include <string>

namespace lockstep::codegen {

struct Processor {
  std::string triple;
  std::string name;
  std::string features;
};

}  // namespace lockstep::codegen
