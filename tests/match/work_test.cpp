// Shortcuts that change no result, seen in a scan's launches and in its profile.
#include "backends/cpu/emit.h"
#include "backends/cpu/processor.h"
#include "helpers/devices.h"
#include "library/match/serial.h"
#include "match/helpers.h"

namespace lockstep::match {
namespace {

using parallel::Schedule;

const Device& cpu_device() { return testing::opened_device("cpu"); }

std::string repeated(std::string_view part, u32 times) {
  std::string text;
  for (; times > 0; --times) text += part;
  return text;
}

TEST(Windows, EndWithAFileSoThatNoLeadIsRead) {
  const Files files(40, repeated("{ some text ", 25));
  Tuning tuning(cpu_device().traits(), Schedule::Cpu);
  tuning.window_bytes = 1000;
  tuning.batch_bytes = 2000;
  Matcher matcher(cpu_device(), PatternSet(regexes({R"(\{[^}]*zqxjzqxj)"})), tuning);
  matcher.start_profile();
  EXPECT_THAT(matcher.ends(Packed(files).text()), ::testing::IsEmpty());
  Stream stream(matcher, [](const Match& match) { ADD_FAILURE() << match.end; });
  for (const std::string& file : files) {
    stream.write(file);
    stream.end_file();
  }
  stream.finish();
  EXPECT_EQ(matcher.profile()[0].bytes, 0);
}

TEST(Sweeps, EndSoonAfterOneOddFile) {
  Files files(12, repeated("some text ", 400));
  files[2] = repeated("0123456789", 400);
  Tuning tuning(cpu_device().traits(), Schedule::Cpu);
  tuning.window_bytes = 4000;
  tuning.least_spent = 20;
  u32 sweeps = 0;
  tuning.before_launch = [&](const Kernel& kernel, auto) {
    sweeps += kernel.program().name() == "run_dfa" ? 1 : 0;
  };
  Matcher matcher(cpu_device(), PatternSet(regexes({"[a-f0-9]{32}"})), tuning);
  EXPECT_THAT(matcher.counts(Packed(files).text()), ::testing::ElementsAre(4000 - 31));
  EXPECT_EQ(sweeps, 1);
}

TEST(Glances, ReadARunThatIsTooShortOnce) {
  const std::string text = repeated(repeated("0", 63) + " ", 10) + repeated("0", 64);
  Matcher matcher(cpu_device(), PatternSet(regexes({"[a-f0-9]{64}"})));
  matcher.start_profile();
  EXPECT_THAT(matcher.counts(text), ::testing::ElementsAre(1));
  EXPECT_LT(matcher.profile()[0].bytes, 2 * text.size());
}

TEST(LazySpans, AreSettledFromPartsOfAResidentText) {
  Files files(3, "<a> ");
  for (const u32 gap : {10, 40'000, 32'760, 70'000, 3}) {
    for (std::string& file : files)
      file += "(" + std::string(gap, ' ') + "<b>b> c)c)" + std::string(gap, 'c');
  }
  const Packed packed(files);
  const Buffer<u8> resident(cpu_device().upload(HostSpan(Type::U8, std::as_bytes(std::span(packed.bytes)))));
  Tuning tuning(cpu_device().traits(), Schedule::Cpu);
  tuning.window_bytes = 100'000;
  Matcher matcher(cpu_device(), PatternSet(regexes({R"(\B<.*?>)", R"(\(.*?\b\))"})), tuning);
  const std::vector<Span> spans = matcher.spans({resident, packed.ends});
  EXPECT_EQ(spans.size(), 3 * 11);
  EXPECT_EQ(spans, matcher.spans(packed.text()));
}

class Trials : public testing::DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(Trials);

// No glance has enough states for this expression, so each `zqxj` is a hit, and the states of one live until
// after the next. Confirming them all would read 1,300 bytes.
TEST_P(Trials, LeaveOnlyTheHitsThatMatchToBeConfirmed) {
  const Patterns patterns = regexes({"zqxj(?:.{0,150} ){2}[0-9]"});
  const std::string idle = repeated("zqxj" + repeated(" text", 20), 4) + repeated(" text", 70);
  const Files files = {idle + "zqxj a 1" + idle};
  Tuning tuning = small_tuning(device(), Schedule::Gpu, 2001, 1000);
  Matcher matcher(device(), PatternSet(patterns), tuning);
  EXPECT_EQ(matcher.spans(files[0]), serial::spans(patterns, files));
  matcher.start_profile();
  EXPECT_EQ(matcher.ends(files[0]), serial::ends(patterns, files));
  const PatternCost cost = matcher.profile()[0];
  EXPECT_EQ(cost.places, 9);
  EXPECT_LT(cost.bytes, 600);
}

// The pieces of a long function pass their values through memory, which costs this kernel a tenth of its
// speed.
TEST(MatchKernels, SiftTilesInOneFunction) {
  std::optional<Program> sift;
  Tuning tuning(cpu_device().traits(), Schedule::Cpu);
  tuning.before_launch = [&](const Kernel& kernel, auto) {
    if (kernel.program().name() == "sift_tiles") sift = kernel.program();
  };
  Matcher(cpu_device(), PatternSet(regexes({"text"})), tuning).counts("some text");
  ASSERT_TRUE(sift.has_value());
  const lower::PassList passes = [](const Program& program, const lower::PassLog& log) {
    cpu::emit_assembly(program, cpu::host_processor(), log);
  };
  EXPECT_TRUE(lower::dump_after("llvm-ir", passes, sift.value()) ==
              lower::dump_after("split-function", passes, sift.value()));
}

}  // namespace
}  // namespace lockstep::match
