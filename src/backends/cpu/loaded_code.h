// An object file, linked into this process.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "backends/cpu/abi.h"

struct LLVMOrcOpaqueLLJIT;

namespace lockstep::cpu {

class LoadedCode {
 public:
  explicit LoadedCode(std::span<const std::byte> object_file);
  LoadedCode(const LoadedCode&) = delete;
  LoadedCode& operator=(const LoadedCode&) = delete;

  Entry entry() const { return entry_; }

 private:
  struct Unload {
    void operator()(LLVMOrcOpaqueLLJIT* jit) const;
  };

  std::string link_error_;
  std::unique_ptr<LLVMOrcOpaqueLLJIT, Unload> jit_;
  Entry entry_ = nullptr;
};

}  // namespace lockstep::cpu
