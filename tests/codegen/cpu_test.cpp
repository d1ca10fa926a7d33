// What the conformance suite leaves to chance on the CPU: other instruction sets, several
// threads on one accumulator, and the form of the generated code.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/conform.h>
#include <lockstep/text.h>

#include <numeric>

#include "backends/cpu/backend.h"
#include "backends/cpu/emit.h"
#include "backends/cpu/processor.h"
#include "codegen/like_reference.h"

namespace lockstep::cpu {
namespace {

using ::testing::ContainsRegex;
using testing::expect_like_reference;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr u32 several_threads = 5;

#if defined(__x86_64__)
class OlderProcessor : public ::testing::TestWithParam<codegen::Processor> {};

TEST_P(OlderProcessor, Conforms) {
  codegen::Processor processor = GetParam();
  processor.triple = host_processor().triple;
  if (vector_unit_of(processor).lanes > vector_unit_of(host_processor()).lanes)
    GTEST_SKIP() << "too new for this host";
  const DeviceOptions options{.kernel_cache_bytes = 0};
  const conform::Report report = conform::Suite::standard().run(
      Device(make_backend_for(processor, options), options),
      {.seed = 11, .ops = "fma.f32,round*.f32,div.?32,convert.*f32*,*.f16", .programs = 25});
  EXPECT_TRUE(report.passed()) << report.to_text();
  EXPECT_GT(report.cases, 0U);
}

INSTANTIATE_TEST_SUITE_P(With, OlderProcessor,
                         ::testing::Values(codegen::Processor{"", "x86-64", ""},
                                           codegen::Processor{"", "haswell", "+avx2"}),
                         [](const auto& run) { return run.param.features.empty() ? "sse2" : "avx2"; });
#endif

TEST(Accumulators, CombineTheCopiesOfAllThreads) {
  const Device device = open_device("cpu", {.threads = several_threads});
  for (const std::string update : {"add", "min", "max", "and", "or", "xor"}) {
    expect_like_reference(device,
                          fmt::format(R"(kernel k(a: in u32[], out: out u32[8]) threads(len(a)) {{
      var x = a[gid.x];
      for i in 0..8 {{ x = x * x + i; }}
      atomic_{}(out[a[gid.x] % 9], x | 1);
    }})",
                                      update),
                          60'000);
  }
}

TEST(Accumulators, StaySharedIfAResultIsUsed) {
  const Program tickets = parse(R"(kernel k(n: u32, next: out u32[1], out: out u32[n]) {
    out[atomic_add(next[0], 1)] = 1;
  })");
  const u32 count = 1 << 20;
  const auto taken =
      open_device("cpu", {.threads = several_threads}).load(tickets).run(count).get<u32>("out");
  EXPECT_EQ(std::accumulate(taken.begin(), taken.end(), 0U), count);
}

std::string code_of(const std::string& body) {
  return emit_llvm(parse("kernel k(n: u32, a: in u32[], out: out u32[len(a)]) { " + body + " }"));
}

TEST(GeneratedCode, LoadsNeighboursAsOneVector) {
  for (const char* index : {"gid.x", "gid.x + n", "2 * gid.x + 1"}) {
    const std::string code = code_of(fmt::format("out[gid.x] = a[{}];", index));
    EXPECT_THAT(code, ContainsRegex("load <[0-9]+ x i32>")) << index;
    EXPECT_THAT(code, Not(HasSubstr("gather"))) << index;
  }
  EXPECT_THAT(code_of("out[gid.x] = a[gid.x * gid.x];"), HasSubstr("gather"));
}

TEST(GeneratedCode, KeepsUniformValuesScalar) {
  const std::string code = code_of("out[gid.x] = a[n] * a[wid.x];");
  EXPECT_THAT(code, HasSubstr("mul i32"));
  EXPECT_THAT(code, Not(ContainsRegex("mul <[0-9]+ x i32>")));
}

TEST(GeneratedCode, DropsGuardsThatAreIdle) {
  const auto has_edge_case = [](const char* index) {
    const std::string code = emit_llvm(
        parse(fmt::format("kernel k(n: u32, out: out u32[256]) workgroup(256) {{ out[{}] = n; }}", index)));
    return code.find("call void %") != std::string::npos;
  };
  EXPECT_FALSE(has_edge_case("lid.x"));
  EXPECT_TRUE(has_edge_case("lid.x + n"));
}

}  // namespace
}  // namespace lockstep::cpu
