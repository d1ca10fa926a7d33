#include "helpers/devices.h"
#include "shell.h"

namespace lockstep::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Conform : public ShellTest {};

TEST_F(Conform, GivesEqualCertificatesOnTwoDevices) {
  const auto digest_on = [&](const std::string& device) {
    const std::string json =
        output_of("lockstep conform --op 'CLZ.u*' --op lane --programs 3 --seed 9 --json --device " + device);
    EXPECT_THAT(json, AllOf(HasSubstr(R"("seed":9)"), HasSubstr(R"("programs":3)"),
                            HasSubstr(R"("passed_ops":3)"), HasSubstr(R"("failures":[],"refused":[])")));
    return json.substr(json.find("\"digest\""), 43);
  };
  EXPECT_EQ(digest_on("reference"), digest_on("cpu"));
  EXPECT_FALSE(exists("lockstep-regressions"));
}

TEST_F(Conform, WritesJUnitAndFailsIfNothingRan) {
  EXPECT_THAT(output_of("lockstep conform --op not.bool --junit out.xml"), HasSubstr("PASSED"));
  EXPECT_THAT(read("out.xml"), HasSubstr(R"(<testcase classname="conform.cpu" name="not.bool">)"));
  EXPECT_EQ(sh("lockstep conform --device cpu --op nothing").status, 1);
  EXPECT_EQ(sh("lockstep conform --op '' --programs 1 --shard 2/2").status, 1);
}

TEST_F(Conform, ReplacesOnlyAReportOfItsOwn) {
  const std::string project = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<project/>";
  write("pom.xml", project);
  expect_refusal("lockstep conform --op not.bool --junit pom.xml", "is no JUnit report");
  EXPECT_EQ(read("pom.xml"), project);
  output_of("lockstep conform --op not.bool --junit out.xml && lockstep conform --op lane --junit out.xml");
  EXPECT_THAT(read("out.xml"), HasSubstr(R"(name="lane")"));
}

TEST_F(Conform, TestsEveryDeviceUnlessOneIsNamed) {
  const std::string report = output_of("env -u CUDA_VISIBLE_DEVICES lockstep conform --op not.bool");
  for (const DeviceListing& device : list_devices()) {
    if (device.available && device.name != "reference") {
      EXPECT_THAT(report, HasSubstr("device   " + device.name + " ("));
    }
  }
  EXPECT_THAT(output_of("lockstep conform --op not.bool --device cpu"), Not(HasSubstr("vulkan")));
}

TEST_F(Conform, LeavesHiddenGpusAloneAndSaysSo) {
  if (const auto reason = why_absent("vulkan")) GTEST_SKIP() << *reason;
  EXPECT_THAT(output_of("CUDA_VISIBLE_DEVICES= lockstep conform --op not.bool"),
              AllOf(HasSubstr("vulkan:0 not tested"), Not(HasSubstr("device   vulkan"))));
}

TEST_F(Conform, RefusesBadOptions) {
  expect_refusal("lockstep conform --level thorough", "`quick` or `full`");
  expect_refusal("lockstep conform --shard 0/4", "from 1 to 4");
  expect_refusal("lockstep conform --shard 2", "I/N");
  expect_refusal("lockstep conform --programs 4000000000", "at most 1,000,000");
  expect_refusal("lockstep conform --replay absent.lk", "absent.lk");
  expect_refusal("lockstep conform --replay examples/xor.lk", "is no saved failure");
}

}  // namespace
}  // namespace lockstep::testing
