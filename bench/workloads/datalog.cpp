// Datalog programs on real facts, beside compiled Soufflé, whose path comes from `--peer souffle=PATH`.
#include <fmt/core.h>
#include <lockstep/datalog_files.h>

#include <algorithm>
#include <filesystem>

#include "formats/graph/input_stream.h"
#include "harness/workload.h"
#include "support/files.h"

namespace bench {
namespace {

using namespace lockstep;
namespace fs = std::filesystem;

constexpr std::string_view shared = "../shared/datalog";

struct Case {
  std::string program;
  std::string facts;
  double least_ratio = 1.5;  ///< On a CPU. With 0, Soufflé would take many minutes, and is not run.
  bool has_limit = false;
};

/// The sizes, as `.printsize` prints them.
std::string right_answer(const Case& row) {
  const std::string answers = read_file(fs::path(shared) / "answers.tsv");
  const std::string key = fmt::format("\n{}\t{}\t", row.program, row.facts);
  const std::size_t begin = answers.find(key) + key.size();
  std::string sizes = answers.substr(begin, answers.find('\t', begin) - begin) + "\n";
  std::ranges::replace(sizes, ' ', '\n');
  std::ranges::replace(sizes, '=', '\t');
  return sizes;
}

/// Soufflé prints its lines in the order of its strata.
void require_sizes(const std::string& printed, const std::string& answer, const std::string& whose) {
  bool has_all = printed.size() == answer.size();
  for (std::size_t at = 0; at < answer.size(); at = answer.find('\n', at) + 1)
    has_all &= printed.find(answer.substr(at, answer.find('\n', at) + 1 - at)) != std::string::npos;
  require_correct(has_all, whose + " answer");
}

void unpack_facts(const Case& row, const ScratchFolder& scratch) {
  for (const fs::directory_entry& file : fs::directory_iterator(fs::path(shared) / "facts" / row.facts)) {
    formats::InputStream input(file.path());
    std::string text;
    std::string block(1 << 20, '\0');
    for (std::size_t count = 0; (count = input.read(block)) != 0;) text.append(block, 0, count);
    scratch.write(file.path().stem(), text);
  }
}

/// From the text of the rules to relations that can be listed, with a new engine.
double time_engine(const Run& run, const std::string& program, const std::string& folder,
                   const std::string& answer) {
  std::string printed;
  const double seconds = seconds_of([&] {
    datalog::Facts facts(datalog::Rules::parse_file(program));
    datalog::read_facts(facts, folder);
    datalog::Model model = datalog::Engine(run.device).run(std::move(facts));
    datalog::write_results(model, folder, [&](std::string_view line) { printed += line; });
  });
  require_sizes(printed, answer, "Lockstep's");
  return seconds;
}

void time_case(const Run& run, const Case& row) {
  const std::string name = fmt::format("{} on {}", row.program, row.facts);
  if (!fs::exists(shared))
    return run.table.add_missing_device(name, "../shared, which holds its facts, is absent");
  const ScratchFolder scratch;
  unpack_facts(row, scratch);
  const std::string program = fs::path(shared) / "programs" / (row.program + ".dl");
  const std::string folder = scratch.path("");
  const std::string threads = std::to_string(run.threads());
  const std::string answer = right_answer(row);

  // The first run warms the kernel cache. On a CPU it is the command's, which shows the peak memory.
  Row memory{.workload = name + ", memory", .peer = "Soufflé", .least_ratio = 1, .unit = Unit::Bytes};
  if (run.on_gpu()) {
    time_engine(run, program, folder, answer);
  } else {
    const auto peak_of = [&](const std::string& path) {
      return run_program({beside_program("lockstep"), "datalog", path, "-F", folder, "-j", threads})
          .peak_bytes;
    };
    memory.ours = peak_of(program) - peak_of(scratch.write("empty.dl", ".decl r() .printsize r"));
  }
  wait_until_idle();
  Row time{.workload = name, .ours = time_engine(run, program, folder, answer)};
  if (row.has_limit) time.limit = run.on_gpu() ? 10 : 120.0 / run.threads();
  if (row.least_ratio != 0) {
    time.peer = "Soufflé";
    time.least_ratio = run.on_gpu() ? 20 : row.least_ratio;
  }
  if (row.least_ratio != 0 && run.peer_paths.contains("souffle")) {
    run_program({run.peer_paths.at("souffle"), "-j", "auto", "-o", scratch.path("compiled"), program});
    std::vector<std::string> command = {scratch.path("compiled"), "-F", folder, "-D", folder};
    command.insert(command.end(), {"-j", run.on_gpu() ? "auto" : threads});
    const Finished theirs = run_program(command);
    require_sizes(theirs.output, answer, "Soufflé's");
    time.theirs = theirs.seconds;
    memory.theirs = theirs.peak_bytes;
  }
  run.add(time);
  if (!run.on_gpu()) run.add(memory);
}

void time_thin_rounds(const Run& run) {
  const u32 rounds = run.on_gpu() ? 20'000 : 1'000'000;
  const datalog::Rules chain = datalog::Rules::parse(fmt::format(
      ".decl edge(a: number, b: number) edge(a, a + 1) :- a = range(0, {})."
      ".decl reached(a: number) reached(0). reached(b) :- reached(a), edge(a, b). .printsize reached",
      rounds));
  const auto follow = [&] {
    require_correct(datalog::Engine(run.device).run(datalog::Facts(chain)).size("reached") == rounds + 1,
                    "the chain");
  };
  follow();
  run.add({.workload = "a round of one tuple",
           .ours = seconds_of(follow) / rounds,
           .limit = run.on_gpu() ? 0 : 5e-6});
}

std::vector<Registration> register_cases() {
  const std::vector<Case> cases = {{"closure", "SF.cedge"},          {"closure", "fe_body"},
                                   {"closure", "p2p-Gnutella31", 0}, {"generation", "CA-HepTh"},
                                   {"generation", "p2p-Gnutella04"}, {"generation", "fe_body", 0},
                                   {"alias", "xz-pointers"},         {"alias", "psql-pointers", 0, true},
                                   {"matched", "psql-values"},       {"taint", "psql-values", 2},
                                   {"moves", "clap", 0, true},       {"cliques", "ego-Facebook", 2}};
  std::vector<Registration> registered;
  registered.reserve(cases.size());
  for (const Case& row : cases) {
    registered.emplace_back(fmt::format("datalog/{}/{}", row.program, row.facts),
                            std::vector<std::string>{"cpu", "cuda"},
                            [row](const Run& run) { time_case(run, row); });
  }
  return registered;
}

const std::vector<Registration> programs = register_cases();
const Registration thin_rounds("datalog/thin-rounds", {"cpu", "cuda"}, time_thin_rounds);

}  // namespace
}  // namespace bench
