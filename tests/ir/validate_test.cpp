#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "ir/program_data.h"
#include "ir/refusal.h"
#include "ir/validity.h"

namespace lockstep::testing {
namespace {

std::string repeated(std::string_view text, u32 times) {
  std::string all;
  for (u32 i = 0; i < times; ++i) all += text;
  return all;
}

std::string kernel(const std::string& body) {
  return "kernel k(a: in u32[], o: out u32[1]) {\n" + body + "}";
}

// The parser catches most of these itself, so the tables are written row by row.
struct Table : ProgramData {
  SymbolId in = add_symbol({.name = "in", .kind = SymbolKind::In, .type = Type::U32});
  SymbolId words = add_symbol({.name = "words", .kind = SymbolKind::InOut, .type = Type::U32});
  SymbolId bytes = add_symbol({.name = "bytes", .kind = SymbolKind::InOut, .type = Type::U8});
  SymbolId local = add_symbol({.name = "local", .kind = SymbolKind::Local, .type = Type::U32, .length = 1});
  SymbolId variable = add_symbol({.name = "variable", .type = Type::U32});
  RowId one = append_constant(Type::U32, 1);
  RowId real = append_constant(Type::F32, 0);
  RowId yes = append_constant(Type::Bool, 1);

  void add_all(std::initializer_list<Op> ops) {
    for (const Op op : ops) op == Op::If ? append(op, {yes}) : append(op);
  }
  void add_out(const SizeExpression& size) {
    add_symbol({.name = "out", .kind = SymbolKind::Out, .type = Type::U32, .size = size});
  }
};

TEST(Validate, RefusesBrokenTables) {
  using T = Table&;
  // clang-format off
  const std::vector<std::pair<std::string_view, void (*)(T)>> cases = {
      {"valid", [](T t) { t.append(Op::Store, {t.one, t.one}, t.bytes); }},
      {"V001", [](T t) { t.add_all({Op::If}); }},
      {"V001", [](T t) { t.add_all({Op::End}); }},
      {"V001", [](T t) { t.add_all({Op::Loop, Op::Else, Op::End}); }},
      {"V001", [](T t) { t.add_all({Op::If, Op::Else, Op::Else, Op::End}); }},
      {"V001", [](T t) { t.add_all({Op::Trap}); }},
      {"V001", [](T t) { t.rows.append({Op::Neg, Type::U32, {3, no_row, no_row}}); }},
      {"V001", [](T t) { t.rows.append({Op::Add, Type::U32, {t.one, no_row, no_row}}); }},
      {"V001", [](T t) { t.rows.append({Op::Neg, Type::U64, {t.one, no_row, no_row}}); }},
      {"V001", [](T t) { t.rows.append({.op = Op::Len, .type = Type::U32, .immediate = 99}); }},
      {"V001", [](T t) { t.rows.append({.type = Type::Bool, .immediate = 2}); }},
      {"V001", [](T t) { t.rows.append({.op = static_cast<Op>(250)}); }},
      {"V001", [](T t) { t.append(Op::GlobalId, {}, 3); }},
      {"V001", [](T t) { t.append(Op::Declare, {t.one}, t.variable); t.append(Op::Declare, {t.one}, t.variable); }},
      {"V001", [](T t) { t.add_symbol({.kind = SymbolKind::Table, .type = Type::U8, .length = 1}); }},
      {"V002", [](T t) { t.append(Op::Add, {t.one, t.real}); }},
      {"V002", [](T t) { t.append(Op::Load, {t.real}, t.in); }},
      {"V002", [](T t) { t.append(Op::Store, {t.one, t.real}, t.words); }},
      {"V003", [](T t) { t.append(Op::Rem, {t.real, t.real}); }},
      {"V003", [](T t) { t.append(Op::If, {t.one}); t.append(Op::End); }},
      {"V003", [](T t) { t.append(Op::Bitcast, {t.one}, 0, Type::F64); }},
      {"V003", [](T t) { t.append(Op::LoadWide, {t.one}, t.words, Type::U32); }},
      {"V003", [](T t) { t.add_symbol({.name = "flags", .kind = SymbolKind::In, .type = Type::Bool}); }},
      {"V004", [](T t) { t.append(Op::Get, {}, t.variable); }},
      {"V004", [](T t) { t.append(Op::Load, {t.one}, t.local); }},
      {"V004", [](T t) {
         const RowId counter = t.append(Op::For, {t.one, t.one});
         t.append(Op::End);
         t.append(Op::Neg, {counter});
       }},
      {"V004", [](T t) {
         t.append(Op::If, {t.yes});
         t.append(Op::Declare, {t.one}, t.variable);
         t.append(Op::Else);
         t.append(Op::Get, {}, t.variable);
         t.append(Op::End);
       }},
      {"V005", [](T t) { t.append(Op::Get, {}, t.words); }},
      {"V005", [](T t) { t.append(Op::Load, {t.one}, t.variable); }},
      {"V006", [](T t) { t.append(Op::Store, {t.one, t.one}, t.in); }},
      {"V006", [](T t) { t.append(Op::AtomicOr, {t.one, t.one}, t.in); }},
      {"V007", [](T t) { t.append(Op::AtomicAdd, {t.one, t.one}, t.bytes); }},
      {"V007", [](T t) { t.append(Op::DeclareArray, {}, t.local); t.append(Op::AtomicLoad, {t.one}, t.local); }},
      {"V008", [](T t) { t.add_all({Op::Loop, Op::End, Op::If, Op::Break, Op::End}); }},
      {"V009", [](T t) { t.add_symbol({.name = "in", .kind = SymbolKind::Scalar, .type = Type::U32}); }},
      {"V011", [](T t) { t.add_out({}); }},
      {"V011", [](T t) { t.add_out({{.op = Op::GlobalId, .type = Type::U32}}); }},
      {"V011", [](T t) { t.add_out({{.type = Type::Bool}}); }},
      {"V012", [](T t) { t.workgroup = {65536, 65536, 1}; }},
      {"V015", [](T t) {
         const u32 length = limits::table_bytes + 1;
         t.add_symbol({.kind = SymbolKind::Table, .type = Type::U8, .length = length, .contents = std::vector<std::byte>(length)});
       }},
      {"V018", [](T t) { for (const Op op : {Op::Loop, Op::End}) for (u32 i = 0; i < 257; ++i) t.append(op); }},
      {"V019", [](T t) { for (u32 i = 0; i <= limits::statements; ++i) t.rows.append({Op::Barrier}, {}, mark::statement); }},
      {"V033", [](T t) {
         for (u32 i = 0; i < 8; ++i) t.append(Op::Neg, {t.one});
         for (u32 depth = 2; depth <= 1025; ++depth) t.one = t.append(Op::Neg, {t.one});
       }},
  };
  // clang-format on
  for (std::size_t i = 0; i < cases.size(); ++i) {
    Table table;
    cases[i].second(table);
    const std::optional<Error> error = error_of([&] { validate(Program(table)); });
    EXPECT_EQ(error ? error->code() : "valid", cases[i].first)
        << "case " << i << (error ? error->what() : "");
  }
}

TEST(Validate, LimitsAreExact) {
  const auto parameters = [](u32 count) {
    std::string list = "o: out u32[1]";
    for (u32 i = 1; i < count; ++i) list += fmt::format(", p{}: u32", i);
    return "kernel k(" + list + ") {}";
  };
  const std::vector<std::tuple<std::string_view, u32, std::function<std::string(u32)>>> limits = {
      {"V012", 1024, [](u32 n) { return fmt::format("kernel k() workgroup({}) {{}}", n); }},
      {"V012", 16, [](u32 n) { return fmt::format("kernel k() workgroup(8, 8, {}) {{}}", n); }},
      {"V013", 4096, [](u32 n) { return kernel(fmt::format("shared s: u64[2048]; shared t: f32[{}];", n)); }},
      {"V014", 16384, [](u32 n) { return kernel(fmt::format("var t: u8[{}];", n)); }},
      {"V016", 200, parameters},
      {"V018", 256, [](u32 n) { return kernel(repeated("if a[0] == 1 {", n) + repeated("}", n)); }},
      {"V018", 256, [](u32 n) { return kernel(repeated("while a[0] == 1 {", n) + repeated("}", n)); }},
      {"V019", 100'000, [](u32 n) { return kernel(repeated("barrier();", n)); }},
      {"V033", 1024, [](u32 n) { return kernel("let x = a[0]; o[0] = x" + repeated(" + x", n - 1) + ";"); }},
  };
  for (const auto& [code, most, source] : limits) {
    EXPECT_EQ(verdict_on(source(most)), "valid") << code << " at " << most;
    EXPECT_EQ(verdict_on(source(most + 1)), code) << "past " << most;
  }
  EXPECT_EQ(verdict_on("kernel k() workgroup(4, 0) {}"), "V012");
}

TEST(Validate, NamesAndElseIfAddNoDepth) {
  EXPECT_EQ(verdict_on(kernel("var x = a[0];" + repeated("x = x + 1;", 2000))), "valid");
  EXPECT_EQ(verdict_on(kernel(repeated("if a[0] == 1 { o[0] = 1; } else ", 2000) + "{}")), "valid");
}

TEST(Validate, ShowsTheLineACaretAndAFix) {
  const Program program = parse(kernel("  if lid.x < 50 {\n    barrier();\n  }\n"), {.file_name = "k.lk"});
  const std::optional<Error> error = error_of([&] { validate(program); });
  ASSERT_TRUE(error);
  EXPECT_THAT(error->what(), ::testing::StartsWith("k.lk:3:5: error V010: "));
  EXPECT_THAT(error->what(), ::testing::HasSubstr("the condition on line 2"));
  EXPECT_THAT(error->what(), ::testing::HasSubstr("\n    3 |     barrier();\n      |     ^\nFix: "));
}

TEST(Validate, IsRememberedByCopiesOfTheProgramButNotByItsData) {
  const Program program(parse(kernel("barrier();")).data());
  const std::vector<Program> copies(1, program);
  EXPECT_FALSE(is_known_to_be_valid(copies[0]));
  validate(program);
  EXPECT_TRUE(is_known_to_be_valid(copies[0]));

  ProgramData changed = program.data();
  changed.append(Op::Break);
  const Program broken(changed);
  for (int round = 0; round < 2; ++round) EXPECT_TRUE(error_of([&] { validate(broken); }));
}

// Whatever a front end writes, the validator answers with an `Error` or accepts.
TEST(Validate, SurvivesDamagedTables) {
  const Program sound = parse_file("examples/matmul.lk");
  std::minstd_rand random(1);
  u32 refused = 0;
  for (u32 round = 0; round < 3000; ++round) {
    ProgramData data = sound.data();
    const RowId id = random() % data.rows.size();
    const u32 column = random() % 4;
    if (column == 0) data.rows.ops[id] = static_cast<Op>(random() % (op_table().size() + 1));
    if (column == 1) data.rows.types[id] = static_cast<Type>(random() % 16);
    if (column == 2) data.rows.operands[random() % 3][id] = random() % (id + 3) - 1;
    if (column == 3) data.rows.immediates[id] = random() % 24;
    refused += error_of([&] { validate(Program(data)); }) ? 1 : 0;
  }
  EXPECT_GT(refused, 2000U);
}

}  // namespace
}  // namespace lockstep::testing
