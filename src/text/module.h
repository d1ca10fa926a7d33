// A source file with all that it imports: one space of names, in which order does not matter.
#pragma once

#include <lockstep/text.h>

#include "text/syntax.h"

namespace lockstep::text {

class Module {
 public:
  /// Reads each imported file once, so files may import each other.
  Module(Sources& sources, std::string_view source, const ParseOptions& options);

  const SyntaxTree& tree() const { return tree_; }
  /// Null if there is none.
  const Function* function(Name name) const;
  const Statement* constant(Name name) const;

  struct Choice {
    const Function& kernel;
    std::span<const Expr* const> generics;
  };

  /// `choice` is as `ParseOptions::kernel`.
  Choice choose_kernel(const std::string& choice);

 private:
  void read_imports(const ParseOptions& options);
  [[noreturn]] void refuse_choice(const std::string& problem, std::string_view wanted) const;

  Sources& sources_;
  u32 root_;
  SyntaxTree tree_;
  std::unordered_map<Name, const Function*> functions_;
  std::unordered_map<Name, const Function*> kernels_;
  std::unordered_map<Name, const Statement*> constants_;
};

}  // namespace lockstep::text
