// The verifier accepts the code of each stage, and names the rule once a row of it is broken.
#include "lower/verify.h"

#include <gmock/gmock.h>
#include <lockstep/text.h>

#include <algorithm>

#include "backends/llvm/target.h"
#include "lower/bounds.h"
#include "lower/pass_log.h"
#include "lower/predicate.h"
#include "lower/regions.h"
#include "lower/unrolling.h"

namespace lockstep::lower {
namespace {

using ::testing::HasSubstr;

Source source() {
  return Source(parse(R"(kernel k(a: in u32[], out: out u32[len(a)], n: u32) workgroup(64) {
    var x = a[gid.x];
    for i in 0..n { x = x * 3 + i; }
    if x % 2 == 0 { x += a[x]; }
    if x == 7 { trap("seven"); }
    barrier();
    out[gid.x] = x;
  })")
                    .data());
}

Ssa ssa() { return to_ssa(source()); }

Predicated predicated() {
  const Ssa code = ssa();
  return predicate(code, shapes_in_vector(code, subgroup_size), Predication::Everywhere);
}

Regions<Ssa> regions() {
  Regions<Ssa> all = cut_into_regions(ssa());
  for (Region<Ssa>& region : all.regions) region.width = 8;
  return all;
}

RowId first(const ProgramData& program, Op op) {
  const auto found = std::ranges::find(program.rows.ops, op);
  if (found == program.rows.ops.end()) throw std::logic_error("the test's program has no such row");
  return found - program.rows.ops.begin();
}

RowId last(const ProgramData& program) { return program.rows.size() - 1; }

template <class Stage, class Damage>
void expect_fault(Stage stage, const std::string& fault, const Damage& damage) {
  ASSERT_EQ(find_fault(stage), std::nullopt);
  damage(stage);
  EXPECT_THAT(find_fault(stage).value_or("no fault"), HasSubstr(fault));
}

TEST(Verifier, ChecksTypesScopesAndNestingInEveryStage) {
  const auto expect_everywhere = [](const std::string& fault, const auto& damage) {
    expect_fault(source(), fault, damage);
    expect_fault(ssa(), fault, damage);
    expect_fault(predicated(), fault, [&](Predicated& code) { damage(code.program); });
    expect_fault(regions(), fault, [&](Regions<Ssa>& all) { damage(all.regions[0].code); });
  };
  expect_everywhere("no earlier value",
                    [](ProgramData& p) { p.rows.operands[0][first(p, Op::Mul)] = last(p); });
  expect_everywhere("wrong result type", [](ProgramData& p) { p.rows.types[first(p, Op::Mul)] = Type::F32; });
  expect_everywhere("out of range", [](ProgramData& p) { p.rows.immediates[first(p, Op::Load)] = 1000; });
  expect_everywhere("has ended", [](ProgramData& p) { p.append(Op::Neg, {first(p, Op::Mul)}); });
  expect_everywhere("never ends", [](ProgramData& p) { p.append(Op::Loop); });
  expect_everywhere("outside any loop", [](ProgramData& p) { p.append(Op::Break); });
  expect_everywhere("depths", [](ProgramData& p) { ++p.rows.depths[0]; });
}

TEST(Verifier, KeepsLoweredRowsOutOfTheSource) {
  expect_fault(source(), "out of range", [](Source& s) { s.append(Op::LocalId, {}, linear_axis); });
  expect_fault(source(), "later stage",
               [](Source& s) { s.rows.marks[first(s, Op::Load)] = mark::in_bounds; });
  expect_fault(source(), "outside the block", [](Source& s) { s.rows.ops[first(s, Op::Declare)] = Op::Set; });
}

TEST(Verifier, KeepsEachLoweredOpToItsStages) {
  const auto vote = [](ProgramData& p) { p.append(Op::Vote, {p.append_constant(Type::Bool, 1)}); };
  expect_fault(source(), "another stage", vote);
  expect_fault(ssa(), "another stage", vote);
  expect_fault(predicated(), "another stage", [](Predicated& code) { code.program.append(Op::CallRegion); });
  expect_fault(regions(), "belongs in a region", [](Regions<Ssa>& all) { all.skeleton.append(Op::Barrier); });
}

TEST(Validator, RefusesEveryLoweredOp) {
  ASSERT_GT(ops_of_all_stages().size(), op_table().size());
  for (const OpInfo& op : ops_of_all_stages().subspan(op_table().size())) {
    ProgramData data = source();
    const RowId operand = data.append_constant(op.types.contains(Type::Bool) ? Type::Bool : Type::U32, 1);
    Row row{op.op, type_of_letter(op.result, data.rows.types[operand])};
    std::fill_n(row.operands.begin(), op.operands.size(), operand);
    data.rows.append(row);
    EXPECT_THAT([&] { validate(Program(data)); }, ::testing::ThrowsMessage<Error>(HasSubstr("no known op")))
        << op.name;
  }
}

TEST(Verifier, ChecksTheRulesOfSsaForm) {
  EXPECT_THAT(find_fault(Ssa(source())).value_or(""), HasSubstr("is a `for`"));
  const auto phi = [](const Ssa& s) { return s.rows[first(s, Op::Get)].symbol(); };
  expect_fault(ssa(), "read again", [&](Ssa& s) { s.append(Op::Get, {}, phi(s)); });
  expect_fault(ssa(), "set after its range", [&](Ssa& s) { s.append(Op::Set, {0}, phi(s)); });
  expect_fault(ssa(), "stands neither", [](Ssa& s) {
    const RowId stray = s.append(Op::Get, {}, s.add_symbol({.type = Type::U32}));
    s.rows.marks[stray] = mark::merge;
  });
  expect_fault(ssa(), "without an edge",
               [](Ssa& s) { s.rows.immediates[first(s, Op::Get)] = s.add_symbol({.type = Type::U32}); });
  expect_fault(ssa(), "no `return` follows", [](Ssa& s) { s.append(Op::Trap); });
  expect_fault(ssa(), "block goes on", [](Ssa& s) { s.rows.ops[first(s, Op::Barrier)] = Op::Return; });
  expect_fault(ssa(), "is no access", [](Ssa& s) { s.rows.marks[0] = mark::in_bounds; });
  expect_fault(ssa(), "is no loop", [](Ssa& s) { s.rows.marks[0] = mark::unrolled; });
  expect_fault(ssa(), "out of range", [](Ssa& s) { s.append(Op::Ballot, {first(s, Op::Eq)}, 1); });
}

TEST(Verifier, ChecksGuards) {
  const auto guard_store = [](Op op) {
    return [op](Predicated& code) { code.guards[first(code.program, Op::Store)] = first(code.program, op); };
  };
  expect_fault(predicated(), "no earlier `bool`", guard_store(Op::GlobalId));
  expect_fault(predicated(), "block that has ended", guard_store(Op::Ge));
  expect_fault(predicated(), "does not touch memory",
               [](Predicated& c) { c.guards[first(c.program, Op::Mul)] = 0; });
  expect_fault(predicated(), "guards are not one for each row", [](Predicated& c) { c.guards.pop_back(); });
}

TEST(Verifier, ChecksRegionsAndTheirSkeleton) {
  using All = Regions<Ssa>;
  expect_fault(regions(), "in region 1, row", [](All& all) { all.regions[1].code.append(Op::Barrier); });
  expect_fault(regions(), "belongs in a region", [](All& all) { all.skeleton.append(Op::GlobalId); });
  expect_fault(regions(), "does not call the next", [](All& all) { all.skeleton.append(Op::CallRegion); });
  expect_fault(regions(), "calls are not one for each", [](All& all) { all.regions.pop_back(); });
  expect_fault(regions(), "differs from its origin", [](All& all) { all.regions[0].origin[0] = 1; });
  expect_fault(regions(), "width", [](All& all) { all.regions[0].width = 12; });
  expect_fault(regions(), "before a grid barrier", [](All& all) {
    const RowId early = all.skeleton.append_constant(Type::U32, 1);
    all.skeleton.append(Op::GridBarrier);
    all.skeleton.append(Op::Neg, {early});
  });
  expect_fault(predicate_regions(regions()), "differs between the lanes", [](Regions<Predicated>& all) {
    Predicated& code = all.regions[0].code;
    code.shapes[code.program.rows.operands[0][first(code.program, Op::If)]] = {};
  });
}

TEST(Verifier, IsOnInTestsAndNamesThePass) {
  const auto expect_refusal = [](const auto& stage, const std::string& fault) {
    EXPECT_THAT(
        [&] { PassLog().after("shuffle-rows", stage); },
        ::testing::ThrowsMessage<InternalError>(HasSubstr("after the pass `shuffle-rows`: " + fault)));
  };
  Ssa broken = ssa();
  broken.rows.types[first(broken, Op::Mul)] = Type::F32;
  expect_refusal(broken, "row " + std::to_string(first(broken, Op::Mul)) + " is not valid");

  codegen::Ir without_return;
  without_return.open_function("f", nullptr, {});
  expect_refusal(without_return, "Basic Block in function 'f' does not have terminator");
}

}  // namespace
}  // namespace lockstep::lower
