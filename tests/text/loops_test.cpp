// Loops with a step, unrolled loops, and indices of every integer type.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <limits>

#include "helpers/devices.h"
#include "ir/evaluate.h"
#include "ir/program_data.h"
#include "text/text_testing.h"

namespace lockstep::testing {
namespace {

class Counting : public DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(Counting);

template <class T>
std::vector<T> edge_values() {
  constexpr T least = std::numeric_limits<T>::min();
  constexpr T most = std::numeric_limits<T>::max();
  return {least,        least + 1, 0,   1, 3, 10, static_cast<T>(-1), static_cast<T>(-7),
          most / 2 + 1, most - 2,  most};
}

/// Tries every triple of edge values, with each loop cut short after a few iterations.
template <class T>
void expect_ranges(const Device& device) {
  constexpr u32 most_iterations = 12;
  std::vector<T> ranges;
  std::vector<u64> expected;
  for (const T from : edge_values<T>()) {
    for (const T to : edge_values<T>()) {
      for (const T step : edge_values<T>()) {
        ranges.insert(ranges.end(), {from, to, step});
        u64 digest = 0;
        __int128 i = from;
        for (u32 n = 0; n < most_iterations && step != 0 && (step > 0 ? i < to : i > to); ++n, i += step)
          digest = digest * 31 + static_cast<u64>(i) + 1;
        expected.push_back(digest);
      }
    }
  }
  const Program program = parse(fmt::format(R"(
    kernel k(r: in {}[], out: out u64[len(r) / 3]) {{
      var n = 0;
      for i in r[3 * gid.x]..r[3 * gid.x + 1] step r[3 * gid.x + 2] {{
        out[gid.x] = out[gid.x] * 31 + u64(i) + 1;
        n += 1;
        if n == {} {{ break; }}
      }}
    }})",
                                            name_of(type_of<T>), most_iterations));
  expect_round_trip(program);
  EXPECT_EQ(device.load(program).run(ranges).template get<u64>("out"), expected) << name_of(type_of<T>);
}

TEST_P(Counting, AStepNeverWraps) {
  expect_ranges<u32>(device());
  expect_ranges<i32>(device());
  expect_ranges<u64>(device());
  expect_ranges<i64>(device());
}

template <class T>
void expect_indices(const Device& device) {
  std::vector<T> indices = edge_values<T>();
  indices.insert(indices.end(), {static_cast<T>((u64{1} << 32) + 2), static_cast<T>(2 - (i64{1} << 32))});
  const Program program = parse(fmt::format(R"(
    kernel k(at: in {}[], bytes: in u8[], out: out u32[len(at)], stored: out u32[4], added: out u32[4])
        threads(len(at)) {{
      if gid.x >= len(at) {{ return; }}
      let i = at[gid.x];
      var v = [1, 2, 3, 4];
      v[i] += 4;
      out[gid.x] = bytes[i] + (load<u32>(bytes, i) & 0xFF) * 10 + v[i] * 100 + dot(v, [1, 1, 1, 1]) * 1000;
      stored[i] = 1;
      atomic_add(added[i], 1);
    }})",
                                            name_of(type_of<T>)));
  expect_round_trip(program);
  std::vector<u32> out;
  std::vector<u32> stored(4);
  std::vector<u32> added(4);
  for (const T index : indices) {
    const bool is_inside = std::cmp_greater_equal(index, 0) && index < 4;
    out.push_back(is_inside ? static_cast<u32>((index + 1) * 11 + (index + 5) * 100 + 14000) : 10000);
    if (is_inside) stored[index] = 1;
    if (is_inside) ++added[index];
  }
  const auto results = device.load(program).run(indices, std::vector<u8>{1, 2, 3, 4});
  EXPECT_EQ(results.template get<u32>("out"), out) << name_of(type_of<T>);
  EXPECT_EQ(results.template get<u32>("stored"), stored);
  EXPECT_EQ(results.template get<u32>("added"), added);
}

TEST_P(Counting, AnIndexNeverWrapsIntoRange) {
  expect_indices<u32>(device());
  expect_indices<i32>(device());
  expect_indices<u64>(device());
  expect_indices<i64>(device());
}

// No test can afford a buffer of more than 2^31 elements, in which the bits of a negative index would be
// valid.
TEST(Indices, ANegativeOneIsPastTheLongestBuffer) {
  const Program program = parse("kernel k(a: in u32[]) { let x = a[i32(-5)]; }");
  std::vector<u64> values;
  for (RowId id = 0; program.row(id).op != Op::Declare; ++id) {
    const Row row = program.row(id);
    std::array<u64, 3> operands{};
    for (std::size_t i = 0; i < row.operand_count(); ++i) operands[i] = values[row.operands[i]];
    values.push_back(row.op == Op::Const ? row.immediate
                                         : evaluate(row.op, program.data().operand_type(row), row.type,
                                                    operands[0], operands[1], operands[2]));
  }
  // As a `u32` it would be inside a buffer of 2^32 - 1 elements, so the load's guard must be false.
  const Row guard = program.row(static_cast<RowId>(values.size()) + 1);
  ASSERT_EQ(guard.op, Op::If);
  EXPECT_EQ(values.at(guard.operands[0]), 0U);
}

TEST(Loops, WithAConstantStep) {
  expect_results({
      {"", "for i in 1..8 step 3 { out[0] = out[0] * 10 + i; }", {147}},
      {"", "for i in 3..-1 step -1 { out[i] = u32(i) + 1; }", {1, 2, 3, 4}},
      {"", "for i in 0..9 step 2 { if i == 2 { continue; } if i == 6 { break; } out[0] += i + 1; }", {6}},
      {"", "for i in 4294967290..4294967295 step 4 { out[0] += 1; }", {2}},
      {"", "for i: i64 in 0..min_value<i64>() step min_value<i64>() { out[0] += 1; }", {1}},
      {"", "var s = 2; for i in 0..6 step s { s = 1; out[0] += 1; }", {3}},
      {"", "let step = 2; for i in step..step * 3 step step { out[0] += i; }", {6}},
      {"fn f(n: u32) -> u32 { for i in 0..99 step 7 { if i > n { return i; } } return 0; }",
       "out[0] = f(8);",
       {14}},
  });
}

TEST(Loops, AUniformStepAllowsBarriers) {
  EXPECT_EQ(error_of("kernel k(n: i32) { for i in 0..99 step n { barrier(); } }").code(), "none");
  EXPECT_EQ(error_of("kernel k() { for i in 0..99 step lid.x { barrier(); } }").code(), "V010");
}

TEST(Loops, AStrideOfTheWholeLaunchSharesOutItsOwnWork) {
  const auto total = [](const std::string& step) {
    const Program program = parse("kernel k(a: in u32[], out: out u32[1]) { for i in gid.x..len(a) step " +
                                  step + " { atomic_add(out[0], a[i]); } }");
    return opened_device("reference").load(program).run(std::vector<u32>(1000, 1)).get<u32>("out")[0];
  };
  EXPECT_EQ(total("groups.x * 256"), 1000);
  EXPECT_EQ(total("groups.x * workgroup.x"), 1000);
  EXPECT_THAT([&] { total("5000"); }, ::testing::ThrowsMessage<Error>(::testing::HasSubstr("V022")));
}

TEST(Loops, AConstForIsUnrolled) {
  expect_results({
      {"fn f<const N>() -> u32 = N;",
       "const for i in 0..3 { var t: u32[i + 1]; out[i] = len(t) * f<i>(); }",
       {0, 2, 6}},
      {"", "const for i in 2..-1 step -2 { out[i] = 1; }", {1, 0, 1}},
      {"", "const for i in 0..2 { if i > 0 { out[i - 1] = 7; } for j in 0..9 { break; } }", {7}},
      {"fn f(x: u32) -> u32 { const for i in 0..4 { if x == i { return i * 10; } } return 5; }",
       "out[0] = f(2); out[1] = f(9);",
       {20, 5}},
      {"fn f() -> u32 { const for i in 3..9 { return i; } }", "out[0] = f();", {3}},
  });
  EXPECT_FALSE(parse("kernel k(a: inout u32[]) { const for i in 0..3 { a[i] = i; } }").uses(Op::For));
}

TEST(Loops, Mistakes) {
  expect_errors_in_body({
      {"for i in 0..4 step @0 { }", "P014", "step is 0"},
      {"for i in count..0 step @-1 { }", "V002", "`i64(count)..i64(0)`"},
      {"for i in count..9 step @u64(2) { }", "V002", "the step is u64"},
      {"@for i in 0..1 step 0.1 { }", "V003", "count in integers"},
      {"for i in 0..4 @by 2 { }", "P002", "step 2"},
      {"@const for i in 0..count { }", "P006", "`const for`"},
      {"for j in 0..2 { const for i in 0..2 { @break; } }", "V008", "unrolled"},
      {"@const for i in 0..4000000000 { }", "P012", "terms"},
      {"out[@-1] = 1;", "P003", "`len(out) - 1`"},
  });
}

}  // namespace
}  // namespace lockstep::testing
