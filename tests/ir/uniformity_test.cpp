#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "backends/reference/interpreter.h"
#include "ir/refusal.h"

namespace lockstep::testing {
namespace {

/// The widest scope whose barrier may stand at each `@` of a kernel's body.
std::string widest_scope(const std::string& body) {
  const auto accepts = [&](std::string_view barrier) {
    std::string source = fmt::format(R"(
      const TABLE: u32[2] = [1, 2];
      fn then_leave(c: bool) {{ @ if c {{ return; }} }}
      fn leave_first(c: bool) {{ if c {{ return; }} @ }}
      fn pick(c: bool) -> u32 {{ if c {{ return 1; }} return 2; }}
      fn search(c: bool) {{ for i in 0..4 {{ @ for j in 0..4 {{ if c {{ return; }} }} }} }}
      fn meets() -> bool {{ @ return true; }}
      kernel k(n: u32, a: inout u32[], bytes: in u8[]) workgroup(64, 2) {{
        shared s: u32[4];
        var own: u32[4];
        var x = 0;
        var y = 0;
        {}
      }})",
                                     body);
    for (std::size_t at = 0; (at = source.find('@')) != source.npos;) source.replace(at, 1, barrier);
    const std::string verdict = verdict_on(source);
    EXPECT_TRUE(verdict == "valid" || verdict == "V010") << verdict << " for " << body;
    return verdict == "valid";
  };
  if (!accepts("barrier();")) return accepts("grid_barrier();") ? "contradiction" : "none";
  return accepts("grid_barrier();") ? "grid" : "workgroup";
}

TEST(Uniformity, OfValues) {
  const std::map<std::string, std::vector<std::string>> values = {
      {"grid",
       {"n", "len(a)", "groups.y", "a[n]", "a[a[0]]", "TABLE[n]", "load<u32>(bytes, n)", "len(own)",
        "pick(n > 1)", "u32(f32(n) * 0.5)", "select(n > 1, a[0], 2)", "u32(n > 1 && a[0] > 1)"}},
      {"workgroup", {"wid.x", "wid.z", "s[n]", "s[wid.x]", "a[wid.y]", "a[s[0]]", "pick(wid.x > 1)"}},
      {"none",
       {"gid.x",
        "gid.y",
        "lid.x",
        "lid.y",
        "lane",
        "a[lid.x]",
        "s[lid.y]",
        "TABLE[lane]",
        "own[0]",
        "atomic_load(a[0])",
        "atomic_add(s[0], 0)",
        "ballot(n > 1)",
        "subgroup_add(n)",
        "shuffle(n, 0)",
        "select(lane > 1, n, 2)",
        "pick(lid.x > 1)",
        "u32(n > 1 && lane > 1)",
        "lid.x / 32",
        "gid.x >> 5",
        "u32(lid.x < 32)",
        "lid.x % 64",
        "u32(f32(lid.x))",
        "u32(bool(lid.x))",
        "lid.x * n"}},
  };
  for (const auto& [scope, expressions] : values) {
    for (const std::string& value : expressions) {
      EXPECT_EQ(widest_scope("if " + value + " == 1 { @ }"), scope) << value;
      EXPECT_EQ(widest_scope("for i in 0.." + value + " { @ }"), scope) << value;
    }
  }
}

// Each holds a condition `?`, which is tried at all three scopes.
TEST(Uniformity, FollowsTheCondition) {
  const std::vector<std::string> as_the_condition = {
      "if ? { } else { @ }",
      "if ? { @ } else { @ }",
      "if ? { } else if n > 1 { @ }",
      "while ? { @ }",
      "while true { @ if ? { break; } }",
      "for i in 0..n { @ if ? { break; } }",
      "for i in 0..n { if ? { break; } @ }",
      "for i in 0..n { if ? { continue; } @ }",
      "for i in 0..n { if n > 1 { if ? { continue; } } @ }",
      "for i in 0..n { @ if ? { continue; } if n > 1 { break; } }",
      "for i in 0..n { for j in 0..n { @ } if ? { break; } }",
      "if ? { x = 1; } if x == 1 { @ }",
      "if ? { x = 1; } else { x = 2; } if x == 1 { @ }",
      "while x < n { x += 1; if ? { break; } } if x == 1 { @ }",
      "for i in 0..n { if ? { continue; } x += 1; } if x == 1 { @ }",
      "for i in 0..n { if x == 1 { @ } x = y; y = u32(?); }",
      "for i in 0..n { for j in 0..n { if y == 1 { @ } } y = x; if ? { x = 1; } }",
      "while x < n { @ if ? { x += 1; continue; } x += 2; }",
      "if ? { x = 1; } if a[x] == 1 { @ }",
      "leave_first(?);",
      "search(?);",
      "let met = ? && meets();",
      "let met = ? || meets();",
  };
  const std::vector<std::string> always_uniform = {
      "if ? { x = 1; } @",
      "if ? { return; } @",
      "if ? { trap(\"no\"); } @",
      "for i in 0..n { if ? { return; } @ }",
      "for i in 0..n { @ if ? { continue; } x += 1; }",
      "for i in 0..n { if ? { break; } } @",
      "for i in 0..n { for j in 0..n { if ? { break; } } @ }",
      "for i in 0..n { if n > 1 { if ? { continue; } } else { @ } }",
      "while x < n { @ x += 1; if ? { continue; } y += 1; }",
      "x = u32(?); x = n; if x == 1 { @ }",
      "if x == 0 { @ } x = u32(?);",
      "if ? { x = 1; return; } if x == n { @ }",
      "while ? { x += 1; return; } if x == n { @ }",
      "for i in 0..n { var t = n; if t == i { @ } t = u32(?); }",
      "then_leave(?); @",
      "for i in 0..n { then_leave(?); }",
      "x = pick(?); @",
      "let met = meets() && ?;",
  };
  for (const auto& [condition, scope] : std::map<std::string, std::string>{
           {"a[n] == 3", "grid"}, {"wid.x == 3", "workgroup"}, {"lid.x == 3", "none"}}) {
    const auto with_condition = [&](std::string body) { return body.replace(body.find('?'), 1, condition); };
    for (const std::string& body : as_the_condition)
      EXPECT_EQ(widest_scope(with_condition(body)), scope) << with_condition(body);
    for (const std::string& body : always_uniform)
      EXPECT_EQ(widest_scope(with_condition(body)), "grid") << with_condition(body);
  }
}

// The chains run against the order of the rows, where a pass over the program for each link would be
// quadratic.
TEST(Uniformity, FollowsLongChains) {
  constexpr u32 links = 2000;
  for (const char* link :
       {"x{0} = x{1};", "if x{1} == 1 {{ x{0} = 1; }}", "while x{0} < x{1} {{ x{0} += 1; }}"}) {
    std::string variables;
    std::string chain;
    for (u32 i = 0; i <= links; ++i) variables += fmt::format("var x{} = n;", i);
    for (u32 i = 0; i < links; ++i) chain += fmt::format(fmt::runtime(link), i, i + 1);
    EXPECT_EQ(widest_scope(fmt::format("{} for i in 0..n {{ if x0 == 1 {{ @ }} {} x{} = wid.x; }}", variables,
                                       chain, links)),
              "workgroup")
        << link;
  }
}

/// Random control flow with barriers anywhere. Every loop ends, and nothing is written.
class RandomKernel {
 public:
  explicit RandomKernel(u32 seed) : random_(seed) {}

  std::string source() {
    const std::string function = block(2, false);
    may_call_ = true;
    const std::string body = block(3, false);
    constexpr std::array workgroups = {"64", "48", "8, 8", "32, 2", "1, 40"};
    return fmt::format(
        "fn f(p: u32, q: u32) -> u32 {{ var x = p; var y = q; var z = 0;\n{}return y; }}\n"
        "kernel k() workgroup({}) {{ var x = 0; var y = 1; var z = 2;\n{}barrier(); grid_barrier(); }}",
        function, one_of(workgroups), body);
  }

 private:
  template <class Array>
  std::string one_of(const Array& choices) {
    return choices[random_() % choices.size()];
  }

  std::string variable() { return one_of(std::array{"x", "y", "z"}); }

  std::string value(u32 depth = 2) {
    const u32 choice = random_() % 16;
    if (depth == 0 || choice < 8) {
      if (choice % 8 < 4) return variable();
      if (choice % 8 < 7) return one_of(std::array{"0", "1", "2", "groups.x", "32", "64"});
      return one_of(std::array{"lid.x", "gid.x", "wid.x", "lid.y", "lane", "subgroup_add(1)"});
    }
    const std::string left = value(depth - 1);
    const std::string right = value(depth - 1);
    if (choice == 8) return fmt::format("select({}, {}, {})", condition(), left, right);
    if (choice == 9 && may_call_) return fmt::format("f({}, {})", left, right);
    return fmt::format("wrapping({} {} {})", left,
                       one_of(std::array{"+", "-", "*", "/", "%", "&", "|", ">>", "<<"}), right);
  }

  std::string condition() {
    const std::string left = value(1);
    const std::string comparison = one_of(std::array{"<", ">=", "==", "% 2 =="});
    return fmt::format("{} {} {}", left, comparison, value(0));
  }

  std::string block(u32 depth, bool in_loop) {
    std::string text;
    for (u32 left = 1 + random_() % 3; left > 0; --left) text += statement(depth, in_loop) + "\n";
    return text;
  }

  std::string statement(u32 depth, bool in_loop) {
    const u32 choice = random_() % (depth == 0 ? 9 : 16);
    if (choice < 2) return one_of(std::array{"barrier();", "barrier();", "grid_barrier();"});
    if (choice < 6) {
      const std::string target = variable();
      return fmt::format("{} = {};", target, value());
    }
    if (choice < 9) {
      std::string jump = may_call_ ? "return;" : "return x;";
      if (in_loop && choice != 6) jump = one_of(std::array{"break;", "continue;"});
      return random_() % 4 == 0 && in_loop ? jump : fmt::format("if {} {{ {} }}", condition(), jump);
    }
    const std::string body = block(depth - 1, in_loop || choice >= 13);
    const std::string test = condition();
    if (choice < 11) return fmt::format("if {} {{\n{}}}", test, body);
    if (choice < 13)
      return fmt::format("if {} {{\n{}}} else {{\n{}}}", test, body, block(depth - 1, in_loop));
    const u32 id = ++loops_;
    if (choice == 13) return fmt::format("for i{} in 0..{} % 4 {{\n{}}}", id, value(), body);
    if (choice == 14) return fmt::format("for i{0} in 0..3 {{ z += i{0};\n{1}}}", id, body);
    return fmt::format("var n{0} = 0; while n{0} < 3 && {1} {{ n{0} += 1;\n{2}}}", id, test, body);
  }

  std::minstd_rand random_;
  bool may_call_ = false;
  u32 loops_ = 0;
};

/// The barriers that each invocation met. As every kernel ends with one of each kind, the lists of a scope
/// are all starts of the longest if, and only if, nobody skipped a barrier other than by ending.
class BarrierLog : public reference::Observer {
 public:
  explicit BarrierLog(const Program& program) : program_(program) {}

  void barrier(const reference::Event& event) override {
    const bool is_grid = program_.row(event.row).op == Op::GridBarrier;
    // Counting a team's barriers shows lanes that meet the same row in different passes.
    const u32 serial = serials_[{is_grid, event.group, event.first}]++;
    reference::for_each_lane(event.lanes, [&](u32 lane) {
      lists_[is_grid ? ~u64{0} : event.group][{event.group, event.first + lane}].emplace_back(event.row,
                                                                                              serial);
    });
  }

  bool all_agree() const {
    for (const auto& [scope, lists] : lists_) {
      List longest;
      for (const auto& [invocation, list] : lists) {
        if (!std::equal(list.begin(), list.begin() + std::min(list.size(), longest.size()), longest.begin()))
          return false;
        if (list.size() > longest.size()) longest = list;
      }
    }
    return true;
  }

 private:
  using List = std::vector<std::pair<RowId, u32>>;

  const Program& program_;
  std::map<std::tuple<bool, u64, u32>, u32> serials_;
  std::map<u64, std::map<std::pair<u64, u32>, List>> lists_;
};

bool barriers_agree(const Program& program) {
  BarrierLog log(program);
  reference::interpret({reference::Code(program), {}, {2, 1, 1}, 10'000'000}, {}, &log);
  return log.all_agree();
}

TEST(Uniformity, WhatIsAcceptedNeverDiverges) {
  ASSERT_FALSE(barriers_agree(parse("kernel k() { if lid.x < 32 { barrier(); } barrier(); }")));
  ASSERT_FALSE(barriers_agree(parse("kernel k() { for i in 0..2 { if i == lane % 2 { barrier(); } } }")));
  const char* const more = std::getenv("LOCKSTEP_TEST_ROUNDS");
  const u32 rounds = more != nullptr ? std::stoul(more) : 1000;
  u32 accepted = 0;
  for (u32 seed = 1; seed <= rounds; ++seed) {
    const std::string source = RandomKernel(seed * 7919).source();
    const Program program = parse(source);
    if (error_of([&] { validate(program); })) continue;
    ++accepted;
    ASSERT_TRUE(barriers_agree(program)) << source;
  }
  EXPECT_GT(accepted, rounds / 4);
  EXPECT_LT(accepted, rounds);
}

}  // namespace
}  // namespace lockstep::testing
