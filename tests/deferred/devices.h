// Every device, and the interpreter a second time: when it must split launches, it runs what a GPU does.
#pragma once

#include "helpers/devices.h"

namespace lockstep::testing {

class DeferredTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "lowered") return;
    if (const std::optional<std::string> reason = why_absent(GetParam())) GTEST_SKIP() << *reason;
  }

  static const Device& device() {
    static const Device lowered = open_device("reference", {.split_grid_barriers = true});
    return GetParam() == "lowered" ? lowered : opened_device(GetParam());
  }
};

inline std::vector<std::string> ways_to_defer() {
  std::vector<std::string> ways = device_names;
  ways.emplace_back("lowered");
  return ways;
}

}  // namespace lockstep::testing

#define LOCKSTEP_ON_EVERY_WAY(Suite)                                                             \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::ValuesIn(::lockstep::testing::ways_to_defer()), \
                           [](const auto& way) { return way.param; })
