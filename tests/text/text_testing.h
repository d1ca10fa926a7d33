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

/// A kernel of one invocation, and what it leaves in its buffer `out`.
struct Case {
  std::string declarations;
  std::string body;
  std::vector<u32> out;
};

void expect_results(const std::vector<Case>& cases);

/// The caret belongs at the first `@` that no space follows, which is no part of the source.
struct Mistake {
  std::string source;
  std::string_view code;
  std::string_view says;
};

void expect_errors(const std::vector<Mistake>& mistakes, const std::string& before = "",
                   const std::string& after = "");
/// In a kernel with the parameters `count: u32, a: in u32[], out: out u32[4]`.
void expect_errors_in_body(const std::vector<Mistake>& mistakes, const std::string& declarations = "");

std::string repeated(std::string_view piece, std::size_t count);

/// `piece` for each number from 1 to `count`, with `$` as the number and `#` as the one before it.
std::string numbered(std::string_view piece, u32 count);

}  // namespace lockstep::testing
