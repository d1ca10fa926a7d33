// `f16` on processors that have no instructions for it, and on those whose instructions LLVM 19 gets wrong.
#include <gmock/gmock.h>
#include <lockstep/device.h>
#include <lockstep/text.h>

#include <bit>
#include <numeric>

#include "backends/cpu/backend.h"
#include "backends/cpu/processor.h"
#include "codegen/disassembly.h"

#if defined(__x86_64__)
namespace lockstep::cpu {
namespace {

using ::testing::ContainsRegex;
using ::testing::Not;

template <class... Inputs>
void expect_same_bytes(const Device& device, const Program& program, const Inputs&... inputs) {
  const Results actual = device.load(program).run(inputs...);
  const Results expected = open_device("reference").load(program).run(inputs...);
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_TRUE(std::ranges::equal(actual[i].bytes, expected[i].bytes)) << expected.name(i);
}

Device without_f16c() {
  const DeviceOptions options{.kernel_cache_bytes = 0};
  return Device(make_backend_for({host_processor().triple, "x86-64", ""}, options), options);
}

std::vector<u16> all_halves() {
  std::vector<u16> bits(1 << 16);
  std::iota(bits.begin(), bits.end(), 0);
  return bits;
}

HostSpan as_halves(const std::vector<u16>& bits) { return {Type::F16, std::as_bytes(std::span(bits))}; }

TEST(HalvesWithoutF16c, AllWidenExactly) {
  const Program widen = parse("kernel k(a: in f16[], out: out f32[len(a)]) { out[gid.x] = a[gid.x]; }");
  expect_same_bytes(without_f16c(), widen, as_halves(all_halves()));
}

// Each `f16`, subnormal or not, and each tie between two, has a multiple of 0x1000 for its bits.
TEST(HalvesWithoutF16c, NarrowToNearestEvenAroundEveryTie) {
  std::vector<f32> values;
  for (u64 bits = 0; bits <= UINT32_MAX; bits += 0x1000) {
    for (const u64 near : {bits - 1, bits, bits + 1})
      values.push_back(std::bit_cast<f32>(static_cast<u32>(near)));
  }
  const Program narrow = parse("kernel k(a: in f32[], out: out f16[len(a)]) { out[gid.x] = a[gid.x]; }");
  expect_same_bytes(without_f16c(), narrow, values);
}

// Shrunk from a random program. `is_below` is compared again under a mask, after its first operand was
// spilled.
constexpr std::string_view spilled_comparison = R"(
  kernel k(a: in f16[], b: in u32[], out: out i16[300], flags: out u32[300]) workgroup(100) threads(249) {
    let is_below = a[gid.x - 17] <= a[lid.x];
    if !(f64(b[gid.x]) < -0.1) {
      for i in 0xFFFFFFFFFFFFFFFE..add_sat(0xFFFFFFFFFFFFFFFE, u64((lane - 1) % 4)) {
        let wide = i64(is_below);
        if u32(wide + (wide >> 32)) * 0x9E3779B1 < 0x80000000 { continue; }
        var kept: i32[6];
        for j in 0..(gid.x - 17) % 3 + 1 {
          kept[(gid.x & 15) % 6] += i32(f64(b[lid.x]));
          if i64(a[lid.x + 60]) != 127 { break; }
          out[gid.x] = i32(min(wid.x | 1, 13)) * select(is_below, -5, kept[gid.x]);
        }
      }
    }
    flags[gid.x] = u32(is_below);
  })";

TEST(HalvesWithAvx512Fp16, AreNotComparedByItsInstructions) {
  const Program program = parse(spilled_comparison);
  const codegen::Processor sapphire_rapids{host_processor().triple, "sapphirerapids",
                                           "+avx512bw,+f16c,+avx512fp16"};
  EXPECT_THAT(disassembly_of(program, sapphire_rapids), Not(ContainsRegex("vcmp[a-z]+ph")));
  EXPECT_THAT(disassembly_of(program, without_miscompiled_features(sapphire_rapids)),
              Not(ContainsRegex("vcmp[a-z]+ph")));

  constexpr u16 half_127 = 0x57F0;
  std::vector<u16> mixed(300);
  for (u32 i = 0; i < mixed.size(); ++i)
    mixed[i] = i < 60 || i % 3 == 0 ? static_cast<u16>(i * 0x9E37) : half_127;
  expect_same_bytes(open_device("cpu"), program, as_halves(mixed), std::vector<u32>(300, 2));
}

}  // namespace
}  // namespace lockstep::cpu
#endif
