// Findings name an element as the source does.
#include <gmock/gmock.h>
#include <lockstep/check.h>
#include <lockstep/text.h>

namespace lockstep {
namespace {

using ::testing::HasSubstr;

std::string first_message(const std::string& parameters, const std::string& body,
                          std::span<const Argument> arguments = {}) {
  const Program program = parse(
      "struct Body { id: u32, mass: f64, spin: mat<f32, 2, 2>, is_fixed: bool } struct Pair { n: u32, x: f64 "
      "}"
      "kernel k(" +
      parameters + ") workgroup(2) threads(2) {" + body + "}");
  const CheckReport report = check(program, arguments);
  return report.findings.empty() ? "none" : report.findings[0].message;
}

TEST(NamedElements, HaveTheirIndicesAndFields) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"a: out Body[4, 5]", "a[2, 3].mass = f64(gid.x);", "`a[2, 3].mass`"},
      {"a: out packed Body[4, 5]", "a[3, 4].spin[1, 0] = f32(gid.x);", "`a[3, 4].spin[1, 0]`"},
      {"a: out Body[4]", "a[1].is_fixed = gid.x == 0;", "`a[1].is_fixed`"},
      {"a: out vec<u32, 3>[2, 2, 2]", "a[1, 0, 1].z = gid.x;", "`a[1, 0, 1][2]`"},
      {"a: out bool[9]", "a[7] = gid.x == 0;", "`a[7]`"},
      {"", "shared s: Pair[3, 2]; s[2, 1].x = f64(gid.x + 1) / 3;", "`s[2, 1].x`"},
      {"a: out Pair[2]", "flat(a)[5] = gid.x;", "element 5 of `flat(a)`"},
      {"a: out u32[9]", "a[7] = gid.x;", "element 7 of `a`"},
  };
  for (const auto& [parameters, body, name] : cases)
    EXPECT_THAT(first_message(parameters, body), HasSubstr("writes " + name + ", and")) << body;
}

TEST(NamedElements, FollowTheCallersStrides) {
  const std::vector<u32> words(12);
  const std::array arguments = {shaped(words, {3, 4}, {1, 3})};
  EXPECT_THAT(first_message("a: inout strided u32[,]", "a[2, 1] = gid.x;", arguments),
              HasSubstr("`a[2, 1]`"));
}

TEST(NamedElements, ShowTheWholeScalarThatTheOrderChanges) {
  EXPECT_THAT(first_message("a: out Pair[2, 2], n: scratch u32[1]",
                            "a[1, gid.x].x = 0.5 + f64(atomic_add(n[0], 1));"),
              HasSubstr("`a[1, 0].x` is 0.5, but 1.5 if"));
}

TEST(NamedElements, DoNotRaceWithTheirNeighbours) {
  EXPECT_EQ(first_message("a: out packed Body[2]",
                          "if gid.x == 0 { a[0].is_fixed = true; print(1); } else { a[1].id = "
                          "u32(a[0].spin[1, 1]); print(2); }"),
            "none");
}

}  // namespace
}  // namespace lockstep
