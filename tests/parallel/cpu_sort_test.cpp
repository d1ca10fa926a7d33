// A CPU's sort of keys without values, on the distributions that take its different ways.
#include <algorithm>
#include <random>

#include "backends/cpu/emit.h"
#include "helpers/devices.h"
#include "library/parallel/constants.h"
#include "library/parallel/serial.h"
#include "library/parallel/tuning.h"

namespace lockstep::parallel {
namespace {

using Draw = u64 (*)(u64 random, u32 position);

constexpr std::array<std::pair<std::string_view, Draw>, 7> distributions = {{
    {"any bits", [](u64 random, u32) { return random; }},
    {"few values", [](u64 random, u32) { return random % 5; }},
    {"a narrow range", [](u64 random, u32) { return random % 3000; }},
    {"two far clusters",
     [](u64 random, u32) { return random % 4 << 30 << 32 * (random % 2) | random >> 50; }},
    {"all magnitudes", [](u64 random, u32) { return random >> random % 64; }},
    {"mostly NaNs", [](u64 random, u32 position) { return position % 999 == 0 ? random : ~(random % 1000); }},
    {"falling", [](u64, u32 position) { return u64{1'000'000} - position; }},
}};

template <class T, class Bits>
void expect_sorted(Algorithms& algorithms, u32 length) {
  std::mt19937_64 random(length);
  for (const auto& [name, draw] : distributions) {
    std::vector<Bits> bits(length);
    for (u32 i = 0; i < length; ++i) bits[i] = static_cast<Bits>(draw(random(), i));
    const AnyBuffer keys = algorithms.device().upload(bits).template reinterpret<T>();
    const AnyBuffer sorted = algorithms.device().allocate<T>(length);
    CommandList list(algorithms.device());
    algorithms.sort(list, keys, sorted);
    algorithms.sort(list, keys, keys);
    list.submit();
    std::ranges::stable_sort(bits, serial::precedes<T>, [](Bits key) { return std::bit_cast<T>(key); });
    for (const AnyBuffer& result : {sorted, keys})
      EXPECT_TRUE(result.reinterpret<Bits>().read() == bits) << name << ", " << length << " keys";
  }
}

TEST(CpuSort, TakesAnyDistributionWithEitherWidthOfVector) {
  const Device device = testing::opened_device("cpu");
  Tuning tuning(device.traits(), Schedule::Cpu);
  tuning.compute_units = 3;
  for (const u32 vector_bytes : {32, 64}) {
    tuning.vector_bytes = vector_bytes;
    Algorithms algorithms = tuning.on(device);
    for (const u32 length : {513U, 20'001U, tuning.least_split + 77}) {
      expect_sorted<f32, u32>(algorithms, length);
      expect_sorted<u32, u32>(algorithms, length);
      expect_sorted<f64, u64>(algorithms, length);
      expect_sorted<i64, u64>(algorithms, length);
    }
  }
}

// The back end cuts a longer kernel into functions, and the loops in those run several times slower.
TEST(CpuKernels, WithHotLoopsStayInOnePiece) {
  kit::KernelSet kernels(testing::opened_device("reference"), kernel_library());
  for (const Kernel& kernel :
       {kernels.get("sort_buckets.lk", "sort_buckets", {Type::I32, Type::U32, 16U, 1024U, 4096U}),
        kernels.get("product_panels.lk", "multiply_panels", {Type::F32, 16U, 6U, 4U})})
    EXPECT_EQ(cpu::emit_llvm(kernel.program()).find("@piece"), std::string::npos) << kernel.program().name();
}

}  // namespace
}  // namespace lockstep::parallel
