// The fuzzers' properties, on their seeds and on seeded changes to those.
#include <gtest/gtest.h>

#include <random>

#include "fuzz/targets.h"
#include "support/digest.h"
#include "support/files.h"

namespace lockstep::fuzz {
namespace {

std::string mutated(const Seeds& seeds, std::mt19937& random) {
  std::string input = seeds[random() % seeds.size()];
  for (u32 changes = 1 + random() % 2; changes > 0 && !input.empty(); --changes) {
    const std::size_t at = random() % input.size();
    const std::string& donor = seeds[random() % seeds.size()];
    const std::string piece = donor.substr(random() % donor.size(), 1 + random() % 8);
    switch (random() % 6) {
      case 0: input[at] = static_cast<char>(random()); break;
      case 1: input[at] = static_cast<char>(random() % 37); break;
      case 2: input[at] = static_cast<char>(input[at] + 1); break;
      case 3: input.erase(at, 1 + random() % 8); break;
      case 4: input.insert(at, piece); break;
      default: input.replace(at, piece.size(), piece);
    }
  }
  return input;
}

class Mutations : public ::testing::TestWithParam<const Target*> {};

TEST_P(Mutations, AreRefusedOrUsable) {
  const Target& target = *GetParam();
  const Seeds seeds = target.seeds();
  std::mt19937 random(1);
  const char* const asked = std::getenv("LOCKSTEP_TEST_ROUNDS");
  // A matcher parses its kernels and interprets them, and a bundle holds dozens of programs.
  const bool is_slow = &target == &saved_matcher_target || &target == &bundle_target;
  const u32 rounds = (asked != nullptr ? std::stoul(asked) : 2000) / (is_slow ? 16 : 1);
  u32 accepted = 0;
  for (u32 round = 0; round < seeds.size() + rounds; ++round) {
    const bool is_seed = round < seeds.size();
    const std::string input = is_seed ? seeds[round] : mutated(seeds, random);
    ASSERT_NO_THROW(accepted += target.check(input) && !is_seed ? 1 : 0) << to_hex(bytes_of(input));
  }
  // So the changes get past checksums, and matter.
  EXPECT_GT(accepted, rounds / 50);
  EXPECT_LT(accepted, rounds);
}

INSTANTIATE_TEST_SUITE_P(Parsers, Mutations, ::testing::ValuesIn(targets),
                         [](const auto& row) { return std::string(row.param->name); });

}  // namespace
}  // namespace lockstep::fuzz
