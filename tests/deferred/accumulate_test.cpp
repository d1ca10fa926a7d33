#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/commands.h>
#include <mpfr.h>

#include <bit>
#include <cmath>
#include <random>

#include "deferred/devices.h"
#include "helpers/error_code.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Accumulate : public DeferredTest {};
LOCKSTEP_ON_EVERY_WAY(Accumulate);

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, u32, u64>;

template <class T>
std::vector<BitsOf<T>> bits_of(const std::vector<T>& values) {
  std::vector<BitsOf<T>> bits;
  bits.reserve(values.size());
  for (const T value : values) bits.push_back(std::bit_cast<BitsOf<T>>(value));
  return bits;
}

/// With 2,400 bits no add of floats rounds, so this is arithmetic on their rational values.
template <class T>
T exact_sum(const std::vector<T>& terms) {
  mpfr_t sum;
  mpfr_init2(sum, 2400);
  mpfr_set_zero(sum, 1);
  for (const T term : terms) EXPECT_EQ(mpfr_add_d(sum, sum, term, MPFR_RNDN), 0);
  const auto rounded =
      static_cast<T>(sizeof(T) == 4 ? mpfr_get_flt(sum, MPFR_RNDN) : mpfr_get_d(sum, MPFR_RNDN));
  mpfr_clear(sum);
  return std::isnan(rounded) ? std::numeric_limits<T>::quiet_NaN() : rounded;
}

template <class T>
struct Adds {
  void add(u32 index, T value) {
    indices.push_back(index);
    values.push_back(value);
  }

  std::vector<T> expected(std::vector<T> totals) const {
    std::map<u32, std::vector<T>> terms;
    for (std::size_t i = 0; i < indices.size(); ++i) terms[indices[i]].push_back(values[i]);
    for (auto& [index, own] : terms) {
      if (index >= totals.size()) continue;
      own.push_back(totals[index]);
      totals[index] = exact_sum(own);
    }
    return totals;
  }

  std::vector<u32> indices;
  std::vector<T> values;
};

template <class T>
Kernel scatter_kernel(const Device& device, std::string_view function = "accumulate") {
  return device.load(
      parse(fmt::format("kernel scatter(at: in u32[], x: in {0}[], totals: inout {0}[]) threads(len(x)) {{"
                        "  if gid.x < len(x) {{ {1}(totals[at[gid.x]], x[gid.x]); }} }}",
                        name_of(type_of<T>), function)));
}

template <class T>
void expect_exact(const Kernel& kernel, const Adds<T>& adds, const std::vector<T>& start) {
  const std::vector<T> found = kernel.run(adds.indices, adds.values, start).template get<T>("totals");
  const std::vector<T> expected = adds.expected(start);
  for (std::size_t i = 0; i < start.size(); ++i) {
    ASSERT_EQ(std::bit_cast<BitsOf<T>>(found[i]), std::bit_cast<BitsOf<T>>(expected[i]))
        << "element " << i << " of " << start.size() << " is " << found[i] << ", not " << expected[i];
  }
}

/// Its exponent is within `spread` of `centre`. Half of them have few digits, which makes ties.
template <class T>
T random_float(std::mt19937_64& random, int centre, int spread) {
  constexpr int digits = std::numeric_limits<T>::digits;
  const int kept = random() % 2 == 0 ? digits : 1 + static_cast<int>(random() % 3);
  const auto significand = static_cast<T>(random() >> (64 - kept) | u64{1} << (kept - 1));
  const int exponent = std::min(centre + static_cast<int>(random() % (2 * spread + 1)) - spread,
                                std::numeric_limits<T>::max_exponent);
  return std::ldexp(random() % 2 == 0 ? significand : -significand, exponent - kept);
}

template <class T>
void test_every_exponent(const Device& device) {
  using Limits = std::numeric_limits<T>;
  const Kernel kernel = scatter_kernel<T>(device);
  std::mt19937_64 random(1);
  constexpr int lowest = Limits::min_exponent - Limits::digits;
  for (const int spread : {1, Limits::digits + 2, 100, Limits::max_exponent - lowest}) {
    Adds<T> adds;
    std::vector<T> start;
    for (u32 cell = 0; cell < 3000; ++cell) {
      const int centre = lowest + static_cast<int>(cell) % (Limits::max_exponent - lowest + 1);
      start.push_back(cell % 3 == 0 ? 0 : random_float<T>(random, centre, spread));
      for (u64 terms = random() % 5; terms > 0; --terms) {
        adds.add(cell, random_float<T>(random, centre, spread));
        if (random() % 3 == 0) adds.add(cell, random() % 4 == 0 ? -start.back() : -adds.values.back());
      }
    }
    expect_exact(kernel, adds, start);
  }
}

TEST_P(Accumulate, F32IsExactOverAllExponents) { test_every_exponent<f32>(device()); }
TEST_P(Accumulate, F64IsExactOverAllExponents) { test_every_exponent<f64>(device()); }

template <class T>
void test_specials(const Device& device) {
  using Limits = std::numeric_limits<T>;
  const T odd_nan = std::bit_cast<T>(~BitsOf<T>{2});
  const std::vector<T> edges = {0,
                                T{-0.0},
                                1,
                                -1,
                                Limits::denorm_min(),
                                Limits::max(),
                                -Limits::max(),
                                Limits::infinity(),
                                -Limits::infinity(),
                                odd_nan,
                                std::ldexp(T{1}, Limits::max_exponent - Limits::digits - 1)};
  Adds<T> adds;
  std::vector<T> start;
  for (const T old : edges) {
    start.push_back(old);  // Nothing is added to this one.
    for (const T a : edges) {
      adds.add(start.size(), a);
      start.push_back(old);
      for (const T b : edges) {
        adds.add(start.size(), a);
        adds.add(start.size(), b);
        start.push_back(old);
      }
    }
  }
  adds.add(start.size(), 1);
  adds.add(~0U, 1);
  expect_exact(scatter_kernel<T>(device), adds, start);
}

TEST_P(Accumulate, F32Specials) { test_specials<f32>(device()); }
TEST_P(Accumulate, F64Specials) { test_specials<f64>(device()); }

/// The values stand at the top of their plane, so its words wrap many times, in both directions.
template <class T>
void test_hot_elements(const Device& device) {
  const Kernel kernel = scatter_kernel<T>(device);
  std::mt19937_64 random(2);
  for (const u32 cells : {1, 3, 200, 70'000}) {
    Adds<T> adds;
    for (u32 i = 0; i < 150'000; ++i) {
      const u32 cell = i % 50 == 0 ? random() % cells : random() % std::min(cells, 3U);
      const T value = std::abs(random_float<T>(random, i % 100 == 0 ? -40 : 12, 0));
      adds.add(cell, cell == 1 || (cell == 2 && i > 75'000) ? -value : value);
    }
    expect_exact(kernel, adds, std::vector<T>(cells, T{0.25}));
  }
}

TEST_P(Accumulate, F32HotElements) { test_hot_elements<f32>(device()); }
TEST_P(Accumulate, F64HotElements) { test_hot_elements<f64>(device()); }

TEST_P(Accumulate, TakesMoreThanTwoToThe32AddsInOneElement) {
  if (device().traits().kind == DeviceKind::Reference || is_software(device()))
    GTEST_SKIP() << "it would take minutes";
  const Kernel kernel = device().load(parse(R"(
      kernel many(x: f32, total: inout f32[]) threads(1 << 20) {
        for i in 0..4100 { accumulate(total[0], x); }
      })"));
  // The old value takes away all but the adds past 2^32, so a single lost add would show.
  constexpr f32 x = 0x1.FFFFFEp11F;
  EXPECT_THAT(kernel.run(x, std::vector{-0x1p32F * x}).get<f32>("total"), ElementsAre(0x1p22F * x));
}

// The target is too long to get every plane, so each new exponent makes the launch run again.
TEST_P(Accumulate, ARepeatedLaunchHasItsOtherEffectsOnce) {
  const Kernel kernel = device().load(parse(R"(
      kernel step(at: in u32[], x: inout f32[], visits: inout u32[], totals: inout f32[], seen: out u32[])
          over(i < len(x)) {
        x[i] *= 2;
        atomic_add(visits[0], 1);
        accumulate(totals[at[i]], x[i]);
        if i % 1000 == 0 { append(seen, i); }
      })"));
  constexpr u32 cells = 400'000;
  for (const f32 unusual : {1.0F, 1e30F, 1e-30F, std::numeric_limits<f32>::infinity(), 2000.0F, 1.0F}) {
    Adds<f32> adds;
    for (u32 i = 0; i < 2000; ++i) adds.add(i % 2 == 0 ? 7 : cells - i, i % 2 == 0 ? unusual : 0.1F);
    const std::vector<f32> start(cells, 3);
    const Results results = kernel.run(adds.indices, adds.values, std::vector<u32>{5}, start);
    for (f32& value : adds.values) value *= 2;
    EXPECT_EQ(results.get<f32>("x"), adds.values);
    EXPECT_THAT(results.get<u32>("visits"), ElementsAre(2005));
    EXPECT_THAT(results.get<u32>("seen"), ElementsAre(0, 1000));
    EXPECT_TRUE(results.get<f32>("totals") == adds.expected(start)) << unusual;
  }
}

template <class T>
void test_extremes_and_integer_sums(const Device& device) {
  using Limits = std::numeric_limits<T>;
  const std::vector<T> edges = {0,
                                static_cast<T>(-0.0),
                                1,
                                static_cast<T>(-1),
                                static_cast<T>(-7),
                                Limits::max(),
                                Limits::lowest(),
                                Limits::infinity(),
                                Limits::quiet_NaN()};
  std::vector<u32> at;
  std::vector<T> values;
  std::vector<T> start;
  for (const T old : edges) {
    for (const T a : edges) {
      for (const T b : edges) {
        at.insert(at.end(), 2, start.size());
        values.insert(values.end(), {a, b});
        start.push_back(old);
      }
    }
  }
  for (const auto& [function, serial] : {std::pair{"accumulate_min", "min(min(totals[i], a), b)"},
                                         {"accumulate_max", "max(max(totals[i], a), b)"},
                                         {"accumulate", "totals[i] + a + b"}}) {
    if (std::is_floating_point_v<T> && function == std::string_view("accumulate")) continue;
    const Kernel plain =
        opened_device("reference")
            .load(parse(fmt::format("kernel plain(x: in {0}[], totals: inout {0}[]) over(i < len(totals)) {{"
                                    "  let (a, b) = (x[2 * i], x[2 * i + 1]); totals[i] = {1}; }}",
                                    name_of(type_of<T>), serial)));
    EXPECT_EQ(bits_of(scatter_kernel<T>(device, function).run(at, values, start).template get<T>("totals")),
              bits_of(plain.run(values, start).template get<T>("totals")))
        << function << " of " << name_of(type_of<T>);
  }
}

TEST_P(Accumulate, MinimaMaximaAndIntegerSums) {
  test_extremes_and_integer_sums<f32>(device());
  test_extremes_and_integer_sums<f64>(device());
  test_extremes_and_integer_sums<i32>(device());
  test_extremes_and_integer_sums<u64>(device());
}

TEST_P(Accumulate, ManyInvocationsFindOneMinimum) {
  const Kernel kernel = device().load(parse(R"(
      kernel range(low: inout f64[], high: out u64[1]) over(i < 300, j < 300) {
        accumulate_min(low[0], f64(abs_diff(i, 17) + abs_diff(j, 250)) - 0.5);
        accumulate_max(high[0], u64(i) * u64(j));
      })"));
  const Results results = kernel.run(std::vector{1.0});
  EXPECT_THAT(results.get<f64>("low"), ElementsAre(-0.5));
  EXPECT_THAT(results.get<u64>("high"), ElementsAre(299 * 299));
}

TEST_P(Accumulate, VectorsAndRecords) {
  const Program program = parse(R"(
      struct Cell { mass: f32, energy: f64, count: u32 }
      struct Flagged { is_wall: bool, heat: f32 }
      kernel spread(force: out vec<f32, 2>[2, 2], cells: out packed Cell[2], flagged: out packed Flagged[2])
          over(i < 3000) {
        let x = select(i == 0, 1e30, select(i == 2, -1e30, 0.5));
        accumulate(force[1, i % 2], [x, 2]);
        accumulate(force[0, 0][i % 2], 1);
        accumulate(cells[i % 2], Cell(mass: x, energy: f64(x) / 2, count: 1));
        accumulate(flagged[1].heat, x);
      })");
  expect_round_trip(program);
  const Results results = device().load(program).run();
  EXPECT_THAT(results.get<f32>("force"), ElementsAre(1500, 1500, 0, 0, 749, 3000, 750, 3000));
  const auto words = [](f32 mass) {
    const u64 energy = std::bit_cast<u64>(f64{mass} / 2);
    return std::array<u32, 4>{std::bit_cast<u32>(mass), static_cast<u32>(energy),
                              static_cast<u32>(energy >> 32), 1500};
  };
  EXPECT_THAT(
      results.get<u32>("cells"),
      ::testing::ElementsAreArray(std::bit_cast<std::array<u32, 8>>(std::array{words(749), words(750)})));
  EXPECT_THAT(results.get<u8>("flagged"), ElementsAre(0, 0, 0, 0, 0, 0, 0, 0x60, 0xBB, 0x44));  // 1499
}

TEST_P(Accumulate, LoadsSeeTheOldValueEvenPastAGridBarrier) {
  const Kernel kernel = device().load(parse(R"(
      kernel twice(total: inout f32[], seen: out f32[64]) workgroup(16) threads(64) {
        accumulate(total[0], select(gid.x == 0, 1e20, 1));
        grid_barrier();
        seen[gid.x] = total[0];
        accumulate(total[0], select(gid.x == 0, -1e20, 1));
      })"));
  const Results results = kernel.run(std::vector{2.0F});
  EXPECT_THAT(results.get<f32>("total"), ElementsAre(128));
  EXPECT_THAT(results.get<f32>("seen"), ::testing::Each(2));
}

TEST_P(Accumulate, RunsInCommandListsAndAfterATrap) {
  const Kernel kernel = device().load(parse(R"(
      kernel add(limit: in u32[], total: inout f32[]) threads(512) {
        accumulate(total[0], 0.5);
        if gid.x >= limit[0] { trap("past the limit"); }
      })"));
  const Buffer<f32> total = device().allocate<f32>(1);
  const Buffer<u32> limit = device().upload(std::vector<u32>{500});
  std::vector<f32> found(1);
  CommandList list(device());
  list.fill(total, 1.0F).launch(kernel, limit, total).launch(kernel, limit, total).read(found, total);
  EXPECT_EQ(code_of([&] { list.submit(); }), "T001");
  limit.write(std::vector<u32>{512});
  list.start().wait();
  EXPECT_THAT(found, ElementsAre(513));
}

TEST_P(Accumulate, ReportsOnlyItsOwnBadIndicesInUsedMemory) {
  const Kernel kernel = device().load(parse(R"(
      kernel add(cells: in u32[], total: inout f32[]) over(i < len(cells)) {
        accumulate(total[cells[i]], 0.5);
      })"));
  const Buffer<f32> total = device().upload(std::vector<f32>{0, 0});
  const Buffer<u32> cells = device().upload(std::vector<u32>{1, 1, 0});
  {
    std::vector<Buffer<u32>> litter;
    litter.reserve(64);
    for (u32 size = 1; size <= 64; ++size) litter.push_back(device().upload(std::vector<u32>(size, ~0U)));
  }
  CommandList list(device());
  list.launch(kernel, cells, total).submit();
  EXPECT_THAT(total.read(), ElementsAre(0.5, 1));
  cells.write(std::vector<u32>{1, 2, 0});
  EXPECT_EQ(code_of([&] { list.submit(); }), "T003");
}

TEST(AccumulateMemory, RunningOutLeavesEverythingUnchanged) {
  const Kernel kernel = opened_device("cpu").load(parse(R"(
      kernel wide(runs: inout u32[], small: inout f64[], large: inout f64[]) threads(2048) {
        atomic_add(runs[0], 1);
        accumulate(small[0], 1);
        accumulate(large[gid.x], bitcast<f64>(u64(gid.x) << 52));
      })"));
  // Its 68 planes would have more than 2^32 words, however much memory the machine has.
  const Device& device = opened_device("cpu");
  const Buffer<f64> large = device.allocate<f64>(u64{1} << 26);
  const Buffer<f64> small = device.allocate<f64>(1);
  const Buffer<u32> runs = device.allocate<u32>(1);
  try {
    kernel.run(runs, small, large);
    FAIL() << "it had memory for every plane";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), "D003");
    EXPECT_THAT(error.message(), HasSubstr("accumulating into `large`"));
  }
  EXPECT_THAT(runs.read(), ElementsAre(0));
  EXPECT_THAT(small.read(), ElementsAre(0));
  EXPECT_THAT(large.slice(0, 2048).read(), ::testing::Each(0));
}

TEST(AccumulateErrors, NameTheCause) {
  expect_errors({{"@accumulate_min(t[0], 1);", "V034", "would count the 0"},
                 {"accumulate(t[0], 1); grid_barrier(); z[0] = @t[0];", "V034", "always reads 0"}},
                "kernel k(t: out f32[1], z: out f32[1]) threads(1) { ", " }");
  expect_errors({{"shared s: f32[4]; @accumulate(s[0], 1);", "V034", "a shared array"},
                 {"var x: f32; accumulate(@x, 1);", "V034", "element of a buffer"},
                 {"@accumulate(a[0], 1);", "V006", "cannot be written"},
                 {"@accumulate(half[0], 1);", "V034", "holds f16"},
                 {"accumulate(t[0], @u32(1));", "V002", "f32"},
                 {"t[1] = 0; @accumulate(t[0], 1);", "V034", "by an assignment on line 1"},
                 {"accumulate(t[0], 1); @accumulate_max(t[1], 1);", "V034", "`accumulate_max` here"}},
                "kernel k(a: in f32[], t: inout f32[], half: inout f16[]) threads(1) { ", " }");
}

}  // namespace
}  // namespace lockstep::testing
