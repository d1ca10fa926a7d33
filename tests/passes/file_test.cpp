// Runs the file `PASS.lk` of this folder for each compiler pass. docs/testing.md describes the files.
#include <gtest/gtest.h>
#include <lockstep/text.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <sstream>

#include "backends/cpu/emit.h"
#include "backends/cuda/ptx.h"
#include "backends/vulkan/spirv.h"
#include "support/files.h"

namespace lockstep::lower {
namespace {

constexpr vulkan::Profile vulkan_hardware{
    .has_subgroups_of_32 = true, .cuts_loops = false, .folds_zeros = false, .is_hardware = true};

// The widths and the assembly that the files expect are those of these processors, on any host.
const codegen::Processor haswell{"x86_64-unknown-linux-gnu", "haswell", "+avx2"};
const codegen::Processor arm64{"aarch64-unknown-linux-gnu", "generic", "+neon"};

const std::map<std::string, PassList> targets = {
    {"cpu", [](const Program& program, const PassLog& log) { cpu::emit_assembly(program, haswell, log); }},
    {"cpu-arm64",
     [](const Program& program, const PassLog& log) { cpu::emit_assembly(program, arm64, log); }},
    {"cuda", [](const Program& program, const PassLog& log) { cuda::emit_ptx(program, 90, log); }},
    {"vulkan-software",
     [](const Program& program, const PassLog& log) { vulkan::emit_spirv(program, {}, log); }},
    {"vulkan-hardware",
     [](const Program& program, const PassLog& log) { vulkan::emit_spirv(program, vulkan_hardware, log); }},
};

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

bool matches(const std::string& line, const std::string& pattern) {
  std::size_t from = 0;
  for (const std::string& part : split(pattern, '*')) {
    from = line.find(part, from);
    if (from == std::string::npos) return false;
    from += part.size();
  }
  return true;
}

/// One kernel on one target, and what is expected of its dump.
struct Trial {
  std::string target;
  std::string kernel;
  std::vector<std::string> present;
  std::vector<std::string> absent;

  /// The first expectation that the dump does not meet, or the empty string.
  std::string first_miss(const std::string& dump) const {
    const std::vector<std::string> lines = split(dump, '\n');
    const auto find = [&](auto from, const std::string& pattern) {
      return std::find_if(from, lines.end(), [&](const std::string& line) { return matches(line, pattern); });
    };
    auto next = lines.begin();
    for (const std::string& pattern : present) {
      next = find(next, pattern);
      if (next == lines.end()) return "check: " + pattern;
      ++next;
    }
    for (const std::string& pattern : absent) {
      if (find(lines.begin(), pattern) != lines.end()) return "not: " + pattern;
    }
    return "";
  }
};

std::vector<Trial> read_trials(const std::string& path) {
  std::vector<Trial> trials;
  std::string kernel;
  for (const std::string& line : split(read_file(path), '\n')) {
    const auto after = [&](char separator) { return line.substr(line.find(separator) + 2); };
    if (line.starts_with("kernel ")) {
      kernel = split(split(line, ' ').at(1), '(').at(0);
    } else if (line.starts_with("//! target: ")) {
      trials.push_back({after(':'), kernel});
    } else if (line.starts_with("//! check: ") && !trials.empty()) {
      trials.back().present.push_back(after(':'));
    } else if (line.starts_with("//! not: ") && !trials.empty()) {
      trials.back().absent.push_back(after(':'));
    } else if (line.starts_with("//!")) {
      ADD_FAILURE() << path << " has a line that is not understood: " << line;
    }
  }
  return trials;
}

std::set<std::string> all_passes() {
  std::set<std::string> names;
  for (const auto& [target, passes] : targets) {
    for (const std::string_view name : pass_names(passes)) names.emplace(name);
  }
  return names;
}

class PassFile : public ::testing::TestWithParam<std::string> {};

TEST_P(PassFile, GivesTheExpectedLines) {
  const std::string& pass = GetParam();
  const std::string path = "tests/passes/" + pass + ".lk";
  ASSERT_TRUE(std::filesystem::exists(path)) << "every pass needs a test, and " << path << " is missing";
  bool shows_an_effect = false;
  for (const Trial& trial : read_trials(path)) {
    const PassList& passes = targets.at(trial.target);
    const Program program = parse_file(path, {.kernel = trial.kernel});
    validate(program);
    const std::string dump = dump_after(pass, passes, program);
    EXPECT_EQ(trial.first_miss(dump), "") << trial.kernel << " on " << trial.target << ":\n"
                                          << dump.substr(0, 6000);

    const std::vector<std::string_view> names = pass_names(passes);
    const auto place = std::ranges::find(names, pass);
    shows_an_effect |=
        place == names.begin() || !trial.first_miss(dump_after(place[-1], passes, program)).empty();
  }
  EXPECT_TRUE(shows_an_effect) << "all that " << path << " expects holds before the pass too";
}

TEST_P(PassFile, IsDescribedInTheArchitecture) {
  EXPECT_NE(read_file("docs/architecture.md").find("`" + GetParam() + "`"), std::string::npos);
}

TEST(Architecture, ShowsTheRowsThatThePassesGive) {
  const std::string page = read_file("docs/architecture.md");
  const auto block_from = [&](std::size_t at) { return page.substr(at, page.find("```", at) - at); };
  const Program smooth = parse(block_from(page.find("kernel smooth(")));
  constexpr std::string_view command = "$ lockstep emit smooth.lk --target llvm --after ";
  u32 blocks = 0;
  for (std::size_t at = page.find(command); at != std::string::npos;
       at = page.find(command, at + 1), ++blocks) {
    std::vector<std::string> lines = split(block_from(at + command.size()), '\n');
    std::erase(lines, "...");
    const Trial trial{.present = {lines.begin() + 1, lines.end()}};
    EXPECT_EQ(trial.first_miss(dump_after(lines.front(), targets.at("cpu"), smooth)), "");
  }
  EXPECT_GT(blocks, 0U);
}

INSTANTIATE_TEST_SUITE_P(Each, PassFile, ::testing::ValuesIn(all_passes()), [](const auto& run) {
  std::string name = run.param;
  std::ranges::replace(name, '-', '_');
  return name;
});

}  // namespace
}  // namespace lockstep::lower
