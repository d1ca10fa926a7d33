// The CPU's faster forms of ordinary kernels, held against the interpreter at the sizes where their guesses
// begin to fail. Random programs seldom have these forms.
#include <fmt/core.h>

#include "backends/cpu/backend.h"
#include "backends/cpu/processor.h"
#include "codegen/like_reference.h"

namespace lockstep::cpu {
namespace {

class Shortcuts : public ::testing::TestWithParam<std::string> {
 protected:
  static Device device() {
    codegen::Processor processor = host_processor();
    // The second gets the code for AVX-512, which LLVM then makes of narrower instructions.
    if (GetParam() == "sse2") processor = {processor.triple, "x86-64", ""};
    if (GetParam() == "masks") processor = {processor.triple, "x86-64", "+avx512bw,-avx512f,-avx"};
    const DeviceOptions options{.threads = 3, .kernel_cache_bytes = 0};
    return Device(make_backend_for(processor, options), options);
  }

  /// The kernel has `a`, `n` and `out`, and runs with each `n`.
  static void check(const std::string& launch, const std::string& body, const std::vector<u32>& sizes,
                    u32 length = 2500) {
    const Program program =
        parse(fmt::format("kernel k(a: in u32[], n: u32, out: out u32[len(a)]) {} {{ {} }}", launch, body));
    std::vector<u32> input(length);
    for (u32 i = 0; i < length; ++i) input[i] = (i * 0x9E3779B9) ^ (i >> 3);
    const Kernel ours = device().load(program);
    const Kernel reference = open_device("reference").load(program);
    for (const u32 n : sizes)
      EXPECT_EQ(ours.run(input, n).get<u32>("out"), reference.run(input, n).get<u32>("out"))
          << body << " with n = " << n;
  }
};

#if defined(__x86_64__)
INSTANTIATE_TEST_SUITE_P(For, Shortcuts, ::testing::Values("host", "sse2", "masks"),
                         [](const auto& run) { return run.param; });
#else
INSTANTIATE_TEST_SUITE_P(For, Shortcuts, ::testing::Values("host"),
                         [](const auto& run) { return run.param; });
#endif

TEST_P(Shortcuts, RowsKeepTheirIds) {
  for (const std::string workgroup : {"32, 2, 2", "5, 3, 2", "48, 2, 1", "1, 7, 3"}) {
    check("workgroup(" + workgroup + ") threads(n, 5, 3)",
          "if gid.x < n && gid.y < 6 { out[(gid.z * 6 + gid.y) * n + gid.x] = lane + 32 * (lid.x + 50 * "
          "(lid.y + 8 * (lid.z + "
          "4 * (wid.x + 100 * (wid.y + 6 * (wid.z + 4 * (groups.x + groups.y + groups.z))))))); }",
          {1, 33, 97});
  }
}

TEST_P(Shortcuts, AxesThatTradePlacesKeepTheirIds) {
  const std::string ids =
      "lane + 32 * (lid.x + 8 * (lid.y + 16 * (lid.z + 8 * (wid.x + 9 * (wid.y + 9 * (wid.z + 9 * (groups.x "
      "+ 3 * groups.y)))))))";
  check("workgroup(5, 3, 2) threads(7, n, 2)",
        "if gid.y < n { out[(gid.x * 2 + gid.z) * n + gid.y] = " + ids + "; }", {1, 70});
  check("workgroup(2, 3, 8) threads(3, 4, n)",
        "if gid.z < n { for k in 0..n { out[(gid.x * 6 + gid.y) * n + gid.z] += a[k * n + gid.z] + " + ids +
            "; } }",
        {1, 45});
}

TEST_P(Shortcuts, IndicesThatABranchChooses) {
  check("over(i < 9, j < n)", R"(
    var sum = a[i * n + select(j == 0, n - 1, j - 1)];
    for d in -2..3 {
      var k = i32(j) + d;
      if k < 0 { k = -k; } else if k >= i32(n) { k = 2 * i32(n) - 2 - k; }
      if i32(i) + d < 0 { continue; }
      sum = sum * 3 + a[(i + 1) * n + u32(k)];
    }
    out[i * n + j] = sum;)",
        {3, 64, 150});
}

TEST_P(Shortcuts, MasksOfEveryKind) {
  for (const std::string test :
       {"gid.x % 64 >= n && gid.x % 64 < 2 * n + 1", "(gid.x + n) % 2 == 0", "a[gid.x] % 8 < n"})
    check("", "if " + test + " { out[gid.x] = a[gid.x]; }", {0, 1, 3, 4, 7, 13, 20});
}

TEST_P(Shortcuts, ScalarLoopsBeforeASubgroupOp) {
  check("workgroup(96)", R"(
    var at = a[gid.x];
    var steps = 0;
    while at % 4 != 0 && steps < 9 { at = a[at % 2000]; steps += 1; }
    if steps == n { return; }
    out[gid.x] = subgroup_add(steps) + at;)",
        {0, 2, 99});
}

TEST_P(Shortcuts, ScalarExtremesOfZerosAndNans) {
  check("workgroup(1) threads(64)", R"(
    const VALUES: f32[] = [0.0, -0.0, 1.0, -1.0, inf, -inf, nan, 1.0];
    let (x, y) = (VALUES[(gid.x + n) % 8], VALUES[gid.x / 8]);
    for k in 0..n + 1 { out[2 * gid.x] = bitcast<u32>(min(x, y)); out[2 * gid.x + 1] = bitcast<u32>(max(x, y)); })",
        {0});
}

TEST_P(Shortcuts, IndicesThatWrapOrDivide) {
  for (const std::string index :
       {"gid.x % n", "gid.x / n", "(gid.x + n - 1) % n", "(gid.x - 40) % n",
        "(3 * gid.x) / n % 7 + gid.x % 300", "u32((i32(gid.x) - 100) % i32(n)) + 100",
        "u32((i32(gid.x) + 0x7FFFFF00) / i32(n)) & 1023", "(gid.x + 5) & (n - 1)", "gid.x & ~(n - 1)",
        "gid.x & n", "gid.x ^ n", "(gid.x + 3) ^ 512", "(2 * gid.x) >> n", "(gid.x + 1) & 511"}) {
    check("", fmt::format("let i = {}; out[gid.x] = a[i] + 3 * a[i + 1] + i;", index),
          {0, 1, 7, 16, 64, 100, 256, 257, 1000, 0x80000000, 0xFFFFFFFF});
  }
}

TEST_P(Shortcuts, BordersOfFlatAndCheckedGrids) {
  check("workgroup(16, 4) threads(n, 30)", R"(
    let at = gid.y * n + gid.x;
    if gid.x >= n { return; }
    if gid.x == 0 || gid.x == n - 1 { out[at] = a[at]; } else { out[at] = a[at - 1] + a[at + 1] + a[at - n] + a[at + n]; })",
        {1, 17, 64, 83, 200});
  check("over(i < 12, j < n)", R"(
    if i == 0 || j == 0 || j + 1 == n { out[i * n + j] = 1; return; }
    out[i * n + j] = a[i * n + j - 1] + a[i * n + j + 1] + a[(i - 1) * n + j];)",
        {2, 50, 200});
}

TEST_P(Shortcuts, HalfOfAGridInPlace) {
  for (const std::string colour : {"0", "1"}) {
    check("workgroup(32, 4) threads(n, 7)",
          R"(
      let at = gid.y * n + gid.x;
      if gid.x > 0 && gid.x + 1 < n && (gid.x + gid.y) % 2 == )" +
              colour + R"( {
        out[at] = out[at - 1] + out[at + 1] + out[at] + a[at];
      })",
          {9, 300, 356});
  }
}

TEST_P(Shortcuts, LoopsThatStrideTogether) {
  const std::vector<u32> ends = {0, 5, 32, 127, 128, 129, 1000, 2600};
  for (const std::string loop :
       {"for j in lid.x..n step 128 { sum = sum * 3 + a[j]; }",
        "for j in lane + wid.x..n step 32 { if a[j] % 3 == 0 { continue; } sum += a[j] + subgroup_add(j); }",
        "for j in i32(lid.x) - 50..i32(n) step 64 { sum += a[j]; if sum % 97 == 0 { return; } }",
        "for j in 2 * lid.x - 9..n step n / 3 { sum = sum * 3 + j; }",
        "var j = gid.x; while j <= n { sum = sum * 3 + a[j]; j += 256; } sum += j;",
        "if lid.x % 5 != 0 { var j = lane; while j < n { sum ^= a[j]; j += 32; } }"}) {
    check("workgroup(128) threads(256)", "var sum = 1; " + loop + " out[gid.x] = sum;", ends);
  }
}

TEST_P(Shortcuts, RegionsOfTheFirstInvocations) {
  check("workgroup(128) threads(256)", R"(
    shared part: u32[128];
    part[lid.x] = a[gid.x];
    if lid.x < n { return; }
    var half = 64;
    while half > 0 {
      barrier();
      let weight = a[half];
      if lid.x < half { part[lid.x] += part[lid.x + half] * weight; }
      barrier();
      half /= 2;
      if lid.x == half + 40 { out[1000 + half + 100 * wid.x] = weight; }
    }
    barrier();
    out[gid.x] = part[lid.x];)",
        {0, 3, 40, 100});
}

TEST_P(Shortcuts, AdjacentElements) {
  for (const std::string start : {"3 * gid.x + n", "5 * gid.x + n", "3 * (gid.x ^ 5) + n"}) {
    for (const std::string guard : {"true", "a[gid.x] % 3 != 0"}) {
      check("threads(1024)",
            fmt::format("if {} {{ let at = {}; out[at + 1] = a[at]; out[at] = a[at + 1] + 1; out[at + 2] = "
                        "a[at - 1]; }}",
                        guard, start),
            {0, 1, 2, 0xFFFFFFFF, 0xFFFFFFFE});
    }
  }
}

TEST_P(Shortcuts, GathersThatRepeat) {
  check("threads(100)", R"(
    var sum = 0;
    for round in 0..3 {
      for c in 0..n {
        if (gid.x + c) % 3 == 0 { continue; }
        for d in 0..n + gid.x % 2 { sum = rotl(sum, 3) * 5 + (a[gid.x * n + d + round] ^ c) * (sum >> 7 | 1); }
      }
    }
    out[gid.x] = sum;)",
        {1, 8, 70});
}

TEST_P(Shortcuts, SharedArraysInPhases) {
  for (const std::string guard : {"true", "lid.x >= 3"}) {
    check("workgroup(32) threads(64)",
          R"(
      shared tile: u32[512];
      for part in 0..15 { tile[part * 32 + lid.x + 1] = a[gid.x + 7 * part]; }
      barrier();
      var sum = tile[n % 512] + tile[a[gid.x] % 512];
      if )" + guard +
              R"( { for k in 0..3 { for j in 0..4 { sum = sum * 3 + tile[k * 128 + lid.x * 4 + j]; } } }
      barrier();
      if lid.x >= 3 { tile[lid.x * 4 - 11] = sum; }
      barrier();
      out[gid.x] = sum + tile[3 * lid.x];)",
          {0, 77});
  }
}

TEST_P(Shortcuts, ProbesOfALargeTable) {
  check("threads(300)", R"(
    var slot = (a[gid.x + n] ^ 5) % n;
    while a[slot] % 4 != 0 { slot += 1; }
    out[gid.x] = slot;)",
        {0, 299'900, 0xFFFFFFFF}, 300'000);
}

}  // namespace
}  // namespace lockstep::cpu
