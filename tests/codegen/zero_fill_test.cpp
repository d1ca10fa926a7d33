// Which elements of a result the back ends need not zero.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <lockstep/device.h>
#include <lockstep/text.h>

#include <algorithm>
#include <random>

#include "lower/written_prefix.h"

namespace lockstep {
namespace {

constexpr u32 length = 1000;

Program kernel_of(const std::string& workgroup, const std::string& body) {
  return parse(fmt::format("kernel k(n: u32, m: u32, out: out u32[{}]) workgroup({}) {{ {} }}", length,
                           workgroup, body));
}

u64 skipped_elements(const Program& program, u32 n, u32 m, Extent groups) {
  const std::array<backend::Binding, 3> bindings = {{{{}, n}, {{}, m}, {{nullptr, 0, 4 * length}, length}}};
  // As in a back end, the result is stored with the code.
  const auto prefixes = unpacked<lower::WrittenPrefixes>(packed(lower::WrittenPrefixes(program)));
  return length - prefixes.to_zero(2, {nullptr, bindings, groups}).bytes / 4;
}

TEST(ZeroFill, SkipsWhatOneAxisWrites) {
  const auto skipped = [](const std::string& body) {
    return skipped_elements(kernel_of("256", body), 600, 7, {4, 3, 1});
  };
  EXPECT_EQ(skipped("out[gid.x] = 1;"), 1000U);
  EXPECT_EQ(skipped("if gid.x < n { out[gid.x] = 1; }"), 600U);
  EXPECT_EQ(skipped("if gid.x >= n { return; } out[gid.x] = 1;"), 600U);
  EXPECT_EQ(skipped("if gid.x != n { out[gid.x] = 1; }"), 0U);
  EXPECT_EQ(skipped("if gid.x % 3 == 1 { out[gid.x] = 1; return; } out[gid.x] = 2;"), 1000U);
  EXPECT_EQ(skipped("if gid.x < m { out[3 * gid.x] = 1; out[3 * gid.x + 2] = 1; out[3 * gid.x + 1] = 1; }"),
            21U);
  EXPECT_EQ(skipped("if gid.x < m { out[3 * gid.x] = 1; out[3 * gid.x + 2] = 1; }"), 1U);
  EXPECT_EQ(skipped("if lane == 0 { out[gid.x / 32] = 1; }"), 32U);
  EXPECT_EQ(
      skipped(
          "if gid.x < 70 { let k = gid.x % m; let at = 2 * (gid.x - k) + k; out[at] = 1; out[at + m] = 1; }"),
      140U);
}

TEST(ZeroFill, SkipsWhatSeveralAxesAndLoopsWrite) {
  const auto skipped = [](const std::string& body) {
    return skipped_elements(kernel_of("8, 2, 2", body), 9, 5, {2, 3, 2});
  };
  EXPECT_EQ(skipped("if gid.x < n && gid.y < m { out[(gid.z * m + gid.y) * n + gid.x] = 1; }"), 180U);
  EXPECT_EQ(skipped("if gid.x < n && gid.y < m { out[gid.x * m + gid.y] = 1; }"), 45U);
  EXPECT_EQ(skipped("if gid.x < m { out[gid.y * n + gid.x] = 1; }"), 5U);
  EXPECT_EQ(skipped("for j in lid.x..n step 8 { out[wid.y * n + j] = 1; }"), 27U);
  EXPECT_EQ(skipped("for j in 0..m { out[gid.x * m + j] = 1; }"), 80U);
  EXPECT_EQ(skipped("for j in 0..m { out[gid.x * m + j] = 1; if j == n { break; } }"), 0U);
}

TEST(ZeroFill, AllowsOnlyLoadsOfWhatTheInvocationHasStored) {
  const auto skipped = [](const std::string& body) {
    return skipped_elements(kernel_of("8", body), 20, 30, {2, 1, 1});
  };
  const std::string fill = "for j in lid.x..n step 8 { out[wid.x * n + j] = 1; }";
  EXPECT_EQ(skipped("out[gid.x] += 1;"), 0U);
  EXPECT_EQ(skipped("out[gid.x] = 1; out[gid.x] += 1;"), 16U);
  EXPECT_EQ(skipped("if gid.x < 3 { out[gid.x] = 1; } out[gid.x] += 1;"), 0U);
  EXPECT_EQ(skipped(fill + "for j in lid.x..n step 8 { out[wid.x * n + j] *= 2; }"), 40U);
  EXPECT_EQ(skipped(fill + "for j in lid.x..m step 8 { out[wid.x * n + j] *= 2; }"), 0U);
}

// No kernel here stores a 0, so the interpreter's first 0 is the first element that is left unwritten.
TEST(ZeroFill, NeverSkipsAnElementThatIsLeftUnwritten) {
  const Device reference = open_device("reference");
  std::mt19937 random(21);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must repeat.
  const auto pick = [&](const std::vector<std::string>& choices) {
    return choices[random() % choices.size()];
  };
  const auto id = [&] {
    return pick({"gid.x", "gid.x", "gid.x", "gid.y", "gid.y", "gid.z", "lid.x", "wid.x", "lane", "j", "j",
                 "(gid.x / n)", "(gid.x % n)", "(gid.x & (m - 1))", "(gid.x >> 1)", "(gid.x / 32)",
                 "(gid.x + 1)", "(j - 1)", "(2 * gid.x)"});
  };
  const auto size = [&] { return pick({"n", "m", "2", "4", "(n - 2)", "(n * m)", "groups.x"}); };
  const auto test = [&] {
    return pick({"true", id() + " < " + size(), id() + " <= " + size(), id() + " >= " + size(),
                 id() + " == 0", "i32(" + id() + ") < i32(n) - 3"});
  };
  u32 useful = 0;
  for (u32 trial = 0; trial < 5000; ++trial) {
    const std::string index = pick({id(), id() + " * " + size() + " + " + id(), id() + " + " + id()});
    const std::string store = "out[" + index + "] = 1;";
    const std::string other =
        pick({"", "", store, "return;", "continue;", "break;", "out[" + index + " + " + size() + "] = 1;"});
    const std::string body =
        fmt::format("for j in {} {{ if {} {{ {} }} if {} && {} {{ {} }} else {{ {} }} }}",
                    pick({"0..1", "0.." + size(), "lid.x..n step 4", "lid.x..m", "0..n step m"}), test(),
                    pick({"", "", other}), test(), test(), store, other);
    const Program program = kernel_of(pick({"4", "3, 2", "32", "64", "2, 2, 2"}), body);
    const auto number = [&](u32 limit) { return static_cast<u32>(random() % limit); };
    const u32 n = 2 + number(9);
    const u32 m = number(9);
    const Extent groups{1 + number(3), 1 + number(3), 1 + number(2)};
    const u64 skipped = skipped_elements(program, n, m, groups);
    if (skipped == 0) continue;
    useful += skipped > 1 ? 1 : 0;
    const std::vector<u32> out =
        reference.load(program).run(n, m, Grid{groups.x, groups.y, groups.z}).get<u32>("out");
    EXPECT_LE(skipped, std::ranges::find(out, 0U) - out.begin())
        << body << " with n = " << n << ", m = " << m;
  }
  EXPECT_GT(useful, 100U);
}

}  // namespace
}  // namespace lockstep
