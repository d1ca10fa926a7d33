// The operators, functions and tests of rules, and the further instructions of a stage's code.
#pragma once

#include <lockstep/types.h>

namespace lockstep::datalog {

// Those that interpreter.lk executes, with their names there. It relies on the order of the four groups.
// clang-format off
#define LOCKSTEP_DATALOG_INSTRUCTIONS(X) \
  /* Arithmetic and tests on the registers a and b. The mode is their `Kind`. */ \
  X(Equal, EQUAL) X(NotEqual, NOT_EQUAL) X(Less, LESS) X(LessEqual, LESS_EQUAL) \
  X(Add, ADD) X(Subtract, SUBTRACT) X(Multiply, MULTIPLY) X(Divide, DIVIDE) X(Remainder, REMAINDER) \
  X(Power, POWER) X(Negate, NEGATE) X(Min, MIN) X(Max, MAX) \
  X(BitAnd, BIT_AND) X(BitOr, BIT_OR) X(BitXor, BIT_XOR) X(BitNot, BIT_NOT) \
  X(ShiftLeft, SHIFT_LEFT) X(ShiftRight, SHIFT_RIGHT) X(ShiftRightUnsigned, SHIFT_RIGHT_UNSIGNED) \
  X(And, AND) X(Or, OR) X(Xor, XOR) X(Not, NOT) \
  X(ToNumber, TO_NUMBER) X(ToUnsigned, TO_UNSIGNED) X(ToFloat, TO_FLOAT) \
  X(SortKey, SORT_KEY) X(ValueOfKey, VALUE_OF_KEY) X(UnitStep, UNIT_STEP) \
  /* On blocks and masks, which tables.lk describes. `BitIn` and `BitsBelow` take a block and a value. */ \
  X(BlockOf, BLOCK_OF) X(BitOf, BIT_OF) X(BitIn, BIT_IN) X(BitsBelow, BITS_BELOW) X(CountBits, COUNT_BITS) \
  X(NthBit, NTH_BIT) X(BlockMember, BLOCK_MEMBER) X(Overlap, OVERLAP) X(Without, WITHOUT) \
  /* Register a; the constant with the halves a and b; field b of record a; the range in a to a + 2. */ \
  X(Move, MOVE) X(Constant, CONSTANT) X(LoadField, LOAD_FIELD) X(RangeLength, RANGE_LENGTH) \
  /* Searches for the b registers from a on, and total b of group a. The mode is the set's number. */ \
  X(FindBucket, FIND_BUCKET) X(FindRow, FIND_ROW) X(FindMask, FIND_MASK) \
  X(RowsBelow, ROWS_BELOW) X(RowsUpTo, ROWS_UP_TO) X(AllRows, ALL_ROWS) X(Total, TOTAL)

enum class Function : u8 {
#define LOCKSTEP_ENUMERATOR(name, constant) name,
  LOCKSTEP_DATALOG_INSTRUCTIONS(LOCKSTEP_ENUMERATOR)
#undef LOCKSTEP_ENUMERATOR
  Range, Record, Ordinal,
  Concatenate, Length, Substring, ToString, Contains, NotContains, Match, NotMatch,
  Count, Sum, Mean,
};
// clang-format on

}  // namespace lockstep::datalog
