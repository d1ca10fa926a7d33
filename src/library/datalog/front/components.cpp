// Each instance of a component declares its names under its own prefix. A name that is used inside an
// instance means the innermost declaration: the instance's own, that of an instance around it, or a global
// one.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "library/datalog/front/syntax.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

constexpr u32 most_bodies = 20'000;

using Names = std::set<std::string>;

/// One body of an instance: that of its component, or of one of the component's bases.
struct Scope {
  const Block* block = nullptr;
  std::string prefix;
  const Scope* outer = nullptr;  ///< The scope that has the `.init`, or that derives from this one.
  const Component* component = nullptr;
  const ComponentUse* use = nullptr;
  std::vector<const Scope*> bases;
  Names overridden;  ///< The full names of the relations whose clauses are dropped here.
};

class Instantiator {
 public:
  explicit Instantiator(const Sources& sources) : sources_(sources) {}

  Block run(const Block& program) {
    expand(scopes_.emplace_back(Scope{.block = &program}), 0);
    for (const Scope& scope : scopes_) declare(scope);
    for (const Scope& scope : scopes_) copy(scope);
    return std::move(flat_);
  }

 private:
  /// Replaces a component's parameter by its argument, and moves to the scope in which that was written.
  static void substitute(const Scope*& scope, std::string& name) {
    for (const Scope* around = scope; around->component != nullptr; around = around->outer) {
      const std::vector<Name>& parameters = around->component->signature.arguments;
      const auto found = std::ranges::find(parameters, name, &Name::text);
      if (found == parameters.end()) continue;
      name = around->use->arguments[found - parameters.begin()].text;
      scope = around->outer;
    }
  }

  static const Component* declared_in(const Scope& scope, const std::string& name) {
    for (const Component& component : scope.block->components) {
      if (component.signature.name.text == name) return &component;
    }
    for (const Scope* base : scope.bases) {
      if (const Component* found = declared_in(*base, name)) return found;
    }
    return nullptr;
  }

  const Component& find_component(const Scope* scope, const ComponentUse& use) const {
    std::string name = use.name.text;
    for (substitute(scope, name); scope != nullptr; scope = scope->outer) {
      const Component* found = declared_in(*scope, name);
      if (found == nullptr) continue;
      if (found->signature.arguments.size() == use.arguments.size()) return *found;
      sources_.fail(codes::datalog_wrong_arity, use.name.place,
                    fmt::format("{} has {} parameter{}, and is given {}", in_quotes(name),
                                found->signature.arguments.size(),
                                found->signature.arguments.size() == 1 ? "" : "s", use.arguments.size()),
                    "give a type for each, in `<` and `>`.");
    }
    sources_.fail(codes::datalog_unknown_name, use.name.place,
                  fmt::format("the component {} is not declared", in_quotes(name)),
                  "declare it with `.comp`.");
  }

  const Scope& enter(const Scope& outer, const ComponentUse& use, std::string prefix, Names overridden,
                     u32 depth) {
    if (depth == deepest_nesting || scopes_.size() > most_bodies) {
      sources_.fail(codes::datalog_limit, use.name.place,
                    "components nest too deeply, or have too many instances",
                    "make sure that no component contains or extends itself.");
    }
    const Component& component = find_component(&outer, use);
    Scope& scope = scopes_.emplace_back(
        Scope{&component.body, std::move(prefix), &outer, &component, &use, {}, std::move(overridden)});
    expand(scope, depth + 1);
    return scope;
  }

  void expand(Scope& scope, u32 depth) {
    if (scope.component != nullptr) {
      Names overridden = scope.overridden;
      for (const Name& name : scope.block->overrides) overridden.insert(scope.prefix + name.text);
      for (const ComponentUse& base : scope.component->bases)
        scope.bases.push_back(&enter(scope, base, scope.prefix, overridden, depth));
    }
    for (const Instance& instance : scope.block->instances)
      enter(scope, instance.component, scope.prefix + instance.name.text + ".", {}, depth);
  }

  void declare(const Scope& scope) {
    for (const RelationSyntax& relation : scope.block->relations) {
      relations_.insert(scope.prefix + relation.name.text);
      if (relation.is_overridable) overridable_.insert(scope.prefix + relation.name.text);
    }
    for (const TypeSyntax& type : scope.block->types) {
      types_.insert(scope.prefix + type.name.text);
      for (const BranchSyntax& branch : type.branches) branches_.insert(scope.prefix + branch.name.text);
    }
  }

  /// A name that is declared nowhere stays as it is, for a later pass to report.
  static void resolve(const Scope* scope, const Names& declared, std::string& name) {
    while (scope != nullptr && !declared.contains(scope->prefix + name)) scope = scope->outer;
    if (scope != nullptr) name.insert(0, scope->prefix);
  }

  void resolve_type(const Scope* scope, std::string& name) const {
    substitute(scope, name);
    resolve(scope, types_, name);
  }

  void resolve_names(const Scope& scope, Node& node) const {
    if (node.form == Node::Form::Atom) resolve(&scope, relations_, node.text);
    if (node.form == Node::Form::Branch) resolve(&scope, branches_, node.text);
    if (node.form == Node::Form::Cast) resolve_type(&scope, node.text);
    for (Node& child : node.children) resolve_names(scope, child);
  }

  void copy(const Scope& scope) {
    for (const Name& name : scope.block->overrides) {
      if (overridable_.contains(scope.prefix + name.text)) continue;
      sources_.fail(codes::datalog_bad_declaration, name.place,
                    fmt::format("{} cannot be overridden", in_quotes(name.text)),
                    "declare it in a base component, with `overridable` after its columns.");
    }
    for (TypeSyntax type : scope.block->types) {
      type.name.text.insert(0, scope.prefix);
      for (Name& member : type.members) resolve_type(&scope, member.text);
      for (BranchSyntax& branch : type.branches) {
        branch.name.text.insert(0, scope.prefix);
        for (TypedName& field : branch.fields) resolve_type(&scope, field.type.text);
      }
      flat_.types.push_back(std::move(type));
    }
    for (RelationSyntax relation : scope.block->relations) {
      relation.name.text.insert(0, scope.prefix);
      for (TypedName& column : relation.columns) resolve_type(&scope, column.type.text);
      flat_.relations.push_back(std::move(relation));
    }
    for (Clause clause : scope.block->clauses) {
      resolve_names(scope, clause.head);
      resolve_names(scope, clause.body);
      if (clause.dominating) resolve_names(scope, *clause.dominating);
      if (!scope.overridden.contains(clause.head.text)) flat_.clauses.push_back(std::move(clause));
    }
    for (DirectiveSyntax directive : scope.block->directives) {
      resolve(&scope, relations_, directive.relation.text);
      flat_.directives.push_back(std::move(directive));
    }
  }

  const Sources& sources_;
  std::deque<Scope> scopes_;
  Names relations_;
  Names overridable_;
  Names types_;
  Names branches_;
  Block flat_;
};

}  // namespace

Block instantiate_components(const Sources& sources, const Block& program) {
  return Instantiator(sources).run(program);
}

}  // namespace lockstep::datalog
