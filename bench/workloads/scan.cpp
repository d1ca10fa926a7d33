// Scanning 1 GB of the machine's own source files, against Hyperscan on all CPU threads.
//
// `--peer sources=FOLDER` names other text. Where there is less than 1 GB, the files repeat.
#include "peers/scan.h"

#include <fmt/core.h>
#include <lockstep/match.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <random>
#include <set>

#include "harness/workload.h"
#include "support/files.h"
#include "support/host_memory.h"
#include "support/thread_pool.h"

namespace bench {
namespace {

using namespace lockstep;
using match::Pattern;
namespace fs = std::filesystem;

constexpr u64 corpus_bytes = 1'000'000'000;
// Hyperscan gives a file to one thread, so a huge one would hold it up.
constexpr u64 largest_file = 4'000'000;

struct Corpus {
  std::string text;
  std::vector<u64> file_ends;

  void add(std::string_view file) { file_ends.push_back((text += file).size()); }
};

Corpus read_corpus(const std::vector<std::string>& folders) {
  const std::set<fs::path> sources = {".h",   ".hpp", ".cuh", ".inc", ".c",  ".cc",
                                      ".cpp", ".cu",  ".py",  ".js",  ".go", ".rs"};
  Corpus corpus;
  corpus.text.reserve(corpus_bytes + largest_file);
  prefer_huge_pages(std::as_writable_bytes(std::span(corpus.text.data(), corpus.text.capacity())));
  for (const std::string& folder : folders) {
    std::error_code absent;
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied, absent)) {
      if (corpus.text.size() >= corpus_bytes) break;
      if (sources.contains(entry.path().extension()) && !entry.is_symlink() && entry.is_regular_file() &&
          entry.file_size() <= largest_file) {
        corpus.add(read_file(entry.path()));
      }
    }
  }
  if (corpus.text.empty()) throw std::runtime_error("no source files are found; give --peer sources=FOLDER");
  fmt::print(stderr, "scan: {} MB of distinct source text in {} files\n", corpus.text.size() / 1'000'000,
             corpus.file_ends.size());
  for (std::size_t file = 0; corpus.text.size() < corpus_bytes; ++file) {
    const u64 start = file == 0 ? 0 : corpus.file_ends[file - 1];
    corpus.add(corpus.text.substr(start, corpus.file_ends[file] - start));
  }
  return corpus;
}

const Corpus& corpus_of(const Run& run) {
  const auto given = run.peer_paths.find("sources");
  static const Corpus corpus =
      read_corpus(given != run.peer_paths.end()
                      ? std::vector{given->second}
                      : std::vector<std::string>{"/usr/include", "/usr/local", "/usr/lib", "/opt"});
  return corpus;
}

// Distinct identifiers of 8 to 24 bytes from random places, so the common ones are likely among them.
std::vector<Pattern> draw_identifiers(std::string_view text, u32 count) {
  const auto is_word = [&](u64 at) {
    return at < text.size() && (std::isalnum(static_cast<u8>(text[at])) != 0 || text[at] == '_');
  };
  std::mt19937_64 random(count);
  std::set<std::string_view> drawn;
  for (u64 tries = 0; drawn.size() < count; ++tries) {
    if (tries > u64{10'000} * count) throw std::runtime_error("the source files have too few identifiers");
    const u64 start = random() % text.size();
    if (is_word(start - 1) || std::isdigit(static_cast<u8>(text[start])) != 0) continue;
    u64 end = start;
    while (is_word(end)) ++end;
    if (end - start >= 8 && end - start <= 24) drawn.insert(text.substr(start, end - start));
  }
  std::vector<Pattern> patterns;
  patterns.reserve(drawn.size());
  for (const std::string_view identifier : drawn) patterns.push_back({std::string(identifier), true});
  return patterns;
}

struct Targets {
  double cpu_ratio;
  double resident_rate;  ///< On a GPU, in bytes a second.
  double compile_ratio = 0;
};

void compare(const Run& run, const std::string& name, const std::vector<Pattern>& patterns, Targets targets) {
  const Corpus& corpus = corpus_of(run);
  const auto bytes = static_cast<double>(corpus.text.size());
  ScanCall call{.are_literals = patterns.front().is_literal,
                .text = corpus.text,
                .file_ends = corpus.file_ends,
                .threads = run.on_gpu() ? available_threads() : run.threads()};
  for (const Pattern& pattern : patterns) call.patterns.push_back(pattern.text);
  double their_compile = 0;
  double their_scan = 0;
  std::vector<u64> their_counts;
  // Hyperscan takes seconds over the expressions, so only a target is worth a median.
  const Timer compile_timer = targets.compile_ratio > 0 ? timer_into(their_compile) : [&](const auto& work) {
    their_compile = seconds_of(work);
  };
  const bool has_peer = call_peer<ScanPeer>("hyperscan", "scan_files", call, compile_timer,
                                            timer_into(their_scan), their_counts);
  const auto add = [&](const std::string& what, double theirs, Row row) {
    row.workload = name + ", " + what;
    row.peer = "Hyperscan";
    if (has_peer) row.theirs = theirs;
    if (row.note.empty()) row.note = rate(bytes, row.ours, "B");
    run.add(row);
  };

  std::optional<match::Matcher> matcher;
  add("compile", their_compile,
      {.ours = median_seconds([&] { matcher.emplace(run.device, match::PatternSet(patterns)); }),
       .note = " ",
       .least_ratio = targets.compile_ratio});

  const match::Text host(corpus.text, corpus.file_ends);
  const match::Text resident =
      run.on_gpu() ? match::Text(Buffer<u8>(run.device.upload(HostSpan(Type::U8, bytes_of(corpus.text)))),
                                 corpus.file_ends)
                   : host;
  std::vector<u64> counts;
  const auto time_counting = [&](const match::Text& text) {
    const double seconds = median_seconds([&] { counts = matcher->counts(text); });
    require_correct(!has_peer || counts == their_counts, "Lockstep's counts");
    return seconds;
  };
  add("count", their_scan,
      {.ours = time_counting(resident),
       .least_ratio = run.on_gpu() ? 0 : targets.cpu_ratio,
       .limit = run.on_gpu() ? bytes / targets.resident_rate : 0});
  if (run.on_gpu()) add("count from host", their_scan, {.ours = time_counting(host), .limit = bytes / 15e9});

  // Hyperscan only counts, where this row sorts the ends and brings them to the host.
  std::vector<match::Match> ends;
  const double listing = median_seconds([&] { ends = matcher->ends(resident); });
  require_correct(ends.size() == std::reduce(counts.begin(), counts.end()) && std::ranges::is_sorted(ends),
                  "Lockstep's ends");
  add(fmt::format("list {}", ends.size()), their_scan, {.ours = listing});
}

const Registration thousand("scan/literals-1000", {"cpu", "cuda"}, [](const Run& run) {
  compare(run, "1,000 literals", draw_identifiers(corpus_of(run).text, 1'000), {0.5, 100e9});
});

const Registration ten_thousand("scan/literals-10k", {"cpu", "cuda"}, [](const Run& run) {
  compare(run, "10,000 literals", draw_identifiers(corpus_of(run).text, 10'000), {1.0, 100e9, 1.0});
});

const Registration secrets("scan/secrets", {"cpu", "cuda"}, [](const Run& run) {
  const std::vector<Pattern> patterns = match::read_patterns("examples/secrets.txt");
  compare(run, fmt::format("{} secrets", patterns.size()), patterns, {0.5, 30e9});
});

}  // namespace
}  // namespace bench
