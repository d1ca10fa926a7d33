// Compiles kernels for a bundle, with every other program that their launches may come to need.
#pragma once

#include <lockstep/bundle.h>

#include "bundle/format.h"
#include "driver/bundle_targets.h"
#include "runtime/code_source.h"
#include "support/audience.h"

namespace lockstep::driver {

/// A kernel that fails to compile leaves it as it was.
class BundleBuilder {
 public:
  explicit BundleBuilder(std::span<const std::string> targets);

  void add(const std::string& name, const Program& program);
  /// `interface` declares the plan's parameters.
  void add(const std::string& name, const Program& interface, const runtime::Plan& plan);
  void add(const std::string& name, const Bundle& bundle);

  const bundle::Stored& stored() const { return stored_; }
  void save(const std::string& path, const Audience& audience = {}) const;

 private:
  void add_kernel(const std::string& name, const std::function<bundle::ProgramId()>& compile);
  bundle::ProgramId store(const Program& program);
  bundle::ProgramId add_users_program(const Program& program);
  /// For the targets with this spreading, or for all.
  void compile(bundle::ProgramId id, std::optional<lower::Spreading> spreading);
  void add_deferral(bundle::ProgramId id, lower::Spreading spreading);
  void add_helper(const runtime::Helper& helper, std::optional<lower::Spreading> spreading);
  void add_standing_helpers();

  std::vector<BundleTarget> targets_;
  bundle::Stored stored_;
};

/// Throws now what saving a bundle there would. Changes nothing.
void require_bundle_path(const std::string& path);

}  // namespace lockstep::driver
