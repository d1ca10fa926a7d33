// Kernels that the code generators reshape, and that random programs are too short or too tame to reach.
#include <fmt/core.h>

#include "backends/cpu/emit.h"
#include "codegen/like_reference.h"
#include "helpers/devices.h"

namespace lockstep::testing {
namespace {

class Reshaping : public DeviceTest {};
INSTANTIATE_TEST_SUITE_P(On, Reshaping, ::testing::Values("cpu", "cuda"),
                         [](const auto& run) { return run.param; });

// Values, variables and a local array live from the first statement to the last, and jumps cross them all.
std::string long_kernel(const std::string& workgroup, const std::string& meeting) {
  std::string body;
  for (u32 i = 0; i < 240; ++i) {
    body += fmt::format("x = (rotl(x, {0}) * 3 + early) ^ (x >> 3) ^ (x << 7) ^ kept[{1}]; kept[{1}] += x;\n",
                        i, i % 4);
    if (i % 80 == 7)
      body +=
          fmt::format("kept[x % 4] += a[x % 9]; if x % 13 == 1 {{ out[gid.x] = x; return; }} {}\n", meeting);
    if (i == 200) body += "if pass == 1 { continue; } if pass == 3 { break; }\n";
  }
  return fmt::format(R"(kernel k(a: in u32[], out: out u32[len(a)]) workgroup({}) {{
    let early = a[gid.x]; var x = lid.x; var kept: u32[4];
    for pass in 0..len(a) {{ {} }}
    out[gid.x] = x + early + kept[1];
  }})",
                     workgroup, body);
}

TEST(LongKernels, AreCutIntoPiecesOnTheCpu) {
  EXPECT_NE(cpu::emit_llvm(parse(long_kernel("1", ""))).find("@piece"), std::string::npos);
}

TEST_P(Reshaping, LongKernels) {
  expect_like_reference(device(), long_kernel("40", ""), 100);
  expect_like_reference(device(), long_kernel("1", "grid_barrier();"), 10);
  expect_like_reference(device(), long_kernel("40", "x += subgroup_add(x); grid_barrier();"), 100);
}

TEST_P(Reshaping, AUniformValueOutlivesALongRegionThatTheLastInvocationsLeave) {
  std::string steps;
  for (u32 i = 0; i < 1500; ++i) steps += fmt::format("x = (x ^ {}) * 5 + (x >> 7);\n", i);
  expect_like_reference(device(),
                        fmt::format(R"(kernel k(a: in u32[], out: out u32[len(a)]) workgroup(128) {{
    var x = a[gid.x];
    {}
    if lid.x >= 32 {{ out[gid.x] = x; return; }}
    let common = a[wid.x + 5];
    barrier();
    out[gid.x] = x + common;
  }})",
                                    steps),
                        256);
}

TEST_P(Reshaping, ShufflesOfEveryTypeByLanesThatComeFromData) {
  expect_like_reference(device(), R"(kernel k(a: in u32[], out: out u32[len(a)]) workgroup(40) {
    var x = a[gid.x];
    for round in 0..3 {
      x += shuffle(x, x % 37) + u32(shuffle(u64(x) << 20, x % 32) >> 27);
      if shuffle(x % 3 == 0, x >> 27) { x ^= u32(shuffle(f32(x), x % 29) + f32(shuffle(f64(x), x % 31)) / 4); }
    }
    out[gid.x] = x;
  })",
                        100);
}

// On CUDA their variables share slots, while `kept` and the outer loop's counter stay live across them all.
TEST_P(Reshaping, HundredsOfLoopsInARow) {
  std::string loops;
  for (u32 i = 0; i < 270; ++i) {
    loops += fmt::format("for i in 0..x % 5 {{ if x % 11 == {} {{ break; }} x = x * 3 + i; }}\n", i % 11);
    if (i % 90 == 0) loops += "if x % 3 == 0 { kept += subgroup_add(x); } if x % 17 == 0 { continue; }\n";
  }
  expect_like_reference(device(),
                        fmt::format(R"(kernel k(a: in u32[], out: out u32[len(a)]) workgroup(32) {{
    var x = a[gid.x]; var kept = 0;
    for round in 0..len(a) % 7 {{ {} kept ^= x; }}
    out[gid.x] = x + kept;
  }})",
                                    loops),
                        60);
}

// On the CPU all invocations finish a pass of such a loop before any starts the next.
TEST_P(Reshaping, LoopsThatStrideThroughABuffer) {
  for (const char* step : {
           "sum += v;",
           "if v % 17 == 0 { break; } sum = sum * 3 + v;",
           "if v % 3 == 0 { continue; } sum = sum * 3 + v;",
           "if v % 29 == 0 { return; } if v % 3 == 0 { continue; } if v % 23 == 0 { break; } sum += v;",
           "if v % 19 == 0 { break; } sum += subgroup_prefix_add(v) + ballot(v % 2 == 0);",
           "kept[v % 4] += v; if v % 31 == 0 { break; } for j in 0..v % 3 { sum ^= kept[j]; }",
       }) {
    for (const char* loop : {"var next = gid.x; while next < len(a) { let i = next; next += 200;",
                             "for pass in 0..len(a) / 200 + lid.x % 2 { let i = pass * 200 + gid.x;"}) {
      expect_like_reference(device(),
                            fmt::format(R"(kernel k(a: in u32[], out: out u32[200]) workgroup(100) {{
        var sum = 1; var kept: u32[4];
        {} let v = a[i]; {} }}
        out[gid.x] = sum + kept[2];
      }})",
                                        loop, step),
                            4321);
    }
  }
}

}  // namespace
}  // namespace lockstep::testing
