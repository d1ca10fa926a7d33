// The upper half of the parser: statements and declarations.
#include <fmt/core.h>

#include <algorithm>

#include "ir/codes.h"
#include "support/text.h"
#include "text/codes.h"
#include "text/expression_parser.h"

namespace lockstep::text {
namespace {

bool holds_return(const Arm& arm) {
  return std::any_of(arm.body.begin(), arm.body.end(), [](const Statement& s) { return s.has_return; });
}

class Parser : ExpressionParser {
 public:
  using ExpressionParser::ExpressionParser;

  void file() {
    while (token().kind != TokenKind::End) {
      start_declaration();
      if (accept("import")) {
        import_path();
      } else if (accept("fn")) {
        function(tree_.functions.emplace_back());
      } else if (accept("kernel")) {
        kernel(tree_.kernels.emplace_back());
      } else if (token().is("const")) {
        Statement& declaration = tree_.constants.emplace_back();
        declaration.at = take().at;
        constant(declaration);
        constant_names_.insert(declaration.names[0].name);
      } else if (accept("struct")) {
        record(tree_.types.emplace_back());
      } else if (accept("type")) {
        alias(tree_.types.emplace_back());
      } else {
        refuse_declaration();
      }
    }
  }

 private:
  [[noreturn]] void refuse_declaration() const {
    constexpr std::array<std::string_view, 5> words = {"kernel", "fn", "const", "struct", "import"};
    const std::string_view fix = token().is("}") || token().is(";")
                                     ? "remove it."
                                     : "put statements inside `kernel name(parameters) { ... }`.";
    unexpected("`kernel`, `fn`, `const`, `struct`, `type` or `import`", suggest(token().text, words, fix));
  }

  void import_path() {
    if (token().kind != TokenKind::String) unexpected("a file's path", "write `import \"file.lk\";`.");
    tree_.imports.push_back(&leaf(ExprKind::String));
    expect(";");
  }

  /// The name and the generic parameters.
  template <class Declaration>
  void heading(Declaration& declaration) {
    const Token name = expect_name("a name");
    declaration.name = name.name;
    declaration.at = name.at;
    if (token().is("<")) angle_list([&] { declaration.generics.push_back(generic()); });
  }

  void record(TypeDeclaration& record) {
    constexpr std::string_view fix = "list the fields in braces, as in `struct Body { mass: f32, id: u32 }`.";
    heading(record);
    expect("{", fix);
    if (token().is("}")) unexpected("a field", fix);
    list("}", [&] {
      record.fields.push_back(declared());
      if (record.fields.back().type.element == nullptr) unexpected("`:`", fix);
      if (token().is(";")) unexpected("`,` or `}`", "write `,` in place of this `;`.");
    });
    for (const Generic& generic : record.generics) {
      if (generic.kind != GenericKind::Function && generic.type.element == nullptr) continue;
      sources_.fail(codes::bad_generic, generic.at, "a record takes only types and counts",
                    "write `T` for a type, or `const N` for a count.");
    }
  }

  void alias(TypeDeclaration& alias) {
    constexpr std::string_view fix = "write it as in `type Point = vec<f32, 3>;`.";
    heading(alias);
    if (!alias.generics.empty())
      sources_.fail(codes::bad_generic, alias.at, "a `type` has no generic parameters", fix);
    expect("=", fix);
    alias.alias = type();
    expect(";");
  }

  void signature(Function& function, bool is_kernel) {
    heading(function);
    expect("(", "list the parameters in round brackets, even if there are none.");
    list(")", [&] {
      function.parameters.push_back(declared(!is_kernel));
      if (function.parameters.back().type.element == nullptr) {
        unexpected("`:`", "write a parameter as `name: type`, such as `n: u32` or `a: in u32[]`.");
      }
    });
  }

  Generic generic() {
    GenericKind kind = GenericKind::Type;
    if (token().is("const") || token().is("fn"))
      kind = take().is("fn") ? GenericKind::Function : GenericKind::Constant;
    Generic generic{declared(), kind};
    if (kind != GenericKind::Constant && generic.type.element != nullptr) {
      sources_.fail(codes::bad_syntax, generic.at, "only a constant among the generic parameters has a type",
                    "write `T` for a type, `const N: u32` for a number, or `fn f` for a function.");
    }
    if (accept("=")) generic.fallback = generic_argument();
    return generic;
  }

  void function(Function& function) {
    signature(function, false);
    if (accept("->")) {
      const auto read_result = [&] { function.results.push_back(type()); };
      if (accept("(")) {
        list(")", read_result);
      } else {
        read_result();
      }
    }
    if (function.results.empty() || !token().is("=")) {
      function.body = block();
      return;
    }
    const SourcePosition at = take().at;
    function.body.push_back({.kind = StatementKind::Return,
                             .has_return = true,
                             .is_counted = false,
                             .at = at,
                             .value = expression()});
    expect(";");
  }

  void kernel(Function& kernel) {
    signature(kernel, true);
    while (!token().is("{")) clause(kernel);
    kernel.body = block();
  }

  void clause(Function& kernel) {
    const bool is_launch = token().is("threads") || token().is("over");
    if (is_launch && !kernel.threads.empty() && token().is("over") == kernel.indices.empty()) {
      sources_.fail(codes::bad_syntax, token().at, "`over` and `threads` both give the launch",
                    "remove `threads(...)`.");
    }
    if (is_launch || token().is("workgroup")) {
      axes(is_launch ? kernel.threads : kernel.workgroup, token().is("over") ? &kernel.indices : nullptr);
      kernel.is_checked |= !kernel.indices.empty();
    } else if (accept("checked")) {
      kernel.is_checked = true;
    } else if (accept("log")) {
      expect("(");
      list(")", [&] { kernel.log.push_back(expression()); });
    } else {
      constexpr std::array<std::string_view, 4> words = {"workgroup", "threads", "over", "checked"};
      unexpected(
          "`over`, `checked`, `workgroup`, `threads` or `{`",
          suggest(token().text, words, "start the body here; a kernel gives its results in `out` buffers."));
    }
  }

  /// With `indices`, each size follows a name and `<`.
  void axes(std::vector<const Expr*>& sizes, std::vector<Declared>* indices) {
    const Token word = take();
    if (!sizes.empty()) {
      sources_.fail(codes::bad_syntax, word.at, in_quotes(word.text) + " is given twice", "remove one.");
    }
    expect("(");
    list(")", [&] {
      if (indices != nullptr) {
        const Token name = expect_name("the name of an index");
        note_value(name.name);
        indices->push_back({name.name, name.at, {}});
        expect("<", "give each index its bound, as in `over(i < len(a, 0), j < len(a, 1))`.");
      }
      sizes.push_back(expression());
    });
    if (sizes.empty() || sizes.size() > 3) {
      sources_.fail(
          codes::wrong_count, word.at, fmt::format("`{}` has {}", word.text, counted(sizes.size(), "size")),
          indices != nullptr ? "give one, two or three indices, and loop over any others in the body."
                             : "give one, two or three: x, then y, then z.");
    }
    if (indices == nullptr) return;
    // The last index runs fastest, as in memory.
    std::ranges::reverse(sizes);
    std::ranges::reverse(*indices);
  }

  Declared declared(bool may_be_inout = false) {
    const Token name = expect_name("a name");
    note_value(name.name);
    return {name.name, name.at, accept(":") ? type(may_be_inout) : TypeSyntax{}};
  }

  std::vector<Statement> block() {
    const SourcePosition opening = token().at;
    expect("{", token().is("=") ? "compare with `==`." : "put the body in braces.");
    if (++block_depth_ > limits::block_depth + depth_allowance) {
      sources_.fail(codes::blocks_too_deep, opening,
                    fmt::format("this block is more than {} deep", limits::block_depth),
                    "flatten it with `else if`, `continue` or `return`.");
    }
    std::vector<Statement> statements;
    while (!accept("}")) {
      if (token().kind == TokenKind::End || token().is("fn") || token().is("kernel")) {
        sources_.fail(codes::bad_syntax, opening, "this block is never closed",
                      "add the missing `}`; functions and kernels cannot stand inside one another.");
      }
      if (!accept(";")) statement(statements.emplace_back());
    }
    --block_depth_;
    return statements;
  }

  void statement(Statement& s) {
    s.at = token().at;
    if (token().is("{")) {
      s.kind = StatementKind::ConstIf;
      s.arms.push_back({nullptr, block()});
    } else if (accept("if")) {
      branches(s, StatementKind::If);
    } else if (accept("for")) {
      for_loop(s, StatementKind::For);
    } else if (accept("while")) {
      s.kind = StatementKind::While;
      s.arms.push_back({expression(), block()});
    } else if (!accept("const")) {
      simple_statement(s);
      expect(";");
    } else if (accept("if")) {
      branches(s, StatementKind::ConstIf);
    } else if (accept("for")) {
      for_loop(s, StatementKind::ConstFor);
    } else {
      constant(s);
    }
    s.has_return = s.kind == StatementKind::Return || std::any_of(s.arms.begin(), s.arms.end(), holds_return);
  }

  void branches(Statement& s, StatementKind kind) {
    s.kind = kind;
    s.arms.push_back({expression(), block()});
    while (accept("else")) {
      if (kind == StatementKind::ConstIf && token().is("const") && peek(1).is("if")) take();
      if (accept("if")) {
        Arm& arm = s.arms.emplace_back();
        if (kind == StatementKind::If && token().is("{")) arm.prelude = block();
        arm.condition = expression();
        arm.body = block();
        continue;
      }
      if (token().is("const") && peek(1).is("if")) {
        statement(s.arms.emplace_back().body.emplace_back());
      } else {
        s.arms.push_back({nullptr, block()});
      }
      return;
    }
  }

  void for_loop(Statement& s, StatementKind kind) {
    constexpr std::string_view fix =
        "write the loop as `for i in first..end { }` or `for i in first..end step 2 { }`; both leave out "
        "`end`.";
    s.kind = kind;
    if (token().is("(")) unexpected("a name", fix);
    s.names.push_back(declared());
    expect("in", fix);
    s.target = expression();
    expect("..", fix);
    s.value = expression();
    if (accept("step")) s.step = expression();
    if (token().is("..") || token().is(",") || token().is("by")) unexpected("`step` or `{`", fix);
    s.arms.push_back({nullptr, block()});
  }

  void constant(Statement& s) {
    s.kind = StatementKind::Const;
    s.names.push_back(declared());
    expect("=", "give the constant its value, as in `const N = 4;`.");
    s.value = s.names[0].type.is_array ? elements() : expression();
    expect(";");
  }

  void simple_statement(Statement& s) {
    if (token().is("let") || token().is("var")) {
      s.kind = take().is("let") ? StatementKind::Let : StatementKind::Var;
      variables(s);
    } else if (accept("shared")) {
      s.kind = StatementKind::Shared;
      s.names.push_back(declared());
      if (!s.names[0].type.is_array)
        unexpected("an array's type", "write `shared name: T[N];`, even for N = 1.");
    } else if (token().is("break") || token().is("continue")) {
      s.kind = take().is("break") ? StatementKind::Break : StatementKind::Continue;
    } else if (accept("return")) {
      s.kind = StatementKind::Return;
      if (!token().is(";") && !token().is("}")) s.value = expression();
    } else {
      assignment_or_call(s);
    }
  }

  void variables(Statement& s) {
    if (accept("(")) {
      do {
        s.names.push_back(declared());
      } while (accept(",") && !token().is(")"));
      expect(")");
    } else {
      if (token().is("mut") && peek(1).kind == TokenKind::Name)
        unexpected("a name", "declare it with `var`.");
      s.names.push_back(declared());
    }
    const bool may_start_as_zero =
        s.kind == StatementKind::Var && s.names.size() == 1 && s.names[0].type.element != nullptr;
    if (may_start_as_zero && (s.names[0].type.is_array || !token().is("="))) {
      if (token().is("="))
        unexpected("`;`",
                   "a local array starts as zeros; for fixed contents use `const`, and for a value that "
                   "starts with them, the type `array<T, N>`.");
      return;
    }
    expect("=", "give it a value, as in `let x = 0;`.");
    s.value = expression();
  }

  void assignment_or_call(Statement& s) {
    if (token().is("else")) unexpected("a statement", "put `else` straight after the `}` of an `if`.");
    const Expr* const first = expression();
    const std::string_view sign = token().text;
    if (token().kind == TokenKind::Punctuation && sign.ends_with('=')) {
      take();
      s.kind = StatementKind::Assign;
      s.op = infix_op(sign.substr(0, sign.size() - 1));
      s.target = first;
      s.value = expression();
    } else if (first->kind == ExprKind::Call) {
      s.kind = StatementKind::Call;
      s.value = first;
    } else {
      refuse_statement(*first, s.at);
    }
  }

  [[noreturn]] void refuse_statement(const Expr& first, SourcePosition at) const {
    constexpr std::array<std::string_view, 9> words = {"let",   "var",    "shared", "const",   "for",
                                                       "while", "return", "break",  "continue"};
    std::string fix = "assign the value, or give it a name with `let`.";
    if (token().is("}")) fix = "to give a function's result, write `return` before it and `;` after.";
    if (first.kind == ExprKind::Name) {
      if (token().kind == TokenKind::Name)
        fix = "declare a value as `let name = ...;` or `var name: T = ...;`.";
      if (token().is(";"))
        fix = fmt::format("to call it, write {}.", in_quotes(std::string(first.text) + "();"));
      if (token().is("{")) fix = "write a loop with no condition as `while true { }`.";
      fix = suggest(first.text, words, fix);
      if (first.text == "assert") fix = "put its condition in parentheses, as in `assert(x > 0);`.";
      if (token().kind == TokenKind::Name && (first.text == "struct" || first.text == "type"))
        fix = "declare types outside any function or kernel.";
    }
    sources_.fail(codes::bad_syntax, at, "this is neither an assignment nor a call", fix);
  }

  u32 block_depth_ = 0;
};

}  // namespace

void parse_declarations(Sources& sources, u32 file, SyntaxTree& tree) { Parser(sources, file, tree).file(); }

const Expr& parse_kernel_choice(Sources& sources, u32 file, SyntaxTree& tree) {
  return ExpressionParser(sources, file, tree).kernel_choice();
}

}  // namespace lockstep::text
