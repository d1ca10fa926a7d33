// Compiles kernels ahead of time, into a bundle. It needs no GPU. docs/bundles.md is the manual.
#pragma once

#include <lockstep/bundle.h>

namespace lockstep {

namespace driver {
class BundleBuilder;
}  // namespace driver

class BundleWriter {
 public:
  /// Without targets, they are this CPU's family, CUDA and Vulkan.
  explicit BundleWriter(const std::vector<std::string>& targets = {});
  BundleWriter(BundleWriter&& other) noexcept;
  BundleWriter& operator=(BundleWriter&& other) noexcept;
  ~BundleWriter();

  /// Validates and compiles the program. The name must be new; an empty one is the program's own.
  void add(const Program& program, const std::string& name = {});
  /// Compiles a kernel of another bundle for this one's targets.
  void add(const Bundle& bundle, const std::string& name);

  /// The same kernels and targets give the same bytes.
  std::vector<std::byte> bytes() const;
  /// Refuses to replace a file that is no bundle.
  void save(const std::string& path) const;

 private:
  std::unique_ptr<driver::BundleBuilder> builder_;
};

}  // namespace lockstep
