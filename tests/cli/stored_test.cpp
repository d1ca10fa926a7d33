// Files that users keep, as a release wrote them. Add a file for a new version, and replace none.
#include <nlohmann/json.hpp>

#include "cli/shell.h"

namespace lockstep::testing {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

class Stored : public ShellTest {
 protected:
  Stored() { output_of("cp \"$SOURCE\"/tests/stored/* ."); }

  void write_with_version_99(const std::string& name, const std::string& original) const {
    constexpr std::size_t after_signature = 8;
    write(name, read(original).replace(after_signature, 1, 1, 99));
  }
};

TEST_F(Stored, GraphsKeepTheirNamesLabelsAndDirections) {
  EXPECT_EQ(output_of("lockstep reach named-1.graph --from init --labels direct"),
            "6 nodes, 6 directed edges\nfrom init: 1 reached within 0 hops\n");
  EXPECT_THAT(output_of("lockstep reach named-1.graph --from parse --labels direct --list"),
              EndsWith("parse\t0\nalloc\t1\nabort, loudly\t2\n"));
  EXPECT_THAT(output_of("lockstep reach named-1.graph --from alloc --backward --list"),
              EndsWith("alloc\t0\ninit\t1\nparse\t1\nmain\t2\nunused\t3\n"));
  EXPECT_THAT(output_of("lockstep reach numbered-1.graph --from 4000000000000 --to 10"),
              EndsWith("path: 4000000000000 -> 20 -> 10\n"));
}

TEST_F(Stored, AGraphKeepsItsWeightsAndTheOrderOfItsNodes) {
  EXPECT_THAT(output_of("lockstep reach weighted-2.graph --from alloc --to main --backward --weighted"),
              EndsWith("path: alloc <- init <- main\n  labels: virtual, direct\n  cost: 0.75\n"));
  EXPECT_EQ(output_of("lockstep order weighted-2.graph 2>/dev/null"), "main\nparse\ninit\nalloc\n");
}

TEST_F(Stored, AMatcherFindsEachOfItsPatterns) {
  write("t", "ushers KEY_12aB\nx a long literal of many bytes y\n");
  EXPECT_EQ(output_of("lockstep scan --load patterns-4.matcher t"), R"(t:1:3: he: he
t:1:3: hers: hers
t:1:12: \d\d: 12
t:1:8: (?i)key_[0-9a-f]{4}\b: KEY_12aB
t:2:3: a long literal of many bytes: a long literal of many bytes
t:2:1: ^x.*y$: x a long literal of many bytes y
)");
}

TEST_F(Stored, FailuresAreReplayed) {
  EXPECT_THAT(output_of("lockstep conform --replay program-1.lk --json"), HasSubstr(R"("replayed":1)"));
  EXPECT_THAT(output_of("lockstep conform --op shl.i64 --programs 1 --regressions . --json"),
              HasSubstr(R"("replayed":2)"));
}

// If the cases have changed on purpose, raise `suite_version` and store a certificate of that version.
TEST_F(Stored, ACertificateIsGivenAgainUnderItsSuiteVersion) {
  auto stored = nlohmann::json::parse(read("certificate-1-suite-2.json"));
  const auto fresh = nlohmann::json::parse(
      output_of("lockstep conform --device reference --op 'add.*,sin.f32,shuffle.u32' --programs 6 --json"));
  for (const char* changing : {"lockstep", "description", "driver", "seconds"}) stored.erase(changing);
  for (const auto& [field, value] : stored.items()) EXPECT_EQ(fresh.at(field), value) << field;
}

TEST_F(Stored, ACertificateOfAnEarlierSuiteHasTheFieldsOfANewOne) {
  const auto earlier = nlohmann::json::parse(read("certificate-1.json"));
  const auto fresh = nlohmann::json::parse(output_of("lockstep conform --op not.bool --json"));
  EXPECT_EQ(fresh.at("format"), earlier.at("format"));
  EXPECT_GT(fresh.at("suite_version"), earlier.at("suite_version"));
  for (const auto& [field, value] : earlier.items()) EXPECT_EQ(fresh.at(field).type(), value.type()) << field;
}

TEST_F(Stored, LaterVersionsAreRefusedByNumber) {
  write_with_version_99("later.graph", "named-1.graph");
  expect_refusal("lockstep reach later.graph --from main", "version 99");
  write_with_version_99("later.matcher", "patterns-4.matcher");
  expect_refusal("lockstep scan --load later.matcher later.graph", "version 99");
  expect_refusal("sed 's/format: 1/format: 99/' spec-1.lk >later.lk; lockstep conform --replay later.lk",
                 "format 99");
}

}  // namespace
}  // namespace lockstep::testing
