// Vyre's expressions as terms. Checks and atomics become lines before the statement, in Vyre's order.
#pragma once

#include "formats/vyre/buffers.h"
#include "formats/vyre/variables.h"

namespace lockstep::vyre {

class Expressions {
 public:
  Expressions(Writer& out, const Buffers& buffers, Variables& variables)
      : out_(out), module_(out.module()), buffers_(buffers), variables_(variables) {}

  /// Must come before the expressions of each statement.
  void enter(u32 node);

  Value value(u32 id);
  Term truth(u32 expr) { return to_truth(out_, value(expr)); }
  Term index(u32 expr) { return to_index(out_, value(expr)); }

  /// Writes the statement's subgroup ops now, for all lanes, though only `active` ones will use the results.
  void evaluate_subgroup_ops(const Term& active);

 private:
  Term float_literal(u32 bits) const;
  Term id(std::string_view builtin, u8 axis) const;
  Value load(const Expr& expr);
  Value binary_op(const Expr& expr);
  Value select_op(const Expr& expr);
  Value fma(const Expr& expr);
  Term atomic(u32 id);
  Value subgroup_op(u32 id);
  void evaluate_subgroup_ops_in(u32 id);
  void require_in_all_lanes(u32 operand);

  Writer& out_;
  const Module& module_;
  const Buffers& buffers_;
  Variables& variables_;
  const Node* node_ = nullptr;
  std::unordered_map<u32, Value> evaluated_;
};

}  // namespace lockstep::vyre
