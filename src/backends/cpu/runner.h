// The half of the CPU's back end that runs code, and needs no compiler.
#pragma once

#include "runtime/bundled_code.h"
#include "runtime/deferred_kernel.h"
#include "runtime/host_backend.h"

namespace lockstep::cpu {

/// Its code is a packed `Code`.
class Runner : public runtime::HostBackend, public runtime::HasSumQueues, public runtime::RunsBundledCode {
 public:
  explicit Runner(const DeviceOptions& options);

  const Traits& traits() const override { return traits_; }
  std::vector<std::byte> compile(const Program& program) override;
  std::unique_ptr<backend::Executable> load(const Program& program, std::span<const std::byte> code) override;

  u32 preference_for(std::string_view target) const override;
  std::string own_target() const override;
  std::unique_ptr<backend::Executable> load_bundled(const runtime::BundledCode& code,
                                                    const runtime::FindHelper& helper) override;

 protected:
  Traits traits_;

 private:
  void launch(const backend::Launch& launch) override;
};

}  // namespace lockstep::cpu
