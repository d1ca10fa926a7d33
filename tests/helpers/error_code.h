// For tests of what is refused.
#pragma once

#include <gmock/gmock.h>
#include <lockstep/error.h>

#include <functional>

namespace lockstep::testing {

/// The code of the `Error` that `action` throws, which must end with a fix.
inline std::string code_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), ::testing::ContainsRegex("\nFix: .+$"));
    return std::string(error.code());
  }
  return "no error";
}

}  // namespace lockstep::testing
