#pragma once

#include <gtest/gtest.h>
#include <lockstep/device.h>
#include <lockstep/text.h>

namespace lockstep::testing {

/// The kernel takes `a` and gives `out`.
inline void expect_like_reference(const Device& device, const std::string& source, u32 length) {
  const Program program = parse(source);
  std::vector<u32> input(length);
  for (u32 i = 0; i < length; ++i) input[i] = (i * 0x9E3779B9) ^ (i >> 3);
  const auto run_on = [&](const Device& runner) { return runner.load(program).run(input).get<u32>("out"); };
  EXPECT_EQ(run_on(device), run_on(open_device("reference"))) << source.substr(0, 600);
}

}  // namespace lockstep::testing
