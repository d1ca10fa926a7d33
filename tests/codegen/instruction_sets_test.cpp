// Code for processors other than the host's. It cannot run here, so these tests read it.
#include <elf.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/text.h>

#include <cstring>

#include "backends/cpu/emit.h"

namespace lockstep::cpu {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

std::string assembly_for(std::string_view name, const std::string& source) {
  const std::vector<InstructionSet> sets = instruction_sets();
  return emit_assembly(parse(source), std::ranges::find(sets, name, &InstructionSet::name)->processor);
}

/// The code of an expression of the elements `x` and `y`: for vectors, and then for scalars.
std::array<std::string, 2> arm64_code(const char* operand, const char* result, const char* expression) {
  const auto code = [&](const char* launch, const char* loop) {
    return assembly_for("armv8.1-a",
                        fmt::format(R"(kernel k(a: in {0}[], b: in {0}[], out: out {1}[len(a)]) {2} {{
      {3} let (x, y) = (a[i], b[i]); out[i] = {4}; }} }})",
                                    operand, result, launch, loop, expression));
  };
  return {code("", "if true { let i = gid.x;"), code("workgroup(1) threads(1)", "for i in 0..len(a) {")};
}

TEST(InstructionSets, GiveObjectsOfTheirOwnFamily) {
  const Program program = parse("kernel k(a: inout u32[]) { a[gid.x] += 1; }");
  for (const auto& [name, processor] : instruction_sets()) {
    Elf64_Ehdr header;
    std::memcpy(&header, emit_object(program, processor).object_file.data(), sizeof header);
    EXPECT_EQ(header.e_machine, name.starts_with("arm") ? EM_AARCH64 : EM_X86_64) << name;
  }
}

TEST(InstructionSets, FillTheirWidestRegisters) {
  const std::string source = "kernel k(a: inout f32[]) { a[gid.x] += 1; }";
  EXPECT_THAT(assembly_for("x86-64-v2", source), ContainsRegex("addps.*%xmm"));
  EXPECT_THAT(assembly_for("x86-64-v3", source), ContainsRegex("vaddps.*%ymm"));
  EXPECT_THAT(assembly_for("x86-64-v4", source), ContainsRegex("vaddps.*%zmm"));
  EXPECT_THAT(assembly_for("armv8-a", source), ContainsRegex("fadd\tv[0-9]+\\.4s"));
}

TEST(InstructionSets, ThatLlvmLacksAreRefused) {
  try {
    emit_object(parse("kernel k(a: inout u32[]) { a[gid.x] += 1; }"), {"riscv64-unknown-linux-gnu", "", ""});
    ADD_FAILURE() << "there was no error";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), "D005");
    EXPECT_THAT(error.what(), HasSubstr("riscv64"));
  }
}

TEST(Arm64, HasItsAtomicsInline) {
  const std::string source = "kernel k(a: inout u64[]) { a[gid.x] = atomic_max(a[a[gid.x]], 5); }";
  const std::string without_lse = assembly_for("armv8-a", source);
  EXPECT_THAT(without_lse, HasSubstr("\tldxr\t"));
  EXPECT_THAT(without_lse, Not(ContainsRegex("ldumax|__aarch64")));
  EXPECT_THAT(assembly_for("armv8.1-a", source), HasSubstr("\tldumax\t"));
}

TEST(Arm64, FusesOnlyWhatTheKernelFuses) {
  const auto fuses = ContainsRegex("\tfn?m(la|ls|add|sub)\t");
  for (const std::string& code : arm64_code("f32", "f32", "x * y + x")) EXPECT_THAT(code, Not(fuses));
  for (const std::string& code : arm64_code("f32", "f32", "fma(x, y, x)")) EXPECT_THAT(code, fuses);
}

TEST(Arm64, ConvertsHalvesAndRoundsWithoutALibrary) {
  for (const std::string& code : arm64_code("f16", "f16", "round_even(x) + floor(y) + sqrt(x)"))
    EXPECT_THAT(code, Not(ContainsRegex("\tbl\t[^p]")));  // The one call is that of `poll_host`.
}

TEST(Arm64, AvoidsTheInstructionsThatLlvmMisuses) {
  for (const char* wide : {"i64", "u64"}) {
    for (const std::string& code : arm64_code(wide, "f32", "f32(x)"))
      EXPECT_THAT(code, Not(HasSubstr("fcvtn"))) << wide;
  }
  for (const char* expression : {"select(x < 0, x, 0)", "max(x, 2)", "f32(u32(x))", "-fma(x, y, x)"}) {
    for (const std::string& code : arm64_code("f32", "f32", expression))
      EXPECT_THAT(code, Not(ContainsRegex("fminnm|fmaxnm|fnmadd"))) << expression;
  }
}

}  // namespace
}  // namespace lockstep::cpu
