// Scanning 1 GB of the machine's own source files, against Hyperscan on all CPU threads.
//
// `--peer sources=FOLDER` names other text. Where there is less than 1 GB, the files repeat. `--peer
// rules=PATH` names a public set of rules: a configuration of gitleaks, a file with one pattern a line, or a
// folder of such files.
#include "peers/scan.h"

#include <fmt/core.h>
#include <lockstep/rules.h>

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

// Distinct identifiers from random places, so the common ones are likely among them.
std::vector<Pattern> draw_identifiers(std::string_view text, u32 count, u32 shortest = 8, u32 longest = 24) {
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
    if (end - start >= shortest && end - start <= longest) drawn.insert(text.substr(start, end - start));
  }
  std::vector<Pattern> patterns;
  patterns.reserve(drawn.size());
  for (const std::string_view identifier : drawn) patterns.push_back({std::string(identifier), true});
  return patterns;
}

struct Targets {
  double cpu_ratio = 0;
  double resident_seconds = 0;  ///< For a gigabyte on a GPU.
  double host_seconds = 0;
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
  double their_count = 0;
  double their_list = 0;
  ScanResults theirs;
  // Hyperscan takes seconds over the expressions, so only a target is worth a median.
  const Timer compile_timer = targets.compile_ratio > 0 ? timer_into(their_compile) : [&](const auto& work) {
    their_compile = seconds_of(work);
  };
  const bool has_peer = call_peer<ScanPeer>("hyperscan", "scan_files", call, compile_timer,
                                            timer_into(their_count), timer_into(their_list), theirs);
  const auto add = [&](const std::string& what, double their_seconds, Row row) {
    row.workload = name + ", " + what;
    row.peer = "Hyperscan";
    if (has_peer) row.theirs = their_seconds;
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
  const auto on_resident = [&](double seconds) {
    return Row{.ours = seconds,
               .least_ratio = run.on_gpu() ? 0 : targets.cpu_ratio,
               .limit = run.on_gpu() ? bytes / 1e9 * targets.resident_seconds : 0};
  };
  const auto on_host = [&](double seconds) {
    return Row{.ours = seconds, .limit = bytes / 1e9 * targets.host_seconds};
  };

  std::vector<u64> counts;
  const auto time_counting = [&](const match::Text& text) {
    const double seconds = median_seconds([&] { counts = matcher->counts(text); });
    require_correct(!has_peer || counts == theirs.counts, "Lockstep's counts");
    return seconds;
  };
  add("count", their_count, on_resident(time_counting(resident)));
  if (run.on_gpu()) add("count from host", their_count, on_host(time_counting(host)));

  const u64 total = std::reduce(counts.begin(), counts.end());
  std::vector<match::Match> ends;
  const auto time_listing = [&](const std::function<void()>& list) {
    const double seconds = median_seconds(list);
    const auto is_same = [](const match::Match& ours, const End& end) {
      return ours == match::Match{end.file, end.end, end.pattern};
    };
    require_correct(ends.size() == total && (!has_peer || std::ranges::equal(ends, theirs.ends, is_same)),
                    "Lockstep's ends");
    return seconds;
  };
  add(fmt::format("list {}", total), their_list,
      on_resident(time_listing([&] { matcher->ends(resident, ends); })));
  add("list, new vector", their_list, {.ours = time_listing([&] { ends = matcher->ends(resident); })});
  if (run.on_gpu()) {
    add("list from host", their_list, on_host(time_listing([&] { matcher->ends(host, ends); })));
    Buffer<u64> keys;
    add("list on device", their_list,
        on_resident(median_seconds([&] { keys = matcher->resident_ends(resident); })));
    const auto key_of = [&](const match::Match& end) {
      return (end.end + (end.file == 0 ? 0 : corpus.file_ends[end.file - 1])) << match::pattern_bits |
             end.pattern;
    };
    require_correct(std::ranges::equal(keys.read(), ends, {}, {}, key_of), "Lockstep's resident ends");
  }

  // Hyperscan has no leftmost-longest spans, so its listing of ends stands beside them.
  std::vector<match::Span> spans;
  add("spans", their_list, {.ours = median_seconds([&] { matcher->spans(resident, spans); })});
  const auto end_of = [](const match::Span& span) { return match::Match{span.file, span.end, span.pattern}; };
  require_correct(spans.empty() == ends.empty() && std::ranges::includes(ends, spans, {}, {}, end_of),
                  "Lockstep's spans");
}

const Registration thousand("scan/literals-1000", {"cpu", "cuda"}, [](const Run& run) {
  compare(run, "1,000 literals", draw_identifiers(corpus_of(run).text, 1'000), {0.5, 1.0 / 100, 1.0 / 15});
});

const Registration ten_thousand("scan/literals-10k", {"cpu", "cuda"}, [](const Run& run) {
  compare(run, "10,000 literals", draw_identifiers(corpus_of(run).text, 10'000),
          {1.0, 1.0 / 100, 1.0 / 15, 1.0});
});

const Registration secrets("scan/secrets", {"cpu", "cuda"}, [](const Run& run) {
  const std::vector<Pattern> patterns = match::read_patterns("examples/secrets.txt");
  compare(run, fmt::format("{} secrets", patterns.size()), patterns, {1.0, 1.0 / 30, 1.0 / 15});
});

const Registration short_literals("scan/literals-short", {"cpu", "cuda"}, [](const Run& run) {
  compare(run, "100 short literals", draw_identifiers(corpus_of(run).text, 100, 3, 7), {0.5});
});

// Both sides get the rules' expressions as plain patterns, without the filters.
std::vector<Pattern> patterns_in(const fs::path& path) {
  if (path.extension() != ".toml") return match::read_patterns(path);
  std::vector<Pattern> patterns;
  for (const match::Rule& rule : match::read_rules(path).rules) {
    if (!rule.pattern.empty())
      patterns.push_back({.text = rule.pattern, .file = rule.file, .line = rule.line});
  }
  return patterns;
}

const Registration public_rules("scan/rules", {"cpu", "cuda"}, [](const Run& run) {
  const auto given = run.peer_paths.find("rules");
  if (given == run.peer_paths.end()) return fmt::print(stderr, "scan/rules: give --peer rules=PATH\n");
  std::set<fs::path> paths = {given->second};
  if (fs::is_directory(given->second))
    paths = {fs::directory_iterator(given->second), fs::directory_iterator()};
  for (const fs::path& path : paths) {
    const std::vector<Pattern> patterns = patterns_in(path);
    compare(run, fmt::format("{} of {}", patterns.size(), path.stem().string()), patterns, {1.0, 1.0 / 50});
  }
});

const Registration no_literal("scan/no-literal", {"cpu", "cuda"}, [](const Run& run) {
  const std::vector<Pattern> patterns = {
      {"[a-f0-9]{32}"},        {R"(\b[a-fA-F0-9]{40}\b)"},   {"[A-Za-z0-9+/]{64}"},
      {R"(\b[A-Z0-9]{20}\b)"}, {R"(\b\d{3}-\d{2}-\d{4}\b)"}, {"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"}};
  compare(run, "32 hex digits", {patterns.front()}, {0.5});
  compare(run, fmt::format("{} without a literal", patterns.size()), patterns, {0.5});
});

// Their states live to the end of most files, so they are swept.
const Registration long_lived("scan/long-lived", {"cpu", "cuda"}, [](const Run& run) {
  compare(run, "3 long-lived", {{R"((?s)#include.*\bmain\()"}, {R"((?s)/\*.*?\*/)"}, {R"("[^"]*")"}},
          {0.5, 1.0 / 30});
});

}  // namespace
}  // namespace bench
