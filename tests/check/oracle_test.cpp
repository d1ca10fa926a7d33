// The race finder forgets most of what it sees. Here it must agree with a finder that forgets nothing.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <lockstep/text.h>

#include <random>
#include <set>

#include "conform/checker/races.h"

namespace lockstep {
namespace {

constexpr u32 group_size = 35;  // A whole subgroup and a short one.
constexpr u32 groups = 2;
constexpr u32 invocations = group_size * groups;

using LinePairs = std::set<std::pair<u32, u32>>;

/// A vector clock for each invocation, and each access held against all earlier ones.
class Oracle : public reference::Observer {
 public:
  explicit Oracle(const Program& program) : program_(program) {
    for (u32 i = 0; i < invocations; ++i) clocks_[i][i] = 1;
  }

  void begin_grid_phase() override {
    join([](u32) { return true; });
  }
  void begin_workgroup() override { waiting_group_.reset(); }
  void begin_workgroup_phase() override {
    if (waiting_group_) join([&](u32 i) { return i / group_size == *waiting_group_; });
  }

  void barrier(const reference::Event& event) override {
    if (program_.row(event.row).op == Op::Barrier) waiting_group_ = event.group;
    if (program_.row(event.row).op != Op::SubgroupBarrier) return;
    join([&](u32 i) {
      const u32 lane = i - event.group * group_size - event.first;
      return lane < subgroup_size && ((event.lanes >> lane) & 1) != 0;
    });
  }

  void access(const reference::Event& event) override {
    const Row row = program_.row(event.row);
    const bool is_shared = program_.symbols()[row.symbol()].kind == SymbolKind::Shared;
    reference::for_each_lane(event.lanes, [&](u32 lane) {
      const u32 who = event.group * group_size + event.first + lane;
      const Access now{row.op, program_.position(event.row).line, who, clocks_[who][who], event.values[lane]};
      std::vector<Access>& earlier = history_[{is_shared ? event.group : groups, event.indices[lane]}];
      for (const Access& old : earlier) {
        if (old.time > clocks_[who][old.who] && conflict(old, now))
          races.insert(std::minmax(old.line, now.line));
      }
      earlier.push_back(now);
    });
  }

  LinePairs races;

 private:
  struct Access {
    Op op;
    u32 line;
    u32 who;
    u32 time;
    u64 value;
  };
  using Clock = std::array<u32, invocations>;

  static bool conflict(const Access& a, const Access& b) {
    const auto is_atomic = [](Op op) { return info(op).group == OpGroup::Atomic; };
    const auto is_store = [](Op op) { return op == Op::Store || op == Op::AtomicStore; };
    return (writes_memory(a.op) || writes_memory(b.op)) && !(is_atomic(a.op) && is_atomic(b.op)) &&
           !(is_store(a.op) && is_store(b.op) && a.value == b.value);
  }

  void join(const std::function<bool(u32)>& takes_part) {
    Clock all{};
    for (u32 i = 0; i < invocations; ++i) {
      if (!takes_part(i)) continue;
      for (u32 j = 0; j < invocations; ++j) all[j] = std::max(all[j], clocks_[i][j]);
    }
    for (u32 i = 0; i < invocations; ++i) {
      if (!takes_part(i)) continue;
      clocks_[i] = all;
      ++clocks_[i][i];
    }
  }

  const Program& program_;
  std::array<Clock, invocations> clocks_{};
  std::optional<u64> waiting_group_;
  std::map<std::pair<u64, u64>, std::vector<Access>> history_;
};

/// A loop of a few accesses and barriers, one to a line, each run by a few invocations.
std::string random_kernel(u32 seed) {
  std::minstd_rand random(seed);
  const auto one_of = [&](std::initializer_list<const char*> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const char* const array = one_of({"a", "s"});
  std::string body;
  for (u32 left = 2 + random() % 5; left > 0; --left) {
    if (random() % 5 < 2) {
      body += one_of({"barrier();", "grid_barrier();", "if i == 1 { barrier(); }", "subgroup_barrier();",
                      "if lane < 2 { subgroup_barrier(); }",
                      "if lane == i || lane == i + 1 { subgroup_barrier(); }",
                      "if lane != 0 { subgroup_barrier(); }", "if lid.x == i { return; }"});
    } else {
      const char* const who =
          one_of({"gid.x == 0", "gid.x == 1", "gid.x == i", "gid.x < 2", "gid.x == 3 - i", "gid.x == 33",
                  "gid.x == 36", "lid.x == 0", "gid.x == 16 * i", "gid.x < 3 && i == 3"});
      const char* const index = one_of({"0", "0", "0", "i % 2", "lane % 2"});
      const char* const value = one_of({"1", "1", "i", "i / 2", "lane"});
      const char* const form =
          one_of({"{0}[{1}] = {2}", "{0}[{1}] = {2}", "let v = {0}[{1}]", "atomic_add({0}[{1}], 1)",
                  "atomic_store({0}[{1}], {2})", "atomic_load({0}[{1}])"});
      body += fmt::format("if {} {{ {}; }}", who, fmt::format(fmt::runtime(form), array, index, value));
    }
    body += "\n";
  }
  return fmt::format("kernel k(a: inout u32[]) workgroup({}) {{ shared s: u32[2]; for i in 0..4 {{\n{}}} }}",
                     group_size, body);
}

TEST(Races, AgreeWithVectorClocks) {
  const char* const more = std::getenv("LOCKSTEP_TEST_ROUNDS");
  const u32 rounds = more != nullptr ? std::stoul(more) : 1000;
  u32 racy = 0;
  for (u32 seed = 1; seed <= rounds; ++seed) {
    const std::string source = random_kernel(seed * 7919);
    const Program program = parse(source);
    const reference::Code code(program);
    std::array<std::byte, 8> buffer{};
    const reference::Bound bound{buffer.data(), 2};
    const reference::Job job{code, {&bound, 1}, {groups, 1, 1}, 1'000'000};

    Oracle oracle(program);
    checker::RaceFinder finder(job);
    reference::interpret(job, {}, &oracle);
    reference::interpret(job, {}, &finder);
    LinePairs found;
    for (const checker::Race& race : finder.races())
      found.insert(
          std::minmax(program.position(race.first.row).line, program.position(race.second.row).line));
    ASSERT_EQ(found, oracle.races) << source;
    racy += found.empty() ? 0 : 1;
  }
  EXPECT_GT(racy, rounds / 4);
  EXPECT_LT(racy, rounds - rounds / 8);
}

}  // namespace
}  // namespace lockstep
