// The matrix product in each of its tile shapes, and its refusals.
#include <lockstep/error.h>

#include <random>

#include "helpers/devices.h"
#include "library/parallel/serial.h"
#include "library/parallel/tuning.h"

namespace lockstep::parallel {
namespace {

/// The right factor is a transpose.
template <class T>
void expect_product(Algorithms& algorithms, u32 rows, u32 terms, u32 columns) {
  std::mt19937 random(rows);
  std::vector<T> a(u64{rows} * terms);
  std::vector<T> b(u64{terms} * columns);
  for (std::vector<T>* factor : {&a, &b}) {
    for (T& element : *factor) element = std::normal_distribution<T>()(random);
  }
  const Layout a_layout{{rows, terms}};
  const Layout b_layout{{terms, columns}, {1, terms}};
  std::vector<T> product(u64{rows} * columns);
  algorithms.matmul(a, a_layout, b, b_layout, product);
  EXPECT_TRUE(product == serial::matmul<T>(a, a_layout, b, b_layout, {rows, columns}))
      << rows << " x " << terms << " x " << columns << " of " << name_of(type_of<T>);
}

class Matmul : public testing::DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(Matmul);

TEST_P(Matmul, EveryTileOfAGpuIsRight) {
  const Traits& traits = device().traits();
  if (traits.kind == DeviceKind::Cpu || traits.is_software) GTEST_SKIP() << "they take long to compile here";
  const Tuning usual(traits, Schedule::Gpu);
  const auto run_each = [&]<class T>(T /*element*/, const std::vector<ProductTile>& tiles) {
    for (const ProductTile& tile : tiles) {
      Tuning tuning = usual;
      tuning.busy_product = 0;
      tuning.f32_tiles = tuning.f64_tiles = {tile};
      Algorithms algorithms = tuning.on(device());
      expect_product<T>(algorithms, tile.height() + 2, 9, tile.width() + 3);
      expect_product<T>(algorithms, 20, product_block + 3, 21);
    }
  };
  run_each(f32{}, usual.f32_tiles);
  run_each(f64{}, usual.f64_tiles);
}

TEST(MatmulOnACpu, EveryPanelIsRight) {
  const Device device = testing::opened_device("cpu");
  Tuning tuning(device.traits(), Schedule::Cpu);
  tuning.compute_units = 2;
  for (const u32 vector_bytes : {32, 64}) {
    tuning.vector_bytes = vector_bytes;
    Algorithms algorithms = tuning.on(device);
    for (const u32 columns : {3, 15, 300}) {
      expect_product<f32>(algorithms, 25, product_block + 3, columns);
      expect_product<f64>(algorithms, 25, product_block + 3, columns);
    }
  }
}

TEST(MatmulLayouts, ThatDoNotFitAreRefusedAndLeaveTheListAsItWas) {
  const Device device = testing::opened_device("reference");
  Algorithms algorithms(device);
  CommandList list(device);
  const Buffer<f32> six = device.allocate<f32>(6);
  const Buffer<f32> four = device.allocate<f32>(4);
  const auto refusal = [&](const Layout& a, const AnyBuffer& product) -> std::string {
    try {
      algorithms.matmul(list, six, a, six, {{3, 2}}, product);
    } catch (const Error& error) {
      return std::string(error.code());
    }
    return "none";
  };
  EXPECT_EQ(refusal({{3, 2}}, four), "L006");
  EXPECT_EQ(refusal({{1, 3}}, four.slice(0, 2)), "L006");
  EXPECT_EQ(refusal({{2, 3}, {4, 1}}, four), "L006");
  EXPECT_EQ(refusal({{2, 3}, {1}}, four), "L006");
  EXPECT_EQ(refusal({{1U << 31, 3}, {0, 1}}, four), "L002");
  EXPECT_EQ(refusal({{2, 3}}, four.slice(0, 3)), "R004");
  EXPECT_EQ(refusal({{2, 3}}, six.slice(0, 4)), "R006");
  EXPECT_EQ(refusal({{2, 3}}, device.allocate<f64>(4)), "R003");
  EXPECT_EQ(list.size(), 0);
  EXPECT_EQ(refusal({{2, 3}, {0, 2}}, four), "none");
}

}  // namespace
}  // namespace lockstep::parallel
