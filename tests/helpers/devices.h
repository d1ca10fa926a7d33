// Runs a suite on every device, and shows the absent ones as skipped:
//
//   class Sums : public lockstep::testing::DeviceTest {};
//   LOCKSTEP_ON_EVERY_DEVICE(Sums);
//   TEST_P(Sums, AddUp) { device().load(...); }
#pragma once

#include <gtest/gtest.h>
#include <lockstep/device.h>

#include <map>

namespace lockstep::testing {

inline const std::vector<std::string> device_names = {"reference", "cpu", "cuda", "vulkan"};

inline std::optional<std::string> why_absent(const std::string& name) {
  for (const DeviceListing& listing : list_devices()) {
    if (listing.name != name && listing.name != name + ":0") continue;
    return listing.available ? std::nullopt : std::optional(listing.description);
  }
  return "no such device";
}

/// Opened once for all tests, since a GPU takes long to start.
inline const Device& opened_device(const std::string& name) {
  static std::map<std::string, Device> opened;
  if (!opened.contains(name)) opened.emplace(name, open_device(name));
  return opened.at(name);
}

/// A GPU that a driver imitates on the CPU, slowly.
inline bool is_software(const Device& device) { return device.traits().is_software; }

/// Debian 12's lavapipe cannot run long loops. docs/vulkan.md has the details.
inline bool is_refused_long_loop(const Device& device, const Error& error) {
  return is_software(device) && error.message().find("cuts long loops short") != std::string::npos;
}

class DeviceTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (const std::optional<std::string> reason = why_absent(GetParam())) GTEST_SKIP() << *reason;
  }

  static const Device& device() { return opened_device(GetParam()); }
};

}  // namespace lockstep::testing

#define LOCKSTEP_ON_EVERY_DEVICE(Suite)                                                       \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::ValuesIn(::lockstep::testing::device_names), \
                           [](const auto& device) { return device.param; })
