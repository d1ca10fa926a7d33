#include "text/text_testing.h"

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
