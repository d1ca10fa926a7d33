// Datalog programs on real facts, beside compiled Soufflé, whose path comes from `--peer souffle=PATH`, and
// on a GPU beside the queries in GPUlog's build folder, from `--peer gpulog=FOLDER`.
#include <fmt/core.h>
#include <lockstep/datalog_files.h>

#include <algorithm>
#include <cmath>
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

/// A query's command, and the words before its time and its size. The alias analysis prints no size in a
/// fixed form.
struct Query {
  std::vector<std::string> command;
  std::string time;
  std::string size;
};

std::optional<Query> query_for(const Case& row, const fs::path& facts) {
  if (row.program == "closure") return Query{{"TC", facts / "edge.facts", "0"}, "TC time: ", "Path counts "};
  if (row.program == "generation") return Query{{"SG", facts / "edge.facts"}, "sg time: ", "sg counts "};
  if (row.program == "alias" && !row.has_limit) return Query{{"CSPA", facts}, "analysis scc time: ", ""};
  return std::nullopt;
}

/// Its time is that of the evaluation alone. It is known to miss tuples, so a wrong size is noted, and fails
/// nothing.
void time_gpulog(const std::string& folder, Query query, const std::string& answer, Row& row) {
  query.command[0] = fs::path(folder) / query.command[0];
  const std::string output = run_program(query.command).output;
  const std::size_t time = output.rfind(query.time);
  require_correct(time != std::string::npos, "GPUlog's report");
  row.theirs = std::stod(output.substr(time + query.time.size()));
  if (query.size.empty()) {
    row.note = "its sizes are unchecked";
  } else if (output.find(query.size + answer.substr(answer.find('\t') + 1)) == std::string::npos) {
    row.note = "its size is wrong";
  }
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

  // The first run warms the kernel cache. On a CPU it is the command's, whose second run shows the peak
  // memory.
  Row memory{.workload = name + ", memory", .peer = "Soufflé", .least_ratio = 1, .unit = Unit::Bytes};
  if (run.on_gpu()) {
    time_engine(run, program, folder, answer);
  } else {
    const auto peak_of = [&](const std::string& path) {
      return run_program({beside_program("lockstep"), "datalog", path, "-F", folder, "-j", threads})
          .peak_bytes;
    };
    peak_of(program);
    memory.ours = peak_of(program) - peak_of(scratch.write("empty.dl", ".decl r() .printsize r"));
  }
  wait_until_idle();
  Row time{.workload = name, .ours = time_engine(run, program, folder, answer)};
  if (row.has_limit) time.limit = run.on_gpu() ? 10 : 120.0 / run.threads();
  const std::optional<Query> query = run.on_gpu() ? query_for(row, folder) : std::nullopt;
  if (query) {
    time.peer = "GPUlog";
    time.least_ratio = 1;
    if (run.peer_paths.contains("gpulog")) time_gpulog(run.peer_paths.at("gpulog"), *query, answer, time);
  } else if (row.least_ratio != 0) {
    time.peer = "Soufflé";
    time.least_ratio = run.on_gpu() ? 20 : row.least_ratio;
  }
  if (time.peer == "Soufflé" && run.peer_paths.contains("souffle")) {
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

/// Over the rows that have the time of the device's main peer.
void add_mean(const Run& run, const std::vector<Case>& cases) {
  const std::string peer = run.on_gpu() ? "GPUlog" : "Soufflé";
  double logarithms = 0;
  u32 count = 0;
  for (const Case& one : cases) {
    const Row* row = run.table.find(run.device.name(), fmt::format("{} on {}", one.program, one.facts));
    if (row == nullptr || !row->theirs || row->peer != peer) continue;
    logarithms += std::log(*row->theirs / row->ours);
    ++count;
  }
  if (count == 0) return;
  run.add({.workload = fmt::format("geometric mean of {} Datalog rows", count),
           .ours = 1,
           .peer = peer,
           .theirs = std::exp(logarithms / count),
           .least_ratio = run.on_gpu() ? 3.0 : 5.0,
           .unit = Unit::None});
}

std::vector<Registration> register_cases() {
  const std::vector<Case> cases = {{"closure", "SF.cedge"},          {"closure", "fe_body"},
                                   {"closure", "p2p-Gnutella31", 0}, {"generation", "CA-HepTh"},
                                   {"generation", "p2p-Gnutella04"}, {"generation", "fe_body", 0},
                                   {"alias", "xz-pointers"},         {"alias", "psql-pointers", 0, true},
                                   {"matched", "psql-values"},       {"taint", "psql-values", 2},
                                   {"moves", "clap", 0, true},       {"cliques", "ego-Facebook", 2}};
  std::vector<Registration> registered;
  registered.reserve(cases.size() + 1);
  for (const Case& row : cases) {
    registered.emplace_back(fmt::format("datalog/{}/{}", row.program, row.facts),
                            std::vector<std::string>{"cpu", "cuda"},
                            [row](const Run& run) { time_case(run, row); });
  }
  registered.emplace_back("datalog/summary", std::vector<std::string>{"cpu", "cuda"},
                          [cases](const Run& run) { add_mean(run, cases); });
  return registered;
}

const std::vector<Registration> programs = register_cases();
const Registration thin_rounds("datalog/thin-rounds", {"cpu", "cuda"}, time_thin_rounds);

}  // namespace
}  // namespace bench
