// A driver is given few instructions and only the modes that it lists, and known faults of drivers stay away.
#include <gmock/gmock.h>
#include <lockstep/text.h>
#include <spirv/unified1/GLSL.std.450.h>

#include <set>
#include <spirv/unified1/spirv.hpp11>

#include "backends/vulkan/gpu.h"
#include "backends/vulkan/spirv.h"
#include "conform/programs/generate.h"
#include "helpers/devices.h"

namespace lockstep::vulkan {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsSubsetOf;

TEST(Instructions, OnNumbersAreThoseThatTheManualLists) {
  using enum spv::Op;
  std::set<spv::Op> on_numbers;
  std::set<u32> extended;
  for (u32 number = 4; number < 300; number += 5) {
    const std::vector<u32> words =
        emit_spirv(conform::random_program(1, number).program, {.floats = {lower::no_flaws, lower::no_flaws}})
            .words;
    for (std::size_t at = 5; at < words.size(); at += words[at] >> spv::WordCountShift) {
      const auto op = static_cast<spv::Op>(words[at] & spv::OpCodeMask);
      // The specification numbers conversions, arithmetic, comparisons and bit ops consecutively.
      if (op >= OpConvertFToU && op <= OpBitCount) on_numbers.insert(op);
      if (op == OpExtInst) extended.insert(words[at + 4]);
    }
  }
  EXPECT_THAT(extended, ElementsAre(GLSLstd450Sqrt, GLSLstd450Fma));
  EXPECT_THAT(on_numbers, IsSubsetOf({OpFAdd,
                                      OpFSub,
                                      OpFMul,
                                      OpFDiv,
                                      OpFConvert,
                                      OpUConvert,
                                      OpConvertUToPtr,
                                      OpBitcast,
                                      OpIAdd,
                                      OpISub,
                                      OpIMul,
                                      OpUDiv,
                                      OpUMod,
                                      OpLogicalEqual,
                                      OpLogicalNotEqual,
                                      OpLogicalOr,
                                      OpLogicalAnd,
                                      OpLogicalNot,
                                      OpSelect,
                                      OpIEqual,
                                      OpINotEqual,
                                      OpULessThan,
                                      OpSLessThan,
                                      OpShiftRightLogical,
                                      OpShiftRightArithmetic,
                                      OpShiftLeftLogical,
                                      OpBitwiseOr,
                                      OpBitwiseXor,
                                      OpBitwiseAnd,
                                      OpNot,
                                      OpBitReverse,
                                      OpBitCount}));
}

class Trust : public testing::DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(Trust);

TEST(Modes, AreAskedForOnlyWhereTheDriverListsThem) {
  if (const auto reason = testing::why_absent("vulkan")) GTEST_SKIP() << *reason;
  for (const Gpu& gpu : find_gpus()) {
    VkPhysicalDeviceFloatControlsProperties listed{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &listed};
    instance().GetPhysicalDeviceProperties2(gpu.handle, &all);
    EXPECT_TRUE(!gpu.profile.asks_for_f32_subnormals || listed.shaderDenormPreserveFloat32);
    EXPECT_TRUE(!gpu.profile.asks_for_f64_subnormals || listed.shaderDenormPreserveFloat64);
  }
}

TEST_P(Trust, WideFloatsRoundWithAllTheirDigits) {
  const Kernel kernel = device().load(parse(R"(kernel k(a: inout f64[]) workgroup(1) threads(1) {
    (a[0], a[1], a[2]) = (round_even(a[0]), trunc(a[1]), round(a[2]));
  })"));
  EXPECT_THAT(kernel.run(std::vector{1.5, 1700000000.75, 16777216.5}).get<f64>("a"),
              ElementsAre(2, 1700000000, 16777217));
}

TEST_P(Trust, AWidenedIntegerKeepsItsSign) {
  const Kernel kernel = device().load(parse(R"(kernel k(a: in i32[], r: out i64[3]) workgroup(1) threads(1) {
    let x = i64(a[gid.x]);
    (r[0], r[1], r[2]) = (i64(x < 0), x % 3, mul_hi(x, 9));
  })"));
  EXPECT_THAT(kernel.run(std::vector{-1}).get<i64>("r"), ElementsAre(1, -1, -1));
}

// NVIDIA 580 goes wrong on these only in a kernel of some size, which the division gives it.
TEST_P(Trust, IdiomsThatADriverMiscompilesAreRight) {
  for (const auto& [value, right] : std::initializer_list<std::pair<std::string, u64>>{
           {"add_sat(1, x)", 6},
           {"sub_sat(x, 0xFFFFFF)", 0},
           {"sub_sat(x, 0x100000000)", 0},
           {"u64(abs(i32(x) << 31) < 0)", 1},
           {"u64(max(max(i32(x), -i32(y)), i32(x) - 1))", 5},
           {"add_sat(0x7FFFFFFFFFFFFFFF, x)", 0x8000000000000004},
           {"select(x + y < x, max_value<u64>(), x + y)", 14},
           {"u64(clamp((i32(x) << 16 >> 16) + (i32(y) << 16 >> 16), -32768, 32767))", 14},
           {"u64(clamp((i32(y) << 24 >> 24) - (i32(x) << 24 >> 24), -128, 127))", 4},
           {"u64(u32(x) << 24 | (u32(x) & 0xFF00) << 8)", 5 << 24},
           {"u64((u32(y) << 8 | u32(y) >> 8 & 0xFF) & 0xFFFF)", 9 << 8},
           {"u64(x > y) - u64(x < y)", ~u64{0}},
           {"u64(u32(u32(y) > 7) - u32(u32(y) < 7))", 1},
           {"u64(select(u32(x) == u32(y), u32(1), select(u32(x) < u32(y), 0, 2)) - 1)", ~u32{0}}}) {
    const Kernel kernel =
        device().load(parse("kernel k(a: in u64[], f: inout f32[], r: out u64[1]) workgroup(1) threads(1) {"
                            "let (x, y) = (a[0], a[1]); f[0] = 1 / f[0]; r[0] = " +
                            value + "; }"));
    EXPECT_THAT(kernel.run(std::vector<u64>{5, 9}, std::vector{2.0F}).get<u64>("r"), ElementsAre(right))
        << value;
  }
}

// The loop ends only if a hidden zero is 0, which must not tell the driver that the others are.
TEST_P(Trust, ABranchDoesNotRevealWhatIsHiddenLater) {
  const Kernel kernel = device().load(parse(R"(
    kernel k(a: in u32[], b: in i16[], f: in f32[], r: out i32[2]) workgroup(1) threads(1) {
      r[1] = i32(f64(f[0]));
      while u64(bool(f[0])) >> 59 != 0 {}
      r[0] = clamp((b[0] << 16 >> 16) + (i32(a[0]) << 16 >> 16), -32768, 32767);
    })"));
  EXPECT_THAT(kernel.run(std::vector<u32>{117}, std::vector<i16>{32767}, std::vector{2.5F}).get<i32>("r"),
              ElementsAre(32767, 2));
}

// lavapipe runs the body once with no lane active. The two calls share one address, which is then rubbish.
TEST_P(Trust, ALoopThatIsNeverEnteredLoadsNothing) {
  for (const char* workgroup : {"1", "4, 4, 3"}) {
    const Kernel kernel = device().load(parse(std::string(R"(
      const LIMITS: u32[] = [5, 8];
      fn sign_class(a: in f32[]) -> u64 {
        if true { if 0 < a[wid.y] { return 0; } }
        return 1;
      }
      kernel k(n: u32, a: in f32[], r: out u32[20]) workgroup()") +
                                              workgroup + R"() threads(18, 1, 3) {
        var h = 0;
        while 0 < LIMITS[n] {
          let first = sign_class(a);
          h = h * 31 + u32(sign_class(a));
        }
        r[gid.x] = h;
      })"));
    EXPECT_THAT(kernel.run(100, std::vector{1.0F, 2.0F}).get<u32>("r"), Each(0));
  }
}

}  // namespace
}  // namespace lockstep::vulkan
