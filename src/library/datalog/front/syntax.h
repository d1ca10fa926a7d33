// A program as it is written.
#pragma once

#include "library/datalog/front/lexer.h"
#include "library/datalog/functions.h"

namespace lockstep::datalog {

/// The parser bounds the depth of trees, so that every pass may recurse.
inline constexpr u32 deepest_nesting = 200;

/// A value or a condition.
struct Node {
  // clang-format off
  enum class Form : u8 {
    Variable, Wildcard, Integer, Unsigned, Float, String, Nil,
    Record, Branch, Call, Cast,  ///< The text of a branch is its name, and that of a cast the type's.
    Aggregate,                   ///< Its children are the body and, unless it counts, the value.
    Atom, Test, Not, All, Any,   ///< An empty `All` is true, and an empty `Any` false.
  };
  // clang-format on

  bool is_condition() const { return form >= Form::Atom; }

  Form form = Form::All;
  Place place;
  std::string text;
  std::vector<Node> children;
  Function function = Function::Equal;
};

struct Name {
  std::string text;
  Place place;
};

struct TypedName {
  Name name;
  Name type;
};

struct BranchSyntax {
  Name name;
  std::vector<TypedName> fields;
};

struct TypeSyntax {
  enum class Form : u8 { Subtype, Union, Record, Algebraic };

  Form form = Form::Union;
  Name name;
  std::vector<Name> members;  ///< A subtype's one member is its parent. A union of one is an alias.
  std::vector<BranchSyntax> branches;
};

struct RelationSyntax {
  Name name;
  std::vector<TypedName> columns;
  std::vector<std::vector<Name>> choice_keys;
  bool is_equivalence = false;
  bool is_inline = false;
  bool is_overridable = false;
};

struct Clause {
  Node head;
  Node body;
  std::optional<Node> dominating;  ///< With it, the clause removes its head.
};

struct DirectiveSyntax {
  std::string word;  ///< Such as `.input`.
  Name relation;
  std::map<std::string, std::string> options;
};

struct ComponentUse {
  Name name;
  std::vector<Name> arguments;
};

struct Instance {
  Name name;
  ComponentUse component;
};

struct Component;

/// A whole program, or the body of a component.
struct Block {
  std::vector<TypeSyntax> types;
  std::vector<RelationSyntax> relations;
  std::vector<Clause> clauses;
  std::vector<DirectiveSyntax> directives;
  std::vector<Component> components;
  std::vector<Instance> instances;
  std::vector<Name> overrides;
};

struct Component {
  ComponentUse signature;
  std::vector<ComponentUse> bases;
  Block body;
};

Block parse_block(const Sources& sources, std::vector<Token> tokens);

/// Replaces components by their instances, and every name by its full one, such as `graph.edge`.
Block instantiate_components(const Sources& sources, const Block& program);

}  // namespace lockstep::datalog
