#include "ir/size.h"

#include <gmock/gmock.h>

#include "ir/refusal.h"

namespace lockstep::testing {
namespace {

constexpr u32 most = 0xFFFFFFFF;

/// The length of a buffer, or the code and message that refuse it.
std::string length_for(const std::string& size, u32 n, i32 signed_n = 0, u64 wide = 0) {
  std::string length;
  const std::optional<Error> error = error_of([&] {
    const Program program = parse("kernel k(a: in u8[], n: u32, s: i32, w: u64, o: out u8[" + size + "]) {}");
    validate(program);
    const std::vector<backend::Binding> bindings = {
        {.value = n}, {.value = n}, {.value = static_cast<u32>(signed_n)}, {.value = wide}, {}};
    length = std::to_string(buffer_length(program, 4, bindings));
  });
  return error ? std::string(error->code()) + " " + error->message() : length;
}

TEST(Size, IsComputedWithoutWrapping) {
  EXPECT_EQ(length_for("(len(a) + 255) / 256", most), "16777216");
  EXPECT_EQ(length_for("n * n / n", most), "4294967295");
  EXPECT_EQ(length_for("n - 5 + 7", 1), "3");
  EXPECT_EQ(length_for("(n << 40) >> 39", 3), "6");
  EXPECT_EQ(length_for("u32(s + 10)", 0, -3), "7");
  EXPECT_EQ(length_for("u32(w / 4)", 0, 0, u64{1} << 33), "2147483648");
  EXPECT_EQ(length_for("min(n * 2, 100)", 0x80000000), "100");
  EXPECT_EQ(length_for("select(n == 0, 0, 10 / n)", 0), "0");
  EXPECT_EQ(length_for("sub_sat(n, 5) + popcount(n)", 3), "2");
}

TEST(Size, NamesWhatIsWrong) {
  using ::testing::MatchesRegex;
  EXPECT_THAT(length_for("n + 1", most), MatchesRegex("V020 .*`o` is 4294967296, .*"));
  EXPECT_THAT(length_for("n - 1", 0), MatchesRegex("V020 .* is -1, which is negative"));
  EXPECT_THAT(length_for("u32(s)", 0, -2), MatchesRegex("V020 .* is -2, .*"));
  EXPECT_THAT(length_for("u32(w)", 0, 0, u64{1} << 32), MatchesRegex("V020 .* is 4294967296, .*"));
  EXPECT_THAT(length_for("10 % n", 0), MatchesRegex("V020 .* divides by zero"));
  EXPECT_THAT(length_for("n * n * n * n * n", most), MatchesRegex("V020 .* overflows"));
  EXPECT_THAT(length_for("(n + 1) & 7", most), MatchesRegex("V020 .* overflows"));
  for (const char* size : {"a[0]", "gid.x", "u32(f32(n))"})
    EXPECT_THAT(length_for(size, 1), MatchesRegex("V011 .*")) << size;
}

TEST(Size, GridsRoundUpAndStayBelowTheLimit) {
  const auto grid = [](const std::string& launch, u32 n) {
    const std::vector<backend::Binding> bindings = {{.value = n}, {.value = 1000}, {.value = n}};
    return default_grid(parse("kernel k(n: u32, t: scratch u8[1000], o: out u8[n]) " + launch + " {}"),
                        bindings, 12);
  };
  EXPECT_EQ(grid("", 257), (Extent{2, 1, 1}));
  EXPECT_EQ(grid("", 0), (Extent{1, 1, 1}));
  EXPECT_EQ(grid("workgroup(4, 2) threads(n, n, 3)", 9), (Extent{3, 5, 3}));
  EXPECT_EQ(grid("threads(resident)", 1), (Extent{12, 1, 1}));
  EXPECT_EQ(grid("workgroup(1)", most), (Extent{most, 1, 1}));
  EXPECT_EQ(error_of([&] { grid("", most); }).value().code(), "V021");
  EXPECT_EQ(error_of([&] { grid("threads(1, 2 * n)", most); }).value().code(), "V020");
}

}  // namespace
}  // namespace lockstep::testing
