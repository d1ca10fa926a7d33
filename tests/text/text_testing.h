// What the tests of the kernel language share.
#pragma once

#include <gtest/gtest.h>
#include <lockstep/text.h>

#include <vector>

namespace lockstep::testing {

/// Validates a program, and expects that printing and parsing gives a valid one that is the same.
void expect_round_trip(const Program& program);

/// What the interpreter leaves in `out`, the kernel's only parameter. Also expects a round trip.
std::vector<u32> run_text(const std::string& source, const ParseOptions& options = {});

/// What `parse` or `validate` throws. If neither does, an error with the code "none".
Error error_of(const std::string& source, const ParseOptions& options = {});

std::string repeated(std::string_view piece, std::size_t count);

/// `piece` for each number from 1 to `count`, with `$` as the number and `#` as the one before it.
std::string numbered(std::string_view piece, u32 count);

}  // namespace lockstep::testing
