// Parses declarations, directives and clauses.
#include <fmt/core.h>

#include <algorithm>

#include "library/datalog/front/term_parser.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

/// They tell Soufflé how to store or evaluate a relation, and change no result.
constexpr std::array<std::string_view, 6> hints = {"brie",  "btree",    "btree_delete",
                                                   "magic", "no_magic", "no_inline"};

class Parser : TermParser {
 public:
  using TermParser::TermParser;

  Block program() {
    Block block;
    while (peek().form != Token::Form::End) item(block);
    return block;
  }

 private:
  void item(Block& block) {
    const Place place = peek().place;
    if (accept(".decl")) return relations(block);
    if (accept(".type")) return block.types.push_back(type());
    if (accept(".comp")) return block.components.push_back(component());
    if (accept(".override")) return block.overrides.push_back(name("the name of a relation"));
    if (accept(".plan")) return skip_plan();
    if (is_at(".input") || is_at(".output") || is_at(".printsize") || is_at(".limitsize"))
      return directive(block);
    if (is_at(".symbol_type") || is_at(".number_type")) {
      const Name parent{take().text == ".symbol_type" ? "symbol" : "number", place};
      return block.types.push_back({TypeSyntax::Form::Subtype, name("the name of a type"), {parent}, {}});
    }
    if (accept(".init")) {
      Name instance = name("the name of an instance");
      expect("=");
      return block.instances.push_back({std::move(instance), component_use()});
    }
    if (accept(".pragma")) {
      while (peek().form == Token::Form::String) take();
      return;
    }
    if (accept(".functor")) {
      refuse(place, fmt::format("the C++ functor {}", in_quotes(peek().text)),
             "compute its values beforehand, and give them as facts.");
    }
    if (is_at(".") && is_at("lattice", 1)) refuse(place, "`.lattice`", "keep the best value by subsumption.");
    if (peek().form != Token::Form::Name)
      fail_expecting("a rule or a directive",
                     "start with a relation's name, or with `.decl`, `.input` or `.output`.");
    clauses(block);
  }

  std::vector<Name> names(std::string_view what, std::string_view separator = ",") {
    std::vector<Name> list = {name(what)};
    while (accept(separator)) list.push_back(name(what));
    return list;
  }

  std::vector<TypedName> fields(std::string_view closer) {
    std::vector<TypedName> list;
    while (!accept(closer)) {
      if (!list.empty() && !accept(",")) fail_expecting(fmt::format("`,` or `{}`", closer));
      Name field = name("a name");
      expect(":", "give each column a type, as in `x: number`.");
      list.push_back({std::move(field), name("a type")});
    }
    return list;
  }

  void relations(Block& block) {
    const std::vector<Name> declared = names("the name of a relation");
    expect("(");
    RelationSyntax relation{.columns = fields(")")};
    std::vector<std::string> directives;
    // A word before a parenthesis starts the next clause.
    while (peek().form == Token::Form::Name && !is_at("(", 1)) {
      if (accept("eqrel")) {
        relation.is_equivalence = true;
      } else if (accept("inline")) {
        relation.is_inline = true;
      } else if (accept("overridable")) {
        relation.is_overridable = true;
      } else if (is_at("input") || is_at("output") || is_at("printsize")) {
        directives.push_back("." + std::string(take().text));
      } else if (std::ranges::count(hints, peek().text) != 0) {
        take();
      } else {
        fail_expecting("a qualifier such as `eqrel`, or the next rule");
      }
    }
    for (bool has_key = accept("choice-domain"); has_key; has_key = accept(",")) {
      const bool is_list = accept("(");
      relation.choice_keys.push_back(is_list ? names("a column") : std::vector{name("a column")});
      if (is_list) expect(")");
    }
    for (const Name& one : declared) {
      relation.name = one;
      block.relations.push_back(relation);
      for (const std::string& word : directives) block.directives.push_back({word, one, {}});
    }
  }

  TypeSyntax type() {
    using Form = TypeSyntax::Form;
    Name declared = name("the name of a type");
    if (accept("<:")) return {Form::Subtype, std::move(declared), {name("a type")}, {}};
    if (!accept("=")) return {Form::Subtype, declared, {{"symbol", declared.place}}, {}};
    if (accept("[")) return {Form::Record, std::move(declared), {}, {{{}, fields("]")}}};
    if (!is_at("{", 1)) return {Form::Union, std::move(declared), names("a type", "|"), {}};
    TypeSyntax algebraic{Form::Algebraic, std::move(declared), {}, {}};
    do {
      Name branch = name("the name of a branch");
      expect("{", "give each branch its fields in braces, as in `Leaf {}`.");
      algebraic.branches.push_back({std::move(branch), fields("}")});
    } while (accept("|"));
    return algebraic;
  }

  ComponentUse component_use() {
    ComponentUse use{name("the name of a component"), {}};
    if (accept("<")) {
      use.arguments = names("a type");
      expect(">");
    }
    return use;
  }

  Component component() {
    const Nesting nesting(*this);
    Component declared{component_use(), {}, {}};
    while (accept(":") || accept(",")) declared.bases.push_back(component_use());
    expect("{");
    while (!accept("}")) {
      if (peek().form == Token::Form::End) fail_expecting("`}`");
      item(declared.body);
    }
    return declared;
  }

  void directive(Block& block) {
    DirectiveSyntax parsed{std::string(take().text), {}, {}};
    const std::vector<Name> subjects = names("the name of a relation");
    for (bool is_open = accept("("); is_open && !accept(")");) {
      if (!parsed.options.empty() && !accept(",")) fail_expecting("`,` or `)`");
      const Name key = name("an option such as `filename`");
      expect("=", "give each option a value, as in `delimiter=\",\"`.");
      if (peek().form == Token::Form::Mark || peek().form == Token::Form::End) fail_expecting("a value");
      parsed.options[key.text] = unescaped(take().text);
    }
    for (const Name& subject : subjects) {
      parsed.relation = subject;
      block.directives.push_back(parsed);
    }
  }

  void skip_plan() {
    do {
      if (peek().form != Token::Form::Integer) fail_expecting("a plan such as `1: (2, 1)`");
      take();
      expect(":");
      expect("(");
      while (peek().form == Token::Form::Integer || is_at(",")) take();
      expect(")");
    } while (accept(","));
  }

  void clauses(Block& block) {
    std::vector<Node> heads;
    do {
      heads.push_back(atom());
    } while (accept(","));
    std::optional<Node> dominating;
    if (heads.size() == 1 && accept("<=")) dominating = atom();
    const bool has_body = accept(":-");
    const Node conditions = has_body ? body() : Node{};
    if (!accept(".")) {
      fail_expecting(has_body ? "`,` or `.`" : "`:-` or `.`",
                     "end each fact and rule with a full stop, and put commas between conditions.");
    }
    for (Node& head : heads) block.clauses.push_back({std::move(head), conditions, dominating});
  }
};

}  // namespace

Block parse_block(const Sources& sources, std::vector<Token> tokens) {
  return Parser(sources, std::move(tokens)).program();
}

}  // namespace lockstep::datalog
