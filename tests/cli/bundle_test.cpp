#include <nlohmann/json.hpp>

#include "cli/shell.h"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

class BundleCommand : public ShellTest {
 protected:
  BundleCommand() {
    write("k.lk",
          "kernel twice(a: in u32[], b: out u32[len(a)]) { b[gid.x] = 2 * a[gid.x]; }\n"
          "kernel negate(a: inout i32[]) { a[gid.x] = -a[gid.x]; }\n");
  }
};

TEST_F(BundleCommand, TakesEveryKernelAndRunsWithoutTheSourceOrTheCache) {
  const std::string listing = output_of("lockstep bundle k.lk -o k.lkb && rm k.lk");
  EXPECT_THAT(listing, HasSubstr("sm_70, sm_80, vulkan\ntwice(a: in u32[]"));
  EXPECT_EQ(output_of("lockstep bundle k.lkb"), listing);
  EXPECT_EQ(nlohmann::json::parse(output_of("lockstep bundle k.lkb --json"))["kernels"][1]["name"], "negate");
  EXPECT_EQ(output_of("LOCKSTEP_CACHE_DIR=unused lockstep run k.lkb --kernel twice a=1,2 --verify"),
            "b = [2, 4]\nverified: cpu gives the same bytes as the reference\n");
  EXPECT_FALSE(exists("unused"));
  expect_refusal("lockstep run k.lkb a=1", "name one of `twice`, `negate`");
  expect_refusal("lockstep run k.lkb --kernel twice a=1 --optimize", "compiled already");
  expect_refusal("lockstep check k.lkb a=1", "no bundle");
}

TEST_F(BundleCommand, NeedsTheArgumentsOfAGenericKernel) {
  write("g.lk", "kernel fill<T>(a: out T[2]) { a[gid.x] = 7; }");
  expect_refusal("lockstep bundle g.lk -o g.lkb", "--kernel 'fill<...>'");
  output_of("lockstep bundle g.lk -o g.lkb --target cpu --kernel 'fill<u32>' --kernel 'fill<f64>'");
  EXPECT_THAT(output_of("lockstep run g.lkb --kernel 'fill< f64 >'"), StartsWith("a = [7"));
}

TEST_F(BundleCommand, CompilesABundleAgainForADeviceThatItLacks) {
  output_of("lockstep bundle k.lk -o gpu.lkb --target sm_90 --kernel negate");
  expect_refusal("lockstep run gpu.lkb a=1", "only for sm_90", 3);
  output_of("lockstep bundle gpu.lkb -o cpu.lkb --target cpu");
  EXPECT_EQ(output_of("lockstep run cpu.lkb a=1,-2"), "a = [-1, 2]\n");
}

TEST_F(BundleCommand, SaysHowABundleIsDamaged) {
  output_of("lockstep bundle k.lk -o k.lkb --target cpu");
  const std::string whole = read("k.lkb");
  const auto expect = [&](const std::string& contents, const std::string& cause) {
    write("bad.lkb", contents);
    expect_refusal("lockstep run bad.lkb --kernel twice a=1", cause);
  };
  expect("", "is empty");
  expect(read("k.lk"), "is no bundle");
  expect(whole.substr(0, whole.size() - 1), "cut short");
  expect(whole + "\n", "too long");
  expect(std::string(whole).insert(15, "\r"), "line ends");
  expect(std::string(whole).replace(100, 4, "XXXX"), "checksum");
  expect(std::string(whole).replace(16, 1, 1, 99), "format 99");
}

TEST_F(BundleCommand, GuardsItsOutput) {
  expect_refusal("lockstep bundle k.lk", "`-o` is missing");
  expect_refusal("lockstep bundle k.lk -o k.lk", "does not end in `.lkb`");
  write("notes.lkb", "mine");
  expect_refusal("lockstep bundle k.lk -o notes.lkb", "notes.lkb");
  EXPECT_EQ(read("notes.lkb"), "mine");
  EXPECT_EQ(
      output_of("chmod 600 k.lk; lockstep bundle k.lk -o k.lkb --target sm_70 >/dev/null; stat -c %a k.lkb"),
      "600\n");
}

}  // namespace
}  // namespace lockstep::testing
