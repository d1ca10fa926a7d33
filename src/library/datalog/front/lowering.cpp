#include "library/datalog/front/lowering.h"

#include <fmt/core.h>

#include <algorithm>

#include "library/datalog/front/binding.h"
#include "library/datalog/front/inference.h"
#include "library/datalog/value_text.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

using Form = Node::Form;
using enum Function;

constexpr u32 most_atoms = 256;
constexpr u32 most_operations = 2048;

/// The names of a rule, or of an aggregate in it.
struct Scope {
  Scope* outer = nullptr;
  NameSet used;  ///< Outside the aggregates within it.
  NameSet own;   ///< Those that hide the outer scope's.
  std::map<std::string, Variable> variables;
  std::vector<Term> keys;  ///< The variables that it takes from the outer scope.
  Rule rule;

  bool sees(const std::string& name) const {
    return used.contains(name) || (outer != nullptr && outer->sees(name));
  }
};

/// What the declarations say about a named variable, beyond its kind.
struct Subtype {
  TypeSet possible;
  TypeId first_seen = none;
};

Kinds operand_kinds(const Node& call, std::size_t operand) {
  switch (call.function) {
    case Equal:
    case NotEqual:
    case Ordinal: return all_kinds;
    case Less:
    case LessEqual:
    case Add:
    case Min:
    case Max:
    case ToNumber:
    case ToUnsigned:
    case ToFloat:
    case ToString: return ordered_kinds;
    case Subtract:
    case Multiply:
    case Divide:
    case Power:
    case Negate:
    case Range: return numerics;
    case Substring: return operand == 0 ? only(Kind::Symbol) : integers;
    case Concatenate:
    case Length:
    case Match:
    case NotMatch:
    case Contains:
    case NotContains: return only(Kind::Symbol);
    default: return integers;
  }
}

/// Nothing if the result and all operands have one kind.
std::optional<Kind> result_kind(Function function) {
  switch (function) {
    case ToNumber:
    case Length:
    case Ordinal: return Kind::Number;
    case ToUnsigned: return Kind::Unsigned;
    case ToFloat: return Kind::Float;
    case ToString:
    case Substring: return Kind::Symbol;
    default: return std::nullopt;
  }
}

class Lowerer {
 public:
  Lowerer(const Context& context, u32 clause)
      : sources_(context.sources),
        types_(context.types),
        core_(context.core),
        inference_(sources_, types_),
        clause_(clause) {}

  Rule lower(const Node& head, const std::optional<Node>& dominating, const Conjunction& body) {
    name_ = head.text;
    collect_variables(head, false, top_.used);
    if (dominating) collect_variables(*dominating, false, top_.used);
    if (dominating) lower_subsumption(head, *dominating);
    lower_body(top_, body);
    if (!dominating) top_.rule.head = lower_atom(top_, head, Use::Head);
    std::vector<std::optional<u64>> constants(inference_.size());
    for (const auto& [variable, node] : literals_)
      constants[variable] = constant_of(*node, inference_.kind_of(variable));
    for (const auto& [variable, word] : fixed_words_) constants[variable] = word;
    settle_kinds(top_.rule);
    substitute_constants(top_.rule, constants, core_.values);
    return std::move(top_.rule);
  }

  /// The rule's own named variables that no atom, equation or aggregate's result gives a value.
  NameSet unbound_names(const Rule& rule) const {
    const std::vector<bool> is_bound = bound_variables(rule, true);
    NameSet names;
    for (const auto& [name, variable] : top_.variables) {
      if (!is_bound[variable]) names.insert(name);
    }
    return names;
  }

  [[noreturn]] void refuse_unbound(const std::vector<Variable>& unbound) const {
    const Node* culprit = nullptr;
    for (const Variable variable : unbound) {
      const auto found = origins_.find(variable);
      if (found == origins_.end()) continue;
      const bool is_better =
          culprit == nullptr || (culprit->form == Form::Wildcard && found->second->form == Form::Variable);
      if (is_better) culprit = found->second;
    }
    if (culprit == nullptr) throw InternalError("a rule has an unbound value without a name");
    if (culprit->form == Form::Wildcard) {
      sources_.fail(codes::datalog_unbound_variable, culprit->place, "`_` stands where a value is needed",
                    "write a constant, or a variable that an atom of the body binds. To negate a record with "
                    "`_` in it, negate a relation that takes the record apart.");
    }
    const std::string name = in_quotes(culprit->text.substr(0, culprit->text.find(' ')));
    sources_.fail(codes::datalog_unbound_variable, culprit->place,
                  fmt::format("nothing gives the variable {} a value", name),
                  fmt::format("use {} as an argument of an atom without `!`, or set it with `=`. An "
                              "aggregate's braces give no value to the rule around them. In a negation, `_` "
                              "stands for any value, and a symbol needs double quotes.",
                              name));
  }

 private:
  enum class Use : u8 { Positive, Negated, Head };

  void lower_subsumption(const Node& head, const Node& dominating) {
    if (dominating.text != head.text) {
      sources_.fail(codes::datalog_bad_declaration, dominating.place,
                    "the two sides of `<=` are different relations", "compare two tuples of one relation.");
    }
    std::vector<Term> rows;
    for (const Node* side : {&head, &dominating}) {
      Atom atom = lower_atom(top_, *side, Use::Positive);
      atom.row = inference_.add();
      rows.push_back(Term::variable(atom.row));
      top_.rule.atoms.push_back(std::move(atom));
    }
    top_.rule.operations.push_back({NotEqual, Kind::Number, rows, {}});
    top_.rule.head = {top_.rule.atoms[0].relation, top_.rule.atoms[0].terms};
  }

  void lower_body(Scope& scope, const Conjunction& body) {
    scope.rule.clause = clause_;
    for (const Node& literal : body) collect_variables(literal, false, scope.used);
    // Atoms come first, so that a clash is reported where a value is used and not where it is bound.
    for (const Node& literal : body) {
      if (literal.form == Form::Atom) scope.rule.atoms.push_back(lower_atom(scope, literal, Use::Positive));
    }
    for (const Node& literal : body) {
      if (literal.form == Form::Not)
        scope.rule.atoms.push_back(lower_atom(scope, literal.children[0], Use::Negated));
      if (literal.form == Form::Test) lower_call(scope, literal);
    }
  }

  void count(u32& counter, u32 most, const Node& at, std::string_view things) const {
    if (++counter <= most) return;
    sources_.fail(codes::datalog_limit, at.place, fmt::format("this rule has more than {} {}", most, things),
                  "split it into several rules.");
  }

  void require_arity(const Node& node, std::size_t declared) const {
    if (node.children.size() == declared) return;
    sources_.fail(codes::datalog_wrong_arity, node.place,
                  fmt::format("{} takes {} argument{}, and is given {}", in_quotes(node.text), declared,
                              declared == 1 ? "" : "s", node.children.size()),
                  "give one for each that is declared, with `_` for those that do not matter.");
  }

  Atom lower_atom(Scope& scope, const Node& node, Use use) {
    count(atoms_, most_atoms, node, "atoms");
    const auto known = core_.relation_ids.find(node.text);
    Atom atom{known != core_.relation_ids.end() ? known->second
                                                : core_.find_relation(node.text, sources_.locate(node.place)),
              {},
              use == Use::Negated};
    const std::vector<TypeId> columns = core_.relations[atom.relation].types;
    require_arity(node, columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Node& argument = node.children[i];
      if (use == Use::Negated && argument.form == Form::Wildcard) {
        atom.terms.emplace_back();
        continue;
      }
      const Variable value = lower_value(scope, argument);
      inference_.require_type(value, columns[i], argument);
      if (argument.form == Form::Variable && use != Use::Negated)
        check_subtype(value, columns[i], argument, use);
      atom.terms.push_back(Term::variable(value));
    }
    return atom;
  }

  /// A variable in an equation or a record may get a narrower type there, so it is not held to the head's.
  void check_subtype(Variable value, TypeId type, const Node& at, Use use) {
    const TypeSet& wanted = types_[type].members;
    if (use == Use::Head && !subtypes_.contains(value)) return;
    Subtype& known = subtypes_.try_emplace(value, Subtype{wanted, type}).first->second;
    const bool may_be_wider = use == Use::Positive || equated_.contains(value);
    const TypeSet common = types_.intersection(known.possible, wanted);
    if (common.empty() || (!may_be_wider && !types_.is_subset(known.possible, wanted))) {
      sources_.fail(codes::datalog_type_clash, at.place,
                    fmt::format("{} is of the type {}, but here it must be of the type {}", subject_of(at),
                                in_quotes(types_[known.first_seen].name), in_quotes(types_[type].name)),
                    fmt::format("write `as({}, {})` if that is meant, or change a declaration.", at.text,
                                types_[type].name));
    }
    if (use == Use::Positive) known.possible = common;
  }

  Variable variable_named(Scope& scope, const Node& node) {
    if (const auto found = scope.variables.find(node.text); found != scope.variables.end())
      return found->second;
    const bool is_key =
        scope.outer != nullptr && !scope.own.contains(node.text) && scope.outer->sees(node.text);
    const Variable variable = is_key ? variable_named(*scope.outer, node) : inference_.add();
    if (is_key) scope.keys.push_back(Term::variable(variable));
    origins_.emplace(variable, &node);
    return scope.variables[node.text] = variable;
  }

  Variable lower_value(Scope& scope, const Node& node) {
    const auto literal = [&](Kinds kinds) {
      return literals_.emplace_back(inference_.add(kinds), &node).first;
    };
    switch (node.form) {
      case Form::Variable: return variable_named(scope, node);
      case Form::Wildcard: return origins_.emplace(inference_.add(), &node).first->first;
      case Form::Integer: return literal(numerics);
      case Form::Unsigned: return literal(only(Kind::Unsigned));
      case Form::Float: return literal(only(Kind::Float));
      case Form::String: return literal(only(Kind::Symbol));
      case Form::Nil: return literal(only(Kind::Record));
      case Form::Record:
      case Form::Branch: return lower_record(scope, node);
      case Form::Cast: return lower_cast(scope, node);
      case Form::Aggregate: return lower_aggregate(scope, node);
      default: return lower_call(scope, node);
    }
  }

  void add_operation(Scope& scope, const Node& at, Function function, const std::vector<Variable>& operands,
                     Variable result) {
    count(operations_, most_operations, at, "operations");
    Operation operation{function, Kind::Number, {}, result == none ? Term() : Term::variable(result)};
    for (const Variable operand : operands) operation.operands.push_back(Term::variable(operand));
    if (function == Equal || function == Record) equated_.insert(operands.begin(), operands.end());
    scope.rule.operations.push_back(std::move(operation));
  }

  Variable lower_record(Scope& scope, const Node& node) {
    if (node.children.size() > most_columns) require_arity(node, most_columns);
    std::vector<Variable> fields;
    fields.reserve(node.children.size() + 1);
    for (const Node& child : node.children) fields.push_back(lower_value(scope, child));
    const Variable record = node.form == Form::Record ? inference_.add_record(fields) : inference_.add();
    if (node.form == Form::Branch) {
      const auto [type, number] = types_.find_branch({node.text, node.place});
      const std::vector<Field>& declared = types_[type].branches[number].fields;
      require_arity(node, declared.size());
      for (std::size_t i = 0; i < fields.size(); ++i)
        inference_.require_type(fields[i], declared[i].type, node.children[i]);
      inference_.require_type(record, type, node);
      fields.insert(fields.begin(), fixed_words_.emplace_back(inference_.add(), number).first);
    }
    add_operation(scope, node, Record, fields, record);
    return record;
  }

  /// A cast to a numeric type keeps any value's bits. No other value is a valid symbol or record.
  Variable lower_cast(Scope& scope, const Node& node) {
    const TypeId type = types_.find({node.text, node.place});
    const Variable operand = lower_value(scope, node.children[0]);
    const Form form = node.children[0].form;
    const bool is_numeric = (only(types_[type].kind) & numerics) != 0;
    if (!is_numeric || form == Form::Integer) inference_.require_type(operand, type, node.children[0]);
    const Variable result = inference_.add();
    inference_.require_type(result, type, node);
    add_operation(scope, node, Equal, {result, operand}, none);
    return result;
  }

  Variable lower_call(Scope& scope, const Node& node) {
    const std::optional<Kind> fixed_kind = result_kind(node.function);
    const Variable result = inference_.add(fixed_kind ? only(*fixed_kind) : all_kinds);
    std::vector<Variable> operands;
    for (const Node& child : node.children) {
      const Variable operand = lower_value(scope, child);
      inference_.require(operand, operand_kinds(node, operands.size()), child);
      if (!fixed_kind) inference_.unify(operand, result, child);
      operands.push_back(operand);
    }
    while (operands.size() > 2 && (node.function == Min || node.function == Max)) {
      const Variable partial = inference_.add();
      inference_.unify(partial, result, node);
      add_operation(scope, node, node.function, {operands.end() - 2, operands.end()}, partial);
      operands.pop_back();
      operands.back() = partial;
    }
    add_operation(scope, node, node.function, operands, node.form == Form::Test ? none : result);
    return result;
  }

  /// The value that the engine folds: sums are added, and of the others it keeps the greatest word.
  Variable lower_folded_value(Scope& inner, const Node& node, Variable result) {
    if (node.function == Count) return fixed_words_.emplace_back(inference_.add(), 1).first;
    Variable value = lower_value(inner, node.children[1]);
    inference_.require(value, numerics, node.children[1]);
    if (node.function != Mean) inference_.unify(result, value, node);
    const auto apply = [&](Function function) {
      const Variable operand = std::exchange(value, inference_.add());
      add_operation(inner, node, function, {operand}, value);
    };
    if (node.function == Mean) apply(ToFloat);
    if (node.function == Min || node.function == Max) apply(SortKey);
    if (node.function == Min) apply(BitNot);
    return value;
  }

  Variable lower_aggregate(Scope& scope, const Node& node) {
    count(atoms_, most_atoms, node, "atoms");
    std::vector<Conjunction> bodies = alternatives_of(sources_, node.children[0]);
    if (bodies.size() != 1) {
      sources_.fail(codes::datalog_unsupported, node.place,
                    "a disjunction inside an aggregate is not supported",
                    "give the disjunction a relation of its own.");
    }
    Scope inner{.outer = &scope, .own = own_variables(node)};
    const Kinds kinds = node.function == Count  ? integers
                        : node.function == Mean ? only(Kind::Float)
                                                : numerics;
    const Variable result = inference_.add(kinds);
    const Conjunction& body = aggregate_bodies_.emplace_back(std::move(bodies[0]));
    lower_body(inner, body);
    const Term value = Term::variable(lower_folded_value(inner, node, result));

    Aggregate aggregate{
        node.function, Kind::Number, inner.keys, result, hidden_relation(node, inner.keys.size()), {}};
    const Atom groups{aggregate.groups, inner.keys, false, inference_.add()};
    const bool is_extreme = node.function == Min || node.function == Max;
    Rule fold = std::move(inner.rule);
    // As in Soufflé, `_` tells matches apart only in a body of one atom.
    const auto is_positive = [](const Atom& atom) { return !atom.is_negated; };
    const bool is_join = std::ranges::count_if(fold.atoms, is_positive) > 1 || !fold.aggregates.empty();
    fold.atoms.insert(fold.atoms.begin(), groups);
    if (!is_extreme && is_join && std::ranges::any_of(body, has_wildcard)) {
      std::vector<Term> named = {value};
      for (const auto& entry : inner.variables) named.push_back(Term::variable(entry.second));
      fold.head = {hidden_relation(node, named.size()), named};
      fold.atoms[0].row = none;
      aggregate.rules.push_back(std::exchange(fold, {.atoms = {groups, fold.head}, .clause = clause_}));
    }
    fold.head = {none, {Term::variable(groups.row), value}};
    aggregate.rules.push_back(std::move(fold));
    scope.rule.aggregates.push_back(std::move(aggregate));
    return result;
  }

  static bool has_wildcard(const Node& node) {
    if (node.form == Form::Not || node.form == Form::Aggregate) return false;
    return node.form == Form::Wildcard || std::ranges::any_of(node.children, has_wildcard);
  }

  RelationId hidden_relation(const Node& at, std::size_t arity) {
    auto counter = static_cast<u32>(arity) - (arity > 0 ? 1 : 0);
    count(counter, most_columns, at, "variables in an aggregate");
    return core_.add_hidden_relation(name_, static_cast<u32>(arity));
  }

  u64 constant_of(const Node& node, Kind kind) {
    if (node.form == Form::String) return core_.values.symbol(node.text);
    if (node.form == Form::Nil) return Values::nil;
    if (const std::optional<u64> word = core_.values.parse_number(kind, node.text)) return *word;
    const auto type = static_cast<TypeId>(kind);
    sources_.fail(codes::datalog_type_clash, node.place,
                  fmt::format("{} does not fit the type `{}`", in_quotes(node.text), types_[type].name),
                  fmt::format("write {}{}.", expected_form(core_, type),
                              core_.values.word_bits() == 32
                                  ? ", or use values of 64 bits, with `--wide` or in Python `bits=64`"
                                  : ""));
  }

  void settle_kinds(Rule& rule) {
    for (Operation& operation : rule.operations) {
      if (operation.function != Record)
        operation.kind = inference_.kind_of(static_cast<Variable>(operation.operands[0].value));
      if (operation.function == Add && operation.kind == Kind::Symbol) operation.function = Concatenate;
    }
    for (Aggregate& aggregate : rule.aggregates) {
      aggregate.kind = inference_.kind_of(aggregate.result);
      for (Rule& inner : aggregate.rules) settle_kinds(inner);
      // A float times a count would be rounded.
      if (aggregate.function != Min && aggregate.function != Max)
        aggregate.rules.back().matches =
            aggregate.kind == Kind::Float ? Rule::Matches::Listed : Rule::Matches::Weighed;
    }
  }

  const Sources& sources_;
  const Types& types_;
  Core& core_;
  Inference inference_;
  u32 clause_;
  std::string name_;
  Scope top_;
  std::deque<Conjunction> aggregate_bodies_;
  std::map<Variable, const Node*> origins_;
  std::vector<std::pair<Variable, const Node*>> literals_;
  std::vector<std::pair<Variable, u64>> fixed_words_;
  std::map<Variable, Subtype> subtypes_;
  std::set<Variable> equated_;
  u32 atoms_ = 0;
  u32 operations_ = 0;
};

}  // namespace

Rule lower_rule(const Context& context, Node head, const std::optional<Node>& dominating, Conjunction body,
                u32 clause) {
  while (true) {
    Lowerer lowerer(context, clause);
    Rule rule = lowerer.lower(head, dominating, body);
    const std::vector<Variable> unbound = unbound_variables(rule);
    if (unbound.empty()) return rule;
    if (!bind_witnesses(context.sources, lowerer.unbound_names(rule), head, body))
      lowerer.refuse_unbound(unbound);
  }
}

}  // namespace lockstep::datalog
