// libFuzzer's entry points: `lockstep-fuzzer --target=NAME CORPUS [libFuzzer's flags]`.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "fuzz/targets.h"

namespace {

const lockstep::fuzz::Target* chosen = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer fixes these.
extern "C" int LLVMFuzzerInitialize(int* count, char*** values) {
  const std::vector<std::string> arguments(*values, *values + *count);
  std::string names;
  for (const lockstep::fuzz::Target* target : lockstep::fuzz::targets) {
    names += fmt::format(" {}", target->name);
    if (*count > 2 && arguments[1] == fmt::format("--target={}", target->name)) chosen = target;
  }
  if (chosen == nullptr) {
    fmt::print(stderr, "Usage: {} --target=NAME CORPUS|INPUT [-FLAG=VALUE]...\nTargets:{}\n", arguments[0],
               names);
    std::exit(2);
  }
  if (!std::filesystem::is_directory(arguments[2])) return 0;
  for (int number = 0; const std::string& seed : chosen->seeds())
    std::ofstream(fmt::format("{}/seed-{}", arguments[2], number++), std::ios::binary) << seed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  chosen->check({data, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
