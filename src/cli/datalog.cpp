// `lockstep datalog`: runs a program in Soufflé's language, with Soufflé's flags and files.
#include <fmt/core.h>
#include <lockstep/datalog_files.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "cli/command.h"
#include "cli/json.h"
#include "cli/output.h"
#include "library/datalog/access.h"
#include "library/datalog/front/warnings.h"
#include "library/datalog/value_text.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace lockstep::cli {
namespace {

using namespace datalog;

constexpr std::string_view erase_line = "\r\x1B[K";

/// Result files have no names until all are complete, so Ctrl-C need only erase the line before the process
/// ends.
void erase_and_end(int signal) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, erase_line.data(), erase_line.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  void show(const Progress& progress) {
    constexpr double period = 0.2;
    constexpr std::size_t longest_name = 30;
    if (watch_.seconds() < due_) return;
    due_ = watch_.seconds() + period;
    if (!std::exchange(is_shown_, true) && std::signal(SIGINT, erase_and_end) == SIG_IGN)
      std::signal(SIGINT, SIG_IGN);
    print_notice(fmt::format("{}{:.0f} s: {} has {} tuples in round {}", erase_line, watch_.seconds(),
                             printable(progress.relation.substr(0, longest_name)), progress.tuples,
                             progress.round));
  }

  void erase() {
    if (std::exchange(is_shown_, false)) print_notice(erase_line);
  }

 private:
  Stopwatch watch_;
  double due_ = 0.5;
  bool is_shown_ = false;
};

Rules read_rules(const Options& options) {
  SourceOptions source{.include_folders = options.all("-I"), .word_bits = options.has("--wide") ? 64U : 32U};
  for (const std::string& list : options.all("-M")) {
    for (std::size_t at = 0; at < list.size();) {
      std::size_t end = at;
      for (bool is_quoted = false; end < list.size() && (is_quoted || list[end] != ' '); ++end)
        is_quoted ^= list[end] == '"';
      source.macros.push_back(list.substr(at, end - at));
      at = end + 1;
    }
  }
  return Rules::parse_file(options.text("PROGRAM"), source);
}

/// How much a program derives is not known before it has run, so `auto` is the CPU.
Device device_of(const Options& options) {
  refuse_both(options, "-j", "--threads");
  const u32 jobs =
      options.text("-j") == "auto" ? 0 : static_cast<u32>(options.number("-j", options.threads(), 0, 4096));
  const std::string name = options.text("--device", "auto");
  return open_device(name == "auto" ? "cpu" : name, {.threads = jobs});
}

std::string place_of(const SourceLocation& location) {
  return fmt::format("{}:{}", printable(location.file), location.line);
}

void print_profile(std::vector<RuleProfile> lines) {
  std::ranges::stable_sort(lines, std::greater(), &RuleProfile::seconds);
  print_notice(fmt::format("{:>9} {:>12} {:>14}  rule\n", "seconds", "tuples", "matches"));
  for (const RuleProfile& line : lines) {
    print_notice(fmt::format("{:9.3f} {:12} {:14}  {}  {}: {}\n", line.seconds, line.tuples, line.matches,
                             place_of(line.location), printable(line.relation),
                             printable(trimmed(line.location.line_text).substr(0, 60))));
  }
}

void add_place(JsonPrinter& json, const SourceLocation& location) {
  json.key("file").text(location.file).key("line").integer(location.line);
}

void add_rows(JsonPrinter& json, Model& model, const Declaration& relation) {
  const Words words(model.rows(relation.name));
  const Values& values = Access::values(model);
  json.key("rows").open_array();
  for (u64 row = 0, next = 0; row < model.size(relation.name); ++row) {
    json.open_array();
    for (u32 column = 0; column < relation.columns.size(); ++column, ++next) {
      const Kind kind = relation.columns[column].kind;
      if (kind == Kind::Float) {
        json.real(values.as_float(words[next]));
      } else {
        const std::string text = model.text(relation.name, column, words[next]);
        kind < Kind::Float ? json.verbatim(text) : json.text(text);
      }
    }
    json.close();
  }
  json.close();
}

void add_relations(JsonPrinter& json, Model& model, const std::string& folder) {
  std::map<std::string, bool> shows_rows;
  for (const Directive& directive : model.rules().directives()) {
    if (directive.action != Directive::Action::Input)
      shows_rows[directive.relation] |=
          directive.action == Directive::Action::Output && is_printed(directive, folder);
  }
  json.key("relations").open_object();
  for (const auto& [name, has_rows] : shows_rows) {
    json.key(name).open_object().key("size").integer(model.size(name));
    if (has_rows) add_rows(json, model, model.rules().relation(name));
    json.close();
  }
  json.close();
}

void add_proofs(JsonPrinter& json, const std::vector<std::vector<ProofStep>>& proofs) {
  constexpr std::array reasons = {"fact", "rule", "absent"};
  json.key("proofs").open_array();
  for (const std::vector<ProofStep>& proof : proofs) {
    json.open_array();
    for (const ProofStep& step : proof) {
      json.open_object()
          .key("tuple")
          .text(step.tuple)
          .key("reason")
          .text(reasons[static_cast<u8>(step.reason)]);
      json.key("height").integer(step.height).key("premises").open_array();
      for (const u32 premise : step.premises) json.integer(premise);
      json.close();
      if (step.reason == ProofStep::Reason::Rule) add_place(json, step.rule);
      json.close();
    }
    json.close();
  }
  json.close();
}

void add_profile(JsonPrinter& json, const std::vector<RuleProfile>& lines) {
  json.key("profile").open_array();
  for (const RuleProfile& line : lines) {
    add_place(json.open_object(), line.location);
    json.key("relation").text(line.relation).key("seconds").real(line.seconds);
    json.key("tuples").integer(line.tuples).key("matches").integer(line.matches).close();
  }
  json.close();
}

void add_texts(JsonPrinter& json, std::string_view key, const std::vector<std::string>& texts) {
  json.key(key).open_array();
  for (const std::string& text : texts) json.text(text);
  json.close();
}

int run_datalog(const Options& options) {
  const Rules rules = read_rules(options);
  const std::string folder = options.text("-D", ".");
  for (const std::string& tuple : options.all("--explain")) {
    Values values = Access::core(rules).values;
    parse_tuple(Access::core(rules), values, tuple);
  }
  if (std::error_code ignored; folder != "-") std::filesystem::create_directories(folder, ignored);
  check_outputs(rules, folder);
  Engine engine(device_of(options));
  Facts facts(rules);
  std::vector<std::string> warnings = read_facts(facts, options.text("-F", "."));
  std::ranges::copy(find_empty_relations(Access::core(rules)), std::back_inserter(warnings));

  ProgressLine line;
  RunOptions run{.frees_intermediates = !options.has("--explain")};
  if (isatty(STDERR_FILENO) != 0) run.progress = [&](const Progress& progress) { line.show(progress); };
  const Stopwatch running;
  Model model = engine.run(std::move(facts), run);
  const double seconds = running.seconds();
  std::vector<std::vector<ProofStep>> proofs;
  for (const std::string& tuple : options.all("--explain")) proofs.push_back(model.explain(tuple));
  line.erase();
  std::function<void(std::string_view)> print;
  if (!options.json()) print = print_text;
  const std::vector<std::string> files = write_results(model, folder, print);
  std::ranges::copy(model.warnings(), std::back_inserter(warnings));
  if (std::ranges::all_of(rules.directives(),
                          [](const Directive& one) { return one.action == Directive::Action::Input; }) &&
      proofs.empty())
    warnings.emplace_back("the program has no `.output` or `.printsize`, so nothing is computed");
  for (const std::string& warning : warnings) print_notice(fmt::format("warning: {}\n", printable(warning)));

  if (!options.json()) {
    for (const std::vector<ProofStep>& proof : proofs) print_text(describe(proof));
    if (options.has("--profile")) print_profile(model.profile());
    return status::success;
  }
  JsonPrinter json;
  json.key("device").text(engine.device().name()).key("seconds").real(seconds);
  add_relations(json, model, folder);
  add_texts(json, "files", files);
  add_texts(json, "warnings", warnings);
  if (!proofs.empty()) add_proofs(json, proofs);
  if (options.has("--profile")) add_profile(json, model.profile());
  json.finish();
  return status::success;
}

}  // namespace

Command datalog_command() {
  return {
      "datalog",
      "Run a Datalog program in Soufflé's language",
      {{"PROGRAM", "", "The program", Count::Required},
       {"-F", "FOLDER", "Where the fact files are; by default the current folder"},
       {"-D", "FOLDER", "Where the results go; by default the current folder, and `-` prints them"},
       {"-j", "N", "Use at most N CPU threads; by default, or with `auto`, all"},
       {"-I", "FOLDER", "Look for included files here too", Count::Any},
       {"-M", "MACROS", "Define macros for the preprocessor, as in 'A B=2'", Count::Any},
       {"--wide", "", "Values have 64 bits, not 32"},
       {"--explain", "TUPLE", "Print a proof of least height for a tuple such as 'path(1, 5)'", Count::Any},
       {"--profile", "", "Print each rule's time and tuples"},
       {"--device", "D", "cpu, which is the default, cuda[:N], vulkan[:N] or reference"}},
      run_datalog};
}

}  // namespace lockstep::cli
