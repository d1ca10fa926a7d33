// Follows docs/tutorial.md, and the commands of docs/bundles.md.
#include <fstream>
#include <sstream>

#include "cli/shell.h"

namespace lockstep::testing {
namespace {

std::string text_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::vector<std::string> split(const std::string& text, std::string_view separator) {
  std::vector<std::string> parts;
  for (std::size_t begin = 0, end = 0; end != std::string::npos; begin = end + separator.size()) {
    end = text.find(separator, begin);
    parts.push_back(text.substr(begin, end - begin));
  }
  return parts;
}

using Tutorial = ShellTest;

TEST_F(Tutorial, ShowsWhatItsCommandsPrint) {
  int commands = 0;
  for (const std::string& block : split(text_of("docs/tutorial.md") + text_of("docs/bundles.md"), "\n```")) {
    if (block.starts_with("\n// draft.lk")) write("draft.lk", block.substr(1));
    if (!block.starts_with("console")) continue;
    for (const std::string& step : split(block.substr(block.find("$ ") + 2), "\n$ ")) {
      const std::string command = step.substr(0, step.find('\n'));
      const std::string shown = (step + '\n').substr(command.size() + 1);
      const Outcome outcome = sh(command + " 2>&1");
      if (shown.ends_with("...\n")) {
        EXPECT_THAT(outcome.out, ::testing::StartsWith(shown.substr(0, shown.size() - 4))) << command;
      } else {
        EXPECT_EQ(outcome.out, shown) << command;
      }
      ++commands;
    }
  }
  EXPECT_GE(commands, 10);
}

TEST_F(Tutorial, QuotesTheExamples) {
  for (const char* path : {"examples/words.lk", "examples/words.cpp"})
    EXPECT_THAT(text_of("docs/tutorial.md"), ::testing::HasSubstr(text_of(path) + "```")) << path;
}

}  // namespace
}  // namespace lockstep::testing
