#include "text/check_names.h"

#include <algorithm>

#include "text/builtins.h"
#include "text/scopes.h"
#include "text/unknown_names.h"

namespace lockstep::text {
namespace {

/// Binds each name to an empty binding of its kind.
class NameChecker {
 public:
  NameChecker(const Sources& sources, const Module& module) : sources_(sources), module_(module) {}

  void function(const Function& function) {
    generics(function.generics);
    for (const Declared& parameter : function.parameters) scopes_.bind(parameter.name, Value());
    for (const Declared& parameter : function.parameters) type(parameter.type);
    for (const TypeSyntax& result : function.results) type(result);
    for (const Expr* size : function.workgroup) expression(size);
    for (const Expr* size : function.threads) {
      if (size->kind != ExprKind::Name || sources_.spelling(size->name) != "resident") expression(size);
    }
    for (const Declared& index : function.indices) scopes_.bind(index.name, Value());
    block(function.body);
    scopes_.unwind(0);
  }

  void type_declaration(const TypeDeclaration& declaration) {
    generics(declaration.generics);
    for (const Declared& field : declaration.fields) type(field.type);
    type(declaration.alias);
    scopes_.unwind(0);
  }

  void constant(const Statement& declaration) {
    statement(declaration);
    scopes_.unwind(0);
  }

 private:
  void generics(std::span<const Generic> declared) {
    for (const Generic& generic : declared) {
      type(generic.type);
      if (generic.fallback != nullptr) generic_argument(*generic.fallback);
      Binding binding = Value();
      if (generic.kind == GenericKind::Type) binding = &Layouts::scalar(Type::U32);
      if (generic.kind == GenericKind::Function) binding = FunctionBinding{};
      scopes_.bind(generic.name, std::move(binding));
    }
  }

  void block(Block statements) {
    const u32 outer_bindings = scopes_.size();
    for (const Statement& s : statements) statement(s);
    scopes_.unwind(outer_bindings);
  }

  void statement(const Statement& s) {
    for (const Expr* expr : {s.target, s.value, s.step}) expression(expr);
    for (const Declared& declared : s.names) type(declared.type);
    const u32 outer_bindings = scopes_.size();
    for (const Declared& declared : s.names) scopes_.bind(declared.name, Value());
    for (const Arm& arm : s.arms) {
      for (const Statement& before : arm.prelude) statement(before);
      expression(arm.condition);
      block(arm.body);
    }
    if (!s.arms.empty()) scopes_.unwind(outer_bindings);
  }

  void type(const TypeSyntax& syntax) {
    if (syntax.element == nullptr) return;
    require(is_type(*syntax.element), *syntax.element, Wanted::Type);
    for (const Expr* argument : syntax.element->generics()) generic_argument(*argument);
    for (u32 axis = 0; axis < syntax.axes(); ++axis) expression(syntax.extent(axis));
  }

  void expression(const Expr* expr) {
    if (expr == nullptr) return;
    if (expr->kind == ExprKind::Name) require(is_value(*expr), *expr, Wanted::Value);
    if (expr->kind == ExprKind::Call) require(is_function(*expr) || is_type(*expr), *expr, Wanted::Function);
    for (const Expr* argument : expr->generics()) generic_argument(*argument);
    for (const Expr* operand : expr->arguments()) expression(operand);
  }

  /// A lone name may be of any kind here.
  void generic_argument(const Expr& expr) {
    if (expr.kind != ExprKind::Name) return expression(&expr);
    require(is_type(expr) || is_value(expr) || is_function(expr), expr, Wanted::Any);
    for (const Expr* argument : expr.generics()) generic_argument(*argument);
  }

  const Binding* local(const Expr& name) const { return name.is_builtin ? nullptr : scopes_.find(name.name); }

  bool is_value(const Expr& name) const {
    if (const Binding* binding = local(name)) return std::holds_alternative<Value>(*binding);
    return (!name.is_builtin && module_.constant(name.name, name.at) != nullptr) ||
           std::ranges::count(builtin_values_, sources_.spelling(name.name)) != 0;
  }

  bool is_function(const Expr& name) const {
    return std::get_if<FunctionBinding>(local(name)) != nullptr ||
           (!name.is_builtin && module_.function(name.name, name.at) != nullptr) ||
           is_builtin_function(sources_.spelling(name.name));
  }

  bool is_type(const Expr& name) const {
    const std::string_view word = sources_.spelling(name.name);
    return type_named(word) || std::get_if<const Layout*>(local(name)) != nullptr ||
           (!name.is_builtin && module_.type(name.name, name.at) != nullptr) ||
           std::ranges::count(array_type_names, word) != 0;
  }

  void require(bool is_known, const Expr& name, Wanted wanted) const {
    if (!is_known) refuse_unknown_name(sources_, module_, scopes_, name, wanted);
  }

  const Sources& sources_;
  const Module& module_;
  const std::vector<std::string_view> builtin_values_ = builtin_value_names();
  Scopes scopes_;
};

}  // namespace

void check_names(const Sources& sources, const Module& module) {
  NameChecker checker(sources, module);
  const SyntaxTree& tree = module.tree();
  for (const Function& function : tree.functions) checker.function(function);
  for (const Function& kernel : tree.kernels) checker.function(kernel);
  for (const Statement& constant : tree.constants) checker.constant(constant);
  for (const TypeDeclaration& declaration : tree.types) checker.type_declaration(declaration);
}

}  // namespace lockstep::text
