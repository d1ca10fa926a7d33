#include "library/datalog/front/compile.h"

#include <fmt/core.h>

#include <algorithm>

#include "library/datalog/front/field_joins.h"
#include "library/datalog/front/lowering.h"
#include "library/datalog/front/special_relations.h"
#include "library/datalog/front/strata.h"
#include "library/datalog/front/warnings.h"
#include "runtime/interruption.h"
#include "support/byte_order_mark.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

class Compiler {
 public:
  Compiler(const Sources& sources, const Block& program, Core& core)
      : sources_(sources), program_(program), core_(core), types_(sources, program.types, core.types) {}

  void run() {
    for (const RelationSyntax& relation : program_.relations) declare(relation);
    for (RelationId id = 0; id < program_.relations.size(); ++id) qualify(id, program_.relations[id]);
    for (const DirectiveSyntax& directive : program_.directives) add_directive(directive);
    find_relations_to_inline();
    for (const Clause& clause : program_.clauses) {
      if (!inlined_.contains(clause.head.text)) add_clause(clause);
    }
    add_field_relations(core_, rules_);
    stratify(core_, std::move(rules_));
  }

 private:
  u32 add_location(Place place) {
    core_.clauses.push_back(sources_.locate(place));
    return static_cast<u32>(core_.clauses.size() - 1);
  }

  void declare(const RelationSyntax& syntax) {
    const auto id = static_cast<RelationId>(core_.relations.size());
    if (!core_.relation_ids.emplace(syntax.name.text, id).second)
      refuse_second_declaration(sources_, syntax.name);
    RelationInfo relation{
        .name = syntax.name.text, .arity = static_cast<u32>(syntax.columns.size()), .intake = id};
    Declaration declaration{syntax.name.text, {}};
    for (const Field& column : types_.fields(syntax.columns)) {
      relation.types.push_back(column.type);
      declaration.columns.push_back({column.name, types_[column.type].name, types_[column.type].kind});
    }
    core_.relations.push_back(std::move(relation));
    core_.declarations.push_back(std::move(declaration));
    core_.facts.push_back({Words(core_.values.word_bits())});
  }

  void qualify(RelationId id, const RelationSyntax& syntax) {
    const std::vector<Column>& columns = core_.declarations[id].columns;
    if (syntax.is_equivalence) {
      const std::vector<TypeId>& types = core_.relations[id].types;
      if (types.size() != 2 || types_[types[0]].members != types_[types[1]].members ||
          !syntax.choice_keys.empty()) {
        sources_.fail(codes::datalog_bad_declaration, syntax.name.place,
                      fmt::format("{} cannot be an `eqrel`", in_quotes(syntax.name.text)),
                      "give it two columns of one type, and no `choice-domain`.");
      }
      define_equivalence(core_, id, add_location(syntax.name.place), rules_);
    }
    std::vector<std::vector<u32>> keys;
    for (const std::vector<Name>& names : syntax.choice_keys) {
      std::set<u32> key;
      for (const Name& name : names) {
        const auto column = std::ranges::find(columns, name.text, &Column::name);
        if (column == columns.end()) {
          sources_.fail(codes::datalog_unknown_name, name.place,
                        fmt::format("{} has no column {}", in_quotes(syntax.name.text), in_quotes(name.text)),
                        "name one of its columns.");
        }
        key.insert(static_cast<u32>(column - columns.begin()));
      }
      keys.emplace_back(key.begin(), key.end());
    }
    if (!keys.empty()) define_choice(core_, id, keys, add_location(syntax.name.place));
  }

  void add_directive(const DirectiveSyntax& syntax) {
    using enum Directive::Action;
    const SourceLocation location = sources_.locate(syntax.relation.place);
    const RelationId id = core_.find_relation(syntax.relation.text, location);
    if (syntax.word != ".limitsize") {
      const auto action = syntax.word == ".input" ? Input : syntax.word == ".output" ? Output : PrintSize;
      return core_.directives.push_back({action, syntax.relation.text, syntax.options, location});
    }
    const auto given = syntax.options.find("n");
    const std::optional<u64> limit =
        Values(64).parse_number(Kind::Unsigned, given == syntax.options.end() ? "" : given->second);
    if (!limit)
      throw Error(codes::datalog_bad_option, "`.limitsize` has no size",
                  "write it as in `.limitsize path(n=1000)`.", location);
    core_.relations[id].size_limit = *limit;
  }

  std::vector<Rule> lower(const Clause& clause, u32 location) {
    runtime::Interruption::poll();
    Node body = clause.body;
    expand_inline_atoms(sources_, inlined_, body);
    std::vector<Rule> rules;
    for (Conjunction& alternative : alternatives_of(sources_, body))
      rules.push_back(lower_rule({sources_, types_, core_}, clause.head, clause.dominating,
                                 std::move(alternative), location));
    return rules;
  }

  /// `inline` is only a hint, unless the relation leaves variables for its callers to bind.
  void find_relations_to_inline() {
    Definitions hinted;
    for (const RelationSyntax& relation : program_.relations) {
      if (relation.is_inline) hinted[relation.name.text];
    }
    for (const Directive& directive : core_.directives) hinted.erase(directive.relation);
    for (const Clause& clause : program_.clauses) {
      if (clause.dominating) hinted.erase(clause.head.text);
      if (hinted.contains(clause.head.text)) hinted[clause.head.text].push_back(&clause);
    }
    const auto leaves_variables_unbound = [&](const Clause* clause) {
      try {
        lower(*clause, 0);
        return false;
      } catch (const Error& error) {
        if (error.code() != codes::datalog_unbound_variable.id) throw;
        return true;
      }
    };
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (const auto& [name, clauses] : hinted) {
        if (!inlined_.contains(name) && std::ranges::any_of(clauses, leaves_variables_unbound))
          has_changed = inlined_.emplace(name, clauses).second;
      }
    }
  }

  void add_clause(const Clause& clause) {
    const auto location = static_cast<u32>(core_.clauses.size());
    for (Rule& rule : lower(clause, location)) {
      if (rule.atoms.empty() && rule.operations.empty() && rule.aggregates.empty()) {
        Tuples& facts = core_.facts[rule.head.relation];
        for (const Term& term : rule.head.terms) facts.words.push_back(term.value);
        ++facts.count;
        continue;
      }
      if (location == core_.clauses.size()) add_location(clause.head.place);
      if (clause.dominating) {
        add_subsumption(core_, std::move(rule));
      } else {
        redirect_head(core_, rule);
        rules_.push_back(std::move(rule));
      }
    }
  }

  const Sources& sources_;
  const Block& program_;
  Core& core_;
  Types types_;
  Definitions inlined_;
  std::vector<Rule> rules_;
};

}  // namespace

Core compile_program(std::string source, const SourceOptions& options) {
  if (options.word_bits != 32 && options.word_bits != 64)
    throw Error(codes::datalog_limit, fmt::format("values cannot have {} bits", options.word_bits),
                "ask for 32 or 64.");
  Sources sources;
  source = preprocess(without_byte_order_mark(std::move(source), options.file_name), options);
  const u32 text = sources.add(options.file_name, std::move(source));
  const Block program =
      instantiate_components(sources, parse_block(sources, read_tokens(sources, text, options)));
  Core core(options.word_bits);
  core.clauses.push_back({.file = options.file_name});  // For the rules that the engine makes up.
  Compiler(sources, program, core).run();
  core.warnings = find_lone_variables(sources, program);
  return core;
}

}  // namespace lockstep::datalog
