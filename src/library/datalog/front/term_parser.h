// Parses values and conditions. Both go through one grammar, because only what follows a parenthesis tells
// them apart.
#pragma once

#include "library/datalog/front/syntax.h"

namespace lockstep::datalog {

class TermParser {
 public:
  TermParser(const Sources& sources, std::vector<Token> tokens)
      : sources_(sources), tokens_(std::move(tokens)) {}

 protected:
  /// Counts one level of nesting while it lives, and more at each `deepen`.
  class Nesting {
   public:
    explicit Nesting(TermParser& parser) : parser_(parser), outer_depth_(parser.depth_) { deepen(); }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { parser_.depth_ = outer_depth_; }
    void deepen();

   private:
    TermParser& parser_;
    u32 outer_depth_;
  };

  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& take() { return tokens_[std::min(next_++, tokens_.size() - 1)]; }
  /// Whether a mark or a word comes next.
  bool is_at(std::string_view text, std::size_t ahead = 0) const;
  bool accept(std::string_view text);
  void expect(std::string_view text, std::string_view fix = {});
  Name name(std::string_view what);
  [[noreturn]] void fail_expecting(std::string_view what, std::string_view fix = {}) const;
  [[noreturn]] void refuse(Place place, std::string_view feature, std::string fix) const;

  Node atom();
  Node body();

  const Sources& sources_;

 private:
  Node list(Node::Form form);
  Node literal();
  Node binary(u32 lowest_level);
  Node unary();
  Node primary();
  Node named();
  Node aggregate(Function function);
  bool has_several_arguments() const;
  std::vector<Node> arguments(std::string_view closer);
  Node as_value(Node node) const;
  Node as_condition(Node node) const;

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  u32 depth_ = 0;
};

}  // namespace lockstep::datalog
