// The op table. The parser, printer, validator, test generators and docs/ops.md all derive from it.
//
// A row is X(name, spelling, notation, types, operands, result, properties, meaning).
// `operands` and `result` have one letter for each value:
//   T  the op's type, one of `types`          b  bool
//   U  the unsigned integer as wide as T      u  u32
//   R  a type that the row itself names       -  no result
// For an op on a symbol, other than an accumulation, T is the symbol's value type. For an op with no T
// operand and no symbol, it is R.
#pragma once

#include <lockstep/types.h>

#include <span>

// clang-format off
/// Values with no operands. `immediate` holds a constant's bits, a symbol, or an axis.
#define LOCKSTEP_SOURCE_OPS(X) \
  X(Const,      "",       Special, values,   "", 'R', pure,          "A literal.") \
  X(Scalar,     "",       Special, values,   "", 'T', pure | symbol, "A scalar parameter.") \
  X(Len,        "len",    Special, numbers,  "", 'u', pure | symbol, "The number of elements of a buffer or array.") \
  X(GlobalId,   "gid",    Axis,    none,     "", 'u', pure,          "The invocation's position in the launch.") \
  X(LocalId,    "lid",    Axis,    none,     "", 'u', pure,          "The invocation's position in its workgroup.") \
  X(GroupId,    "wid",    Axis,    none,     "", 'u', pure,          "The workgroup's position in the launch.") \
  X(GroupCount, "groups", Axis,    none,     "", 'u', pure,          "The number of workgroups.") \
  X(Lane,       "lane",   Special, none,     "", 'u', pure,          "The invocation's position in its subgroup, 0 to 31.")

/// Total functions of their operands.
#define LOCKSTEP_ARITHMETIC_OPS(X) \
  X(Add,         "+",            Infix,  numbers,  "TT",  'T', pure | commutative, "Sum. Integers wrap.") \
  X(Sub,         "-",            Infix,  numbers,  "TT",  'T', pure,               "Difference. Integers wrap.") \
  X(Mul,         "*",            Infix,  numbers,  "TT",  'T', pure | commutative, "Product. Integers wrap.") \
  X(Div,         "/",            Infix,  numbers,  "TT",  'T', pure,               "Quotient. Integers truncate; x / 0 is all ones and MIN / -1 is MIN.") \
  X(Rem,         "%",            Infix,  integers, "TT",  'T', pure,               "Remainder with the dividend's sign; x % 0 and MIN % -1 are 0.") \
  X(Neg,         "-",            Prefix, numbers,  "T",   'T', pure,               "Negation. Integers wrap; floats flip their sign.") \
  X(And,         "&",            Infix,  bits,     "TT",  'T', pure | commutative, "Bitwise and.") \
  X(Or,          "|",            Infix,  bits,     "TT",  'T', pure | commutative, "Bitwise or.") \
  X(Xor,         "^",            Infix,  bits,     "TT",  'T', pure | commutative, "Bitwise exclusive or.") \
  X(BitNot,      "~",            Prefix, integers, "T",   'T', pure,               "Bitwise complement.") \
  X(Not,         "!",            Prefix, boolean,  "T",   'T', pure,               "Logical negation.") \
  X(Shl,         "<<",           Infix,  integers, "Tu",  'T', pure,               "Left shift, by the count modulo the width.") \
  X(Shr,         ">>",           Infix,  integers, "Tu",  'T', pure,               "Right shift, by the count modulo the width; signed types keep their sign.") \
  X(Eq,          "==",           Infix,  values,   "TT",  'b', pure | commutative, "Equal. False with a NaN; -0 equals +0.") \
  X(Ne,          "!=",           Infix,  values,   "TT",  'b', pure | commutative, "Not equal. True with a NaN.") \
  X(Lt,          "<",            Infix,  numbers,  "TT",  'b', pure,               "Less. False with a NaN.") \
  X(Le,          "<=",           Infix,  numbers,  "TT",  'b', pure,               "Less or equal. False with a NaN.") \
  X(Gt,          ">",            Infix,  numbers,  "TT",  'b', pure,               "Greater. False with a NaN.") \
  X(Ge,          ">=",           Infix,  numbers,  "TT",  'b', pure,               "Greater or equal. False with a NaN.") \
  X(Select,      "select",       Call,   values,   "bTT", 'T', pure,               "The second operand if the first is true, else the third. All three are evaluated.") \
  X(Min,         "min",          Call,   numbers,  "TT",  'T', pure | commutative, "The smaller. A lone NaN is ignored, and -0 is below +0.") \
  X(Max,         "max",          Call,   numbers,  "TT",  'T', pure | commutative, "The larger. A lone NaN is ignored, and -0 is below +0.") \
  X(Clamp,       "clamp",        Call,   numbers,  "TTT", 'T', pure,               "min(max(x, lo), hi).") \
  X(Abs,         "abs",          Call,   numbers,  "T",   'T', pure,               "Magnitude. abs(MIN) is MIN.") \
  X(AbsDiff,     "abs_diff",     Call,   integers, "TT",  'U', pure | commutative, "The larger minus the smaller, as an unsigned number.") \
  X(MulHi,       "mul_hi",       Call,   integers, "TT",  'T', pure | commutative, "The upper half of the double-width product.") \
  X(AddSat,      "add_sat",      Call,   integers, "TT",  'T', pure | commutative, "Sum, clamped to the type's range.") \
  X(SubSat,      "sub_sat",      Call,   integers, "TT",  'T', pure,               "Difference, clamped to the type's range.") \
  X(MulSat,      "mul_sat",      Call,   integers, "TT",  'T', pure | commutative, "Product, clamped to the type's range.") \
  X(Rotl,        "rotl",         Call,   integers, "Tu",  'T', pure,               "Left rotation, by the count modulo the width.") \
  X(Rotr,        "rotr",         Call,   integers, "Tu",  'T', pure,               "Right rotation, by the count modulo the width.") \
  X(Popcount,    "popcount",     Call,   integers, "T",   'u', pure,               "The number of set bits.") \
  X(Clz,         "clz",          Call,   integers, "T",   'u', pure,               "The number of leading zero bits; the width for 0.") \
  X(Ctz,         "ctz",          Call,   integers, "T",   'u', pure,               "The number of trailing zero bits; the width for 0.") \
  X(ReverseBits, "reverse_bits", Call,   integers, "T",   'T', pure,               "The bits in reverse order.") \
  X(Fma,         "fma",          Call,   floats,   "TTT", 'T', pure,               "a * b + c, rounded once.") \
  X(Sqrt,        "sqrt",         Call,   floats,   "T",   'T', pure,               "Square root, correctly rounded.") \
  X(Floor,       "floor",        Call,   floats,   "T",   'T', pure,               "Rounds down to an integer.") \
  X(Ceil,        "ceil",         Call,   floats,   "T",   'T', pure,               "Rounds up to an integer.") \
  X(Trunc,       "trunc",        Call,   floats,   "T",   'T', pure,               "Rounds toward zero to an integer.") \
  X(Round,       "round",        Call,   floats,   "T",   'T', pure,               "Rounds to the nearest integer, ties away from zero.") \
  X(RoundEven,   "round_even",   Call,   floats,   "T",   'T', pure,               "Rounds to the nearest integer, ties to even.") \
  X(IsNan,       "is_nan",       Call,   floats,   "T",   'b', pure,               "Whether it is a NaN.") \
  X(IsInf,       "is_inf",       Call,   floats,   "T",   'b', pure,               "Whether it is an infinity.") \
  X(IsFinite,    "is_finite",    Call,   floats,   "T",   'b', pure,               "Whether it is neither a NaN nor an infinity.") \
  X(Convert,     "",             Special, values,  "T",   'R', pure,               "R(x): by value, rounding once. Floats truncate and saturate into integers, NaN giving 0. bool is 0 or 1, and bool(x) is x != 0.") \
  X(Bitcast,     "bitcast",      Special, numbers, "T",   'R', pure,               "bitcast<R>(x): the same bits as a type of the same width. A NaN gives the canonical bits.")

/// Variables. `immediate` is the symbol.
#define LOCKSTEP_VARIABLE_OPS(X) \
  X(Declare, "var", Special, values, "T", '-', symbol | effect, "Declares a variable, until the end of the block, and sets it.") \
  X(Get,     "",    Special, values, "",  'T', symbol,          "Reads a variable.") \
  X(Set,     "=",   Special, values, "T", '-', symbol | effect, "Sets a variable.")

/// Changes to a buffer that take effect when the launch ends. The runtime replaces these with atomics and
/// further launches, so no back end sees them.
#define LOCKSTEP_DEFERRED_OPS(X) \
  X(Accumulate,    "accumulate",     Atomic,  numbers, "uT", '-', symbol | effect, "Adds when the launch ends. Floats give the exact sum, rounded once; integers wrap.") \
  X(AccumulateMin, "accumulate_min", Atomic,  numbers, "uT", '-', symbol | effect, "Keeps the smallest, as min, when the launch ends.") \
  X(AccumulateMax, "accumulate_max", Atomic,  numbers, "uT", '-', symbol | effect, "Keeps the largest, as max, when the launch ends.") \
  X(Append,        "append",         Special, numbers, "T",  '-', symbol | effect, "append(a, v): lengthens the buffer when the launch ends, in the order of the invocations.")

/// Plain accesses. `immediate` is the symbol, and the first operand the index.
#define LOCKSTEP_MEMORY_OPS(X) \
  X(DeclareArray, "var",  Special, numbers, "",   '-', symbol | effect, "Declares a local array, until the end of the block, and zeroes it.") \
  X(Load,         "",     Special, numbers, "u",  'T', symbol,          "a[i]. Out of bounds it gives 0.") \
  X(LoadWide,     "load", Special, integers, "u", 'R', symbol,          "load<R>(bytes, i): a little-endian u32 or u64 from byte i of a u8 or i8 buffer or array. Bytes past the end are 0.") \
  X(Store,        "=",    Special, numbers, "uT", '-', symbol | effect, "a[i] = v. Out of bounds it writes nothing.") \
  LOCKSTEP_DEFERRED_OPS(X)

/// On 32- and 64-bit integer elements of buffers and shared arrays. Out of bounds they give 0 and write nothing.
#define LOCKSTEP_ATOMIC_OPS(X) \
  X(AtomicAdd,      "atomic_add",      Atomic, integers, "uT",  'T', symbol | effect | commutative, "Adds, wrapping, and gives the old value.") \
  X(AtomicMin,      "atomic_min",      Atomic, integers, "uT",  'T', symbol | effect | commutative, "Keeps the smaller, and gives the old value.") \
  X(AtomicMax,      "atomic_max",      Atomic, integers, "uT",  'T', symbol | effect | commutative, "Keeps the larger, and gives the old value.") \
  X(AtomicAnd,      "atomic_and",      Atomic, integers, "uT",  'T', symbol | effect | commutative, "Bitwise and; gives the old value.") \
  X(AtomicOr,       "atomic_or",       Atomic, integers, "uT",  'T', symbol | effect | commutative, "Bitwise or; gives the old value.") \
  X(AtomicXor,      "atomic_xor",      Atomic, integers, "uT",  'T', symbol | effect | commutative, "Bitwise exclusive or; gives the old value.") \
  X(AtomicExchange, "atomic_exchange", Atomic, integers, "uT",  'T', symbol | effect, "Writes, and gives the old value.") \
  X(AtomicCas,      "atomic_cas",      Atomic, integers, "uTT", 'T', symbol | effect, "Writes the last operand if the element equals the one before it, and gives the old value.") \
  X(AtomicLoad,     "atomic_load",     Atomic, integers, "u",   'T', symbol | effect, "Reads.") \
  X(AtomicStore,    "atomic_store",    Atomic, integers, "uT",  '-', symbol | effect, "Writes.")

/// Over the lanes of a subgroup that reach the op together. Other lanes count as `subgroup_identity`.
#define LOCKSTEP_SUBGROUP_OPS(X) \
  X(Ballot,            "ballot",              Call, boolean,  "T",  'u', plain, "Bit i is set if lane i is here and its operand is true.") \
  X(Shuffle,           "shuffle",             Call, values,   "Tu", 'T', plain, "The first operand of the lane that the second names; 0 if that lane is not here.") \
  X(SubgroupAdd,       "subgroup_add",        Call, numbers,  "T",  'T', plain, "Sum. Floats add lane i + 16 to lane i, then i + 8, 4, 2 and 1; absent lanes are -0.") \
  X(SubgroupMin,       "subgroup_min",        Call, numbers,  "T",  'T', plain, "The smallest, as min.") \
  X(SubgroupMax,       "subgroup_max",        Call, numbers,  "T",  'T', plain, "The largest, as max.") \
  X(SubgroupAnd,       "subgroup_and",        Call, bits,     "T",  'T', plain, "Bitwise and.") \
  X(SubgroupOr,        "subgroup_or",         Call, bits,     "T",  'T', plain, "Bitwise or.") \
  X(SubgroupXor,       "subgroup_xor",        Call, bits,     "T",  'T', plain, "Bitwise exclusive or.") \
  X(SubgroupPrefixAdd, "subgroup_prefix_add", Call, numbers,  "T",  'T', plain, "The sum of the lanes below. For d = 1, 2, 4, 8, 16, every lane i >= d adds lane i - d at once; lane i then takes lane i - 1's sum, and lane 0 takes 0. Absent lanes are +0.") \
  X(SubgroupBarrier,   "subgroup_barrier",    Call, none,     "",   '-', effect, "Orders the memory accesses of the lanes that are here.")

/// `If`, `Loop` and `For` each open a range of rows that an `End` closes.
#define LOCKSTEP_CONTROL_OPS(X) \
  X(If,          "if",           Special, boolean,  "T",  '-', effect, "Runs the rows up to its else or end if the operand is true.") \
  X(Else,        "else",         Special, none,     "",   '-', effect, "Starts the rows that run otherwise.") \
  X(Loop,        "while",        Special, none,     "",   '-', effect, "Repeats its rows until a break. `while c` starts them with `if !c { break; }`.") \
  X(For,         "for",          Special, integers, "TT", 'T', effect, "Repeats its rows for each value from the first operand up to, but without, the second. Its result is that value.") \
  X(End,         "",             Special, none,     "",   '-', effect, "Closes an if or a loop.") \
  X(Break,       "break",        Special, none,     "",   '-', effect, "Leaves the innermost loop.") \
  X(Continue,    "continue",     Special, none,     "",   '-', effect, "Starts the next pass of the innermost loop.") \
  X(Return,      "return",       Special, none,     "",   '-', effect, "Ends the invocation.") \
  X(Trap,        "trap",         Special, none,     "",   '-', effect, "Ends the invocation and fails the launch with a text.") \
  X(Barrier,     "barrier",      Call,    none,     "",   '-', effect, "Waits for the workgroup, and orders its memory accesses.") \
  X(GridBarrier, "grid_barrier", Call,    none,     "",   '-', effect, "Waits for the whole launch, and orders its memory accesses.")

#define LOCKSTEP_OPS(X) \
  LOCKSTEP_SOURCE_OPS(X) LOCKSTEP_ARITHMETIC_OPS(X) LOCKSTEP_VARIABLE_OPS(X) LOCKSTEP_MEMORY_OPS(X) \
  LOCKSTEP_ATOMIC_OPS(X) LOCKSTEP_SUBGROUP_OPS(X) LOCKSTEP_CONTROL_OPS(X)
// clang-format on

// clang-format off
/// Only the compiler's own passes write these. They are no part of the language: `op_table` lacks them, and the
/// validator refuses them.
#define LOCKSTEP_LOWERED_OPS(X) \
  X(DivUnchecked, "", Special, integers, "TT", 'T', pure,   "The target's quotient. The divisor is never 0, and never -1 under MIN.") \
  X(RemUnchecked, "", Special, integers, "TT", 'T', pure,   "The target's remainder, for the same operands.") \
  X(Unlikely,     "", Special, boolean,  "T",  'T', pure,   "Its operand, which is seldom true.") \
  X(FirstLane,    "", Special, integers, "T",  'T', plain,  "The operand of a CPU vector's first lane, active or not. The operand has a stride.") \
  X(Vote,         "", Special, boolean,  "T",  'u', plain,  "Not 0 if the operand is true anywhere in the workgroup, all of which is here.") \
  X(CallRegion,   "", Special, none,     "",   '-', effect, "Runs the region whose number is the immediate, for each invocation of the workgroup.")
// clang-format on

/// The `case` labels of one group, as in `LOCKSTEP_CASES(ATOMIC) return ...;`. With it a switch names every
/// op and needs no `default`, so a new op that a back end lacks fails the build.
#define LOCKSTEP_CASES(group) LOCKSTEP_##group##_OPS(LOCKSTEP_CASE_LABEL)
#define LOCKSTEP_CASE_LABEL(name, ...) case ::lockstep::Op::name:

namespace lockstep {

enum class Op : u8 {
#define LOCKSTEP_ENUMERATOR(name, ...) name,
  LOCKSTEP_OPS(LOCKSTEP_ENUMERATOR) LOCKSTEP_LOWERED_OPS(LOCKSTEP_ENUMERATOR)
#undef LOCKSTEP_ENUMERATOR
};

enum class OpGroup : u8 { Source, Arithmetic, Variable, Memory, Atomic, Subgroup, Control };

/// How the kernel language writes an op: `a + b`, `-a`, `min(a, b)`, `atomic_add(a[i], v)`, `gid.x`, or in a
/// way of its own.
enum class Notation : u8 { Infix, Prefix, Call, Atomic, Axis, Special };

/// A set of value types.
struct TypeSet {
  u16 mask = 0;

  constexpr bool contains(Type type) const { return ((mask >> static_cast<u32>(type)) & 1) != 0; }
};

struct OpInfo {
  Op op;
  OpGroup group;
  std::string_view name;  ///< The enumerator, as text.
  std::string_view spelling;
  Notation notation;
  TypeSet types;
  std::string_view operands;
  char result;
  bool is_pure;         ///< Its value depends on its operands and the invocation alone.
  bool has_effect;      ///< It must run even if nothing uses its value.
  bool is_commutative;  ///< Its operands may swap. For an atomic: updates may come in any order.
  bool has_symbol;      ///< `immediate` names a symbol.
  std::string_view meaning;
};

/// Every op of the language, in the order of `Op`.
std::span<const OpInfo> op_table();

/// The same, followed by the lowered ops.
std::span<const OpInfo> ops_of_all_stages();

inline const OpInfo& info(Op op) { return ops_of_all_stages()[static_cast<std::size_t>(op)]; }

/// The type that a letter of `operands` or `result` stands for, given the op's T and the row's R.
constexpr Type type_of_letter(char letter, Type t, Type r = Type::Void) {
  switch (letter) {
    case 'T': return t;
    case 'U': return unsigned_type(t);
    case 'R': return r;
    case 'b': return Type::Bool;
    case 'u': return Type::U32;
    default: return Type::Void;
  }
}

constexpr bool is_accumulation(Op op) { return op >= Op::Accumulate && op <= Op::AccumulateMax; }
constexpr bool is_deferred(Op op) { return is_accumulation(op) || op == Op::Append; }

/// Whether the op's T is that of its symbol. An accumulation may name a field among the words of a record.
inline bool has_type_of_symbol(Op op) { return info(op).has_symbol && !is_accumulation(op); }

inline constexpr u32 subgroup_size = 32;

/// The arithmetic op with which a commutative atomic or a subgroup reduction combines values.
std::optional<Op> combining_op(Op op);

/// The bits that leave the other operand of `Add`, `Min`, `Max`, `And`, `Or` or `Xor` as it is.
u64 identity_of(Op op, Type type);

/// The bits that a subgroup op takes for a lane that is absent.
u64 subgroup_identity(Op op, Type type);

}  // namespace lockstep
