// Decides which strata are computed, and when their memory is freed.
#include <fmt/core.h>

#include <algorithm>

#include "library/datalog/codes.h"
#include "library/datalog/engine/fixpoint.h"
#include "library/datalog/engine/proofs.h"
#include "library/datalog/engine/sorting.h"
#include "library/datalog/value_text.h"
#include "support/text.h"

namespace lockstep::datalog {

struct Model::State {
  State(std::shared_ptr<Workshop> shared, Facts given, RunOptions run_options)
      : workshop(std::move(shared)),
        facts(std::move(given)),
        options(std::move(run_options)),
        database(workshop->kernels(Access::state(facts).values.word_bits()), Access::state(facts)),
        core(database.core),
        is_complete(core.strata.size()) {}

  /// For each stratum that the wanted ones need, the last stratum that reads it, which is past the end for
  /// the wanted ones. The others have `none`. Without `looks_through`, a complete stratum needs nothing.
  std::vector<u32> last_readers(const std::vector<RelationId>& wanted, bool looks_through) const {
    const auto count = static_cast<u32>(core.strata.size());
    std::vector<u32> readers(count, none);
    for (const RelationId relation : wanted) readers[core.relations[relation].stratum] = count;
    for (u32 stratum = count; stratum-- > 0;) {
      if (readers[stratum] == none || (is_complete[stratum] && !looks_through)) continue;
      for (const u32 needed : core.strata[stratum].needs) {
        if (readers[needed] == none) readers[needed] = stratum;
      }
    }
    return readers;
  }

  void compute(const std::vector<u32>& readers, bool frees) {
    for (u32 stratum = 0; stratum < readers.size(); ++stratum) {
      if (readers[stratum] == none || is_complete[stratum]) continue;
      compute_stratum(database, stratum, options, profile);
      is_complete[stratum] = true;
      for (const u32 needed : core.strata[stratum].needs) {
        if (!frees || readers[needed] != stratum) continue;
        clear_stratum(database, needed);
        is_complete[needed] = false;
      }
    }
    database.kernels.scratch().release();
  }

  Relation& complete(RelationId relation) {
    if (!is_complete[core.relations[relation].stratum]) compute(last_readers({relation}, false), false);
    return database.relations[relation];
  }

  std::shared_ptr<Workshop> workshop;
  Facts facts;
  RunOptions options;
  Database database;
  const Core& core;
  std::vector<bool> is_complete;
  Profile profile;
  std::set<std::string> warnings;  ///< Beside those of the host's functions.
};

Model Access::model(std::unique_ptr<Model::State> state) { return Model(std::move(state)); }
const Values& Access::values(const Model& model) { return model.state_->database.facts.values; }
void Access::warn(Model& model, std::string message) { model.state_->warnings.insert(std::move(message)); }

Model::Model(std::unique_ptr<State> state) : state_(std::move(state)) {}
Model::Model(Model&& other) noexcept = default;
Model& Model::operator=(Model&& other) noexcept = default;
Model::~Model() = default;

const Rules& Model::rules() const { return state_->database.facts.rules; }

u64 Model::size(std::string_view relation) {
  return state_->complete(state_->core.find_relation(relation)).size();
}

AnyBuffer Model::rows(std::string_view relation) {
  const RelationId id = state_->core.find_relation(relation);
  Relation& complete = state_->complete(id);
  try {
    AnyBuffer rows = sorted_rows(state_->database.kernels, complete.rows(), complete.arity(),
                                 order_of(kinds_of(state_->core, id)));
    state_->database.ranks.decode(id, rows);
    return rows;
  } catch (...) {
    rethrow_naming(state_->database, id);
  }
}

std::string Model::text(std::string_view relation, u32 column, u64 word) const {
  const Core& core = state_->core;
  const std::vector<TypeId>& types = core.relations[core.find_relation(relation)].types;
  const Values& values = Access::values(*this);
  std::string text;
  if (column >= types.size() || !append_value(text, core, values, types[column], word)) {
    throw Error(codes::datalog_bad_fact,
                fmt::format("{} is no value of column {} of {}", word, column, in_quotes(relation)),
                "pass a word from that column of `rows`.");
  }
  return text;
}

std::vector<std::vector<std::string>> Model::table(std::string_view relation) {
  const Words words(rows(relation));
  const std::vector<TypeId>& types = state_->core.relations[state_->core.find_relation(relation)].types;
  std::vector<std::vector<std::string>> texts(size(relation), std::vector<std::string>(types.size()));
  for (u64 i = 0; i < words.size(); ++i)
    append_value(texts[i / types.size()][i % types.size()], state_->core, Access::values(*this),
                 types[i % types.size()], words[i]);
  return texts;
}

std::vector<ProofStep> Model::explain(std::string_view tuple) {
  const Core& core = state_->core;
  const auto [id, words] = parse_tuple(core, state_->database.facts.values, tuple);
  state_->compute(state_->last_readers({id}, true), false);
  std::vector<ProofStep> proof;
  try {
    proof = prove(state_->database, id, words);
  } catch (...) {
    rethrow_naming(state_->database, id);
  }
  if (proof.empty()) {
    throw Error(codes::datalog_no_proof, fmt::format("the program does not derive {}", in_quotes(tuple)),
                "explain a tuple that the relation has.");
  }
  return proof;
}

std::vector<RuleProfile> Model::profile() const {
  std::vector<RuleProfile> lines;
  lines.reserve(state_->profile.size());
  for (const auto& entry : state_->profile) lines.push_back(entry.second);
  return lines;
}

std::vector<std::string> Model::warnings() const {
  std::vector<std::string> all = state_->core.warnings;
  std::ranges::copy(state_->database.host.warnings(), std::back_inserter(all));
  std::ranges::copy(state_->warnings, std::back_inserter(all));
  return all;
}

std::string describe(const std::vector<ProofStep>& proof) {
  constexpr std::size_t deepest_indent = 40;
  std::string text;
  std::vector<bool> is_shown(proof.size());
  std::vector<std::pair<u32, std::size_t>> pending(proof.empty() ? 0 : 1);
  while (!pending.empty()) {
    const auto [number, depth] = pending.back();
    pending.pop_back();
    const ProofStep& step = proof[number];
    text.append(2 * std::min(depth, deepest_indent), ' ');
    if (depth > deepest_indent) text += fmt::format("[{}] ", depth);
    text += printable(step.tuple);
    if (step.reason != ProofStep::Reason::Rule) {
      text += step.reason == ProofStep::Reason::Fact ? "  is a fact\n" : "  holds\n";
    } else if (is_shown[number]) {
      text += "  is proved above\n";
    } else {
      text += fmt::format("  by {}{}\n", step.rule.file.empty() ? "line " : printable(step.rule.file) + ":",
                          step.rule.line);
      is_shown[number] = true;
      for (auto premise = step.premises.rbegin(); premise != step.premises.rend(); ++premise)
        pending.emplace_back(*premise, depth + 1);
    }
  }
  return text;
}

Engine::Engine(const Device& device)
    : workshop_(std::make_shared<Workshop>(device, Tuning(device.traits()))) {}

const Device& Engine::device() const { return workshop_->device(); }

Model Engine::run(Facts facts, RunOptions options) {
  auto state = std::make_unique<Model::State>(workshop_, std::move(facts), std::move(options));
  std::vector<RelationId> outputs;
  for (const Directive& directive : state->core.directives) {
    if (directive.action != Directive::Action::Input)
      outputs.push_back(state->core.find_relation(directive.relation));
  }
  state->compute(state->last_readers(outputs, false), state->options.frees_intermediates);
  return Access::model(std::move(state));
}

}  // namespace lockstep::datalog
