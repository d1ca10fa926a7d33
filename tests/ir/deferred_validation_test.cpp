// Code from the kernel cache needs no second proof that its barriers are uniform.
#include <gtest/gtest.h>
#include <lockstep/device.h>
#include <lockstep/text.h>

#include "ir/validity.h"

namespace lockstep {
namespace {

TEST(Barriers, AreCheckedOnlyWhenTheKernelIsCompiled) {
  const Device device = open_device("cpu");
  const auto is_checked_by_loading = [&] {
    const Program program =
        parse("kernel only_here(a: inout u32[]) { if wid.x > 0 { barrier(); } a[gid.x] += 1; }");
    device.load(program);
    return is_known_to_be_valid(program);
  };
  EXPECT_TRUE(is_checked_by_loading());
  EXPECT_FALSE(is_checked_by_loading());
}

}  // namespace
}  // namespace lockstep
