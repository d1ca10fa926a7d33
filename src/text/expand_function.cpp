// Inlines the user's functions.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/codes.h"
#include "ir/inlined_calls.h"
#include "support/text.h"
#include "text/codes.h"
#include "text/expander.h"
#include "text/syntax_text.h"

namespace lockstep::text {
namespace {

/// A function that takes functions may be active this often, with other arguments each time.
constexpr std::ptrdiff_t most_active_calls = 32;

bool is_inout_value(const Declared& parameter) { return parameter.type.access && !parameter.type.is_array; }

/// Whether the expression is one of these parameters, or a field or an element of one.
bool is_part_of(const Expr& expr, const std::vector<Declared>& parameters) {
  const Expr* root = &expr;
  while (root->kind == ExprKind::Member || root->kind == ExprKind::Index) root = root->operands[0];
  return root->kind == ExprKind::Name && std::ranges::count(parameters, root->name, &Declared::name) != 0;
}

}  // namespace

std::optional<u32> fixed_length(const Symbol& symbol) {
  if (symbol.is_array()) return symbol.length;
  if (symbol.size.size() != 1 || symbol.size[0].op != Op::Const) return std::nullopt;
  return static_cast<u32>(symbol.size[0].immediate);
}

Expander::Values Expander::inline_call(const Expr& call, const Function& function) {
  const Nesting nesting(*this, call.at);
  const Window outer_window = scopes_.window;
  const u32 outer_bindings = scopes_.size();
  enter_function(call, function);
  const RowId first_row = out_.next_row();
  Values results = leave_function(
      out_.with_checks(out_.checks_of_definitions(), [&] { return block(function.body, true); }));
  if (out_.next_row() > first_row)
    out_.program.calls.push_back(
        inlined_call(sources_.spelling(call.name), call.at, first_row, out_.next_row()));
  scopes_.unwind(outer_bindings);
  scopes_.window = outer_window;
  return results;
}

FunctionRows Expander::expand_function(const Function& function, const Expr& call) && {
  frames_.push_back({.function = &function});  // The first frame stands for a kernel, which has no result.
  const Signature signature{function.name, function.generics, function.parameters};
  bind_generics(signature, generic_arguments(signature, call.generics()), {}, call.at);
  for (const Declared& parameter : function.parameters) declare_parameter(parameter);
  frames_.push_back({.function = &function, .call = &call});
  for (const TypeSyntax& result : function.results) frame().result_layouts.push_back(&value_layout(result));

  std::vector<RowId> rows;
  for (const Value result : leave_function(block(function.body, true))) {
    for (u32 i = 0; i < layout_of(result).size(); ++i) rows.push_back(part(result, i));
  }
  return {std::move(out_.program), std::move(rows)};
}

void Expander::enter_function(const Expr& call, const Function& function) {
  require_counts(call, call.generic_count, function.parameters.size());
  const Signature signature{function.name, function.generics, function.parameters};
  const std::vector<Binding> generics = generic_arguments(signature, call.generics());
  const Exprs exprs = call.arguments();
  std::vector<Place> arguments;
  arguments.reserve(exprs.size());
  for (std::size_t i = 0; i < exprs.size(); ++i)
    arguments.push_back(argument(function.parameters[i], *exprs[i]));
  if (std::ranges::any_of(function.parameters, is_inout_value)) require_disjoint(function, arguments, exprs);
  note_entry(call, function);

  scopes_.window = {.begin = scopes_.size()};
  bind_generics(signature, generics, arguments, call.at);
  Frame callee{.function = &function, .call = &call};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Declared& parameter = function.parameters[i];
    scopes_.bind(parameter.name, bind_argument(parameter, arguments[i], *exprs[i], callee));
  }
  frames_.push_back(std::move(callee));
  for (const TypeSyntax& result : function.results) {
    const Layout& layout = value_layout(result);
    frame().result_layouts.push_back(&layout);
  }
}

void Expander::note_entry(const Expr& call, const Function& function) {
  const bool takes_functions =
      std::ranges::count(function.generics, GenericKind::Function, &Generic::kind) != 0;
  if (takes_functions ? std::ranges::count(frames_, &function, &Frame::function) < most_active_calls
                      : in_progress_.insert(&function).second)
    return;
  sources_.fail(codes::recursive_definition, call.at, sources_.quoted(function.name) + " calls itself",
                "functions are inlined, and so cannot recurse: write a loop.");
}

Expander::Values Expander::leave_function(Flow flow) {
  Frame& callee = frame();
  const Function& function = *callee.function;
  const Expr& call = *callee.call;
  if (flow == Flow::Continues && !callee.result_layouts.empty()) {
    sources_.fail(codes::missing_return, function.at,
                  sources_.quoted(function.name) + " can end without a result",
                  "end every way through it with `return ...;` or `trap(...)`.");
  }
  Values results = std::move(callee.results);
  for (const VariableBinding& variable : callee.result_variables)
    results.push_back(read(place_of(variable), call, call.at));
  // A function that always traps gives values that nothing will see.
  while (results.size() < callee.result_layouts.size())
    results.push_back(zero(*callee.result_layouts[results.size()], call.at));
  for (const Value result : results) close(result, mark::named);
  for (const auto& [place, copy] : callee.copies) write(place, read(place_of(copy), call, call.at), call.at);
  in_progress_.erase(&function);
  frames_.pop_back();
  return results;
}

Expander::Place Expander::argument(const Declared& parameter, const Expr& expr) {
  if (!parameter.type.is_array && !parameter.type.access) return {.value = value(expr)};
  Place place = locate(expr);
  if (!parameter.type.is_array) {
    const bool is_own_parameter = place.kind == Place::Kind::Computed && frame().call != nullptr &&
                                  is_part_of(expr, frame().function->parameters);
    if (is_own_parameter && !place.is_read_only) {
      sources_.fail(
          codes::write_to_read_only, expr.at,
          in_quotes(source_text(expr)) + " is passed on as `inout`, but cannot change",
          "write `inout` before the type of the parameter that it comes from. A copy in a `var` would "
          "leave the caller's value as it was, so a `Random` would repeat its numbers.");
    }
    require_writable(place, expr);
  } else if (place.kind != Place::Kind::Array) {
    refuse_as_array(expr, place);
  }
  return place;
}

/// Refuses an `inout` argument that the function could also reach by another parameter. Nobody can then tell
/// whether the function works on the argument itself or on a copy.
void Expander::require_disjoint(const Function& function, std::span<const Place> arguments, Exprs exprs) {
  std::unordered_map<SymbolId, std::size_t> first_users;
  const auto use = [&](SymbolId id, std::size_t user) {
    ++out_.work;
    const std::size_t other = first_users.try_emplace(id, user).first->second;
    const std::size_t changed = is_inout_value(function.parameters[user]) ? user : other;
    if (other == user || !is_inout_value(function.parameters[changed])) return;
    sources_.fail(codes::overlapping_arguments, exprs[changed]->at,
                  fmt::format("the `inout` argument {} may be the same place as {}, or a part of it",
                              in_quotes(source_text(*exprs[changed])),
                              in_quotes(source_text(*exprs[changed == user ? other : user]))),
                  "copy it into a `var`, pass that, and assign it back after the call.");
  };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Place& place = arguments[i];
    const Layout& layout = layout_of(place);
    for (u32 k = 0; k < layout.size(); ++k) {
      if (place.kind == Place::Kind::Computed) {
        if (layout.parts[k] == Type::Void) use(part(place.value, k), i);
        continue;
      }
      if (place.choices.empty()) use(place.symbol + (place.kind == Place::Kind::Variable ? k : 0), i);
      for (const Place::Choice& choice : place.choices) use(place.symbol + choice.offset + k, i);
    }
  }
}

Binding Expander::bind_argument(const Declared& parameter, const Place& argument, const Expr& expr,
                                Frame& callee) {
  const TypeSyntax& syntax = parameter.type;
  const auto what = [&] { return "the argument for " + sources_.quoted(parameter.name); };
  if (syntax.is_array) return check_array(parameter, argument, element_layout(*syntax.element), expr.at);

  const Layout& layout = value_layout(syntax);
  if (!syntax.access) {
    // The text for a message is built only where one may be due, since this runs for each argument of each
    // call.
    const Value given = argument.value;
    const bool fits =
        given.is_scalar() && layout.kind == Layout::Kind::Scalar && can_be(given.first, layout.scalar);
    return close(conform(given, &expr, expr.at, target_of(layout, fits ? std::string() : what())),
                 mark::named);
  }
  if (&layout_of(argument) != &layout) {
    sources_.fail(
        codes::type_mismatch, expr.at,
        fmt::format("{} is {}, but must be {}", what(), layouts_.name(layout_of(argument)),
                    layouts_.name(layout)),
        fmt::format("an `inout` argument is not converted: pass a `var` of type {}.", layouts_.name(layout)));
  }
  if (argument.kind == Place::Kind::Variable && argument.choices.empty())
    return VariableBinding{&layout, argument.symbol};
  const VariableBinding copy = declare_variable(parameter, read(argument, expr, expr.at));
  callee.copies.emplace_back(argument, copy);
  return copy;
}

/// Checks a buffer or an array against a parameter or a field.
SymbolBinding Expander::check_array(const Declared& parameter, const Place& argument, const Layout& element,
                                    SourcePosition at) {
  const TypeSyntax& syntax = parameter.type;
  const auto what = [&] { return "the argument for " + sources_.quoted(parameter.name); };
  const SymbolId id = argument.symbol;
  if (&element_of(argument) != &element) {
    sources_.fail(codes::type_mismatch, at,
                  fmt::format("{} holds {}, but must hold {}", what(), layouts_.name(element_of(argument)),
                              layouts_.name(element)),
                  "pass an array of that type, or make the function generic: `fn f<T>(a: in T[])`.");
  }
  if (argument.axes() != syntax.axes()) {
    sources_.fail(codes::type_mismatch, at,
                  fmt::format("{} has {} {}, but must have {}", what(), argument.axes(),
                              argument.axes() == 1 ? "axis" : "axes", syntax.axes()),
                  fmt::format("declare {} with `[{}]`.", sources_.quoted(parameter.name),
                              std::string(argument.axes() - 1, ',')));
  }
  const bool is_input = syntax.access == SymbolKind::In;
  if (syntax.access && !is_input && (argument.is_read_only || symbol(id).is_read_only())) {
    sources_.fail(codes::write_to_read_only, at, what() + " cannot be written",
                  "pass one that can, or declare the parameter `in`.");
  }
  // A buffer of unknown length may stand for any: the accesses past its end are harmless.
  for (u32 axis = 0; syntax.length != nullptr && axis < syntax.axes(); ++axis) {
    const std::optional<u32> actual = fixed_extent(argument, axis);
    const u32 wanted = actual ? length(*syntax.extent(axis), "an array's length") : 0;
    if (!actual || *actual == wanted) continue;
    sources_.fail(codes::type_mismatch, at,
                  fmt::format("{} has {}{}, but must have {}", what(), counted(*actual, "element"),
                              syntax.axes() == 1 ? "" : fmt::format(" on axis {}", axis), wanted),
                  "pass an array of that length, or leave the lengths out of the parameter's brackets.");
  }
  return {id, is_input || argument.is_read_only, argument.view == nullptr && view_of(id) != nullptr};
}

}  // namespace lockstep::text
