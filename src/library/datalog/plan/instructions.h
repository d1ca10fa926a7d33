// The code of a stage, as interpreter.lk reads it: a header, and then instructions on numbered registers.
//
// At the start of an item the registers hold its frame, then its match, and then the match's number. An
// instruction is five words: a `Function`, a mode, the register of its result, and the operands a and b. One
// that has no result, such as a test that fails, ends the item.
#pragma once

#include <lockstep/types.h>

namespace lockstep::datalog {

namespace code_word {
enum : u32 {
  FrameWidth,
  MatchWidth,
  Output,  ///< The first register of the frame to write.
  OutputWidth,
  FanOut,  ///< If a join follows, the register with the start of the frame's matches. The next has their
           ///< number.
  HeaderSize,
};
}  // namespace code_word

inline constexpr u32 instruction_words = 5;
inline constexpr u32 sets_of_a_stage = 2;
inline constexpr u32 most_registers = 1024;

}  // namespace lockstep::datalog
