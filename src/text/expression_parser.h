// The lower half of the parser: the token stream, expressions and types.
#pragma once

#include <unordered_set>

#include "text/lexer.h"
#include "text/syntax.h"

namespace lockstep::text {

/// The validator holds programs to the exact limits on depth. The parser only has to protect the stack, and
/// allows a little more, as `u64(1)` is two levels of syntax and one of the program.
inline constexpr u32 depth_allowance = 16;

class ExpressionParser {
 public:
  ExpressionParser(Sources& sources, u32 file, SyntaxTree& tree)
      : sources_(sources), tree_(tree), lexer_(sources, file), token_(lexer_.next()) {}

  const Expr& kernel_choice();

 protected:
  const Token& token() const { return token_; }
  const Token& peek(std::size_t ahead);
  Token take();
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling, std::string_view fix = {});
  Token expect_name(std::string_view what);
  [[noreturn]] void unexpected(std::string_view wanted, std::string_view fix) const;

  /// Reads items up to and including `closer`, with commas between them and perhaps one after.
  template <class ReadItem>
  void list(std::string_view closer, ReadItem read_item) {
    while (!accept(closer)) {
      read_item();
      if (!token().is(closer) && !accept(",")) refuse_list(closer);
    }
  }

  /// As `list`, for the `<` that is the current token and its `>`.
  template <class ReadItem>
  void angle_list(ReadItem read_item) {
    take();
    ++angles_;
    while (!accept_closing_angle()) {
      read_item();
      if (!token().text.starts_with('>') && !accept(",")) refuse_list(">");
    }
    --angles_;
  }

  /// Stops at an operator that binds less tightly than `loosest`.
  const Expr* expression(Precedence loosest = Precedence::Or);
  /// In angle brackets, where `>` ends it.
  const Expr* generic_argument() { return expression(Precedence::BitOr); }
  const Expr* elements();
  /// `may_be_inout` allows `inout` before the type of a value.
  TypeSyntax type(bool may_be_inout = false);
  Expr& leaf(ExprKind kind);

  /// The op of an infix operator, or of the one before the `=` of a compound assignment.
  static std::optional<Op> infix_op(std::string_view spelling);

  /// The values of the current declaration, and the file's constants so far, tell `f(a < b, c > (d))` from a
  /// generic call.
  void start_declaration() { ++declarations_; }
  void note_value(Name name);

  Sources& sources_;
  SyntaxTree& tree_;
  std::unordered_set<Name> constant_names_;

 private:
  Expr& node(ExprKind kind, SourcePosition at);
  void attach(Expr& parent, const Expr* operand);
  void reduce();
  const Expr* prefixed();
  const Expr* primary();
  const Expr* bracketed();
  const Expr* named();
  const Expr* argument();
  const Expr* member(const Expr* whole);
  const Expr* indexed(const Expr* whole);
  bool names_a_value(Name name) const;
  bool starts_generic_arguments(Name callee);
  bool angles_end_in_call(u32 angles, bool may_hold_types, bool ends_at_comma);
  bool shift_closes_angles();
  bool accept_closing_angle();
  void generic_arguments(Expr& call);
  void extents(TypeSyntax& type);
  [[noreturn]] void refuse_list(std::string_view closer) const;
  [[noreturn]] void refuse_depth(SourcePosition at) const;
  [[noreturn]] void refuse_operand() const;

  Lexer lexer_;
  Token token_;
  Token previous_;
  std::deque<Token> ahead_;
  u32 depth_ = 0;
  u32 angles_ = 0;  // The angle brackets that are open inside the innermost round or square one.
  u32 declarations_ = 1;
  std::vector<u32> declaration_with_value_;  // By name: the latest that has a value of that name.
  // Operators wait here and not on the call stack, which then grows only with brackets.
  std::vector<const Expr*> operands_;
  std::vector<Expr*> operators_;
};

}  // namespace lockstep::text
