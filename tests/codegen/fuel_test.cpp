// Loops that outlast their fuel give the same results as short ones, and short ones pay nothing.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "backends/cpu/emit.h"
#include "backends/cpu/processor.h"
#include "codegen/disassembly.h"
#include "codegen/like_reference.h"

namespace lockstep::cpu {
namespace {

template <class T>
void expect_every_iteration_once(const std::vector<std::pair<T, T>>& ranges) {
  const Kernel kernel = open_device("cpu").load(parse(fmt::format(
      R"(kernel k(first: {0}, bound: {0}, out: out u32[64]) workgroup(32) {{
        var x = gid.x;
        for i in first..bound {{ x = x * 31 + u32(i); }}
        out[gid.x] = x;
      }})",
      name_of(type_of<T>))));
  for (const auto& [first, bound] : ranges) {
    u32 last = 63;
    for (T i = first; i < bound; ++i) last = last * 31 + static_cast<u32>(i);
    EXPECT_EQ(kernel.run(first, bound).template get<u32>("out").back(), last) << first << ".." << bound;
  }
}

TEST(LongLoops, CoverTheirRangeExactly) {
  constexpr u32 many = 3 * full_fuel / 2 + 1;
  expect_every_iteration_once<u32>({{0, many}, {5, 5}, {9, 2}, {~0U, 0}, {~0U - many, ~0U}, {3, 4}});
  expect_every_iteration_once<i32>(
      {{-i32{many}, 77}, {1, -1}, {INT32_MAX - many, INT32_MAX}, {INT32_MAX, INT32_MIN}});
  expect_every_iteration_once<u64>(
      {{UINT32_MAX - 9, u64{UINT32_MAX} + many}, {UINT64_MAX - many, UINT64_MAX}, {1, 0}});
  expect_every_iteration_once<i64>({{-i64{many}, 77}, {INT64_MIN, INT64_MIN + many}, {0, INT64_MIN}});
}

TEST(LongLoops, KeepMasksAndContinues) {
  testing::expect_like_reference(open_device("cpu"),
                                 R"(kernel k(a: in u32[], out: out u32[len(a)]) workgroup(32) {
    var x = a[gid.x];
    if gid.x % 3 != 0 {
      for i in 0..len(a) * 5000 { if i % 5 == 0 { continue; } x = x * 31 + i; }
      for i in 0..len(a) * 5000 { if x % 5 == 0 { x += 1; continue; } x = x * 31 + i; }
    }
    out[gid.x] = x;
  })",
                                 32);
}

TEST(Fuel, IsSpentOnlyByLoopsThatMayBeLong) {
  const auto polls = [](const char* loop) {
    const std::string code =
        emit_llvm(parse(fmt::format("kernel k(n: u32, out: out u32[16]) workgroup(16) {{ var x = gid.x; {} "
                                    "{{ x = x * x + 1; }} out[gid.x] = x; }}",
                                    loop)));
    return code.find("@poll_host(") != std::string::npos;
  };
  EXPECT_FALSE(polls("for i in 0..100"));
  EXPECT_FALSE(polls("for i in n..n + 100"));
  EXPECT_FALSE(polls("for i in 0..min(n, 100)"));
  EXPECT_FALSE(polls("for i in 0..20 { for j in 0..i { x ^= x >> j; } } if n > 0"));
  EXPECT_TRUE(polls("for i in 0..100000000"));
  EXPECT_TRUE(polls("for i in 0..n"));
  EXPECT_TRUE(polls("while x != n"));
}

#if defined(__x86_64__)
TEST(Fuel, APollRestoresAllRegistersOfAvx512) {
  const std::string code = disassembly_of(
      parse("kernel k(out: out u32[64]) { var x = gid.x; while x != 0 { x = x * 5 | 1; } out[gid.x] = x; }"),
      {host_processor().triple, "skylake-avx512", "+avx,+avx512bw"});
  const std::string poll = code.substr(code.find("<poll_host>:"));
  const std::size_t call = poll.find("call");
  const std::string after_call = poll.substr(call, poll.find("ret") - call);
  for (u32 i = 0; i < 32; ++i) EXPECT_THAT(after_call, ::testing::HasSubstr(fmt::format(",%zmm{}\n", i)));
  for (u32 i = 0; i < 8; ++i) EXPECT_THAT(after_call, ::testing::HasSubstr(fmt::format(",%k{}\n", i)));
  EXPECT_THAT(after_call, ::testing::Not(::testing::HasSubstr("vzeroupper")));
}
#endif

}  // namespace
}  // namespace lockstep::cpu
