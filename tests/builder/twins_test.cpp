// A builder program is the same program as its twin in the kernel language.
#include <gtest/gtest.h>
#include <lockstep/builder.h>
#include <lockstep/text.h>

#include "builder/twins.h"

namespace lockstep {
namespace {

TEST(BuilderTwins, ParametersAndLaunch) {
  Builder k("k");
  auto a = k.in<u8>("a");
  auto n = k.scalar<u32>("n");
  auto halves = k.inout<f16>("halves");
  auto out = k.out<u64>("out", (a.len() + 7) / 8);
  auto spare = k.scratch<i16>("spare", n * 2);
  auto on = k.scalar<bool>("on");
  k.workgroup(8, 4, 2);
  k.threads(a.len(), n, 3);
  out[k.gid_y()] = load<u64>(a, k.wid_z() * n);
  spare[k.lid_x()] = select(on, cast<i32>(halves[k.groups_y()]), -1);
  halves[k.lane()] *= 0.5;
  expect_twin(k, R"(
    kernel k(a: in u8[], n: u32, halves: inout f16[], out: out u64[(len(a) + 7) / 8], spare: scratch i16[n * 2],
             on: bool) workgroup(8, 4, 2) threads(len(a), n, 3) {
      out[gid.y] = load<u64>(a, wid.z * n);
      spare[lid.x] = select(on, i32(halves[groups.y]), -1);
      halves[lane] *= 0.5;
    })");
}

TEST(BuilderTwins, ArraysAndBarriers) {
  Builder k("k");
  auto out = k.out<u32>("out", 4);
  k.threads_resident();
  auto primes = k.table<u16>("PRIMES", {2, 3, 5});
  auto tile = k.shared<u32>("tile", 256);
  auto recent = k.local<u8>("recent", 4);
  recent[1] = primes[k.lid_x()];
  tile[k.lid_x()] = recent[k.lane()];
  k.subgroup_barrier();
  k.barrier();
  out[k.gid_x()] = tile[1];
  k.grid_barrier();
  out[k.gid_x()] = out[k.gid_x()];
  const Program program = expect_twin(k, R"(
    const PRIMES: u16[3] = [2, 3, 5];
    kernel k(out: out u32[4]) threads(resident) {
      shared tile: u32[256];
      var recent: u8[4];
      recent[1] = PRIMES[lid.x];
      tile[lid.x] = recent[lane];
      subgroup_barrier();
      barrier();
      out[gid.x] = tile[1];
      grid_barrier();
      out[gid.x] = out[gid.x];
    })");
  EXPECT_TRUE(program.has_grid_barrier());
}

TEST(BuilderTwins, ControlFlow) {
  Builder k("k");
  auto a = k.inout<u32>("a");
  auto x = k.var(a[k.gid_x()]);
  auto sum = k.var<i64>(0);
  k.if_(x == 0, [&] { k.return_(); })
      .else_if(a[x] == 1, [&] { k.trap("one"); })
      .else_if(x == 2, [&] { x = 7; })
      .else_([&] { x <<= 1; });
  k.for_(0, x, [&](const auto& i) {
    k.if_(i % 2 == 0, [&] { k.continue_(); });
    k.for_<i64>(-2, cast<i64>(i), [&](const Expr<i64>& j) { sum += j; });
  });
  k.while_([&] { return x > 1; },
           [&] {
             x /= 2;
             k.if_(sum < 0, [&] { k.break_(); });
           });
  a[k.gid_x()] = cast<u32>(sum);
  expect_twin(k, R"(
    kernel k(a: inout u32[]) {
      var x = a[gid.x];
      var sum: i64 = 0;
      if x == 0 { return; } else if a[x] == 1 { trap("one"); } else if x == 2 { x = 7; } else { x <<= 1; }
      for i in 0..x {
        if i % 2 == 0 { continue; }
        for j in i64(-2)..i64(i) { sum += j; }
      }
      while x > 1 { x /= 2; if sum < 0 { break; } }
      a[gid.x] = u32(sum);
    })");
}

TEST(BuilderTwins, ShortCircuits) {
  Builder k("k");
  auto a = k.inout<u32>("a");
  auto i = k.gid_x();
  k.if_(i > 1 && i < 5, [&] { a[0] = 1; });
  k.if_((i < a.len() && atomic_add(a[i], 1) == 0) || atomic_load(a[0]) == 2, [&] { a[1] = 1; });
  auto x = k.var(i);
  k.if_(i > 1 && (x < 5 || a[x] == 0), [&] { a[2] = 1; });
  expect_twin(k, R"(
    kernel k(a: inout u32[]) {
      let i = gid.x;
      if i > 1 && i < 5 { a[0] = 1; }
      if i < len(a) && atomic_add(a[i], 1) == 0 || atomic_load(a[0]) == 2 { a[1] = 1; }
      var x = i;
      if i > 1 && (x < 5 || a[x] == 0) { a[2] = 1; }
    })");
}

TEST(BuilderTwins, OperandsRunInTheOrderWritten) {
  Builder k("k");
  auto a = k.inout<u32>("a");
  auto c = k.inout<u32>("c");
  auto i = k.gid_x();
  a[0] = atomic_add(c[0], 1) + atomic_load(c[0]);
  a[1] = a[i] + atomic_add(a[i], 1);
  a[atomic_add(c[0], 1)] = atomic_add(c[0], 2);
  a[atomic_add(c[0], 3)] -= atomic_add(c[0], 4) * a[2];
  a[atomic_add(c[0], 5)] = a[atomic_add(c[0], 6)];
  atomic_cas(c[atomic_or(c[1], 1)], c[1] << atomic_xor(c[1], 2), clamp(c[1], atomic_min(c[1], 3), c[1] - 1));
  a[atomic_max(c[0], 7)] = cast<u32>(bitcast<f32>(atomic_and(c[0], 8)));
  k.for_(c[0], atomic_exchange(c[0], 9), [&](const auto& j) { atomic_store(a[a[j]], atomic_load(a[j])); });
  expect_twin(k, R"(
    kernel k(a: inout u32[], c: inout u32[]) {
      let i = gid.x;
      a[0] = atomic_add(c[0], 1) + atomic_load(c[0]);
      a[1] = a[i] + atomic_add(a[i], 1);
      a[atomic_add(c[0], 1)] = atomic_add(c[0], 2);
      a[atomic_add(c[0], 3)] -= atomic_add(c[0], 4) * a[2];
      a[atomic_add(c[0], 5)] = a[atomic_add(c[0], 6)];
      atomic_cas(c[atomic_or(c[1], 1)], c[1] << atomic_xor(c[1], 2), clamp(c[1], atomic_min(c[1], 3), c[1] - 1));
      a[atomic_max(c[0], 7)] = u32(bitcast<f32>(atomic_and(c[0], 8)));
      for j in c[0]..atomic_exchange(c[0], 9) { atomic_store(a[a[j]], atomic_load(a[j])); }
    })");
}

TEST(BuilderTwins, NamedValuesStayWhereTheyWereMade) {
  Builder k("k");
  auto a = k.inout<u32>("a");
  auto first = atomic_add(a[0], 1);
  auto kept = a[0] + 1;
  auto old = a[1].load();
  a[1] = 5;
  auto second = atomic_add(a[0], 2);
  // NOLINTNEXTLINE(performance-move-const-arg): an rvalue that is no temporary.
  a[2] = std::move(second) - std::move(first);
  a[3] = kept * kept + old;
  expect_twin(k, R"(
    kernel k(a: inout u32[]) {
      let first = atomic_add(a[0], 1);
      let kept = a[0] + 1;
      let old = a[1];
      a[1] = 5;
      let second = atomic_add(a[0], 2);
      a[2] = second - first;
      a[3] = kept * kept + old;
    })");
}

// A function with statements of its own.
Expr<u32> bump(Builder& k, const Array<u32>& c, u32 by) {
  k.if_(c[0] < 100, [&] { c[0] += by; });
  auto value = c[0].load();
  c[1] = by;
  return value;
}

TEST(BuilderTwins, FunctionsWithStatementsRunInTheOrderWritten) {
  Builder k("k");
  auto c = k.inout<u32>("c");
  c[2] = c[0] + bump(k, c, 1) * bump(k, c, 2) - c[1];
  auto sum = k.var(0U);
  sum += bump(k, c, 3);
  k.if_(sum > 1 && bump(k, c, 4) > 2, [&] { c[3] = 1; });
  const Program built = k.finish();
  const Program parsed = parse(R"(
    fn bump(c: inout u32[], by: u32) -> u32 { if c[0] < 100 { c[0] += by; } let value = c[0]; c[1] = by; return value; }
    kernel k(c: inout u32[]) {
      c[2] = c[0] + bump(c, 1) * bump(c, 2) - c[1];
      var sum = 0;
      sum += bump(c, 3);
      if sum > 1 && bump(c, 4) > 2 { c[3] = 1; }
    })");
  // Where the variable is read changes nothing, and depends on the C++ compiler.
  const auto accesses = [](const Program& program) {
    std::vector<Op> ops;
    for (RowId id = 0; id < program.row_count(); ++id) {
      if (!info(program.row(id).op).is_pure && program.row(id).op != Op::Get)
        ops.push_back(program.row(id).op);
    }
    return ops;
  };
  EXPECT_EQ(accesses(built), accesses(parsed)) << print(built);
}

TEST(BuilderTwins, AStoreRunsItsIndexFunctionFirstOrRefuses) {
  Builder k("k");
  auto c = k.inout<u32>("c");
  try {
    c[bump(k, c, 1)] = bump(k, c, 2);
  } catch (const Error& error) {
    ASSERT_EQ(error.code(), "B007");
    GTEST_SKIP() << "this C++ compiler hides where the right side begins";
  }
  expect_twin(k, R"(
    fn bump(c: inout u32[], by: u32) -> u32 { if c[0] < 100 { c[0] += by; } let value = c[0]; c[1] = by; return value; }
    kernel k(c: inout u32[]) { c[bump(c, 1)] = bump(c, 2); })");
}

// These statements read the same in both languages.
#define ARITHMETIC                                                                                     \
  u[0] = ((x + y - x * y / 3 % y) & ~x) | ((y ^ x) << 1 >> x);                                         \
  u[1] = select(!(x == y) ^ (x != 1) ^ (x < y) ^ (x <= 2) ^ (x > y) ^ (x >= 3), min(x, y), max(x, 4)); \
  u[2] = clamp(abs(x), abs_diff(x, y), mul_hi(x, y)) + add_sat(x, 1) + sub_sat(x, 2) + mul_sat(x, 3);  \
  u[3] = rotl(x, 1) + rotr(x, y) + popcount(x) + clz(x) + ctz(x) + reverse_bits(x);                    \
  f[0] = fma(sqrt(-z), floor(z), ceil(z)) + trunc(z) + round(z) + round_even(z);                       \
  u[4] = ballot(is_nan(z) | is_inf(z) | is_finite(z)) + shuffle(x, y) + subgroup_prefix_add(x);        \
  u[5] = subgroup_add(x) + subgroup_min(x) + subgroup_max(x) + subgroup_and(x) + subgroup_or(x);       \
  u[6] = subgroup_xor(x) + bitcast<u32>(z);                                                            \
  u[7] %= x;                                                                                           \
  u[7] &= x;                                                                                           \
  u[7] |= x;                                                                                           \
  u[7] ^= x;                                                                                           \
  u[7] >>= x;
#define TEXT_OF(...) #__VA_ARGS__
#define EXPANDED_TEXT_OF(...) TEXT_OF(__VA_ARGS__)

TEST(BuilderTwins, EveryArithmeticAndSubgroupOp) {
  Builder k("k");
  auto u = k.out<u32>("u", 8);
  auto f = k.out<f32>("f", 1);
  auto x = k.scalar<u32>("x"), y = k.scalar<u32>("y");
  auto z = k.scalar<f32>("z");
  ARITHMETIC
  f[0] = cast<f32>(x);
  k.subgroup_barrier();
  const Program program =
      expect_twin(k, "kernel k(u: out u32[8], f: out f32[1], x: u32, y: u32, z: f32) {" EXPANDED_TEXT_OF(
                         ARITHMETIC) "f[0] = f32(x); subgroup_barrier(); }");
  for (const OpInfo& op : op_table()) {
    if (op.group != OpGroup::Arithmetic && op.group != OpGroup::Subgroup) continue;
    EXPECT_TRUE(program.uses(op.op)) << "the builder, or this test, lacks " << op.name;
  }
}

}  // namespace
}  // namespace lockstep
