// `devices`, `run` and `emit` on good input.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/shell.h"
#include "helpers/sanitized.h"

namespace lockstep::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

class CommandLine : public ShellTest {
 protected:
  nlohmann::json json_of(const std::string& command) const {
    return nlohmann::json::parse(output_of(command + " --json"));
  }

  std::vector<std::string> available_devices() const {
    std::vector<std::string> names;
    const nlohmann::json listing = json_of("lockstep devices");
    for (const nlohmann::json& device : listing.at("devices")) {
      if (device.at("available") == true) names.push_back(device.at("name"));
    }
    return names;
  }
};

TEST_F(CommandLine, HasHelpAndAVersion) {
  EXPECT_THAT(output_of("lockstep --version"), StartsWith("lockstep 0."));
  EXPECT_THAT(output_of("lockstep --help"), HasSubstr("devices"));
  EXPECT_THAT(output_of("lockstep run --help"), HasSubstr("--verify"));
}

TEST_F(CommandLine, ListsDevices) {
  EXPECT_THAT(available_devices(), ::testing::IsSupersetOf({"reference", "cpu"}));
  EXPECT_THAT(output_of("CUDA_VISIBLE_DEVICES= lockstep devices"),
              ::testing::ContainsRegex("cuda[^\n]* unavailable: ."));
}

TEST_F(CommandLine, PrintsResults) {
  EXPECT_EQ(output_of("lockstep run examples/xor.lk a=1,2,0xFF b=3,3,3"), "out = [2, 1, 252]\n");
  EXPECT_EQ(output_of("lockstep run --threads 1 --device=cpu examples/xor.lk b=3 --verify a=1"),
            "out = [2]\nverified: cpu gives the same bytes as the reference\n");
}

TEST_F(CommandLine, CountsTheBytesOfARealFileOnEveryDevice) {
  output_of("cp \"$SOURCE/LICENSE\" .");
  std::vector<u32> expected(256);
  for (const char byte : read("LICENSE")) ++expected[static_cast<u8>(byte)];
  for (const std::string& device : available_devices()) {
    const nlohmann::json report =
        json_of("lockstep run examples/histogram.lk data=@LICENSE --verify --device " + device);
    EXPECT_EQ(report.at("device"), device);
    EXPECT_EQ(report.at("outputs").at("counts"), expected);
    EXPECT_EQ(report.at("verified"), true);
    EXPECT_TRUE(report.at("seconds").at("compile").is_number() &&
                report.at("seconds").at("launch").is_number());
  }
}

TEST_F(CommandLine, AutoKeepsASmallJobOnTheCpu) {
  EXPECT_EQ(json_of("lockstep run examples/xor.lk a=1 b=2").at("device"), "cpu");
}

TEST_F(CommandLine, EmptyBuffersWork) {
  write("k.lk",
        "kernel k(a: in u32[], b: inout f32[], c: out u8[len(a)], s: scratch u64[0]) { b[0] = 1.0; c[0] = "
        "a[0]; }");
  write("empty.bin", "");
  write("empty.txt", "");
  for (const std::string& device : available_devices()) {
    const std::string run = "lockstep run k.lk --device " + device;
    EXPECT_EQ(output_of(run + " a= b="), "b = []\nc = []\n");
    output_of(run + " a=@empty.bin b=@empty.txt --verify --repeat 2 --out saved");
    EXPECT_EQ(output_of(run + " a= b=@saved/b.npy"), "b = []\nc = []\n");
  }
}

TEST_F(CommandLine, EveryLaunchStartsFromTheSameInputs) {
  write("k.lk",
        R"(kernel k(a: inout u32[], n: u32, sum: out u32[1], s: scratch u32[1]) workgroup(1) threads(1) {
                     a[0] += n; s[0] += 1; sum[0] += a[0] + s[0]; })");
  write("a.bin", std::string("\1\0\0\0", 4));
  for (const std::string& device : available_devices()) {
    for (const char* options : {"", "--verify", "--repeat 4", "--repeat 3 --verify"}) {
      const nlohmann::json report =
          json_of(fmt::format("lockstep run k.lk a=@a.bin n=5 --device {} {}", device, options));
      EXPECT_EQ(report.at("outputs").dump(), R"({"a":[6],"sum":[7]})") << device << options;
    }
  }
  EXPECT_EQ(read("a.bin"), std::string("\1\0\0\0", 4));
}

TEST_F(CommandLine, TakesScalarsOfEveryTypeAndKeepsFloatsExactInJson) {
  write(
      "k.lk",
      R"(kernel k(on: bool, i: i64, u: u64, x: f32, is: out i64[1], us: out u64[1], xs: out f32[3]) threads(1) {
                     if on { is[0] = i; us[0] = u; xs[0] = x; xs[1] = -inf; xs[2] = nan; } })");
  write("x.txt", "0.1\n");
  const std::string run = "lockstep run k.lk on=true i=-9223372036854775808 u=18446744073709551615 x=@x.txt";
  EXPECT_EQ(output_of(run),
            "is = [-9223372036854775808]\nus = [18446744073709551615]\nxs = [0.1, -inf, nan]\n");
  EXPECT_EQ(
      json_of(run).at("outputs").dump(),
      R"({"is":[-9223372036854775808],"us":[18446744073709551615],"xs":[0.10000000149011612,"-inf","nan"]})");
}

TEST_F(CommandLine, ChoosesAKernelItsGenericArgumentsAndItsGrid) {
  write("k.lk", R"(kernel times<T, const N>(a: inout T[]) { a[gid.x] *= N; }
                   kernel grid(g: out u32[3]) { g[0] = groups.x; g[1] = groups.y; g[2] = groups.z; })");
  EXPECT_EQ(output_of("lockstep run k.lk --kernel 'times<i32, 3>' a=-1,2"), "a = [-3, 6]\n");
  EXPECT_EQ(output_of("lockstep run k.lk --kernel grid --grid 4,3,2"), "g = [4, 3, 2]\n");
  EXPECT_EQ(output_of("lockstep run k.lk --kernel grid --grid 5"), "g = [5, 1, 1]\n");
}

TEST_F(CommandLine, SavesResultsThatItCanReadAgain) {
  EXPECT_EQ(output_of("lockstep run examples/xor.lk a=1,2 b=3,259 --out new/folder"),
            "wrote new/folder/out.npy: u32[2]\n");
  const nlohmann::json report =
      json_of("lockstep run examples/xor.lk a=@new/folder/out.npy b=0,0 --out . --raw");
  EXPECT_FALSE(report.contains("outputs"));
  EXPECT_EQ(read("out.bin"), std::string("\2\0\0\0\1\1\0\0", 8));
  EXPECT_EQ(output_of("cat new/folder/out.npy | lockstep run examples/xor.lk a=@/dev/stdin b=@out.bin"),
            "out = [0, 0]\n");
}

TEST_F(CommandLine, AResultMayReplaceItsOwnInput) {
  write("k.lk", "kernel k(a: inout u32[]) { a[gid.x] += 1; }");
  EXPECT_THAT(output_of("lockstep run k.lk a=1,2 --out . && lockstep run k.lk a=@a.npy --out . && lockstep "
                        "run k.lk a=@a.npy"),
              HasSubstr("a = [4, 5]"));
}

TEST_F(CommandLine, NamesStayText) {
  write("k.lk", "kernel k(`a=\"b`: inout u32[]) { }");
  EXPECT_EQ(json_of("lockstep run k.lk 'a=\"b=7'").at("outputs").at("a=\"b").dump(), "[7]");
  EXPECT_THAT(sh("lockstep run k.lk \"$(printf '\\033[2J')\"").err, HasSubstr("\\x1B[2J"));
}

// The kernel breaks the rule that results must not depend on the size of `threads(resident)`.
TEST_F(CommandLine, VerifyReportsAMismatch) {
  write("k.lk", "kernel k(n: out u32[2]) threads(resident) { n[1] = groups.x; }");
  const std::string reference = output_of("lockstep run k.lk --device reference --threads 1");
  const Outcome outcome = sh("lockstep run k.lk --device cpu --threads 1 --verify --json");
  ASSERT_NE(output_of("lockstep run k.lk --device cpu --threads 1"), reference);
  EXPECT_EQ(outcome.status, 1);
  const nlohmann::json mismatch = nlohmann::json::parse(outcome.out).at("mismatches").at(0);
  EXPECT_EQ(mismatch.at("index"), 1);
  EXPECT_EQ(fmt::format("n = [0, {}]\n", mismatch.at("expected").dump()), reference);
  EXPECT_THAT(sh("lockstep run k.lk --device cpu --threads 1 --verify").out, HasSubstr("mismatch: n[1] is "));
}

TEST_F(CommandLine, StepsBoundTheInterpreter) {
  const std::string run = "lockstep run examples/mandelbrot.lk width=4 height=4 limit=1000 ";
  expect_refusal(run + "--device reference --steps 100", "after 100 steps", 3);
  expect_refusal(run + "--verify --steps 100", "after 100 steps", 3);
}

TEST_F(CommandLine, VerifySaysHowToGoOnPastItsBudget) {
  write("k.lk", "kernel k(n: u32, a: out u32[1]) workgroup(1) { for i in 0..n { } a[0] = n; }");
  const std::string run = "lockstep run k.lk n=100000 --optimize --device cpu --verify ";
  expect_refusal(run + "--steps 10000", "nothing is verified: the kernel ended on cpu", 3);
  expect_refusal(run + "--steps 10000", "`--steps 1000000`", 3);
  EXPECT_THAT(output_of(run + "--steps 1000000"), HasSubstr("verified: cpu"));
}

TEST_F(CommandLine, VerifyShowsItsProgressOnATerminalAndWipesIt) {
  const std::string shown =
      output_of("script -qec 'lockstep run examples/xor.lk a=1 b=3 --verify' /dev/null");
  EXPECT_THAT(shown, HasSubstr("\rverifying: workgroup "));
  EXPECT_THAT(shown, HasSubstr("\r\x1B[Kout = [2]"));
}

TEST_F(CommandLine, StopsQuietlyWhenItsReaderDoes) {
  write("k.lk", "kernel k(a: out u32[1000000]) { }");
  EXPECT_EQ(output_of("lockstep run k.lk | head -c 6"), "a = [0");
}

TEST_F(CommandLine, NeedsLittleMoreMemoryThanItsBuffers) {
#ifdef LOCKSTEP_SANITIZED
  GTEST_SKIP() << "AddressSanitizer has memory of its own";
#endif
  write("k.lk", "kernel k(a: inout u64[], last: out u64[1]) { a[gid.x] += 1; }");
  const Outcome outcome =
      sh("truncate -s 200000000 a.bin && lockstep run k.lk a=@a.bin --device cpu | head -c 6");
  EXPECT_EQ(outcome.out, "a = [1");
  EXPECT_LT(outcome.peak_bytes, 350'000'000);
}

TEST_F(CommandLine, ReadsALongPipeOfTextAsItComes) {
  write("k.lk", "kernel k(a: in u64[], sum: out u64[1]) threads(len(a)) { atomic_add(sum[0], a[gid.x]); }");
  EXPECT_EQ(output_of("seq 600000 | lockstep run k.lk a=@/dev/stdin"), "sum = [180000300000]\n");
}

TEST_F(CommandLine, EmitsCodeWithoutAGpu) {
  const std::string emit = "CUDA_VISIBLE_DEVICES= lockstep emit examples/xor.lk --target ";
  EXPECT_THAT(output_of(emit + "llvm"), HasSubstr(" = xor <"));
  const std::string ptx = output_of(emit + "ptx --sm 90");
  EXPECT_THAT(ptx, HasSubstr(".target sm_90"));
  EXPECT_THAT(ptx, HasSubstr("xor.b32"));
  EXPECT_EQ(json_of(emit + "ptx --sm 90").at("code"), ptx);
  const std::string spirv = output_of("VK_DRIVER_FILES=none " + emit + "spirv");
  EXPECT_THAT(spirv, ::testing::StartsWith("\x03\x02\x23\x07"));
  EXPECT_EQ(json_of(emit + "spirv").at("code").get<std::string>().size(), 2 * spirv.size());
  EXPECT_THAT(output_of(emit + "llvm --cpu armv8-a"), HasSubstr("target triple = \"aarch64"));
  EXPECT_THAT(output_of(emit + "llvm --cpu x86-64-v4 --after codegen"), HasSubstr("%zmm"));
  expect_refusal(emit + "llvm --cpu m68k", "`--cpu` cannot take `m68k`");
  expect_refusal(emit + "ptx --cpu armv8-a", "`--cpu` is given without `--target llvm`");
  expect_refusal(emit + "wasm", "`--target` cannot take `wasm`");
  expect_refusal(emit + "ptx --sm 35", "`--sm` cannot take `35`");
}

TEST_F(CommandLine, ListsAndTimesThePassesOfEachTarget) {
  for (const std::string target : {"llvm", "ptx", "spirv"}) {
    const std::string emit = "lockstep emit --target " + target;
    const auto names = json_of(emit + " --passes").at("passes");
    const auto timings = json_of(emit + " examples/histogram.lk --timings").at("timings");
    ASSERT_EQ(timings.size(), names.size());
    std::string lines;
    for (std::size_t i = 0; i < names.size(); ++i) {
      EXPECT_EQ(timings[i].at("pass"), names[i]);
      EXPECT_TRUE(timings[i].at("seconds").is_number());
      lines += names[i].get<std::string>() + "\n";
    }
    EXPECT_EQ(output_of(emit + " --passes"), lines);
    EXPECT_THAT(output_of(emit + " examples/xor.lk --timings"),
                ::testing::ContainsRegex("codegen .* ms\ntotal "));
  }
}

TEST_F(CommandLine, PrintsAKernelAfterAPass) {
  const std::string emit = "lockstep emit examples/xor.lk --target ";
  EXPECT_THAT(output_of(emit + "llvm --after regions"), HasSubstr("call region 0"));
  EXPECT_EQ(json_of(emit + "spirv --after ssa").at("code"), output_of(emit + "spirv --after ssa"));
  EXPECT_EQ(output_of(emit + "llvm --after bound-scheduling"), output_of(emit + "llvm"));
  for (const std::string target : {"ptx --sm 90", "spirv", "spirv --json"})
    EXPECT_EQ(output_of(emit + target + " --after codegen"), output_of(emit + target));
  expect_refusal(emit + "ptx --after regions", "`--target ptx` has no pass `regions`");
  expect_refusal(emit + "ptx --after ssa --timings", "`--timings`");
  expect_refusal(emit + "ptx --after ssa --passes", "`--passes`");
  expect_refusal("lockstep emit --target ptx --after ssa", "FILE is required");
}

TEST_F(CommandLine, ReportsErrorsAsJsonToo) {
  write("k.lk", "kernel k(a: inout u32[]) {\n  a[0] = b;\n}");
  const Outcome outcome = sh("lockstep run k.lk a=1 --json");
  EXPECT_EQ(outcome.status, 2);
  const nlohmann::json error = nlohmann::json::parse(outcome.out).at("error");
  EXPECT_EQ(error.at("line"), 2);
  EXPECT_THAT(outcome.err, HasSubstr(error.at("code").get<std::string>()));
}

}  // namespace
}  // namespace lockstep::testing
