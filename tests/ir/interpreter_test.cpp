// What the interpreter has beyond the meaning of programs, which tests/cases pins down.
#include <gtest/gtest.h>
#include <lockstep/device.h>

#include "backends/reference/code.h"
#include "ir/refusal.h"

namespace lockstep::testing {
namespace {

TEST(Interpreter, StopsAtItsBudgetAndShowsTheLoop) {
  const Device device = open_device("reference", {.step_budget = 10'000});
  for (const std::string body : {"", "barrier();", "grid_barrier();"}) {
    const Kernel kernel = device.load(parse(
        "kernel k(n: u32, o: out u32[64]) workgroup(32) {\n for i in 0..n {" + body + "}\n o[0] = n; }"));
    const Error error = error_of([&] { kernel.run(u32{1'000'000}); }).value();
    EXPECT_EQ(error.code(), "T002");
    EXPECT_EQ(error.location().line, 2U);
    for (int launch = 0; launch < 20; ++launch) EXPECT_EQ(kernel.run(u32{1000}).get<u32>("o")[0], 1000U);
  }
}

TEST(Interpreter, RefusesALaunchWhoseStateCannotFit) {
  const Kernel kernel = open_device("reference").load(parse("kernel k() { grid_barrier(); }"));
  EXPECT_EQ(error_of([&] { kernel.run(Grid{1 << 20, 1 << 20}); }).value().code(), "S005");
}

TEST(Interpreter, ARaceLeavesNoBarrierWaiting) {
  const Kernel kernel = open_device("reference").load(parse(R"(
    kernel k(flag: scratch u32[1], ended: out u32[1]) threads(512) {
      if flag[0] == 0 { flag[0] = 1; barrier(); } else { grid_barrier(); }
      atomic_add(ended[0], 1);
    })"));
  EXPECT_EQ(kernel.run().get<u32>("ended")[0], 512U);
}

TEST(Interpreter, RegistersDoNotGrowWithTheProgram) {
  std::string body;
  for (int i = 0; i < 1000; ++i) body += "for i in 0..2 { x = x * 3 + i; }";
  EXPECT_LT(reference::Code(parse("kernel k(o: out u32[1]) { var x = 1; " + body + " o[0] = x; }")).registers,
            16U);
}

}  // namespace
}  // namespace lockstep::testing
