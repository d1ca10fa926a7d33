// What a bundle's file holds, and which are refused.
#include <fstream>

#include "bundle/kernels.h"
#include "helpers/devices.h"
#include "helpers/error_code.h"
#include "helpers/temporary_folder.h"
#include "support/files.h"

namespace lockstep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<std::byte> bytes_with(const std::string& kernel, const std::vector<std::string>& targets) {
  BundleWriter writer(targets);
  writer.add(parse(bundled_source, {.file_name = "private/folder/kernels.lk", .kernel = kernel}));
  return writer.bytes();
}

TEST(BundleFile, IsRefusedWithAnyByteChangedOrMissing) {
  const std::vector<std::byte> whole = bytes_with("halve", {"x86-64-v1"});
  for (std::size_t at = 0; at < whole.size(); at += at < 64 ? 1 : 37) {
    std::vector<std::byte> changed = whole;
    changed[at] ^= std::byte{0x10};
    const bool is_version = at >= 16 && at < 20;
    EXPECT_EQ(code_of([&] { Bundle::from_bytes(changed); }), is_version ? "F051" : "F050") << at;
    EXPECT_EQ(code_of([&] { Bundle::from_bytes(std::span(whole).first(at)); }), "F050") << at;
  }
}

TEST(BundleFile, IsTheSameEachTimeAndHoldsNoSourceOrFolder) {
  const std::vector<std::byte> bytes = bytes_with("gather", {});
  EXPECT_EQ(bytes, bytes_with("gather", {}));
  const std::string text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  EXPECT_THAT(text, HasSubstr("kernels.lk"));
  EXPECT_THAT(text, Not(HasSubstr("private/folder")));
  EXPECT_THAT(text, Not(HasSubstr("table[at[i]]")));
}

TEST(BundleFile, NamesTheTargetThatItLacks) {
  try {
    bundle_of({"halve"}, {"sm_80"}).load(opened_device("cpu"));
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), "D007");
    EXPECT_THAT(error.message(), HasSubstr("only for sm_80"));
    EXPECT_THAT(error.fix(), HasSubstr("--target "));
  }
}

TEST(BundleFile, CanBeCompiledAgainForAnotherTarget) {
  BundleWriter writer({"cpu"});
  writer.add(bundle_of({"halve", "census"}, {"sm_70"}), "census");
  const Bundle again = Bundle::from_bytes(writer.bytes());
  EXPECT_THAT(again.kernel_names(), ElementsAre("census"));
  EXPECT_THAT(again.load(opened_device("cpu")).run(std::vector<f32>{1, -4}).get<f32>("total"),
              ElementsAre(-3));
}

TEST(BundleWriter, TakesTargetsInAnySpellingAndEachOnce) {
  EXPECT_THAT(bundle_of({}, {"X86_64-v3, CUDA", "sm_80", "aarch64"}).targets(),
              ElementsAre("x86-64-v3", "sm_70", "sm_80", "armv8-a", "armv8.1-a"));
  for (const char* name : {"", "metal", "sm_61", "sm_", "cpu,"})
    EXPECT_EQ(code_of([&] { BundleWriter({name}); }), "R018") << name;
}

TEST(BundleWriter, IsUnchangedByAKernelThatItRefuses) {
  BundleWriter writer({"x86-64-v1"});
  const Program halve = parse(bundled_source, {.kernel = "halve"});
  EXPECT_EQ(code_of([&] { writer.add(parse("kernel k(a: out u32[1]) { if lid.x < 1 { barrier(); } }")); }),
            "V010");
  writer.add(halve);
  const std::vector<std::byte> before = writer.bytes();
  EXPECT_EQ(code_of([&] { writer.add(halve); }), "R017");
  EXPECT_EQ(writer.bytes(), before);
  writer.add(halve, "other<u32, 4>");

  const Bundle bundle = Bundle::from_bytes(writer.bytes());
  EXPECT_EQ(bundle.program("other<u32,4>").name(), "halve");
  EXPECT_EQ(code_of([&] { bundle.program(); }), "R017");
  EXPECT_EQ(code_of([&] { bundle.program("half"); }), "R017");
}

TEST(BundleWriter, ReplacesOnlyABundle) {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/k.lkb";
  const BundleWriter writer({"sm_70"});
  writer.save(path);
  writer.save(path);
  EXPECT_THAT(Bundle::open(path).targets(), ElementsAre("sm_70"));
  std::ofstream(path) << "notes";
  EXPECT_EQ(code_of([&] { writer.save(path); }), "S007");
  EXPECT_EQ(read_file(path), "notes");
}

}  // namespace
}  // namespace lockstep::testing
