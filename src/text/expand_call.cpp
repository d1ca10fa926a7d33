// Calls: of conversions, of built-in functions, and of the user's, which are inlined.
#include <fmt/core.h>

#include <utility>

#include "ir/codes.h"
#include "ir/maths.h"
#include "support/text.h"
#include "text/builtins.h"
#include "text/codes.h"
#include "text/expander.h"

namespace lockstep::text {
namespace {

bool is_named(const Expr* expr, Name name) {
  return expr != nullptr && expr->kind == ExprKind::Name && expr->name == name;
}

/// Nothing for a buffer whose length only a launch knows.
std::optional<u32> fixed_length(const Symbol& symbol) {
  if (symbol.is_array()) return symbol.length;
  if (symbol.size.size() != 1 || symbol.size[0].op != Op::Const) return std::nullopt;
  return static_cast<u32>(symbol.size[0].immediate);
}

}  // namespace

const Function* Expander::user_function(const Expr& call) const {
  return call.is_builtin ? nullptr : module_.function(call.name);
}

Expander::Values Expander::call(const Expr& call) {
  if (const Function* function = user_function(call)) return inline_call(call, *function);
  const RowId row = builtin_call(call);
  return out_.type_of(row) == Type::Void ? Values{} : Values{row};
}

void Expander::require_counts(const Expr& call, std::size_t generics, std::size_t arguments) const {
  if (call.generics().size() == generics && call.arguments().size() == arguments) return;
  const std::string name = sources_.quoted(call.name);
  if (call.generics().size() != generics) {
    sources_.fail(codes::wrong_count, call.at,
                  fmt::format("{} takes {} in angle brackets", name, counted(generics, "type")),
                  generics == 0
                      ? "remove the brackets, and convert the arguments if you mean another type."
                      : fmt::format("name the type that you mean, as in `{}<u32>(...)`.", spelling(call)));
  }
  const Function* const function = user_function(call);
  sources_.fail(
      codes::wrong_count, call.at,
      fmt::format("{} takes {}, but has {}", name, counted(arguments, "argument"), call.arguments().size()),
      function != nullptr
          ? fmt::format("pass one for each parameter on {}.", sources_.describe(function->at, call.at))
          : fmt::format("pass {}; docs/ops.md shows each built-in function.", arguments));
}

RowId Expander::builtin_call(const Expr& call) {
  if (const std::optional<Type> written = find_type(call)) {
    require_counts(call, 0, 1);
    const Type target = as_value_type(call, *written);
    return out_.convert(value(*call.operands[0]), target, call.at);
  }
  if (maths::is_function(spelling(call))) return maths_call(call);
  const OpInfo* const op = op_named(spelling(call));
  return op != nullptr && op->notation != Notation::Axis ? op_call(call, *op) : special_call(call);
}

RowId Expander::op_call(const Expr& call, const OpInfo& op) {
  const std::size_t count = op.operands.size();
  require_counts(call, 0, count);
  if (op.notation == Notation::Atomic) return atomic_call(call, op);
  std::array<RowId, 3> operands{};
  std::optional<bool> choice;
  for (std::size_t i = 0; i < count; ++i) {
    const Checks checks = out_.checks_if(!choice || *choice == (i == 1));
    operands[i] = out_.with_checks(checks, [&] { return value(*call.operands[i]); });
    if (op.operands[i] != 'b') continue;
    choice = out_.known_truth(out_.require(operands[i], Type::Bool, call.operands[i]->at, "the condition"));
  }
  require_operands(op, std::span(operands).first(count), call.operands, call.at);
  return out_.emit(op.op, std::span(operands).first(count), call.at);
}

RowId Expander::atomic_call(const Expr& call, const OpInfo& op) {
  const Expr& element = *call.operands[0];
  if (element.kind != ExprKind::Index) {
    sources_.fail(codes::bad_atomic, element.at, "an atomic works on an element",
                  "name one of a buffer or shared array, as in `counts[i]`.");
  }
  const SymbolId target =
      writes_memory(op.op) ? writable_array(*element.operands[0]) : array(*element.operands[0]).id;
  std::array<RowId, 3> operands = {index(*element.operands[1])};
  for (std::size_t i = 1; i < op.operands.size(); ++i) {
    operands[i] = value(*call.operands[i]);
    // Elements that take no atomic have a better message of their own.
    if (op.types.contains(symbol(target).type)) require(operands[i], *call.operands[i], holder(target));
  }
  return out_.emit(op.op, std::span(operands).first(op.operands.size()), call.at, target);
}

RowId Expander::maths_call(const Expr& call) {
  require_counts(call, 0, 1);
  const Expr& operand = *call.operands[0];
  const RowId argument = value(operand);
  const bool is_f32_by_default =
      out_.is_f32_by_default(argument) || (out_.is_constant(argument) && out_.is_open(argument));
  out_.close(require(argument, operand, {Type::F32, "the argument of " + sources_.quoted(call.name)}));
  const RowId result = out_.with_checks(Checks::Off, [&] {
    return maths::copy_routine(spelling(call), argument, [&](const Row& row) {
      ++out_.work;
      const RowId id =
          row.op == Op::Const
              ? out_.constant(row.type, row.immediate, call.at)
              : out_.emit(row.op, std::span(row.operands).first(row.operand_count()), call.at, 0, row.type);
      out_.mark(id, mark::named);
      return id;
    });
  });
  if (is_f32_by_default) out_.set_traits(result, trait::f32_by_default);
  return result;
}

RowId Expander::special_call(const Expr& call) {
  const std::string_view name = spelling(call);
  const std::span<const Expr* const> arguments = call.arguments();
  if (name == info(Op::Len).spelling) {
    require_counts(call, 0, 1);
    return out_.emit(Op::Len, {}, call.at, array(*arguments[0]).id);
  }
  if (name == "wrapping") {
    require_counts(call, 0, 1);
    const Checks checks = out_.checks == Checks::On ? Checks::Wrapping : out_.checks;
    return out_.with_checks(checks, [&] { return value(*arguments[0]); });
  }
  if (name == info(Op::Bitcast).spelling) {
    require_counts(call, 1, 1);
    const Type target = scalar_type({.element = call.operands[0]});
    const RowId operand = value(*arguments[0]);
    if (size_of(target) == 8 && out_.is_open(operand)) {
      const Type own = out_.type_of(operand);
      out_.settle(operand, is_float(own) ? Type::F64 : is_signed(own) ? Type::I64 : Type::U64);
    }
    return out_.emit(Op::Bitcast, {operand}, call.at, 0, target);
  }
  if (name == info(Op::LoadWide).spelling) {
    require_counts(call, 1, 2);
    const Type target = scalar_type({.element = call.operands[0]});
    const SymbolId bytes = array(*arguments[0]).id;
    return out_.emit(Op::LoadWide, {index(*arguments[1])}, call.at, bytes, target);
  }
  if (name == info(Op::Trap).spelling) {
    if (call.operands.size() != 1 || call.operands[0]->kind != ExprKind::String) {
      sources_.fail(codes::type_mismatch, call.at, "`trap` takes one text",
                    "write `trap(\"what went wrong\");`.");
    }
    count_copy(call.operands[0]->name);
    out_.program.traps.push_back({std::string(spelling(*call.operands[0])), call.at});
    return out_.emit(Op::Trap, {}, call.at, out_.program.traps.size() - 1);
  }
  if (!query_type(name, Type::U32)) refuse_unknown(call, Wanted::Function);
  require_counts(call, 1, 0);
  const auto [result, bits] = *query_type(name, type(*call.operands[0]));
  return out_.constant(result, bits, call.at);
}

Expander::Values Expander::inline_call(const Expr& call, const Function& function) {
  const Nesting nesting(*this, call.at);
  const Window outer_window = scopes_.window;
  const u32 outer_bindings = scopes_.size();
  enter_function(call, function);
  Values results = leave_function(
      out_.with_checks(out_.checks_of_definitions(), [&] { return block(function.body, true); }));
  scopes_.unwind(outer_bindings);
  scopes_.window = outer_window;
  return results;
}

void Expander::enter_function(const Expr& call, const Function& function) {
  require_counts(call, call.generic_count, function.parameters.size());
  const std::vector<Binding> generics = generic_arguments(function, call.generics());
  std::vector<Argument> arguments(function.parameters.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (function.parameters[i].type.is_array) {
      arguments[i].array = array(*call.arguments()[i]);
    } else {
      arguments[i].row = value(*call.arguments()[i]);
    }
  }
  if (!in_progress_.insert(&function).second) {
    sources_.fail(codes::recursive_definition, call.at, sources_.quoted(call.name) + " calls itself",
                  "functions are inlined, and so cannot recurse: write a loop.");
  }

  scopes_.window = {.begin = scopes_.size()};
  bind_generics(function, generics, arguments, call.at);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Declared& parameter = function.parameters[i];
    scopes_.bind(parameter.name, check_argument(parameter, arguments[i], *call.arguments()[i]));
  }
  frames_.push_back({.function = &function, .call = &call});
  for (const TypeSyntax& result : function.results) frame().result_types.push_back(scalar_type(result));
}

Expander::Values Expander::leave_function(Flow flow) {
  Frame& callee = frame();
  const Function& function = *callee.function;
  if (flow == Flow::Continues && !callee.result_types.empty()) {
    sources_.fail(codes::missing_return, function.at,
                  sources_.quoted(function.name) + " can end without a result",
                  "end every way through it with `return ...;` or `trap(...)`.");
  }
  Values results = std::move(callee.results);
  for (const SymbolId variable : callee.result_variables) {
    results.push_back(out_.emit(Op::Get, {}, callee.call->at, variable));
  }
  // A function that always traps gives values that nothing will see.
  while (results.size() < callee.result_types.size()) {
    results.push_back(out_.constant(callee.result_types[results.size()], 0, callee.call->at));
  }
  for (const RowId result : results) out_.mark(out_.close(result), mark::named);
  in_progress_.erase(&function);
  frames_.pop_back();
  return results;
}

std::vector<Binding> Expander::generic_arguments(const Function& function,
                                                 std::span<const Expr* const> given) {
  if (given.size() > function.generics.size()) {
    sources_.fail(codes::wrong_count, given[function.generics.size()]->at,
                  fmt::format("{} has {}", sources_.quoted(function.name),
                              counted(function.generics.size(), "generic parameter")),
                  "remove the surplus arguments.");
  }
  std::vector<Binding> bindings;
  bindings.reserve(given.size());
  for (std::size_t i = 0; i < given.size(); ++i)
    bindings.push_back(generic_argument(function.generics[i], *given[i]));
  return bindings;
}

Binding Expander::generic_argument(const Generic& generic, const Expr& expr) {
  if (!generic.is_constant) return type(expr);
  const RowId start = out_.next_row();
  const bool was_static = std::exchange(is_static_, true);
  const RowId row = value(expr);
  is_static_ = was_static;
  if (const Literal* const open = out_.open_literal(row)) {
    const Literal literal = *open;
    out_.truncate(start);
    return literal;
  }

  if (generic.type.element != nullptr) {
    if (const std::optional<Type> stated = type_named(spelling(*generic.type.element)))
      out_.settle(row, value_type(*stated));
  }
  // An integer made of literals stays free to take its type at each use.
  const bool stays_open = out_.is_open(row) && is_integer(out_.type_of(row));
  const bool is_f32_by_default = out_.is_f32_by_default(row) || (out_.is_open(row) && !stays_open);
  Constant folded = fold_and_drop(row, start, expr.at, "a generic argument");
  folded.is_f32_by_default = is_f32_by_default;
  if (!stays_open) return folded;
  if (!folded.is_exact) {
    sources_.fail(codes::bad_literal, expr.at, "this generic argument overflows or divides by zero",
                  "give it a type that holds it, as in `u64(1) << 40` or `i32(N) - 1`.");
  }
  const std::string_view digits = sources_.spelling(sources_.intern(literal_text(folded.type, folded.bits)));
  return digits.starts_with('-') ? Literal{digits.substr(1), true} : Literal{digits};
}

/// Arrays decide first, as their elements may be narrower than any value; literals decide last.
std::optional<Binding> Expander::infer(const Function& function, const Generic& generic,
                                       std::span<const Argument> arguments) {
  Type of_values = Type::Void;
  Type of_literals = Type::Void;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const TypeSyntax& syntax = function.parameters[i].type;
    if (!is_named(generic.is_constant ? syntax.length : syntax.element, generic.name)) continue;
    const RowId row = arguments[i].row;
    if (generic.is_constant) {
      const std::optional<u32> length = fixed_length(symbol(arguments[i].array.id));
      if (length) return Literal{sources_.spelling(sources_.intern(std::to_string(*length)))};
    } else if (syntax.is_array) {
      return symbol(arguments[i].array.id).type;
    } else if (out_.is_open(row)) {
      of_literals = Emitter::common_default(of_literals, out_.type_of(row));
    } else if (of_values == Type::Void) {
      of_values = out_.type_of(row);
    }
  }
  if (of_values != Type::Void) return of_values;
  if (of_literals != Type::Void && generic.fallback == nullptr) return of_literals;
  return std::nullopt;
}

void Expander::bind_generics(const Function& function, std::span<const Binding> given,
                             std::span<const Argument> arguments, SourcePosition at) {
  for (std::size_t i = 0; i < function.generics.size(); ++i) {
    const Generic& generic = function.generics[i];
    std::optional<Binding> binding = i < given.size() ? given[i] : infer(function, generic, arguments);
    if (!binding && generic.fallback != nullptr) binding = generic_argument(generic, *generic.fallback);
    if (!binding) {
      sources_.fail(codes::bad_generic, at,
                    fmt::format("nothing tells the {} of {}", sources_.quoted(generic.name),
                                sources_.quoted(function.name)),
                    fmt::format("give the generic arguments in order, as in {}, or give it a default.",
                                in_quotes(std::string(sources_.spelling(function.name)) + "<...>")));
    }
    if (generic.type.element != nullptr) {
      const RowId start = out_.next_row();
      const auto* const typed = std::get_if<Constant>(&*binding);
      const RowId row = typed != nullptr ? out_.constant(typed->type, typed->bits, at)
                                         : out_.literal(std::get<Literal>(*binding), at);
      const std::string what = "the generic argument for " + sources_.quoted(generic.name);
      binding = fold_and_drop(out_.require(row, scalar_type(generic.type), at, what), start, at, what);
    }
    scopes_.bind(generic.name, std::move(*binding));
  }
}

Binding Expander::check_argument(const Declared& parameter, const Argument& argument, const Expr& expr) {
  const SourcePosition at = expr.at;
  const TypeSyntax& syntax = parameter.type;
  const auto what = [&] { return "the argument for " + sources_.quoted(parameter.name); };
  if (!syntax.is_array) {
    const Type type = scalar_type(syntax);
    // The text for a message is built only where one is due, since this runs for each argument of each call.
    require(argument.row, expr, {type, can_be(argument.row, type) ? std::string() : what(), true});
    out_.mark(out_.close(argument.row), mark::named);
    return ValueBinding{argument.row};
  }

  const SymbolId id = argument.array.id;
  const Type element = element_type(*syntax.element);
  if (symbol(id).type != element) {
    sources_.fail(
        codes::type_mismatch, at,
        fmt::format("{} holds {}, but must hold {}", what(), name_of(symbol(id).type), name_of(element)),
        "pass an array of that type, or make the function generic: `fn f<T>(a: in T[])`.");
  }
  const bool is_input = syntax.access == SymbolKind::In;
  if (syntax.access && !is_input && (argument.array.is_read_only || symbol(id).is_read_only())) {
    sources_.fail(codes::write_to_read_only, at, what() + " cannot be written",
                  "pass one that can, or declare the parameter `in`.");
  }
  // A buffer of unknown length may stand for any: the accesses past its end are harmless.
  const std::optional<u32> actual = fixed_length(symbol(id));
  const u32 wanted =
      actual && syntax.length != nullptr ? length(*syntax.length, "an array's length") : actual.value_or(0);
  if (actual && *actual != wanted) {
    sources_.fail(codes::type_mismatch, at,
                  fmt::format("{} has {}, but must have {}", what(), counted(*actual, "element"), wanted),
                  "pass an array of that length, or leave the parameter's brackets empty.");
  }
  return SymbolBinding{id, is_input || argument.array.is_read_only};
}

}  // namespace lockstep::text
