// One number, from text to the bits of any type, rounded once.
#pragma once

#include <lockstep/error.h>
#include <lockstep/types.h>

namespace lockstep::formats {

enum class NumberFault : u8 { None, NotANumber, NotWhole, ThousandsPoint, OutOfRange };

struct Number {
  u64 bits = 0;  ///< Zero-extended.
  NumberFault fault = NumberFault::None;
};

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Whether the text starts with what a spreadsheet saves for a cell with no value. Taken as a comment, that
/// would drop data silently.
bool is_failed_cell(std::string_view text);

/// Whether the whole text is what some program writes for a missing value, such as `NA`.
bool is_missing_mark(std::string_view text);

/// Whether the text spells this lower-case ASCII word, in any case.
bool is_word(std::string_view text, std::string_view word);

/// How to fill in a missing number of this type.
std::string missing_number_fix(Type type);

/// The calling thread must be in the default floating-point mode.
Number read_number(std::string_view text, Type type);

Error number_error(NumberFault fault, std::string_view text, Type type, SourceLocation location);

}  // namespace lockstep::formats
