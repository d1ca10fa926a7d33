// Random programs against the naive evaluator, in every schedule and under the race checker.
#include <fmt/format.h>
#include <lockstep/check.h>

#include <filesystem>

#include "datalog/engines.h"
#include "datalog/random_programs.h"
#include "helpers/sanitized.h"
#include "library/datalog/access.h"
#include "library/datalog/engine/kernels.h"
#include "support/files.h"

namespace lockstep::testing {
namespace {

using namespace datalog;

u32 rounds(u32 usual) {
  if (const char* given = std::getenv("LOCKSTEP_TEST_ROUNDS")) return static_cast<u32>(std::stoul(given));
#ifdef LOCKSTEP_SANITIZED
  return usual / 4 + 1;
#else
  return usual;
#endif
}

/// Tiny batches, tables and thresholds, so that tiny programs take every path.
Tuning cramped(const Device& device, kit::Schedule schedule = kit::Schedule::ForDevice) {
  Tuning tuning(device.traits(), schedule);
  tuning.block = tuning.is_for_gpu ? 1 : 3;
  tuning.batch = 40;
  tuning.matrix_rows = 2;
  tuning.sparse_rows = 2;
  tuning.dense_bytes = 16;
  tuning.fused_bytes = 20;
  // A software driver is slow to compile the walks.
  if (!is_software(device)) tuning.thin_rounds = 0;
  tuning.walk_items = 8;
  tuning.thin_rows = 3;
  tuning.first_slots = 4;
  tuning.distinct_fan_out = 1.5;
  return tuning;
}

Engine engine_with(const Device& device, const Tuning& tuning) {
  return Access::engine(std::make_shared<Workshop>(device, tuning));
}

void expect_naive_results(Engine& engine, u32 seed, u32 word_bits = 32) {
  const RandomProgram program(seed);
  Model model = engine.run(Facts(Rules::parse(program.source(), {.word_bits = word_bits})));
  const std::vector<std::set<Tuple>> expected = program.evaluate();
  for (u32 id = 0; id < program.relation_count(); ++id) {
    std::vector<std::string> rows;
    for (const Tuple& tuple : expected[id])
      rows.push_back(tuple.empty() ? "()" : fmt::format("{}", fmt::join(tuple, " ")));
    ASSERT_EQ(rows_of(model, RandomProgram::name_of(id)), fmt::format("{}", fmt::join(rows, "; ")))
        << "r" << id << " with the seed " << seed << " of\n"
        << program.source();
  }
}

class RandomDatalog : public DeviceTest {
 protected:
  static u32 seeds(u32 usual) {
    return rounds(is_software(device()) || GetParam() == "reference" ? usual / 10 : usual);
  }
};
LOCKSTEP_ON_EVERY_DEVICE(RandomDatalog);

TEST_P(RandomDatalog, AgreesWithTheNaiveEvaluator) {
  for (u32 seed = 0; seed < seeds(150) && !HasFailure(); ++seed)
    expect_naive_results(engine_on(GetParam()), seed);
}

TEST_P(RandomDatalog, AgreesInTinyBatchesAndAsBitMatrices) {
  Engine engine = engine_with(device(), cramped(device()));
  for (u32 seed = 0; seed < seeds(70) && !HasFailure(); ++seed) expect_naive_results(engine, 1000 + seed);
  // In this one, a matrix renumbers its entries between two thin rounds.
  expect_naive_results(engine, 2775);
}

TEST_P(RandomDatalog, AgreesAt64Bits) {
  Engine engine = engine_with(device(), cramped(device()));
  for (u32 seed = 0; seed < seeds(30) && !HasFailure(); ++seed) expect_naive_results(engine, 2000 + seed, 64);
}

TEST_P(RandomDatalog, AgreesWithSpecialisedKernels) {
  Tuning tuning = cramped(device());
  tuning.hot_items = 60;
  Engine engine = engine_with(device(), tuning);
  for (u32 seed = 0; seed < (is_software(device()) ? 1 : 3) && !HasFailure(); ++seed)
    expect_naive_results(engine, 3000 + seed);
}

TEST_P(RandomDatalog, HasProofsOfLeastHeightThatNoDeviceChanges) {
  for (u32 seed = 0; seed < seeds(40); ++seed) {
    const RandomProgram program(4000 + seed);
    Model model = run_on(GetParam(), program.source());
    Model on_cpu = run_on("cpu", program.source());
    const std::vector<std::map<Tuple, u32>> heights = program.heights();
    for (u32 id = 2; id < program.relation_count(); id += 2) {
      if (heights[id].empty()) continue;
      const auto& [tuple, height] =
          *std::ranges::max_element(heights[id], {}, [](const auto& one) { return one.second; });
      const std::string goal = fmt::format("r{}({})", id, fmt::join(tuple, ", "));
      const std::vector<ProofStep> proof = model.explain(goal);
      ASSERT_EQ(proof[0].height, height) << goal << " of\n" << program.source();
      for (const ProofStep& step : proof) {
        for (const u32 premise : step.premises) ASSERT_LT(proof[premise].height, step.height);
      }
      ASSERT_EQ(describe(proof), describe(on_cpu.explain(goal)));
    }
  }
}

/// Checks the first few launches of each kernel that have several invocations. The order of rows is free to
/// differ.
class RaceWatch {
 public:
  void operator()(const Kernel& kernel, std::span<const Argument> arguments) {
    constexpr u32 launches_of_a_kernel = 25;
    std::vector<std::vector<u64>> copies;
    std::vector<Argument> on_host;
    const u32 launch = ++seen[kernel.program().name()];
    if (launch % 3 != 1 || launch > 3 * launches_of_a_kernel) return;
    for (const Argument& argument : arguments) {
      const auto* const* buffer = std::get_if<const AnyBuffer*>(&argument.value());
      // The results come last, and the checker provides them.
      if (kernel.program().parameters()[on_host.size()].kind == SymbolKind::Out) break;
      on_host.push_back(argument);
      if (buffer == nullptr) continue;
      const std::span bytes = std::as_writable_bytes(std::span(copies.emplace_back((*buffer)->size())))
                                  .first((*buffer)->size_bytes());
      if (!bytes.empty()) (*buffer)->read({(*buffer)->type(), bytes});
      on_host.back() = named(argument.name(), HostSpan((*buffer)->type(), bytes));
    }
    for (const Finding& finding : check(kernel.program(), on_host).findings)
      EXPECT_TRUE(finding.kind == Finding::Kind::Order || finding.is_warning()) << describe(finding);
  }

  std::map<std::string, u32> seen;
};

TEST(DatalogKernels, HaveNoRaces) {
  for (const kit::Schedule schedule : {kit::Schedule::Cpu, kit::Schedule::Gpu}) {
    RaceWatch watch;
    Tuning tuning = cramped(opened_device("reference"), schedule);
    tuning.observe = std::ref(watch);
    Engine engine = engine_with(opened_device("reference"), tuning);
    Model model = engine.run(Facts(Rules::parse(R"(
      .decl edge, path, twice(a: number, b: number)
      edge(a, (a * 7 + b) % 20) :- a = range(0, 20), b = range(1, 3).
      path(a, b) :- edge(a, b).
      path(a, c) :- path(a, b), edge(b, c).
      twice(a, b) :- edge(a, b).
      twice(a, c) :- twice(a, b), twice(b, c).
      .decl wide(a: number, b: number, c: number)
      wide(a, b, c) :- edge(a, b), edge(b, c).
      wide(a, b, d) :- wide(a, b, c), wide(b, c, d), wide(c, d, _), d < 9.
      .decl far(a: number, b: number, c: number)
      far(a, 0, 0) :- edge(a, 1).
      far(a, b, (c + n) % 300) :- far(a, b, c), n = range(1, 20).
      .decl scattered, ends(a: number)
      scattered(900). scattered(-70). ends(a) :- scattered(a).
      .decl totals(count: number, sum: float)
      totals(n, s) :- n = count : wide(_, _, _), s = sum to_float(b) : { path(_, b) }.)")));
    EXPECT_EQ(rows_of(model, "path"), rows_of(model, "twice"));
    EXPECT_EQ(model.size("totals"), 1);
    EXPECT_EQ(rows_of(model, "ends"), "-70; 900");
    EXPECT_EQ(model.table("far").size(), 600);
    for (const auto& file : std::filesystem::directory_iterator("src/library/datalog/kernels")) {
      const std::string text = read_file(file.path());
      for (std::size_t at = 0; (at = text.find("\nkernel ", at)) != std::string::npos;) {
        at += 8;
        EXPECT_THAT(watch.seen,
                    ::testing::Contains(::testing::Key(text.substr(at, text.find_first_of("<(", at) - at))));
      }
    }
  }
}

}  // namespace
}  // namespace lockstep::testing
