// Runs every case file on every device.
#include <fmt/core.h>
#include <lockstep/bundle_writer.h>
#include <lockstep/check.h>

#include <algorithm>

#include "backends/cpu/levels.h"
#include "cases/case_file.h"
#include "helpers/devices.h"
#include "helpers/sanitized.h"

namespace lockstep::testing {
namespace {

/// Storage for an `out` buffer that starts as rubbish and has more of it on both sides.
class Poisoned {
 public:
  Poisoned(Type type, u64 length) : type_(type), bytes_(length * size_of(type) + 2 * margin, poison) {}

  WritableHostSpan elements() {
    return {type_, std::span(bytes_).subspan(margin, bytes_.size() - 2 * margin)};
  }

  bool margins_are_intact() const {
    const std::vector<std::byte> intact(margin, poison);
    return std::equal(intact.begin(), intact.end(), bytes_.begin()) &&
           std::equal(intact.begin(), intact.end(), bytes_.rbegin());
  }

 private:
  static constexpr std::size_t margin = 256;
  static constexpr std::byte poison{0xA5};

  Type type_;
  std::vector<std::byte> bytes_;
};

void expect_elements(const std::string& name, HostSpan actual, const std::string& list) {
  const std::vector<u64> expected = parse_values(actual.type, list);
  const u32 size = size_of(actual.type);
  ASSERT_EQ(actual.bytes.size() / size, expected.size()) << "the length of " << name;
  std::string differences;
  for (std::size_t i = 0; i < expected.size() && differences.size() < 400; ++i) {
    u64 bits = 0;
    std::memcpy(&bits, &actual.bytes[i * size], size);
    if (bits != expected[i])
      differences += fmt::format("{0}[{1}] is {2} ({2:#x}), not {3} ({3:#x})\n", name, i, bits, expected[i]);
  }
  if (!differences.empty()) ADD_FAILURE() << differences;
}

void launch_and_compare(const Kernel& kernel, const Run& run) {
  const std::span<const Symbol> parameters = kernel.program().parameters();
  Inputs inputs(kernel.program(), run);
  const LaunchShape shape = kernel.shape(inputs.arguments);
  std::map<std::string, Poisoned> outs;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].kind != SymbolKind::Out) continue;
    Poisoned& out = outs.try_emplace(parameters[i].name, parameters[i].type, shape.lengths[i]).first->second;
    inputs.arguments.push_back(named(parameters[i].name, into(out.elements())));
  }

  const Results inouts = kernel.run(inputs.arguments);
  ASSERT_EQ(run.error, "") << "the launch gave no error";
  ASSERT_EQ(outs.size() + inouts.size(), run.results.size()) << "a case lists every result";
  for (std::size_t i = 0; i < inouts.size(); ++i)
    expect_elements(inouts.name(i), inouts[i], run.results.at(inouts.name(i)));
  for (auto& [name, out] : outs) {
    expect_elements(name, HostSpan(out.elements().type, out.elements().bytes), run.results.at(name));
    EXPECT_TRUE(out.margins_are_intact()) << "a write outside " << name;
  }
}

std::string key_of(const Case& test) { return std::to_string(test.runs.at(0).line) + test.kernel; }

void run_case(const Device& device, const Case& test, const Bundle* bundle = nullptr) {
  std::optional<Kernel> kernel;
  for (const Run& run : test.runs) {
    const ::testing::ScopedTrace trace(test.file.c_str(), static_cast<int>(run.line), test.kernel);
    try {
      if (!kernel)
        kernel = bundle != nullptr ? bundle->load(device, key_of(test)) : device.load(test.parse());
      launch_and_compare(*kernel, run);
    } catch (const Error& error) {
      if (test.kernel == "long_loops" && is_refused_long_loop(device, error)) continue;
      EXPECT_EQ(error.code(), run.error) << error.what();
      if (error.code() != run.error || bundle != nullptr) continue;
      EXPECT_TRUE(error.location().line_text.ends_with("// here")) << error.what();
    } catch (const InternalError& error) {
      ADD_FAILURE() << error.what();
    }
  }
}

class Cases : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(Cases, GiveTheirResults) {
  const auto& [device, file] = GetParam();
  if (const std::optional<std::string> reason = why_absent(device)) GTEST_SKIP() << *reason;
  const std::vector<Case> cases = read_cases(file);
  ASSERT_FALSE(cases.empty());
  for (const Case& test : cases) run_case(opened_device(device), test);
  if (file != "grid_barriers") return;
  SCOPED_TRACE("split into launches");
  const Device splitting = open_device(device, {.split_grid_barriers = true});
  for (const Case& test : cases) run_case(splitting, test);
}

// A bundle's code assumes less than the device's own: the oldest CPU of its family, or the least of Vulkan.
TEST_P(Cases, GiveTheirResultsFromABundle) {
  const auto& [device, file] = GetParam();
  if (const std::optional<std::string> reason = why_absent(device)) GTEST_SKIP() << *reason;
  if (device == "reference") GTEST_SKIP() << "it runs no code of a bundle";
#ifdef LOCKSTEP_SANITIZED
  GTEST_SKIP() << "only the generated code differs, which no sanitizer sees";
#endif
  const auto oldest = std::ranges::find(cpu::levels, cpu::host_level().family, &cpu::Level::family);
  BundleWriter writer({device == "cpu" ? std::string(oldest->name) : device == "cuda" ? "sm_70" : device});
  std::vector<Case> cases = read_cases(file);
  std::erase_if(cases, [](const Case& test) {
    return std::ranges::none_of(test.runs, [](const testing::Run& run) { return run.error.empty(); });
  });
  for (const Case& test : cases) writer.add(test.parse(), key_of(test));
  const Bundle bundle = Bundle::from_bytes(writer.bytes());
  for (const Case& test : cases) run_case(opened_device(device), test, &bundle);
}

INSTANTIATE_TEST_SUITE_P(
    On, Cases, ::testing::Combine(::testing::ValuesIn(device_names), ::testing::ValuesIn(case_files())),
    [](const auto& test) { return std::get<1>(test.param) + "_" + std::get<0>(test.param); });

// A case with a race could pass on some devices by luck. This is also the race checker's test for false
// alarms.
TEST(CaseFiles, KeepThePromise) {
  for (const std::string& file : case_files()) {
    for (const Case& test : read_cases(file)) {
      for (const testing::Run& run : test.runs) {
        if (!run.error.empty()) continue;
        const Program program = test.parse();
        const CheckReport report = check(program, Inputs(program, run).arguments);
        EXPECT_TRUE(report.passed()) << describe(report.findings.front());
      }
    }
  }
}

TEST(CaseFiles, AreFound) { EXPECT_FALSE(case_files().empty()) << "run this from the repository's root"; }

}  // namespace
}  // namespace lockstep::testing
