// Plain uses of the library that must not silently give a wrong result.
#include <thread>

#include "runtime/fixtures.h"

namespace lockstep::testing {
namespace {

class SafeDefaults : public DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(SafeDefaults);

TEST_P(SafeDefaults, AFixpointWithoutABudgetRunsUntilItConverges) {
  const Kernel halve = device().load(parse("kernel k(x: inout u32[]) { x[gid.x] /= 2; }"));
  const Buffer<u32> x = device().upload(Words{1000});
  EXPECT_TRUE(run_to_fixpoint(halve, {}, x).converged);
  EXPECT_EQ(x.read(), Words{0});
}

TEST_P(SafeDefaults, AListKeepsEveryTemporaryThatItUploads) {
  const Buffer<u32> all = device().allocate<u32>(6);
  CommandList list(device());
  for (u32 i = 0; i < 6; i += 2) list.upload(all.slice(i, 2), std::array{i, i + 1});
  list.submit();
  EXPECT_EQ(all.read(), ascending(6));
}

TEST_P(SafeDefaults, AListReadsANamedArrayOrASpanAtEachSubmission) {
  const Buffer<u32> all = device().allocate<u32>(2);
  std::array<u32, 1> word{};
  CommandList list(device());
  list.upload(all.slice(0, 1), word).upload(all.slice(1, 1), std::span(word));
  word[0] = 9;
  list.submit();
  EXPECT_EQ(all.read(), (Words{9, 9}));
}

TEST_P(SafeDefaults, ThreadsThatCountIntoOneBufferLoseNothing) {
  const Kernel count = device().load(parse(R"(kernel k(n: u32, counts: inout u32[]) workgroup(1) threads(1) {
    for i in 0..n { atomic_add(counts[i * i % 7], 1); }
  })"));
  const Buffer<u32> counts = device().allocate<u32>(7);
  constexpr u32 threads = 4;
  constexpr u32 launches = 20;
  const u32 n = device().traits().kind == DeviceKind::Cpu ? 1'000'000 : 10'000;
  {
    std::vector<std::jthread> running(threads);
    for (std::jthread& thread : running) {
      thread = std::jthread([&] {
        for (u32 i = 0; i < launches; ++i) count.run(n, counts);
      });
    }
  }
  const Words totals = counts.read();
  EXPECT_EQ(std::accumulate(totals.begin(), totals.end(), 0U), threads * launches * n);
}

}  // namespace
}  // namespace lockstep::testing
