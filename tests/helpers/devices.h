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

class DeviceTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    for (const DeviceListing& listing : list_devices()) {
      if (listing.name != GetParam() && listing.name != GetParam() + ":0") continue;
      if (listing.available) return;
      GTEST_SKIP() << listing.description;
    }
    GTEST_SKIP() << "no such device";
  }

  /// Opened once for all tests, since a GPU takes long to start.
  static const Device& device() {
    static std::map<std::string, Device> opened;
    if (!opened.contains(GetParam())) opened.emplace(GetParam(), open_device(GetParam()));
    return opened.at(GetParam());
  }
};

}  // namespace lockstep::testing

#define LOCKSTEP_ON_EVERY_DEVICE(Suite)                                              \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::Values("reference", "cpu", "cuda"), \
                           [](const auto& device) { return device.param; })
