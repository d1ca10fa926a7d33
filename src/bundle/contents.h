// An open bundle, as the source of its kernels' code.
#pragma once

#include <lockstep/bundle.h>

#include <unordered_map>

#include "bundle/format.h"
#include "runtime/code_source.h"

namespace lockstep::bundle {

class Contents final : public runtime::CodeSource {
 public:
  Contents(std::span<const std::byte> file, std::string file_name);

  static const Contents& of(const Bundle& bundle) { return *bundle.contents_; }

  const Stored& stored() const { return stored_; }
  /// As for `Bundle::program`.
  const Named& kernel(std::string_view name) const;

  std::unique_ptr<backend::Executable> load(runtime::DeviceState& device,
                                            const Program& program) const override;
  lower::GridSplit split(const Program& program) const override;
  lower::DeferredWrites lower_deferred_writes(const Program& program,
                                              lower::Spreading spreading) const override;
  Program helper(const runtime::Helper& which) const override { return helper_named(which.name()); }
  const runtime::Plan* plan_of(const Program& program) const override;

  /// The place among the targets of the device's best one. Nothing for the interpreter, which needs no code.
  std::optional<std::size_t> target_for(backend::Backend& device) const;

 private:
  const Products& products_of(const Program& program) const {
    return stored_.products[ids_.at(&program.data())];
  }
  const Program& helper_named(const std::string& name) const;
  [[noreturn]] void refuse(const std::string& what, std::string fix) const;

  std::string file_name_;
  Stored stored_;
  std::unordered_map<const ProgramData*, ProgramId> ids_;
};

/// Without the spaces that may stand among generic arguments.
std::string kernel_key(std::string_view name);

}  // namespace lockstep::bundle
