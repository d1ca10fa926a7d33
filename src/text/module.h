// A source file with all that it imports: one space of names, in which order does not matter. The standard
// modules have a second space. The user's names hide theirs, and their own code never sees the user's.
#pragma once

#include <lockstep/text.h>

#include "text/syntax.h"

namespace lockstep::text {

class Module {
 public:
  /// Reads each imported file once, so files may import each other.
  Module(Sources& sources, std::string_view source, const ParseOptions& options);

  const SyntaxTree& tree() const { return tree_; }
  /// The file of the source itself.
  u32 root() const { return root_; }
  /// What a name means in the file of `from`. Null if there is none.
  const Function* function(Name name, SourcePosition from) const;
  const Statement* constant(Name name, SourcePosition from) const;
  const TypeDeclaration* type(Name name, SourcePosition from) const;
  bool is_standard(SourcePosition at) const { return at.file < is_standard_.size() && is_standard_[at.file]; }

  struct Choice {
    const Function& kernel;
    std::span<const Expr* const> generics;
  };

  /// `choice` is as `ParseOptions::kernel`.
  Choice choose_kernel(const std::string& choice);

  /// The function that `choice` names, and its name with the generic arguments. It must exist.
  std::pair<const Function&, const Expr&> choose_function(const std::string& choice);

 private:
  template <class Declaration>
  using Table = std::unordered_map<Name, const Declaration*>;
  /// The user's table, and that of the standard modules.
  template <class Declaration>
  using Tables = std::array<Table<Declaration>, 2>;

  template <class Declaration>
  const Declaration* look_up(const Tables<Declaration>& tables, Name name, SourcePosition from) const;
  void read_imports(const ParseOptions& options);
  [[noreturn]] void refuse_choice(const std::string& problem, std::string_view wanted) const;

  Sources& sources_;
  u32 root_;
  SyntaxTree tree_;
  std::vector<bool> is_standard_;  // By file.
  Table<Function> kernels_;
  Tables<Function> functions_;
  Tables<Statement> constants_;
  Tables<TypeDeclaration> types_;
};

}  // namespace lockstep::text
