// Code for processors other than the host's. It cannot run here, so these tests read it.
#include <elf.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <lockstep/text.h>

#include <cstring>

#include "backends/cpu/emit.h"
#include "backends/cpu/linker.h"

namespace lockstep::cpu {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

codegen::Processor processor_named(std::string_view name) {
  const std::vector<InstructionSet> sets = instruction_sets();
  return std::ranges::find(sets, name, &InstructionSet::name)->processor;
}

std::string assembly_for(std::string_view name, const std::string& source) {
  return emit_assembly(parse(source), processor_named(name));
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

/// The image of the object file, with so many bytes before its code.
Image linked_behind(u64 padding, std::string file) {
  Elf64_Ehdr header;
  std::memcpy(&header, file.data(), sizeof header);
  // LLVM's first section holds the names, and the second the code.
  std::array<Elf64_Shdr, 3> sections;
  std::memcpy(sections.data(), &file[header.e_shoff], sizeof sections);
  sections[1].sh_type = SHT_NOBITS;
  sections[1].sh_flags = SHF_ALLOC;
  sections[1].sh_size = padding;
  sections[2].sh_addralign = 4;
  std::memcpy(&file[header.e_shoff], sections.data(), sizeof sections);
  return link(file);
}

TEST(Arm64, HasNoAdrpAtTheEndOfAPage) {
  const Program program = parse("kernel k(a: inout u32[]) { a[gid.x] += gid.x * 1001; }");
  const std::string file = emit_object(program, processor_named("armv8-a")).object_file;
  constexpr u32 opcode_bits = 0x9F000000;
  constexpr u32 adr = 0x10000000;
  constexpr u32 adrp = 0x90000000;
  u32 replaced = 0;
  for (u64 padding = 3072; padding < Image::alignment; padding += 4) {
    const Image image = linked_behind(padding, file);
    if (image.bytes.size() < Image::alignment) continue;
    for (const u32 words_to_next_page : {1, 2}) {
      u32 word = 0;
      std::memcpy(&word, &image.bytes[Image::alignment - 4 * words_to_next_page], sizeof word);
      EXPECT_NE(word & opcode_bits, adrp);
      if ((word & opcode_bits) != adr) continue;
      // The constants are in the next page. The lowest five bits name a register.
      EXPECT_EQ(word >> 5, adr >> 5 | words_to_next_page);
      ++replaced;
    }
  }
  EXPECT_GT(replaced, 0U);
}

}  // namespace
}  // namespace lockstep::cpu
