#include "library/datalog/core.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "library/datalog/codes.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter != b[j - 1] ? 1 : 0);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string suggest_name(std::string_view name, const std::vector<std::string_view>& known,
                         std::string fallback) {
  constexpr std::size_t longest = 100;
  std::size_t least = std::min<std::size_t>(name.size() / 2, 2) + 1;
  std::string_view nearest;
  for (const std::string_view other : known) {
    if (name.size() > longest || other.size() > longest) continue;
    const std::size_t distance = edit_distance(name, other);
    if (distance < least) nearest = other;
    least = std::min(least, distance);
  }
  return nearest.empty() ? std::move(fallback) : fmt::format("write `{}`, or {}", nearest, fallback);
}

RelationId Core::find_relation(std::string_view name, const SourceLocation& location) const {
  if (const auto found = relation_ids.find(name); found != relation_ids.end()) return found->second;
  std::vector<std::string_view> known;
  known.reserve(declarations.size());
  for (const Declaration& declaration : declarations) known.push_back(declaration.name);
  throw Error(codes::datalog_unknown_name, fmt::format("the relation {} is not declared", in_quotes(name)),
              suggest_name(name, known, "declare it with `.decl`."), location);
}

RelationId Core::add_hidden_relation(const std::string& name, u32 arity) {
  const auto id = static_cast<RelationId>(relations.size());
  relations.push_back({.name = name, .arity = arity, .intake = id});
  return id;
}

bool runs_on_host(const Operation& operation) {
  using enum Function;
  if (operation.function == Equal || operation.function == NotEqual || operation.function == Ordinal)
    return false;
  return operation.kind == Kind::Symbol || operation.function == ToString || operation.function == Record;
}

bool makes_values(const Operation& operation) {
  using enum Function;
  const Function function = operation.function;
  return function == Record || function == Concatenate || function == Substring || function == ToString;
}

bool makes_values(const Rule& rule) {
  const auto in_aggregate = [](const Aggregate& aggregate) {
    return std::ranges::any_of(aggregate.rules, [](const Rule& inner) { return makes_values(inner); });
  };
  return std::ranges::any_of(rule.operations, [](const Operation& one) { return makes_values(one); }) ||
         std::ranges::any_of(rule.aggregates, in_aggregate);
}

void for_each_atom(const Rule& rule, const std::function<void(const Atom&, bool)>& visit) {
  for (const Atom& atom : rule.atoms) visit(atom, false);
  for (const Aggregate& aggregate : rule.aggregates) {
    for (const Rule& inner : aggregate.rules)
      for_each_atom(inner, [&](const Atom& atom, bool) { visit(atom, true); });
  }
}

}  // namespace lockstep::datalog
