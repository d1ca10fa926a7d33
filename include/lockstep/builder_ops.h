// The operators and functions of the kernel language, for the builder. docs/ops.md says what each means.
//
// They are overloads rather than templates, so that each argument converts to an `Operand` the moment that
// C++ has evaluated it.
#pragma once

#include <lockstep/builder_values.h>

namespace lockstep {

namespace detail {

template <class E>
concept AtomicElement = ValueType<E> && Integer<E>;

/// The value type of what may stand left of `+=`: any `Var`, or an `a[i]` that is writable and not kept.
template <class Reference>
struct Assigned {};
template <class T>
struct Assigned<Var<T>&> : std::type_identity<T> {};
template <class T>
struct Assigned<const Var<T>&> : std::type_identity<T> {};
template <class E, Access access>
  requires(access != Access::ReadOnly)
struct Assigned<Place<E, access>> : std::type_identity<ValueOf<E>> {};

}  // namespace detail

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define LOCKSTEP_INTEGERS(X, op, name) X(op, name, u32) X(op, name, i32) X(op, name, u64) X(op, name, i64)
#define LOCKSTEP_FLOATS(X, op, name) X(op, name, f32) X(op, name, f64)
#define LOCKSTEP_BITS(X, op, name) LOCKSTEP_INTEGERS(X, op, name) X(op, name, bool)
#define LOCKSTEP_NUMBERS(X, op, name) LOCKSTEP_INTEGERS(X, op, name) LOCKSTEP_FLOATS(X, op, name)
#define LOCKSTEP_VALUES(X, op, name) LOCKSTEP_NUMBERS(X, op, name) X(op, name, bool)

#define LOCKSTEP_1(op, name, A, R) \
  inline Expr<R> name(const Operand<A>& a) { return Expr<R>(detail::apply(Op::op, {&a})); }
#define LOCKSTEP_2(op, name, A, B, R) \
  inline Expr<R> name(const Operand<A>& a, const Operand<B>& b) { return Expr<R>(detail::apply(Op::op, {&a, &b})); }
#define LOCKSTEP_3(op, name, A, T) \
  inline Expr<T> name(const Operand<A>& a, const Operand<T>& b, const Operand<T>& c) { \
    return Expr<T>(detail::apply(Op::op, {&a, &b, &c})); \
  }

// Named as in the op table: the operands' letters, then the result's.
#define LOCKSTEP_T_T(op, name, T) LOCKSTEP_1(op, name, T, T)
#define LOCKSTEP_T_b(op, name, T) LOCKSTEP_1(op, name, T, bool)
#define LOCKSTEP_T_u(op, name, T) LOCKSTEP_1(op, name, T, u32)
#define LOCKSTEP_TT_T(op, name, T) LOCKSTEP_2(op, name, T, T, T)
#define LOCKSTEP_TT_b(op, name, T) LOCKSTEP_2(op, name, T, T, bool)
#define LOCKSTEP_TT_U(op, name, T) LOCKSTEP_2(op, name, T, T, std::make_unsigned_t<T>)
#define LOCKSTEP_Tu_T(op, name, T) LOCKSTEP_2(op, name, T, u32, T)
#define LOCKSTEP_TTT_T(op, name, T) LOCKSTEP_3(op, name, T, T)
#define LOCKSTEP_bTT_T(op, name, T) LOCKSTEP_3(op, name, bool, T)
#define LOCKSTEP_T_R(op, name, T) \
  template <ValueType R> \
    requires(Op::op == Op::Convert || sizeof(R) == sizeof(T)) \
  Expr<R> name(const Operand<T>& a) { return Expr<R>(detail::apply(Op::op, {&a}, type_of<R>)); }

/// In `1u << n` nothing asks for a type, so the number keeps its own.
#define LOCKSTEP_SHIFT(op, name) \
  LOCKSTEP_INTEGERS(LOCKSTEP_Tu_T, op, name) \
  template <detail::Integer Literal, class T = detail::NaturalType<Literal>> \
  Expr<T> name(Literal a, const Operand<u32>& b) { return name(Operand<T>(a, b.location), b); }

LOCKSTEP_NUMBERS(LOCKSTEP_TT_T,  Add,         operator+)
LOCKSTEP_NUMBERS(LOCKSTEP_TT_T,  Sub,         operator-)
LOCKSTEP_NUMBERS(LOCKSTEP_TT_T,  Mul,         operator*)
LOCKSTEP_NUMBERS(LOCKSTEP_TT_T,  Div,         operator/)
LOCKSTEP_INTEGERS(LOCKSTEP_TT_T, Rem,         operator%)
LOCKSTEP_NUMBERS(LOCKSTEP_T_T,   Neg,         operator-)
LOCKSTEP_BITS(LOCKSTEP_TT_T,     And,         operator&)
LOCKSTEP_BITS(LOCKSTEP_TT_T,     Or,          operator|)
LOCKSTEP_BITS(LOCKSTEP_TT_T,     Xor,         operator^)
LOCKSTEP_INTEGERS(LOCKSTEP_T_T,  BitNot,      operator~)
LOCKSTEP_T_T(                    Not,         operator!, bool)
LOCKSTEP_SHIFT(                  Shl,         operator<<)
LOCKSTEP_SHIFT(                  Shr,         operator>>)
LOCKSTEP_VALUES(LOCKSTEP_TT_b,   Eq,          operator==)
LOCKSTEP_VALUES(LOCKSTEP_TT_b,   Ne,          operator!=)
LOCKSTEP_NUMBERS(LOCKSTEP_TT_b,  Lt,          operator<)
LOCKSTEP_NUMBERS(LOCKSTEP_TT_b,  Le,          operator<=)
LOCKSTEP_NUMBERS(LOCKSTEP_TT_b,  Gt,          operator>)
LOCKSTEP_NUMBERS(LOCKSTEP_TT_b,  Ge,          operator>=)
LOCKSTEP_VALUES(LOCKSTEP_bTT_T,  Select,      select)
LOCKSTEP_NUMBERS(LOCKSTEP_TT_T,  Min,         min)
LOCKSTEP_NUMBERS(LOCKSTEP_TT_T,  Max,         max)
LOCKSTEP_NUMBERS(LOCKSTEP_TTT_T, Clamp,       clamp)
LOCKSTEP_NUMBERS(LOCKSTEP_T_T,   Abs,         abs)
LOCKSTEP_INTEGERS(LOCKSTEP_TT_U, AbsDiff,     abs_diff)
LOCKSTEP_INTEGERS(LOCKSTEP_TT_T, MulHi,       mul_hi)
LOCKSTEP_INTEGERS(LOCKSTEP_TT_T, AddSat,      add_sat)
LOCKSTEP_INTEGERS(LOCKSTEP_TT_T, SubSat,      sub_sat)
LOCKSTEP_INTEGERS(LOCKSTEP_TT_T, MulSat,      mul_sat)
LOCKSTEP_SHIFT(                  Rotl,        rotl)
LOCKSTEP_SHIFT(                  Rotr,        rotr)
LOCKSTEP_INTEGERS(LOCKSTEP_T_u,  Popcount,    popcount)
LOCKSTEP_INTEGERS(LOCKSTEP_T_u,  Clz,         clz)
LOCKSTEP_INTEGERS(LOCKSTEP_T_u,  Ctz,         ctz)
LOCKSTEP_INTEGERS(LOCKSTEP_T_T,  ReverseBits, reverse_bits)
LOCKSTEP_FLOATS(LOCKSTEP_TTT_T,  Fma,         fma)
LOCKSTEP_FLOATS(LOCKSTEP_T_T,    Sqrt,        sqrt)
LOCKSTEP_FLOATS(LOCKSTEP_T_T,    Floor,       floor)
LOCKSTEP_FLOATS(LOCKSTEP_T_T,    Ceil,        ceil)
LOCKSTEP_FLOATS(LOCKSTEP_T_T,    Trunc,       trunc)
LOCKSTEP_FLOATS(LOCKSTEP_T_T,    Round,       round)
LOCKSTEP_FLOATS(LOCKSTEP_T_T,    RoundEven,   round_even)
LOCKSTEP_FLOATS(LOCKSTEP_T_b,    IsNan,       is_nan)
LOCKSTEP_FLOATS(LOCKSTEP_T_b,    IsInf,       is_inf)
LOCKSTEP_FLOATS(LOCKSTEP_T_b,    IsFinite,    is_finite)
LOCKSTEP_VALUES(LOCKSTEP_T_R,    Convert,     cast)
LOCKSTEP_NUMBERS(LOCKSTEP_T_R,   Bitcast,     bitcast)

LOCKSTEP_T_u(                    Ballot,            ballot, bool)
LOCKSTEP_VALUES(LOCKSTEP_Tu_T,   Shuffle,           shuffle)
LOCKSTEP_NUMBERS(LOCKSTEP_T_T,   SubgroupAdd,       subgroup_add)
LOCKSTEP_NUMBERS(LOCKSTEP_T_T,   SubgroupMin,       subgroup_min)
LOCKSTEP_NUMBERS(LOCKSTEP_T_T,   SubgroupMax,       subgroup_max)
LOCKSTEP_BITS(LOCKSTEP_T_T,      SubgroupAnd,       subgroup_and)
LOCKSTEP_BITS(LOCKSTEP_T_T,      SubgroupOr,        subgroup_or)
LOCKSTEP_BITS(LOCKSTEP_T_T,      SubgroupXor,       subgroup_xor)
LOCKSTEP_NUMBERS(LOCKSTEP_T_T,   SubgroupPrefixAdd, subgroup_prefix_add)

// See docs/maths.md.
#define LOCKSTEP_MATHS_1(unused, name, T) \
  inline Expr<T> name(const Operand<T>& a) { return Expr<T>(std::move(detail::apply_maths(#name, {&a})[0])); }
#define LOCKSTEP_MATHS_2(B, name, T) \
  inline Expr<T> name(const Operand<T>& a, const Operand<B>& b) { \
    return Expr<T>(std::move(detail::apply_maths(#name, {&a, &b})[0])); \
  }
#define LOCKSTEP_MATHS_TT(unused, name, T) LOCKSTEP_MATHS_2(T, name, T)
#define LOCKSTEP_MATHS_SPLIT(B, name, T) \
  inline std::pair<Expr<T>, Expr<B>> name(const Operand<T>& a) { \
    std::vector<detail::Handle> results = detail::apply_maths(#name, {&a}); \
    return {Expr<T>(std::move(results[0])), Expr<B>(std::move(results[1]))}; \
  }

LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    exp)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    exp2)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    expm1)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    log)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    log2)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    log10)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    log1p)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    sin)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    cos)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    tan)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    asin)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    acos)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    atan)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    sinh)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    cosh)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    tanh)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    rsqrt)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    cbrt)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    erf)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_1,     ,    erfc)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_TT,    ,    pow)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_TT,    ,    atan2)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_TT,    ,    hypot)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_TT,    ,    copysign)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_TT,    ,    fmod)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_2,     i32, ldexp)
LOCKSTEP_FLOATS(LOCKSTEP_MATHS_SPLIT, i32, frexp)

#define LOCKSTEP_COMPOUND(op, sign, Right) \
  template <class Target, class T = typename detail::Assigned<Target>::type> \
    requires requires(Expr<T> a, Expr<Right> b) { a sign b; } \
  void operator sign##=(Target&& target, const std::type_identity_t<Operand<Right>>& value) { \
    detail::update(target.location(), Op::op, value); \
  }

LOCKSTEP_COMPOUND(Add, +,  T)
LOCKSTEP_COMPOUND(Sub, -,  T)
LOCKSTEP_COMPOUND(Mul, *,  T)
LOCKSTEP_COMPOUND(Div, /,  T)
LOCKSTEP_COMPOUND(Rem, %,  T)
LOCKSTEP_COMPOUND(And, &,  T)
LOCKSTEP_COMPOUND(Or,  |,  T)
LOCKSTEP_COMPOUND(Xor, ^,  T)
LOCKSTEP_COMPOUND(Shl, <<, u32)
LOCKSTEP_COMPOUND(Shr, >>, u32)

// NOLINTBEGIN(performance-unnecessary-value-param): by value, an atomic takes no `a[i]` that was kept.
#define LOCKSTEP_ATOMIC(op, name) \
  template <detail::AtomicElement T> \
  Expr<T> name(Place<T, Access::ReadWrite> place, const std::type_identity_t<Operand<T>>& value) { \
    return Expr<T>(detail::apply_to(place.location().symbol, Op::op, {&place.location().index, &value})); \
  }

LOCKSTEP_ATOMIC(AtomicAdd,      atomic_add)
LOCKSTEP_ATOMIC(AtomicMin,      atomic_min)
LOCKSTEP_ATOMIC(AtomicMax,      atomic_max)
LOCKSTEP_ATOMIC(AtomicAnd,      atomic_and)
LOCKSTEP_ATOMIC(AtomicOr,       atomic_or)
LOCKSTEP_ATOMIC(AtomicXor,      atomic_xor)
LOCKSTEP_ATOMIC(AtomicExchange, atomic_exchange)

#undef LOCKSTEP_INTEGERS
#undef LOCKSTEP_FLOATS
#undef LOCKSTEP_BITS
#undef LOCKSTEP_NUMBERS
#undef LOCKSTEP_VALUES
#undef LOCKSTEP_1
#undef LOCKSTEP_2
#undef LOCKSTEP_3
#undef LOCKSTEP_T_T
#undef LOCKSTEP_T_b
#undef LOCKSTEP_T_u
#undef LOCKSTEP_T_R
#undef LOCKSTEP_TT_T
#undef LOCKSTEP_TT_b
#undef LOCKSTEP_TT_U
#undef LOCKSTEP_Tu_T
#undef LOCKSTEP_TTT_T
#undef LOCKSTEP_bTT_T
#undef LOCKSTEP_SHIFT
#undef LOCKSTEP_MATHS_1
#undef LOCKSTEP_MATHS_2
#undef LOCKSTEP_MATHS_TT
#undef LOCKSTEP_MATHS_SPLIT
#undef LOCKSTEP_COMPOUND
#undef LOCKSTEP_ATOMIC
    // clang-format on

    /// Both short-circuit: the right operand's loads and effects run only if the left one does not decide.
    inline Expr<bool>
    operator&&(const Operand<bool>& a, const Operand<bool>& b) {
  return Expr<bool>(detail::short_circuit(Op::And, a, b));
}
inline Expr<bool> operator||(const Operand<bool>& a, const Operand<bool>& b) {
  return Expr<bool>(detail::short_circuit(Op::Or, a, b));
}

/// Between two C++ numbers, which keep their type: `select(c, 1u, 0u)`.
template <class Literal, ValueType T = detail::NaturalType<Literal>>
  requires std::is_arithmetic_v<Literal>
Expr<T> select(const Operand<bool>& condition, Literal a, Literal b) {
  return select(condition, Operand<T>(a, condition.location), Operand<T>(b, condition.location));
}

/// A little-endian `u32` or `u64` that starts at any byte. Bytes past the end are 0.
template <class R, class E, Access access>
  requires((std::is_same_v<R, u32> || std::is_same_v<R, u64>) && sizeof(E) == 1)
Expr<R> load(const Array<E, access>& bytes, const detail::Index& index) {
  return Expr<R>(detail::apply_to(bytes.handle(), Op::LoadWide, {&index}, type_of<R>));
}

template <detail::AtomicElement T>
Expr<T> atomic_cas(Place<T, Access::ReadWrite> place, const std::type_identity_t<Operand<T>>& expected,
                   const std::type_identity_t<Operand<T>>& value) {
  const detail::Location& at = place.location();
  return Expr<T>(detail::apply_to(at.symbol, Op::AtomicCas, {&at.index, &expected, &value}));
}

template <detail::AtomicElement T>
Expr<T> atomic_load(Place<T, Access::ReadWrite> place) {
  return Expr<T>(detail::apply_to(place.location().symbol, Op::AtomicLoad, {&place.location().index}));
}

template <detail::AtomicElement T>
void atomic_store(Place<T, Access::ReadWrite> place, const std::type_identity_t<Operand<T>>& value) {
  detail::apply_to(place.location().symbol, Op::AtomicStore, {&place.location().index, &value});
}

// These change a buffer when the launch ends. A float sum is exact, and is rounded once.

template <ValueType T>
void accumulate(Place<T, Access::ReadWrite> place, const std::type_identity_t<Operand<T>>& value) {
  detail::apply_to(place.location().symbol, Op::Accumulate, {&place.location().index, &value});
}

template <ValueType T>
void accumulate_min(Place<T, Access::ReadWrite> place, const std::type_identity_t<Operand<T>>& value) {
  detail::apply_to(place.location().symbol, Op::AccumulateMin, {&place.location().index, &value});
}

template <ValueType T>
void accumulate_max(Place<T, Access::ReadWrite> place, const std::type_identity_t<Operand<T>>& value) {
  detail::apply_to(place.location().symbol, Op::AccumulateMax, {&place.location().index, &value});
}

template <Element E>
void append(const Array<E>& list, const std::type_identity_t<Operand<ValueOf<E>>>& value) {
  detail::apply_to(list.handle(), Op::Append, {&value});
}

// NOLINTEND(performance-unnecessary-value-param)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace lockstep
