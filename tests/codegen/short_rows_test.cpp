#include "backends/cpu/short_rows.h"

#include <fmt/core.h>

#include "backends/cpu/executable.h"
#include "codegen/like_reference.h"
#include "helpers/devices.h"
#include "runtime/deferred_kernel.h"
#include "runtime/state.h"

namespace lockstep::testing {
namespace {

const cpu::ShortRows* short_rows_of(const Kernel& kernel) {
  const runtime::KernelState& state = *runtime::Access::state(kernel);
  const runtime::KernelState& launched = state.deferred ? *state.deferred->main : state;
  return dynamic_cast<const cpu::Executable&>(*launched.executable).short_rows();
}

Program kernel_with(const std::string& launch, const std::string& body) {
  return parse(fmt::format(
      "kernel k(a: in u32[], n: u32, out: out u32[len(a)], sums: out f32[3]) {} {{ {} }}", launch, body));
}

std::string outcome(const Kernel& kernel, u32 row) {
  std::vector<u32> input(700);
  for (u32 i = 0; i < input.size(); ++i) input[i] = i * 0x9E3779B9;
  try {
    const Results results = kernel.run(input, row);
    return ::testing::PrintToString(std::pair(results.get<u32>("out"), results.get<f32>("sums")));
  } catch (const Error& error) {
    return error.message();
  }
}

TEST(ShortRows, GiveTheResultsAndErrorsOfTheInterpreter) {
  const std::vector<std::pair<std::string, std::string>> kernels = {
      {"over(i < n)", "for k in 0..40 { out[i] += a[i * 40 + k] ^ lid.x; }"},
      {"over(i < 37, j < n)", "out[i * n + j] = a[i * n + j] + lid.x + 99 * wid.y + groups.x;"},
      {"over(i < n, j < 37)", "out[j * 18 + i] = a[j * 18 + i] * lid.y + wid.x;"},
      {"over(i < 3, j < 5, k < n)", "for m in 0..len(a) { out[(i * 5 + j) * n + k] += a[m] >> k; }"},
      {"over(i < 37, j < n)", "accumulate(sums[i % 3], f32(a[i * n + j]));"},
      {"over(i < 60, j < n)", "out[i * n + j] = a[i * 12 + j];"}};
  for (const auto& [launch, body] : kernels) {
    const Program program = kernel_with(launch, body);
    const Kernel kernel = opened_device("cpu").load(program);
    const Kernel reference = opened_device("reference").load(program);
    for (const u32 room : {1, 4, 16}) {
      short_rows_of(kernel)->add_time(room, std::chrono::hours(1));
      ASSERT_NE(short_rows_of(kernel)->version_for(room), nullptr);
    }
    for (const u32 row : {0, 1, 3, 4, 9, 16, 17})
      EXPECT_EQ(outcome(kernel, row), outcome(reference, row)) << body << " with " << row;
  }
}

TEST(ShortRows, AreNotForKernelsWhoseSurplusInvocationsRunOrMeet) {
  for (const Program& program : {kernel_with("threads(n)", "out[gid.x] = 1;"),
                                 kernel_with("over(i < n)", "out[i] = subgroup_add(a[i]);")})
    EXPECT_EQ(short_rows_of(opened_device("cpu").load(program)), nullptr);
}

}  // namespace
}  // namespace lockstep::testing
