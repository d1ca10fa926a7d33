// What each pass does to small kernels, and at the limits, on every device.
#include <fmt/core.h>
#include <lockstep/optimizer.h>
#include <lockstep/text.h>

#include "helpers/devices.h"
#include "ir/evaluate.h"
#include "ir/fingerprint.h"
#include "ir/validate.h"
#include "optimizer/samples.h"

namespace lockstep::testing {
namespace {

using enum Pass;

Program kernel_of(std::string_view body) {
  return parse(fmt::format(
      "kernel k(x: u32, y: u32, f: f32, a: in u32[], c: inout u32[], g: inout f32[]) {{\n{}\n}}", body));
}

class OptimizerPasses : public DeviceTest {
 protected:
  static Optimizer& optimizer() {
    static std::map<std::string, Optimizer> optimizers;
    return optimizers.try_emplace(GetParam(), device()).first->second;
  }
};
LOCKSTEP_ON_EVERY_DEVICE(OptimizerPasses);

struct Example {
  Passes passes;
  std::string_view before;
  std::string_view after = before;
};

constexpr Passes all = Passes::all();

// clang-format off
const std::vector<Example> examples = {
  {{Canonicalize}, "c[0] = u32(f); c[1] = 1 + x; c[2] = 5 - y;", "c[0] = u32(f); c[1] = x + 1; c[2] = 5 - y;"},
  {{Canonicalize}, "atomic_add(c[0], 1); c[1] = 1 + x; c[2] = 5 - y;", "atomic_add(c[0], 1); c[1] = x + 1; c[2] = 5 - y;"},
  {{Canonicalize}, "c[0] = x + y; c[1] = y + x;", "c[0] = x + y; let v = y; c[1] = x + v;"},
  {{Canonicalize}, "c[0] = 2 + 3; c[1] = x * 1; let unused = a[0];"},
  {all, "c[1] = atomic_add(c[0], 1) + atomic_load(c[0]);"},
  {all, "c[1] = atomic_load(c[0]) + atomic_load(c[0]);"},

  {{Fold}, "c[0] = (2 + 3) * 4 + x * 1;", "c[0] = 20 + x * 1;"},
  {{Fold}, "var v = 0; v = 1; c[0] = v + 1;", "var v = 0; v = 1; c[0] = 2;"},
  {all, "var v = 0; v = 1; c[0] = v;", "c[0] = 1;"},
  {all, "shared s: u32[7]; c[0] = len(s) + len(a);", "c[0] = len(a) + 7;"},
  {all, "var v = 3; if x == 0 { c[0] = v; v = 4; c[1] = v; } c[2] = v;",
        "var v = 3; if x == 0 { c[0] = 3; v = 4; c[1] = 4; } c[2] = v;"},
  {all, "var v = 3; var w = 5; for i in 0..x { c[v] = w; v = i; }", "var v = 3; for i in 0..x { c[v] = 5; v = i; }"},

  {{Simplify}, "c[0] = x * 8 + (y - y);", "let v = x << 3; let w = y; let u = y; c[0] = v;"},
  {all, "c[0] = (x + 1) + 2 + 0xFFFFFFFD;", "c[0] = x;"},
  {all, "c[0] = u32(i32(x) / 4) + y / 4;", "c[0] = u32(i32(x) / 4) + (y >> 2);"},
  {all, "let v = f; c[0] = u32(v == v); g[0] = v - v; g[1] = v * 0.0; g[2] = v + 0.0;"},
  {all, "if 1 < 2 { c[0] = 1; } else { c[0] = 2; } if false { c[1] = 1; } else { c[1] = 2; }", "c[0] = 1; c[1] = 2;"},
  {all, "var v = 0; if true { v = 1; } if v == 0 { v = 2; } if v == 1 { c[0] = v; }", "c[0] = 1;"},
  {all, "for i in 4..4 { c[i] = 1; } for i in x..x { c[i] = 1; } for i in i32(1)..-1 { c[0] = 1; }", ""},
  {all, "for i in -1..1 { c[0] = 1; }"},
  {all, "while false { c[0] = 1; } if true { return; } c[1] = 1;", "return;"},
  {all, "var v = 1; for i in 0..x { c[i] = v; if false { v = 2; } }", "for i in 0..x { c[i] = 1; }"},

  {all, "c[0] = a[0] + a[1]; c[1] = a[1] + a[0];", "let v = a[0] + a[1]; c[0] = v; c[1] = v;"},
  {{Number}, "c[0] = x + y; c[1] = y + x;", "let v = x + y; c[0] = v; c[1] = v;"},
  {all, "let v = c[0]; c[x] = 1; c[1] = v + c[0];"},
  {all, "let v = c[0]; atomic_add(c[x], 1); c[1] = v + c[0];"},
  {all, "let v = c[0]; barrier(); c[1] = v + c[0];"},
  {all, "let v = c[0]; subgroup_barrier(); c[1] = v + c[0];"},
  {all, "let v = c[0]; grid_barrier(); c[1] = v + c[0];"},
  {all, "let v = c[0]; for i in 0..x { c[i] = v + c[0]; }"},
  {all, "shared s: u32[4]; let v = s[0]; for i in 0..x { c[i] = v + s[0]; barrier(); }"},
  {all, "let v = c[0]; for i in 0..x { g[i] = f32(c[0]); } c[1] = v;", "let v = c[0]; for i in 0..x { g[i] = f32(v); } c[1] = v;"},
  {all, "if f < 1.0 { c[0] = x * 3; } else { c[1] = x * 3; } c[2] = x * 3;"},
  {all, "if f < 1.0 { c[0] = x * 3; c[1] = x * 3; } c[2] = x * 3; if y == 0 { c[3] = x * 3; }",
        "if f < 1.0 { let v = x * 3; c[0] = v; c[1] = v; } let w = x * 3; c[2] = w; if y == 0 { c[3] = w; }"},
  {all, "let v = lane; let s = subgroup_add(v); if v < 3 { c[v] = s + subgroup_add(v); }"},
  {all, "var v = x; if y == 0 { v = 1; } c[0] = v; c[1] = v;", "var v = x; if y == 0 { v = 1; } let w = v; c[0] = w; c[1] = w;"},

  {{Dead}, "let v = a[x] * 3; let w = atomic_add(c[0], 1);", "atomic_add(c[0], 1);"},
  {{Dead}, "var v = x; var t: u32[4]; for i in 0..y { v += i; t[i] = v; if v > 9 { break; } }", ""},
  {{Dead}, "var t: u32[4]; t[x] = 1; c[0] = t[y];"},
  {{Dead}, "if x == 0 { c[0] = 1; } else { let v = y; }", "if x == 0 { c[0] = 1; }"},
  {{Dead}, "var v = x; while v != 1 { v = v * 3; }"},
  {{Dead}, "var v = 0; v = x; v = y; c[0] = v;", "var v = 0; v = y; c[0] = v;"},
  {{Dead}, "var v = 0; for i in 0..x { v = 1; if a[i] == 0 { break; } v = 2; } c[0] = v;"},
  {{Dead}, "if x == 0 { trap(\"zero\"); } let v = ballot(y == 0);", "if x == 0 { trap(\"zero\"); }"},
  {all, ""},
};
// clang-format on

TEST_P(OptimizerPasses, GiveTheExpectedKernel) {
  for (const auto& [passes, before, after] : examples) {
    const Program result = optimizer().run(kernel_of(before), passes).program;
    EXPECT_TRUE(same_program(result, kernel_of(after))) << before << "\nbecame\n" << print(result);
    EXPECT_TRUE(have_same_rows(optimizer().run(result, passes).program, result)) << before;
  }
}

TEST_P(OptimizerPasses, FoldEveryOpAtEveryType) {
  ProgramData program{.name = "folds", .threads = {.resident = true}};
  std::vector<std::pair<std::string, u64>> expected;
  const auto add_cases = [&](const OpInfo& op, Type type, Type result) {
    for (const std::array<u64, 3>& bits : edge_operands(op.op, type)) {
      Row row{.op = op.op, .type = result};
      for (std::size_t i = 0; i < op.operands.size(); ++i)
        row.operands[i] = program.append_constant(type_of_letter(op.operands[i], type), bits[i]);
      program.append(Op::Declare, {program.rows.append(row)}, program.add_symbol({.type = result}));
      expected.emplace_back(
          fmt::format("{} {} {:x} {:x} {:x}", op.name, name_of(type), bits[0], bits[1], bits[2]),
          evaluate(op.op, type, result, bits[0], bits[1], bits[2]));
    }
  };
  for (const OpInfo& op : op_table()) {
    if (op.group != OpGroup::Arithmetic) continue;
    for (const Type type : types_in(op.types)) {
      if (op.result != 'R') add_cases(op, type, type_of_letter(op.result, type));
      for (const Type result : types_in(op.result == 'R' ? op.types : TypeSet{})) {
        if (op.op == Op::Convert || size_of(result) == size_of(type)) add_cases(op, type, result);
      }
    }
  }

  const Program folded = optimizer().run(Program(program), {Fold}).program;
  ASSERT_EQ(folded.row_count(), 2 * expected.size());
  for (u32 i = 0; i < expected.size(); ++i)
    EXPECT_EQ(folded.data().constant(2 * i), expected[i].second) << expected[i].first;
}

TEST_P(OptimizerPasses, FoldLoadsFromTablesOfEveryType) {
  std::string source = "kernel k(out: out u64[200]) {\n";
  u32 stores = 0;
  const auto store = [&](const std::string& value) {
    source += fmt::format("out[{}] = {};\n", stores++, value);
  };
  for (const std::string_view type : std::span(type_names).subspan(2)) {
    const bool has_floats = is_float(type_named(type).value());
    source += fmt::format("const T: {0}[] = [min_value<{0}>(), {1}, max_value<{0}>()];\n", type,
                          has_floats ? "nan" : "5");
    for (const u32 index : {0U, 1U, 2U, 3U, ~0U}) {
      store(fmt::format(fmt::runtime(has_floats ? "bitcast<u64>(f64(T[{}]))" : "u64(T[{}])"), index));
      if (!type.ends_with('8')) continue;
      store(fmt::format("load<u64>(T, {})", index));
      store(fmt::format("u64(load<u32>(T, {}))", index));
    }
  }
  const Program written = parse(source + "}");
  const Program folded = optimizer().run(written, {Fold}).program;
  EXPECT_EQ(folded.symbols().size(), 1);
  const Device& interpreter = opened_device("reference");
  EXPECT_EQ(interpreter.load(folded).run().get<u64>("out"), interpreter.load(written).run().get<u64>("out"));
}

TEST_P(OptimizerPasses, KeepPositionsAndCountTheirChanges) {
  const Optimized result =
      optimizer().run(kernel_of("let dead = a[0];\nif 1 + x * 1 == 2 + 3 {\n  trap(\"five\");\n}"));
  const Program& program = result.program;
  for (RowId id = 0; id < program.row_count(); ++id) {
    if (program.row(id).op != Op::End) {
      EXPECT_EQ(program.position(id).line, program.row(id).op == Op::Trap ? 4 : 3);
    }
  }
  EXPECT_EQ(program.trap_error(0).location().line, 4);
  EXPECT_EQ(result.stats.changes, (std::array<u64, 6>{0, 1, 1, 1, 0, 1}));
  EXPECT_EQ(result.stats.rounds, 1);
}

std::string nested(std::string leaf, u32 depth) {
  for (u32 i = 1; i < depth; ++i) leaf += i % 2 == 0 ? " + y" : " - x";
  return leaf;
}

TEST_P(OptimizerPasses, MakeNoExpressionTooDeep) {
  const std::string deep = nested("a[0]", limits::expression_depth - 2);
  for (const std::string& first :
       // NOLINTNEXTLINE(performance-inefficient-string-concatenation)
       {"var v = " + deep + ";", "let v = " + deep + " + 0;", "c[1] = " + deep + "; let v = " + deep + ";"}) {
    const Program result =
        optimizer().run(kernel_of(first + "c[0] = " + nested("v", limits::expression_depth) + ";")).program;
    EXPECT_NO_THROW(validate(result));
  }
}

/// Statements whose expressions are 2 deep, and then one of this depth, with a name at `named_depth`.
Program with_extent(u32 statements, u32 depth, u32 named_depth = 0) {
  ProgramData program{.name = "extent", .threads = {.resident = true}};
  const RowId leaf = program.append(Op::Lane);
  for (u32 i = 1; i < statements; ++i)
    program.rows.marks[program.append(Op::BitNot, {leaf})] = mark::statement;
  RowId value = leaf;
  for (u32 i = 2; i <= depth; ++i) {
    value = program.append(Op::Select, {program.append_constant(Type::Bool, 1), leaf, value});
    if (i == named_depth) program.rows.marks[value] = mark::named;
  }
  program.rows.marks[value] |= mark::statement;
  return Program(program);
}

TEST_P(OptimizerPasses, JudgeTheLimitsAsTheValidatorDoes) {
  constexpr u32 deepest = limits::expression_depth;
  std::vector<std::pair<Program, LimitFlags>> cases = {
      {with_extent(9, deepest), {}},
      {with_extent(9, deepest + 1), {.expression_too_deep = true}},
      {with_extent(9, 2 * deepest - 1, deepest), {}},
      {with_extent(9, 2 * deepest, deepest), {.expression_too_deep = true}},
      {with_extent(limits::statements, 2), {}},
      {with_extent(limits::statements + 1, 2), {.too_many_statements = true}},
  };
  // On a GPU this takes a thousand sweeps over all the rows.
  if (!testing::is_software(device()))
    cases.push_back({with_extent(limits::statements + 1, deepest + 1), {true, true}});
  for (const auto& [program, flags] : cases) {
    EXPECT_EQ(optimizer().check_limits(program), flags);
    const Rows& rows = program.data().rows;
    EXPECT_EQ(flags, (LimitFlags{std::ranges::max(expression_depths(rows)) > deepest,
                                 count_statements(rows) > limits::statements}));
  }
  try {
    optimizer().run(cases[1].first, {Limits});
    ADD_FAILURE() << "a program over the limit was accepted";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), "V033");
  }
}

TEST_P(OptimizerPasses, JudgeTheLimitsOfMalformedRows) {
  ProgramData program{.name = "malformed"};
  program.rows.append({.op = Op::Add, .type = Type::U32, .operands = {0, 1, 77}});
  program.rows.append({.op = static_cast<Op>(200), .type = Type::U32, .operands = {0, 1, no_row}});
  EXPECT_EQ(optimizer().check_limits(Program(program)), LimitFlags{});
  EXPECT_THROW(optimizer().run(Program(program)), Error);
}

}  // namespace
}  // namespace lockstep::testing
