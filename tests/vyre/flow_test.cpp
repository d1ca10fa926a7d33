// Random statements, against a direct reading of Vyre's rules for branches, returns, barriers, subgroups and
// phases. No program has a race, so a workgroup can run each statement for all its invocations at once.
#include <fmt/core.h>
#include <lockstep/lockstep.h>

#include <bit>
#include <random>

#include "encoder.h"
#include "helpers/devices.h"

namespace lockstep::testing {
namespace {

constexpr u32 size = 4;
constexpr u32 groups = 2;
constexpr u32 variables = 3;
constexpr std::array<u32, 5> table = {2, 7, 1, 8, 3};

using Lanes = std::array<u32, size>;
using Mask = u32;

struct Failure : std::exception {};

struct Workgroup {
  u32 id = 0;
  std::span<u32> out;
  Mask running = (1 << size) - 1;
  std::array<Lanes, variables> values{};
  Lanes tile{};
  std::map<u32, Lanes> counters;
  std::map<u32, u32> ways;  ///< Bit 1 if that `If` has been taken, and bit 0 if it has been skipped.
};

struct Expression {
  std::string text;
  bool seems_uniform;  ///< To Vyre's validator.
  std::function<u32(const Workgroup&, u32 lane)> value;
};

struct Statements {
  std::string text;
  std::function<void(Workgroup&, Mask)> run = [](Workgroup&, Mask) {};
  bool holds_barrier = false;
  bool shows_barrier = false;  ///< Not only inside a Region.
};

Lanes values_of(const Expression& expression, const Workgroup& group) {
  Lanes values{};
  for (u32 lane = 0; lane < size; ++lane) values[lane] = expression.value(group, lane);
  return values;
}

template <class Test>
Mask where(Mask among, const Test& test) {
  for (u32 lane = 0; lane < size; ++lane) {
    if ((among >> lane & 1) != 0 && !test(lane)) among &= ~(1U << lane);
  }
  return among;
}

void write(std::span<u32> to, const Lanes& values, Mask lanes) {
  for (u32 lane = 0; lane < size; ++lane) {
    if ((lanes >> lane & 1) != 0) to[lane] = values[lane];
  }
}

class Generator {
 public:
  explicit Generator(u32 seed) : random_(seed), has_subgroup_ops_(seed % 4 < 2) {}

  /// It starts by declaring its variables, as zeros.
  Statements phase() {
    seems_uniform_.fill(true);
    Statements body = list(3, false);
    body.text = fmt::format("(Block {{(Let v0 0) (Let v1 0) (Let v2 0) {}}})", body.text);
    return body;
  }

 private:
  u32 below(u32 bound) { return random_() % bound; }

  Expression variable() {
    const u32 v = below(variables);
    return {fmt::format("v{}", v), seems_uniform_[v],
            [v](auto& group, u32 lane) { return group.values[v][lane]; }};
  }

  Expression leaf() {
    const u32 n = below(4);
    const u32 loop = loops_.empty() ? 0 : loops_.back().first;
    switch (below(10)) {
      case 0: return {"lx", false, [](auto&, u32 lane) { return lane; }};
      case 1: return {"wx", true, [](auto& group, u32) { return group.id; }};
      case 2: return {std::to_string(n), true, [n](auto&, u32) { return n; }};
      case 3:
        return {fmt::format("(Load table (Add wx {}))", n), false,
                [n](auto& group, u32) { return table[group.id + n]; }};
      case 4: {
        if (!has_subgroup_ops_) break;
        const Expression operand = variable();
        return {fmt::format("(SubgroupShuffle {} {})", operand.text, n), false,
                [=](auto& group, u32) { return operand.value(group, n); }};
      }
      case 5:
        if (loop == 0) break;
        return {fmt::format("i{}", loop), loops_.back().second,
                [loop](auto& group, u32 lane) { return group.counters.at(loop)[lane]; }};
      default: break;
    }
    return variable();
  }

  /// Below `bound`.
  Expression expression(u32 bound) {
    const Expression a = leaf();
    const Expression b = leaf();
    const u32 n = below(bound);
    return {fmt::format("(Mod (Add (Add {} {}) {}) {})", a.text, b.text, n, bound),
            a.seems_uniform && b.seems_uniform,
            [=](auto& group, u32 lane) { return (a.value(group, lane) + b.value(group, lane) + n) % bound; }};
  }

  Statements list(u32 depth, bool is_divergent) {
    Statements all;
    for (u32 count = below(3) + depth; count > 0; --count) {
      const Statements next = statement(depth, is_divergent);
      all = {all.text + next.text,
             [first = all.run, second = next.run](Workgroup& group, Mask lanes) {
               first(group, lanes);
               if ((lanes & group.running) != 0) second(group, lanes & group.running);
             },
             all.holds_barrier || next.holds_barrier, all.shows_barrier || next.shows_barrier};
    }
    return all;
  }

  Statements statement(u32 depth, bool is_divergent) {
    const u32 kind = below(depth == 0 ? 6 : 10);
    if (kind >= 6)
      return kind == 6   ? region(depth, is_divergent)
             : kind == 7 ? loop(depth, is_divergent)
                         : branch(depth, is_divergent);
    const Expression value = expression(kind == 0 ? 7 : 97);
    if (kind == 0) {
      return {fmt::format("(If {} {{}} {{(Return)}})", value.text), [=](Workgroup& group, Mask lanes) {
                group.running &= ~where(lanes, [&](u32 lane) { return value.value(group, lane) == 0; });
              }};
    }
    const u32 v = below(variables);
    if (kind == 1 && !is_divergent) return exchange(value);
    if (kind <= 3) {
      seems_uniform_[v] &= value.seems_uniform;
      return {fmt::format("(Assign v{} {})", v, value.text),
              [=](Workgroup& group, Mask lanes) { write(group.values[v], values_of(value, group), lanes); }};
    }
    // A variable of its own outlives a statement that may have to stand apart.
    const Expression other = leaf();
    return {fmt::format("(Let t{0} {1}) (Store o gx (Add (Mul (Load o gx) 3) (Add t{0} {2})))", ++names_,
                        value.text, other.text),
            [=](Workgroup& group, Mask lanes) {
              Lanes sums = values_of(value, group);
              for (u32 lane = 0; lane < size; ++lane)
                sums[lane] += 3 * group.out[lane] + other.value(group, lane);
              write(group.out, sums, lanes);
            }};
  }

  static Statements exchange(const Expression& value) {
    return {
        fmt::format(
            "(Store tile lx {}) (Barrier) (Store o gx (Add (Load o gx) (Load tile (BitXor lx 1)))) (Barrier)",
            value.text),
        [=](Workgroup& group, Mask lanes) {
          write(group.tile, values_of(value, group), lanes);
          Lanes sums{};
          for (u32 lane = 0; lane < size; ++lane) sums[lane] = group.out[lane] + group.tile[lane ^ 1];
          write(group.out, sums, lanes);
        },
        true, true};
  }

  Statements region(u32 depth, bool is_divergent) {
    const Statements body = list(depth - 1, is_divergent);
    return {"(Region r {" + body.text + "})", body.run, body.holds_barrier};
  }

  Statements branch(u32 depth, bool is_divergent) {
    const Expression condition = expression(2);
    const Statements first = list(depth - 1, is_divergent || !condition.seems_uniform);
    const Statements second =
        below(2) == 0 ? Statements{} : list(depth - 1, is_divergent || !condition.seems_uniform);
    const bool holds_barrier = first.holds_barrier || second.holds_barrier;
    const bool shows_barrier = first.shows_barrier || second.shows_barrier;
    return {fmt::format("(If {} {{{}}} {{{}}})", condition.text, first.text, second.text),
            [=, name = ++names_](Workgroup& group, Mask lanes) {
              const Mask taken = where(lanes, [&](u32 lane) { return condition.value(group, lane) != 0; });
              const u32 ways = (taken != 0 ? 2 : 0) | (taken != lanes ? 1 : 0);
              if (shows_barrier) group.ways[name] |= ways;
              if ((holds_barrier && ways == 3) || (shows_barrier && group.ways[name] == 3)) throw Failure();
              if (taken != 0) first.run(group, taken);
              if (taken != lanes) second.run(group, lanes & ~taken);
            },
            holds_barrier, shows_barrier};
  }

  Statements loop(u32 depth, bool is_divergent) {
    const Expression end = expression(4);
    const u32 name = ++names_;
    loops_.emplace_back(name, end.seems_uniform);
    const Statements body = list(depth - 1, is_divergent || !end.seems_uniform);
    loops_.pop_back();
    return {fmt::format("(Loop i{} 0 {} {{{}}})", name, end.text, body.text),
            [=](Workgroup& group, Mask lanes) {
              const Lanes ends = values_of(end, group);
              const auto is_as_first = [&](u32 lane) { return ends[lane] == ends[std::countr_zero(lanes)]; };
              if (body.holds_barrier && where(lanes, is_as_first) != lanes) throw Failure();
              for (u32 i = 0;; ++i) {
                const Mask inside = where(lanes & group.running, [&](u32 lane) { return i < ends[lane]; });
                if (inside == 0) return;
                group.counters[name].fill(i);
                body.run(group, inside);
              }
            },
            body.holds_barrier, body.shows_barrier};
  }

  std::mt19937 random_;
  bool has_subgroup_ops_;
  u32 names_ = 0;
  std::array<bool, variables> seems_uniform_{};
  std::vector<std::pair<u32, bool>> loops_;
};

using Outcome = std::optional<std::vector<u32>>;

Outcome expected_of(const std::vector<Statements>& phases) {
  std::vector<u32> out(std::size_t{size} * groups);
  try {
    for (const Statements& phase : phases) {
      for (u32 id = 0; id < groups; ++id) {
        Workgroup group{id, std::span(out).subspan(std::size_t{id} * size)};
        phase.run(group, group.running);
      }
    }
  } catch (const Failure&) {
    return std::nullopt;
  }
  return out;
}

class VyreFlow : public DeviceTest {};
LOCKSTEP_ON_EVERY_DEVICE(VyreFlow);

TEST_P(VyreFlow, AgreesWithVyresRules) {
  const char* const asked = std::getenv("LOCKSTEP_TEST_ROUNDS");
  const u32 rounds = asked != nullptr ? std::stoul(asked) : device().name() == "reference" ? 500 : 10;
  u32 finished = 0;
  for (u32 seed = 0; seed < rounds; ++seed) {
    Generator generator(seed);
    std::vector<Statements> phases = {generator.phase()};
    std::string text = fmt::format("{} | table:ro:U32:5 o:wo:U32:{} tile:wg:U32:{} | {}", size, size * groups,
                                   size, phases[0].text);
    if (seed % 2 == 0) text += "(GridSync)" + phases.emplace_back(generator.phase()).text;
    SCOPED_TRACE(text);
    Outcome found;
    try {
      found = device().load(VyreProgram(file_bytes(encode_vyre(text))).program()).run(table).get<u32>("o");
      ++finished;
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), "T001") << error.what();
    }
    ASSERT_EQ(found, expected_of(phases));
  }
  EXPECT_GT(finished, rounds / 2);
}

}  // namespace
}  // namespace lockstep::testing
