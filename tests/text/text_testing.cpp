#include "text/text_testing.h"

#include <fmt/core.h>

#include "helpers/devices.h"
#include "ir/fingerprint.h"

namespace lockstep::testing {

void expect_round_trip(const Program& program) {
  validate(program);
  const std::string text = print(program);
  constexpr std::size_t most_shown = 6000;
  try {
    const Program again = parse(text);
    validate(again);
    EXPECT_TRUE(same_program(again, program)) << text.substr(0, most_shown);
  } catch (const Error& error) {
    ADD_FAILURE() << error.what() << '\n' << text.substr(0, most_shown);
  }
}

std::vector<u32> run_text(const std::string& source, const ParseOptions& options) {
  const Program program = parse(source, options);
  expect_round_trip(program);
  return opened_device("reference").load(program).run().get<u32>("out");
}

Error error_of(const std::string& source, const ParseOptions& options) {
  try {
    validate(parse(source, options));
  } catch (const Error& error) {
    return error;
  }
  return {{"none", ErrorKind::BadInput, ""}, "", ""};
}

void expect_results(const std::vector<Case>& cases) {
  for (const Case& c : cases) {
    const std::string source =
        fmt::format("{}\nkernel k(out: out u32[{}]) workgroup(1) threads(1) {{\n{}\n}}", c.declarations,
                    c.out.size(), c.body);
    SCOPED_TRACE(source);
    try {
      EXPECT_EQ(run_text(source), c.out);
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

void expect_errors(const std::vector<Mistake>& mistakes, const std::string& before,
                   const std::string& after) {
  for (const Mistake& mistake : mistakes) {
    // NOLINTNEXTLINE(performance-inefficient-string-concatenation)
    std::string source = before + mistake.source + after;
    SCOPED_TRACE(source);
    std::size_t caret = source.find('@');
    while (source[caret + 1] == ' ') caret = source.find('@', caret + 1);
    const Error error = error_of(source.erase(caret, 1));
    EXPECT_EQ(error.code(), mistake.code) << error.what();
    EXPECT_EQ(error.location().column, caret - (source.rfind('\n', caret - 1) + 1) + 1) << error.what();
    EXPECT_NE((error.message() + error.fix()).find(mistake.says), std::string::npos) << error.what();
  }
}

void expect_errors_in_body(const std::vector<Mistake>& mistakes, const std::string& declarations) {
  expect_errors(mistakes, declarations + "kernel k(count: u32, a: in u32[], out: out u32[4]) { ", " }");
}

std::string repeated(std::string_view piece, std::size_t count) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i) text += piece;
  return text;
}

std::string numbered(std::string_view piece, u32 count) {
  std::string text;
  for (u32 number = 1; number <= count; ++number) {
    for (const char c : piece) {
      if (c == '$' || c == '#') {
        text += std::to_string(c == '$' ? number : number - 1);
      } else {
        text += c;
      }
    }
  }
  return text;
}

}  // namespace lockstep::testing
