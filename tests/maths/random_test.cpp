// std/random, the builder's `Random` and `HostRandom`: the published vectors, and the same draws from all
// three.
#include <gmock/gmock.h>
#include <lockstep/builder_random.h>
#include <lockstep/random.h>

#include <bit>
#include <cfenv>
#include <cmath>

#include "helpers/devices.h"
#include "support/digest.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

using ::testing::ElementsAreArray;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

struct KnownAnswer {
  std::array<u32, 4> counter;
  std::array<u32, 2> key;
  std::array<u32, 4> block;
};

// The `philox4x32 10` lines of Random123's kat_vectors.
constexpr std::array<KnownAnswer, 3> known_answers = {{
    {{0, 0, 0, 0}, {0, 0}, {0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}},
    {{~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}, {0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD}},
    {{0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344},
     {0xA4093822, 0x299F31D0},
     {0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1}},
}};

constexpr u64 seed = 0x0123'4567'89AB'CDEF;
constexpr u64 first_stream = 0xFFFF'FFE0;
constexpr u32 streams = 64;
constexpr u32 rounds = 9;
constexpr u32 draws = 8;
// These reject a quarter of the words, so the invocations fall out of step.
constexpr u32 narrow_bound = 0xC000'0000;
constexpr u64 wide_bound = 0xC000'0000'0000'0000;

std::vector<u64> host_draws() {
  std::vector<u64> all;
  for (u64 stream = first_stream; stream < first_stream + streams; ++stream) {
    HostRandom r(seed, stream);
    for (u32 round = 0; round < rounds; ++round) {
      all.insert(all.end(),
                 {r.bits(), r.bits64(), std::bit_cast<u32>(r.uniform()), std::bit_cast<u64>(r.uniform<f64>()),
                  std::bit_cast<u32>(r.normal()), std::bit_cast<u64>(r.normal<f64>()), r.below(narrow_bound),
                  r.below(wide_bound)});
    }
  }
  return all;
}

class RandomDraws : public DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(RandomDraws);

TEST_P(RandomDraws, GiveThePublishedBlocks) {
  const Kernel from_text = device().load(parse(R"(
    import "std/random";
    kernel k(c: in u32[], key: in u32[], out: out u32[4]) workgroup(4) {
      out[gid.x] = philox([c[0], c[1], c[2], c[3]], [key[0], key[1]])[gid.x];
    })"));
  Builder k("k");
  k.workgroup(1);
  k.threads(1);
  auto c = k.in<u32>("c");
  auto key = k.in<u32>("key");
  auto out = k.out<u32>("out", 4);
  const auto block =
      philox({c[0].load(), c[1].load(), c[2].load(), c[3].load()}, {key[0].load(), key[1].load()});
  for (u32 i = 0; i < 4; ++i) out[i] = block[i];
  const Kernel built = device().load(k.finish());

  for (const KnownAnswer& answer : known_answers) {
    EXPECT_EQ(philox(answer.counter, answer.key), answer.block);
    for (const Kernel& kernel : {from_text, built})
      EXPECT_THAT(kernel.run(answer.counter, answer.key).get<u32>("out"), ElementsAreArray(answer.block));
  }
}

TEST_P(RandomDraws, InTextAreTheHosts) {
  const Program program = parse(R"(
    import "std/random";
    kernel k(seed: u64, first: u64, out: out u64[64 * 9 * 8]) workgroup(64) threads(64) {
      var r = random_stream(seed, first + u64(gid.x));
      for round in 0..9 {
        let at = (gid.x * 9 + round) * 8;
        out[at] = u64(random_bits(r));
        out[at + 1] = random_bits64(r);
        out[at + 2] = u64(bitcast<u32>(random_uniform(r)));
        out[at + 3] = bitcast<u64>(random_uniform<f64>(r));
        out[at + 4] = u64(bitcast<u32>(random_normal(r)));
        out[at + 5] = bitcast<u64>(random_normal<f64>(r));
        out[at + 6] = u64(random_below(r, 0xC000_0000));
        out[at + 7] = random_below<u64>(r, 0xC000_0000_0000_0000);
      }
    })");
  expect_round_trip(program);
  EXPECT_EQ(device().load(program).run(seed, first_stream).get<u64>("out"), host_draws());
}

TEST_P(RandomDraws, InTheBuilderAreTheHosts) {
  Builder k("k");
  k.workgroup(streams);
  k.threads(streams);
  auto out = k.out<u64>("out", streams * rounds * draws);
  const Random r(k, seed, cast<u64>(k.gid_x()) + first_stream);
  k.for_(0, rounds, [&](const auto& round) {
    auto at = (k.gid_x() * rounds + round) * draws;
    out[at] = cast<u64>(r.bits());
    // Operands draw from left to right, as in the language.
    out[at + 1] = cast<u64>(r.bits()) | cast<u64>(r.bits()) << 32;
    out[at + 2] = cast<u64>(bitcast<u32>(r.uniform()));
    out[at + 3] = bitcast<u64>(r.uniform<f64>());
    out[at + 4] = cast<u64>(bitcast<u32>(r.normal()));
    out[at + 5] = bitcast<u64>(r.normal<f64>());
    out[at + 6] = cast<u64>(r.below(narrow_bound));
    out[at + 7] = r.below(k.constant(wide_bound));
  });
  EXPECT_EQ(device().load(k.finish()).run().get<u64>("out"), host_draws());
}

TEST(RandomNumbers, NeverChange) {
  const std::vector<u64> all = host_draws();
  EXPECT_EQ(to_hex(plain_digest_of(std::as_bytes(std::span(all)))).substr(0, 16), "3e118cc64d71b2db");
}

TEST(RandomNumbers, AreTheWordsOfTheBlocksInOrder) {
  HostRandom r(0x2'0000'0001, 0x4'0000'0003);
  for (u32 number = 0; number < 3; ++number) {
    for (const u32 word : philox({number, 0, 3, 4}, {1, 2})) EXPECT_EQ(r.bits(), word);
  }
}

TEST(RandomNumbers, IgnoreTheHostsRoundingMode) {
  const std::vector<u64> usual = host_draws();
  std::fesetround(FE_UPWARD);
  const std::vector<u64> upward = host_draws();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(upward, usual);
}

/// Pearson's statistic for 12,000 draws into 12 bins that should be equally likely.
template <class Bin>
double chi_squared(Bin bin_of_a_draw) {
  HostRandom r(seed, 0);
  std::array<double, 12> counts{};
  for (int i = 0; i < 12'000; ++i) ++counts.at(static_cast<std::size_t>(bin_of_a_draw(r)));
  double sum = 0;
  for (const double count : counts) sum += (count - 1000) * (count - 1000) / 1000;
  return sum;
}

TEST(RandomNumbers, HaveTheirDistributions) {
  constexpr double limit = 31.3;  // One sample in a thousand passes it.
  const auto normal_bin = [](f64 z) { return 6 * std::erfc(z / std::sqrt(2)); };
  EXPECT_LT(chi_squared([](HostRandom& r) { return 12 * f64{r.uniform()}; }), limit);
  EXPECT_LT(chi_squared([](HostRandom& r) { return 12 * r.uniform<f64>(); }), limit);
  EXPECT_LT(chi_squared([&](HostRandom& r) { return normal_bin(r.normal()); }), limit);
  EXPECT_LT(chi_squared([&](HostRandom& r) { return normal_bin(r.normal<f64>()); }), limit);
  EXPECT_LT(chi_squared([](HostRandom& r) { return r.below(narrow_bound) % 12; }), limit);
  EXPECT_LT(chi_squared([](HostRandom& r) { return r.below(wide_bound) % 12; }), limit);
  // Without its redraws, `below` would favour the multiples of 3.
  EXPECT_GT(chi_squared([](HostRandom& r) { return (u64{r.bits()} * narrow_bound >> 32) % 12; }), 10 * limit);
}

TEST(RandomNumbers, TakeEdgeBoundsAndRefuseSignedOnes) {
  const std::string start =
      "import \"std/random\"; kernel k(out: out u32[3]) workgroup(1) threads(1) { var r: Random; ";
  EXPECT_THAT(
      run_text(start +
               "out[0] = random_below(r, 0); out[1] = random_below(r, 1); out[2] = random_bits(r); }"),
      ElementsAreArray({0U, 0U, known_answers[0].block[2]}));
  EXPECT_THAT([&] { run_text(start + "let n = random_below(r, i32(5)); }"); },
              ThrowsMessage<Error>(HasSubstr("u32 or u64")));
  EXPECT_NE(error_of(start + "let n = random_uniform<u32>(r); }").code(), "none");
}

}  // namespace
}  // namespace lockstep::testing
