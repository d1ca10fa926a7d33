#include "library/datalog/front/rewriting.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace lockstep::datalog {
namespace {

using Form = Node::Form;

constexpr std::size_t most_alternatives = 4096;
constexpr std::size_t most_expanded_nodes = 200'000;

Node equation(Node left, Node right) {
  const Place place = left.place;
  return {Form::Test, place, "=", {std::move(left), std::move(right)}, Function::Equal};
}

std::size_t size_of_tree(const Node& node) {
  std::size_t size = 1;
  for (const Node& child : node.children) size += size_of_tree(child);
  return size;
}

void for_each_variable(Node& node, const std::function<void(Node&)>& visit) {
  if (node.form == Form::Variable) return visit(node);
  for (Node& child : node.children) for_each_variable(child, visit);
}

Node negated(Node literal) {
  using enum Function;
  if (literal.form == Form::Atom) return {Form::Not, literal.place, "!", {literal}};
  constexpr std::array<std::pair<Function, Function>, 4> opposites = {
      {{Equal, NotEqual}, {Less, LessEqual}, {Match, NotMatch}, {Contains, NotContains}}};
  if (literal.function == Less || literal.function == LessEqual)
    std::swap(literal.children[0], literal.children[1]);
  for (const auto& [one, other] : opposites) {
    if (literal.function != one && literal.function != other) continue;
    literal.function = literal.function == one ? other : one;
    break;
  }
  return literal;
}

std::vector<Conjunction> alternatives(const Sources& sources, const Node& node, bool is_negated) {
  if (node.form == Form::Not) return alternatives(sources, node.children[0], !is_negated);
  if (node.form == Form::Atom || node.form == Form::Test) return {{is_negated ? negated(node) : node}};
  const bool needs_all = (node.form == Form::All) != is_negated;
  std::vector<Conjunction> whole(needs_all ? 1 : 0);
  for (const Node& child : node.children) {
    const std::vector<Conjunction> part = alternatives(sources, child, is_negated);
    const std::size_t count = needs_all ? whole.size() * part.size() : whole.size() + part.size();
    if (count > most_alternatives || (count > 1 && count * size_of_tree(child) > 10 * most_expanded_nodes) ||
        (count > 1 && !whole.empty() && count * whole[0].size() > most_expanded_nodes)) {
      sources.fail(codes::datalog_limit, node.place,
                   "the disjunctions of this rule make too many alternatives",
                   "give some of them relations of their own.");
    }
    if (!needs_all) {
      whole.insert(whole.end(), part.begin(), part.end());
      continue;
    }
    std::vector<Conjunction> product;
    for (Conjunction& left : whole) {
      for (const Conjunction& right : part) {
        product.push_back(&right == &part.back() ? std::exchange(left, {}) : left);
        product.back().insert(product.back().end(), right.begin(), right.end());
      }
    }
    whole = std::move(product);
  }
  return whole;
}

class Inliner {
 public:
  Inliner(const Sources& sources, const Definitions& definitions)
      : sources_(sources), definitions_(definitions) {}

  void expand(Node& node, u32 depth) {
    const auto found = node.form == Form::Atom ? definitions_.find(node.text) : definitions_.end();
    if (found != definitions_.end()) {
      Node choices{Form::Any, node.place, {}, {}};
      for (const Clause* clause : found->second) choices.children.push_back(instance_of(*clause, node));
      nodes_ += size_of_tree(choices);
      if (depth > 2 * deepest_nesting || nodes_ > most_expanded_nodes) {
        sources_.fail(codes::datalog_limit, node.place,
                      fmt::format("inlining {} does not end", in_quotes(node.text)),
                      "an `inline` relation whose variables only its callers bind cannot be recursive.");
      }
      node = std::move(choices);
    }
    for (Node& child : node.children) expand(child, depth + 1);
  }

 private:
  /// Arguments replace the head's variables where they can, since an equation would bind nothing under a
  /// negation.
  Node instance_of(const Clause& clause, const Node& atom) {
    if (atom.children.size() != clause.head.children.size()) {
      sources_.fail(codes::datalog_wrong_arity, atom.place,
                    fmt::format("{} has {} columns", in_quotes(atom.text), clause.head.children.size()),
                    "give an argument for each.");
    }
    const std::string suffix = fmt::format(" {}", ++instances_);
    std::map<std::string, const Node*> arguments;
    std::vector<std::size_t> equated;
    for (std::size_t i = 0; i < atom.children.size(); ++i) {
      const Node& parameter = clause.head.children[i];
      const Node& argument = atom.children[i];
      if (argument.form == Form::Wildcard) continue;
      const bool is_leaf = argument.children.empty() || size_of_tree(argument) < 8;
      if (parameter.form != Form::Variable || !is_leaf ||
          !arguments.emplace(parameter.text, &argument).second)
        equated.push_back(i);
    }
    const auto instantiate = [&](Node node) {
      for_each_variable(node, [&](Node& variable) {
        const auto argument = arguments.find(variable.text);
        if (argument == arguments.end()) variable.text += suffix;
        if (argument != arguments.end()) variable = *argument->second;
      });
      return node;
    };
    Node all{Form::All, atom.place, {}, {instantiate(clause.body)}};
    for (const std::size_t i : equated)
      all.children.push_back(equation(atom.children[i], instantiate(clause.head.children[i])));
    return all;
  }

  const Sources& sources_;
  const Definitions& definitions_;
  u32 instances_ = 0;
  std::size_t nodes_ = 0;
};

/// Adds the variables to which a condition or a pattern can give values.
void collect_targets(const Node& node, NameSet& names) {
  if (node.form == Form::Variable) names.insert(node.text);
  const bool is_equation = node.form == Form::Test && node.function == Function::Equal;
  if (!is_equation && node.form != Form::All && node.form != Form::Atom && node.form != Form::Record &&
      node.form != Form::Branch)
    return;
  for (const Node& child : node.children) {
    // In `x = y` it is not known which of the two gets a value.
    if (is_equation && node.children[0].form == Form::Variable && node.children[1].form == Form::Variable)
      break;
    collect_targets(child, names);
  }
}

/// Sets `is_nested` if the aggregate that it finds lies within another.
Node* find_witnessed(Node& node, const NameSet& unbound, bool& is_nested) {
  if (node.form == Form::Aggregate && (node.function == Function::Min || node.function == Function::Max)) {
    NameSet names;
    collect_variables(node.children[0], false, names);
    if (std::ranges::any_of(names, [&](const std::string& name) { return unbound.contains(name); }))
      return &node;
  }
  for (Node& child : node.children) {
    Node* found = find_witnessed(child, unbound, is_nested);
    if (found == nullptr) continue;
    is_nested |= node.form == Form::Aggregate;
    return found;
  }
  return nullptr;
}

}  // namespace

void collect_variables(const Node& node, bool enters_aggregates, NameSet& names) {
  if (node.form == Form::Variable) names.insert(node.text);
  if (node.form == Form::Aggregate && !enters_aggregates) return;
  for (const Node& child : node.children) collect_variables(child, enters_aggregates, names);
}

NameSet own_variables(const Node& aggregate) {
  NameSet used;
  NameSet targets;
  if (aggregate.children.size() > 1) collect_variables(aggregate.children[1], false, used);
  collect_targets(aggregate.children[0], targets);
  std::erase_if(used, [&](const std::string& name) { return !targets.contains(name); });
  return used;
}

std::vector<Conjunction> alternatives_of(const Sources& sources, const Node& condition) {
  return alternatives(sources, condition, false);
}

void expand_inline_atoms(const Sources& sources, const Definitions& definitions, Node& condition) {
  if (!definitions.empty()) Inliner(sources, definitions).expand(condition, 0);
}

bool bind_witnesses(const Sources& sources, const NameSet& unbound, Node& head, Conjunction& body) {
  NameSet outer;
  collect_variables(head, false, outer);
  for (const Node& literal : body) collect_variables(literal, false, outer);
  bool is_nested = false;
  Node* found = find_witnessed(head, unbound, is_nested);
  for (std::size_t i = 0; found == nullptr && i < body.size(); ++i)
    found = find_witnessed(body[i], unbound, is_nested);
  if (found == nullptr) return false;

  // A space cannot be in a name of the program, and the body is longer at each call.
  const Node extreme{Form::Variable, found->place, fmt::format("{} {}", found->text, body.size()), {}};
  Node aggregate = std::exchange(*found, extreme);
  Node copy = aggregate;
  const NameSet own = own_variables(aggregate);
  for_each_variable(copy, [&](Node& variable) {
    if (!unbound.contains(variable.text) && (own.contains(variable.text) || !outer.contains(variable.text)))
      variable.text += fmt::format(" beside {}", body.size());
  });
  for_each_variable(aggregate, [&](Node& variable) {
    if (unbound.contains(variable.text)) variable.text += fmt::format(" inside {}", body.size());
  });
  // What an outer aggregate counts depends on whether it has an inner one.
  if (is_nested) *found = aggregate;
  body.push_back(equation(extreme, std::move(aggregate)));
  body.push_back(equation(extreme, std::move(copy.children[1])));
  for (const Conjunction& literals : alternatives_of(sources, copy.children[0]))
    body.insert(body.end(), literals.begin(), literals.end());
  return true;
}

}  // namespace lockstep::datalog
