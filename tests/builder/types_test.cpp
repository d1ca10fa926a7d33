// What must and must not compile.
#include <gtest/gtest.h>
#include <lockstep/builder.h>

namespace lockstep {
namespace {

template <class A, class B>
concept Adds = requires(A a, B b) { a + b; };
template <class A, class B>
concept Divides = requires(A a, B b) { a % b; };
template <class A, class B>
concept Shifts = requires(A a, B b) { a << b; };
template <class A, class B>
concept Conjoins = requires(A a, B b) { a&& b; };
template <class A>
concept Negates = requires(A a) { !a; };
template <class A>
concept HasRoot = requires(A a) { lockstep::sqrt(a); };
template <class R, class A>
concept Bitcasts = requires(A a) { bitcast<R>(a); };
template <class A, class I>
concept Indexes = requires(A a, I i) { a[i]; };
template <class A, class V>
concept Stores = requires(A a, V v) { a[0] = v; };
template <class A, class V>
concept Accumulates = requires(A a, V v) { a[0] += v; };
template <class A>
concept HasAtomics = requires(A a) { atomic_add(a[0], 1); };
template <class R, class A>
concept LoadsWide = requires(A a) { load<R>(a, 0); };
template <class C>
concept Tests = requires(Builder k, C c, void (*body)()) { k.if_(c, body); };
template <class T, class V>
concept Starts = requires(Builder k, V v) { k.var<T>(v); };

static_assert(Adds<Expr<u32>, Expr<u32>> && Adds<Expr<u32>, int> && Adds<int, Expr<f32>> &&
              Adds<Var<i64>&, Expr<i64>>);
static_assert(!Adds<Expr<u32>, Expr<i32>> && !Adds<Expr<u32>, Expr<u64>> && !Adds<Expr<f32>, Expr<f64>>);
static_assert(!Adds<Expr<u32>, double> && !Adds<Expr<u32>, bool> && !Adds<Expr<bool>, Expr<bool>>);
static_assert(Divides<Expr<i32>, int> && !Divides<Expr<f32>, Expr<f32>>);
static_assert(Shifts<Expr<i64>, Expr<u32>> && !Shifts<Expr<u64>, Expr<u64>> && !Shifts<Expr<f32>, int>);
static_assert(Conjoins<Expr<bool>, bool> && !Conjoins<Expr<bool>, Expr<u32>> && !Conjoins<Expr<bool>, int>);
static_assert(Negates<Expr<bool>> && !Negates<Expr<u32>>);
static_assert(HasRoot<Expr<f64>> && !HasRoot<Expr<u32>>);
static_assert(Bitcasts<u64, Expr<f64>> && !Bitcasts<u64, Expr<f32>> && !Bitcasts<bool, Expr<u32>>);
static_assert(Tests<Expr<bool>> && !Tests<Expr<u32>>);
static_assert(Starts<u64, int> && !Starts<u64, Expr<u32>> && !Starts<u32, float>);
static_assert(!std::is_constructible_v<bool, Expr<bool>>, "a C++ `if` cannot test a kernel's value");

static_assert(Indexes<Array<f32>, Expr<u32>> && Indexes<Array<f32>, Expr<i32>> &&
              Indexes<Array<f32>, Var<u64>&> && !Indexes<Array<f32>, Expr<f32>> &&
              !Indexes<Array<f32>, Expr<bool>> && !Indexes<Array<f32>, float>);
static_assert(Stores<Array<u8>, Expr<u32>> && Stores<Array<f16>, Expr<f32>> && !Stores<Array<i8>, Expr<u32>>);
static_assert(!Stores<Array<u32, Access::ReadOnly>, int> && !Accumulates<Array<u32, Access::ReadOnly>, int>);
static_assert(Accumulates<Array<u32, Access::Local>, int> && !Accumulates<Array<u32>, Expr<f32>>);
static_assert(HasAtomics<Array<i64>> && !HasAtomics<Array<f32>> && !HasAtomics<Array<u8>>);
static_assert(!HasAtomics<Array<u32, Access::Local>> && !HasAtomics<Array<u32, Access::ReadOnly>>);
static_assert(LoadsWide<u64, Array<i8>> && !LoadsWide<u64, Array<u32>> && !LoadsWide<f32, Array<u8>>);
static_assert(std::is_convertible_v<Array<u32>, Array<u32, Access::ReadOnly>>);
static_assert(!std::is_convertible_v<Array<u32, Access::ReadOnly>, Array<u32>>);

// A place that is kept in a C++ variable is of no use: only `load()` gives a value.
using Kept = Place<u32, Access::ReadWrite>&;
static_assert(!Adds<Kept, int> && !std::is_assignable_v<Kept, int> && !std::is_assignable_v<Var<u32>&, Kept>);
static_assert(!std::is_convertible_v<Place<u32, Access::ReadWrite>, Expr<u32>>);
static_assert(!std::is_convertible_v<Var<u32>&, Expr<u32>> && !std::is_copy_constructible_v<Var<u32>>);
static_assert(!std::is_swappable_v<Var<u32>>);
static_assert(!std::is_assignable_v<Expr<u32>, Expr<u32>>, "`x + 1 = y` would do nothing");

static_assert(std::is_same_v<decltype(1ULL << Expr<u32>()), Expr<u64>>);
static_assert(std::is_same_v<decltype(abs_diff(Expr<i64>(), 1)), Expr<u64>>);
static_assert(std::is_same_v<decltype(select(Expr<bool>(), 1.0F, 0.0F)), Expr<f32>>);

template <class T, class Literal>
std::optional<u64> bits_of(Literal literal) {
  Builder k("literal");
  try {
    k.var<T>(literal);
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), "B005");
    return std::nullopt;
  }
  return k.finish().row(0).immediate;
}

TEST(BuilderLiterals, ConvertWhenNothingIsLost) {
  EXPECT_EQ(bits_of<u32>(4294967295LL), 0xFFFFFFFF);
  EXPECT_EQ(bits_of<i32>(-2147483648LL), 0x80000000);
  EXPECT_EQ(bits_of<u64>(~0ULL), ~0ULL);
  EXPECT_EQ(bits_of<i64>(-1), ~0ULL);
  EXPECT_EQ(bits_of<f32>(0.5), 0x3F000000);
  EXPECT_EQ(bits_of<f32>(-0.0), 0x80000000);
  EXPECT_EQ(bits_of<f32>(16777216), 0x4B800000);
  EXPECT_EQ(bits_of<f32>(-std::numeric_limits<f64>::quiet_NaN()), 0x7FC00000);
  EXPECT_EQ(bits_of<f32>(std::numeric_limits<f64>::infinity()), 0x7F800000);
  EXPECT_EQ(bits_of<bool>(true), 1);
}

TEST(BuilderLiterals, AreRefusedOtherwise) {
  EXPECT_FALSE(bits_of<u32>(-1));
  EXPECT_FALSE(bits_of<u32>(1LL << 32));
  EXPECT_FALSE(bits_of<i32>(0x80000000U));
  EXPECT_FALSE(bits_of<i64>(1ULL << 63));
  EXPECT_FALSE(bits_of<f32>(0.1));
  EXPECT_FALSE(bits_of<f32>(1e300));
  EXPECT_FALSE(bits_of<f32>(16777217));
  EXPECT_FALSE(bits_of<f64>((1LL << 53) + 1));
}

}  // namespace
}  // namespace lockstep
