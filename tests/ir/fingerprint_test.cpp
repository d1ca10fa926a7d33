#include "ir/fingerprint.h"

#include <gtest/gtest.h>
#include <lockstep/text.h>

namespace lockstep {
namespace {

const std::string base = R"(
  const TABLE: u8[2] = [3, 4];
  fn helper(v: u32) -> u32 { return v + 1; }
  kernel k(a: in u32[], n: u32, o: out f32[n * 2]) workgroup(64) threads(n) {
    shared s: u32[8];
    var x = a[gid.x];
    var y = 0;
    if x < n { x = helper(y); }
    if x == 9 { trap("nine"); }
    o[s[x]] = f32(TABLE[y] - x) * 0.0;
  })";

Program changed(const std::string& from, const std::string& to) {
  std::string source = base;
  std::size_t at = source.find(from);
  EXPECT_NE(at, source.npos) << from;
  for (; at != source.npos; at = source.find(from, at + to.size())) source.replace(at, from.size(), to);
  return parse(source);
}

using Edits = std::vector<std::pair<std::string, std::string>>;

TEST(Fingerprint, ChangesWithTheMeaning) {
  for (const auto& [from, to] : Edits{{"v + 1", "v + 2"},
                                      {"v + 1", "v - 1"},
                                      {"TABLE[y] - x", "x - TABLE[y]"},
                                      {"helper(y)", "helper(x)"},
                                      {"[3, 4]", "[3, 5]"},
                                      {"u8[2]", "u16[2]"},
                                      {"u32[8]", "u32[9]"},
                                      {"shared s", "var s"},
                                      {"a: in", "a: inout"},
                                      {"o: out f32", "o: out f16"},
                                      {"n * 2", "n * 3"},
                                      {"workgroup(64)", "workgroup(32, 2)"},
                                      {"threads(n)", "threads(resident)"},
                                      {"gid.x", "gid.y"},
                                      {"* 0.0", "* -0.0"},
                                      {"nine", "ten"}}) {
    EXPECT_NE(fingerprint(changed(from, to)), fingerprint(parse(base))) << to;
    EXPECT_FALSE(same_program(changed(from, to), parse(base))) << to;
  }
}

TEST(Fingerprint, IgnoresPositionsAndInnerNames) {
  for (const auto& [from, to] : Edits{{";", ";\n// A remark.\n"},
                                      {"helper", "other"},
                                      {"TABLE", "LOOKUP"},
                                      {"y", "why"},
                                      {"shared s", "shared unused: u32[3]; let three = 3; shared s"}}) {
    EXPECT_EQ(fingerprint(changed(from, to)), fingerprint(parse(base))) << to;
    EXPECT_TRUE(same_program(changed(from, to), parse(base))) << to;
  }
}

}  // namespace
}  // namespace lockstep
