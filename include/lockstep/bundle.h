// Kernels that were compiled ahead of time. docs/bundles.md is the manual.
#pragma once

#include <lockstep/device.h>

namespace lockstep {

namespace bundle {
class Contents;
}  // namespace bundle

/// A bundle holds machine code, so trust it as you would a shared library. Copies are cheap, and any thread
/// may use one at any time.
class Bundle {
 public:
  /// These throw `Error` if it is no bundle, is damaged, or comes from a later release.
  static Bundle open(const std::string& path);
  static Bundle from_bytes(std::span<const std::byte> bytes);

  // No move, so that no handle is ever empty.
  Bundle(const Bundle&) = default;
  Bundle& operator=(const Bundle&) = default;

  std::vector<std::string> kernel_names() const;
  /// Such as `x86-64-v3`, `sm_80` and `vulkan`.
  const std::vector<std::string>& targets() const;

  /// An empty name takes the only kernel. For a kernel from Python, the program only declares the parameters.
  const Program& program(std::string_view name = {}) const;

  /// Takes the fastest code that the device can run, and throws `Error` if there is none. The kernel may
  /// outlast the bundle.
  Kernel load(const Device& device, std::string_view name = {}) const;

 private:
  friend bundle::Contents;
  explicit Bundle(std::shared_ptr<const bundle::Contents> contents) : contents_(std::move(contents)) {}

  std::shared_ptr<const bundle::Contents> contents_;
};

}  // namespace lockstep
