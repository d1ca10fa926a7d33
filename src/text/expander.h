// Turns one kernel's syntax into rows. It resolves names, checks types, and inlines calls and constants in a
// single walk, so a function is checked for each call, with that call's generic arguments.
#pragma once

#include <unordered_set>

#include "text/module.h"
#include "text/scopes.h"

namespace lockstep::text {

/// Where a source comes from. See `parse_translation` and `upgrade_source`.
enum class Origin : u8 { User, Translation, Stored };

class Expander {
 public:
  Expander(Sources& sources, const Module& module, Origin origin);

  Program expand(const Function& kernel, std::span<const Expr* const> generics) &&;

 private:
  /// What an expression gives: nothing, a value or a tuple.
  using Values = std::vector<RowId>;

  /// The kernel, or a function that is being inlined.
  struct Frame {
    const Function* function = nullptr;
    const Expr* call = nullptr;  ///< Null for the kernel.
    std::vector<Type> result_types;
    Values results;                          ///< From a `return` that no branch or loop surrounds.
    std::vector<SymbolId> result_variables;  ///< Otherwise.
    bool has_branching_return = false;
    bool in_exit_loop = false;  ///< Inside a loop of one pass, which a `return` breaks out of.
    SymbolId returned = 0;      ///< A flag that takes a `return` through the function's own loops.
    u32 loops = 0;
    bool loop_has_break = false;
    u32 guards = 0;
  };

  /// How a statement or block ends: it may reach the next, it never does, or it is a function's `return`.
  enum class Flow : u8 { Continues, Stops, Returns };

  /// An argument of a function: a value, or else a buffer or array.
  struct Argument {
    RowId row = no_row;
    SymbolBinding array{};
  };

  /// A place that takes values of one type.
  struct Target {
    Type type;
    std::string_view what;             ///< Names the value in a message.
    bool is_declared = false;          ///< The user chose the type, and so can change it.
    std::optional<SymbolId> symbol{};  ///< The variable or array, if it is one.
  };

  /// Counts one level of the walk, which bounds the stack however calls, blocks and expressions combine.
  class Nesting {
   public:
    Nesting(Expander& expander, SourcePosition at);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --expander_.nesting_; }

   private:
    Expander& expander_;
  };

  // expand_kernel.cpp
  void expand_kernel(const Function& kernel, std::span<const Expr* const> generics);
  SymbolId declare_parameter(const Declared& parameter);
  void launch_shape(const Function& kernel);
  SizeExpression size(const Expr& expr);

  // expand_names.cpp: what names mean, and the parts that are evaluated before the kernel runs.
  const Binding* find(const Expr& name);
  const Binding* find_global(const Statement& constant);
  std::optional<Type> find_type(const Expr& name);
  Type type(const Expr& name);
  Type scalar_type(const TypeSyntax& syntax);
  Type as_value_type(const Expr& name, Type written) const;
  Type element_type(const Expr& name);
  SymbolBinding array(const Expr& name);
  RowId named_value(const Expr& name);
  RowId builtin_value(const Expr& name);
  RowId const_value(const ConstBinding& constant, SourcePosition at);
  template <class Compute>
  auto as_constant(const Statement& declaration, Window window, SourcePosition at, Compute compute);
  Constant constant(const Expr& expr, Type type, std::string_view what);
  Constant fold_and_drop(RowId id, RowId start, SourcePosition at, std::string_view what);
  u32 length(const Expr& expr, std::string_view what);
  SymbolId table(const Statement& declaration);
  void count_copy(Name text);
  SymbolId add_symbol(const Declared& declared, SymbolKind kind, Type type);
  enum class Wanted : u8 { Value, Function, Type };
  [[noreturn]] void refuse_unknown(const Expr& name, Wanted wanted);

  // expand_types.cpp
  /// Settles a row, and throws unless it then has the target's type. `expr` is null for a part of a call's
  /// tuple.
  RowId require(RowId row, const Expr* expr, SourcePosition at, const Target& target);
  RowId require(RowId row, const Expr& expr, const Target& target) {
    return require(row, &expr, expr.at, target);
  }
  void require_update(RowId row, const Expr& expr, const Target& target);
  void require_operands(const OpInfo& op, std::span<const RowId> rows, std::span<const Expr* const> exprs,
                        SourcePosition at);
  bool can_be(RowId row, Type type) const;
  std::optional<std::string> untyped_declaration(RowId row) const;
  std::optional<std::string> redeclaration(RowId row, Type type, SourcePosition at) const;
  std::string holder_fix(const Target& target, Type found) const;
  std::string operands_fix(const OpInfo& op, const std::array<RowId, 2>& rows,
                           const std::array<const Expr*, 2>& exprs) const;

  // expand_expression.cpp
  RowId value(const Expr& expr);
  Values values(const Expr& expr);
  RowId apply_operator(const Expr& expr);
  RowId logical(const Expr& expr);
  bool is_harmless(const Expr& expr);
  RowId member(const Expr& expr);
  RowId element(const Expr& expr);
  RowId index(const Expr& expr);
  Target holder(SymbolId id) const { return {value_type(symbol(id).type), "the value", true, id}; }
  SymbolId writable_array(const Expr& name);
  SymbolId temporary(std::string_view name, RowId initial, SourcePosition at);
  [[noreturn]] void refuse_as_value(const Expr& expr, std::size_t count) const;

  // expand_call.cpp
  Values call(const Expr& call);
  const Function* user_function(const Expr& call) const;
  RowId builtin_call(const Expr& call);
  RowId op_call(const Expr& call, const OpInfo& op);
  RowId atomic_call(const Expr& call, const OpInfo& op);
  RowId maths_call(const Expr& call);
  RowId special_call(const Expr& call);
  void require_counts(const Expr& call, std::size_t generics, std::size_t arguments) const;
  Values inline_call(const Expr& call, const Function& function);
  void enter_function(const Expr& call, const Function& function);
  Values leave_function(Flow flow);
  std::vector<Binding> generic_arguments(const Function& function, std::span<const Expr* const> given);
  Binding generic_argument(const Generic& generic, const Expr& expr);
  std::optional<Binding> infer(const Function& function, const Generic& generic,
                               std::span<const Argument> arguments);
  void bind_generics(const Function& function, std::span<const Binding> given,
                     std::span<const Argument> arguments, SourcePosition at);
  Binding check_argument(const Declared& parameter, const Argument& argument, const Expr& expr);

  // expand_statement.cpp
  Flow block(Block statements, bool is_tail);
  Flow statement(const Statement& s, bool is_tail);
  void count_statement(SourcePosition at);
  void declare(const Statement& s);
  void declare_array(const Statement& s);
  void require_members(const Statement& s, std::size_t given, std::size_t wanted) const;
  void require_member(const Statement& s, const Values& rows, std::size_t index, const Target& target);
  void assign(const Statement& s);
  std::pair<SymbolId, RowId> place(const Expr& target);
  RowId condition(const Expr& expr);
  Flow branches(const Statement& s, bool is_tail, Block otherwise = {});
  void prelude(Block statements);
  Flow const_branches(const Statement& s, bool is_tail);
  Flow loop(const Statement& s);
  void break_if(RowId condition, SourcePosition at);
  void jump(const Statement& s);
  Flow leave(const Statement& s);
  void prepare_branching_return(SourcePosition at);

  Frame& frame() { return frames_.back(); }
  const Symbol& symbol(SymbolId id) const { return out_.program.symbols[id]; }
  std::string_view spelling(const Expr& name) const { return sources_.spelling(name.name); }

  Sources& sources_;
  const Module& module_;
  Emitter out_;
  Scopes scopes_;
  std::deque<Frame> frames_;
  std::unordered_map<const Statement*, Binding> globals_;
  std::unordered_set<const void*> in_progress_;     ///< Functions and constants, to find recursion.
  std::unordered_set<SymbolId> untyped_variables_;  ///< Their types come from their numbers alone.
  bool is_static_ = false;                          ///< In a constant or a size, where nothing may branch.
  u32 nesting_ = 0;
  u32 statements_ = 0;
  u64 work_limit_;
  Origin origin_;
};

}  // namespace lockstep::text
