// Calls, and the built-in functions on scalars, most of which also work on each element of an array.
#include <fmt/core.h>

#include <algorithm>

#include "ir/codes.h"
#include "text/builtins.h"
#include "text/codes.h"
#include "text/expander.h"
#include "text/maths_functions.h"
#include "text/syntax_text.h"

namespace lockstep::text {

const FunctionBinding* Expander::function_argument(const Expr& name) const {
  return name.is_builtin ? nullptr : std::get_if<FunctionBinding>(scopes_.find(name.name));
}

const Function* Expander::user_function(const Expr& call) const {
  if (const FunctionBinding* argument = function_argument(call)) return argument->function;
  return call.is_builtin ? nullptr : module_.function(call.name, call.at);
}

Expander::Values Expander::call(const Expr& call) {
  // A record and a function may share a name, and only the record takes named arguments.
  const bool has_fields = !call.arguments().empty() && call.arguments()[0]->kind == ExprKind::Field;
  const Function* const function = user_function(call);
  if (function != nullptr && !(has_fields && declared_type(call) != nullptr))
    return inline_call(call, *function);

  Expr builtin = call;
  if (const FunctionBinding* argument = function_argument(call)) {
    builtin.name = argument->name->name;
    builtin.is_builtin = true;
  }
  const maths::Function* const maths = maths::function_named(spelling(builtin));
  if (maths != nullptr && declared_type(builtin) == nullptr && find_type(builtin) == nullptr)
    return maths_call(builtin, *maths);
  const Value result = builtin_call(builtin);
  return result.is_scalar() && out_.type_of(result.first) == Type::Void ? Values{} : Values{result};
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

Value Expander::builtin_call(const Expr& call) {
  const TypeDeclaration* const declaration = declared_type(call);
  if (declaration != nullptr && !declaration->fields.empty())
    return record_value(call, *declaration, nullptr);
  if (const Layout* written = find_type(call)) {
    if (written->record != nullptr) return record_value(call, *written->record, written);
    return convert(call, as_value_layout(call, *written));
  }
  const OpInfo* const op = op_named(spelling(call));
  return op != nullptr && op->notation != Notation::Axis ? op_call(call, *op) : special_call(call);
}

Value Expander::op_call(const Expr& call, const OpInfo& op) {
  const std::size_t count = op.operands.size();
  require_counts(call, 0, count);
  if (is_accumulation(op.op)) return accumulate_call(call, op);
  if (op.notation == Notation::Atomic) return atomic_call(call, op);
  if (op.op == Op::Barrier && !frames_[0].function->indices.empty() &&
      sources_.files()[call.at.file].name.starts_with("std/workgroup")) {
    sources_.fail(
        codes::divergent_barrier, call.at,
        "this needs a whole workgroup, and `over` ends the invocations outside its space",
        "write `threads(...) checked` in place of `over(...)`, and let the surplus invocations pass a "
        "neutral value.");
  }
  std::array<Value, 3> operands;
  std::optional<bool> choice;
  for (std::size_t i = 0; i < count; ++i) {
    const Checks checks = out_.checks_if(!choice || *choice == (i == 1));
    operands[i] = out_.with_checks(checks, [&] { return value(*call.operands[i]); });
    if (op.operands[i] != 'b' || !layout_of(operands[i]).is_uniform()) continue;
    const RowId first = out_.require(part(operands[i], 0), Type::Bool, call.operands[i]->at, "the condition");
    if (operands[i].is_scalar()) choice = out_.known_truth(first);
  }
  return apply(op, std::span(operands).first(count), call.operands, call.at);
}

RowId Expander::atomic_call(const Expr& call, const OpInfo& op) {
  const Expr& element = *call.operands[0];
  Place place;
  if (element.kind == ExprKind::Index || element.kind == ExprKind::Member) place = locate(element);
  if (place.kind != Place::Kind::Element) {
    sources_.fail(codes::bad_atomic, element.at, "an atomic works on an element in memory",
                  "name one of a buffer or shared array, as in `counts[i]`.");
  }
  if (layout_of(place).kind != Layout::Kind::Scalar) refuse_as_scalar(element, layout_of(place));
  if (writes_memory(op.op)) require_writable(place, element);
  const SymbolId target = place.symbol;
  std::array<RowId, 3> operands = {place.index};
  for (std::size_t i = 1; i < op.operands.size(); ++i) {
    operands[i] = scalar(*call.operands[i]);
    // Elements that take no atomic have a better message of their own.
    if (op.types.contains(symbol(target).type)) require(operands[i], *call.operands[i], holder(place));
  }
  if (place.view != nullptr)
    return stored_atomic(place, op, std::span(operands).subspan(1, op.operands.size() - 1), call.at);
  return out_.emit(op.op, std::span(operands).first(op.operands.size()), call.at, target);
}

RowId Expander::length_call(const Expr& call) {
  if (call.arguments().size() == 2) return axis_call(call);
  require_counts(call, 0, 1);
  const Expr& operand = *call.operands[0];
  const Place place = locate(operand);
  if (place.kind == Place::Kind::Array) return extent(place, 0, call.at);
  const Layout& layout = layout_of(place);
  if (layout.kind != Layout::Kind::Array) refuse_as_array(operand, place);
  if (place.kind == Place::Kind::Computed && is_open(place.value)) {
    for (u32 i = 0; i < layout.size(); ++i) discard(part(place.value, i));
  }
  return out_.constant(Type::U32, layout.count, call.at);
}

RowId Expander::wide_load(const Expr& call) {
  require_counts(call, 1, 2);
  const Type target = scalar_type({.element = call.operands[0]});
  const Expr& named = *call.arguments()[0];
  Place bytes = locate(named);
  if (bytes.kind != Place::Kind::Array) refuse_as_array(named, bytes);
  if (bytes.view != nullptr) {
    sources_.fail(codes::wrong_symbol_kind, named.at, "`load` takes a flat array of bytes",
                  fmt::format("write `flat({})`, and count the index in bytes.", source_text(named)));
  }
  take_flat_element(bytes, named, *call.arguments()[1], size_of(target));
  const auto load = [&](const RowWriter&) {
    return std::vector{out_.emit(Op::LoadWide, {bytes.index}, call.at, bytes.symbol, target)};
  };
  return guarded(bytes, {&target, 1}, call.at, load)[0];
}

Value Expander::special_call(const Expr& call) {
  const std::string_view name = spelling(call);
  const Exprs arguments = call.arguments();
  if (name == info(Op::Len).spelling) return length_call(call);
  if (name == "wrapping") {
    require_counts(call, 0, 1);
    const Checks checks = out_.checks == Checks::On ? Checks::Wrapping : out_.checks;
    return out_.with_checks(checks, [&] { return value(*arguments[0]); });
  }
  if (name == info(Op::Bitcast).spelling) {
    require_counts(call, 1, 1);
    const Type target = scalar_type({.element = call.operands[0]});
    return elementwise(std::array{value(*arguments[0])}, name, call.at, [&](std::span<const RowId> rows) {
      if (size_of(target) == 8 && out_.is_open(rows[0])) {
        const Type own = out_.type_of(rows[0]);
        out_.settle(rows[0], is_float(own) ? Type::F64 : is_signed(own) ? Type::I64 : Type::U64);
      }
      return out_.emit(Op::Bitcast, rows, call.at, 0, target);
    });
  }
  if (name == info(Op::LoadWide).spelling) return wide_load(call);
  if (name == info(Op::Append).spelling) return append_call(call);
  if (name == "stride") return axis_call(call);
  if (name == "print") return print_call(call);
  if (name == "assert") return assert_call(call);
  if (const std::optional<Place> array = flat_array(call)) return read(*array, call, call.at);
  if (name == info(Op::Trap).spelling) {
    if (call.operands.size() != 1 || call.operands[0]->kind != ExprKind::String) {
      sources_.fail(codes::type_mismatch, call.at, "`trap` takes one text",
                    "write `trap(\"what went wrong\");`.");
    }
    count_copy(call.operands[0]->name);
    out_.program.traps.push_back({std::string(spelling(*call.operands[0])), call.at, calls_at(call.at)});
    return out_.emit(Op::Trap, {}, call.at, out_.program.traps.size() - 1);
  }
  if (std::ranges::count(array_function_names, name) != 0) return array_function(call);
  if (!query_type(name, Type::U32)) refuse_unknown(call, Wanted::Function);
  require_counts(call, 1, 0);
  const auto [result, bits] = *query_type(name, scalar_of(*call.operands[0], type(*call.operands[0])));
  return out_.constant(result, bits, call.at);
}

}  // namespace lockstep::text
