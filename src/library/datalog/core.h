// A program as the front end leaves it: no components, disjunctions or nested expressions, every value typed,
// and the relations in strata. `eqrel`, choice and subsumption are rules over hidden relations.
#pragma once

#include "library/datalog/functions.h"
#include "library/datalog/values.h"

namespace lockstep::datalog {

using RelationId = u32;
using TypeId = u32;
using Variable = u32;

inline constexpr u32 most_columns = 128;

struct Term {
  /// Only a negated atom has wildcards. In any other, `_` is a variable that is used once.
  enum class Form : u8 { Variable, Constant, Wildcard };

  static Term variable(Variable number) { return {Form::Variable, number}; }
  static Term constant(u64 word) { return {Form::Constant, word}; }
  bool is_variable() const { return form == Form::Variable; }

  Form form = Form::Wildcard;
  u64 value = 0;
};

struct Atom {
  RelationId relation = none;
  std::vector<Term> terms;
  bool is_negated = false;
  Variable row = none;  ///< If set, it gets the tuple's row number.
  /// A negation that only saves work, by dropping what is known to be redundant. It need not be stratified.
  bool is_shortcut = false;
};

/// A function or a test. If its result has a value already, the two must be equal. `Equal` gives either
/// operand the other's value, and `Record` also takes its result apart.
struct Operation {
  Function function = Function::Equal;
  Kind kind = Kind::Number;  ///< Of the first operand.
  std::vector<Term> operands;
  Term result;  ///< A wildcard for a test.
};

struct Rule;

/// Its groups are the values of the variables that it shares with the rule around it. Each is computed once.
struct Aggregate {
  Function function = Function::Count;
  Kind kind = Kind::Number;
  std::vector<Term> keys;
  Variable result = none;
  RelationId groups = none;
  /// The last rule yields a group's row number and a value for each match. One before it collects the
  /// distinct matches, where those count. The first atom of each is that of the groups.
  std::vector<Rule> rules;
};

struct Rule {
  /// Whether equal results of different matches all count. If they are `Weighed`, one result may stand for
  /// many, with its last value multiplied by their number.
  enum class Matches : u8 { Any, Weighed, Listed };

  Atom head;
  std::vector<Atom> atoms;
  std::vector<Operation> operations;
  std::vector<Aggregate> aggregates;
  u32 variable_count = 0;
  u32 clause = 0;  ///< Where it comes from, in `Core::clauses`.
  Matches matches = Matches::Any;
};

struct Field {
  std::string name;
  TypeId type = none;
};

/// A record type has one branch without a name. A value of an algebraic type is a record that starts with the
/// number of its branch.
struct Branch {
  std::string name;
  std::vector<Field> fields;
};

struct TypeInfo {
  std::string name;
  Kind kind = Kind::Number;
  TypeId parent = none;         ///< Of a subtype.
  std::vector<TypeId> members;  ///< The types of which it is the union, or itself.
  TypeId structure = none;      ///< For records, the type that has the branches.
  std::vector<Branch> branches;
  bool is_algebraic = false;
};

/// Each round, the candidates are ranked. Those whose keys are still free are open, and the least open one
/// for all of its keys is taken, until none is open.
struct Choice {
  RelationId ranked = none;
  RelationId open = none;
  Rule find_open;
  Rule take_least;
  bool has_one_key = false;
};

/// A dominated tuple stays in its relation until the stratum ends, and is listed in `dominated` meanwhile.
struct Subsumption {
  RelationId dominated = none;
  std::vector<Rule> rules;  ///< The first atom is the dominated tuple, and the second the one that dominates.
  Rule keep_rest;  ///< Its head trades places with the relation at the end, and so then has all tuples.
};

struct RelationInfo {
  std::string name;  ///< A hidden relation has the name of the one that it serves.
  std::vector<TypeId> types;
  u32 arity = 0;
  RelationId intake = none;  ///< Where its facts and the heads of its rules go: itself, or a hidden relation.
  u32 stratum = none;
  u64 size_limit = ~u64{0};
  std::optional<Choice> choice;
  std::optional<Subsumption> subsumption;
};

/// Relations that depend on each other. They read only each other and earlier strata.
struct Stratum {
  std::vector<RelationId> relations;
  std::vector<Rule> rules;
  std::vector<u32> needs;  ///< The earlier strata that it reads.
  /// Whether its result cannot depend on the round in which a tuple is found.
  bool ignores_rounds = true;
};

struct Core {
  explicit Core(u32 word_bits) : values(word_bits) {}

  /// Throws for a name that is not declared.
  RelationId find_relation(std::string_view name, const SourceLocation& location = {}) const;
  RelationId add_hidden_relation(const std::string& name, u32 arity);
  Kind kind_of(TypeId type) const { return types[type].kind; }

  std::vector<TypeInfo> types;
  std::vector<RelationInfo> relations;  ///< The declared ones come first.
  std::vector<Declaration> declarations;
  std::map<std::string, RelationId, std::less<>> relation_ids;
  std::vector<Directive> directives;
  std::vector<Stratum> strata;
  std::vector<SourceLocation> clauses;
  std::vector<std::string> warnings;
  Values values;              ///< The program's own symbols and records.
  std::vector<Tuples> facts;  ///< For each declared relation, those that the program states.
};

/// Whether the host computes it, because it needs the text of symbols. `Record` is, where it makes one.
bool runs_on_host(const Operation& operation);
/// Whether it may number a new symbol or record.
bool makes_values(const Operation& operation);
bool makes_values(const Rule& rule);

/// Calls `visit(atom, is_aggregated)` for the atoms of a rule's body and of its aggregates.
void for_each_atom(const Rule& rule, const std::function<void(const Atom&, bool)>& visit);

/// Advice for a name that is not among the known ones.
std::string suggest_name(std::string_view name, const std::vector<std::string_view>& known,
                         std::string fallback);

}  // namespace lockstep::datalog
