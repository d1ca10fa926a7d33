// Records and arrays as values: how they are built, converted, and computed with element by element.
//
// The parts of an array of scalars are either all open, with one default type, or all settled. So `[0, 0.1]`
// takes its type from its context just as `0.1` does. The parts of a record are always closed.
#include <fmt/core.h>

#include <algorithm>

#include "ir/codes.h"
#include "support/text.h"
#include "text/codes.h"
#include "text/expander.h"
#include "text/lexer.h"

namespace lockstep::text {

const Layout& Expander::layout_of(Value value) const {
  return value.is_scalar() ? Layouts::scalar(out_.type_of(value.first)) : *value.layout;
}

Value Expander::slice(Value whole, const Layout& layout, u32 offset) const {
  return layout.kind == Layout::Kind::Scalar ? Value(part(whole, offset))
                                             : Value(layout, whole.first + offset);
}

Value Expander::from_parts(const Layout& layout, std::span<const RowId> rows, SourcePosition at) {
  if (layout.kind == Layout::Kind::Scalar) return rows[0];
  count_work(rows.size(), at);
  const auto first = static_cast<u32>(parts_.size());
  parts_.insert(parts_.end(), rows.begin(), rows.end());
  return {layout, first};
}

Value Expander::zero(const Layout& layout, SourcePosition at) {
  if (layout.has_references) refuse_variable(layout, at);
  std::vector<RowId> rows(layout.size());
  for (u32 i = 0; i < rows.size(); ++i) rows[i] = out_.close(out_.constant(layout.parts[i], 0, at));
  return from_parts(layout, rows, at);
}

/// Makes a value fit for any number of uses, and adds `marks` to its rows.
Value Expander::close(Value value, u8 marks) {
  const Layout& layout = layout_of(value);
  if (!layout.is_uniform()) return value;
  out_.work += layout.size() - 1;
  for (u32 i = 0; i < layout.size(); ++i) out_.mark(out_.close(part(value, i)), marks);
  return value;
}

/// Settles an open row that nothing will use, in the type that is surest to hold it.
void Expander::discard(RowId row) {
  const Type own = out_.type_of(row);
  out_.settle(row, is_float(own) ? Type::F64 : is_signed(own) ? Type::I64 : Type::U64);
}

Value Expander::array_value(const Expr& expr) {
  if (expr.operands.empty()) layouts_.require_limits(0, 0, expr.at);
  Values elements;
  elements.reserve(expr.operands.size());
  for (const Expr* element : expr.operands) elements.push_back(value(*element));

  const auto typed = std::ranges::find_if(elements, [&](Value element) { return !is_open(element); });
  const bool stays_open = typed == elements.end();
  const Layout* element = &layout_of(stays_open ? elements[0] : *typed);
  for (std::size_t i = 0; stays_open && i < elements.size(); ++i)
    element = &layouts_.with_scalar(*element,
                                    Emitter::common_default(element->scalar, layout_of(elements[i]).scalar));
  const Layout& layout = layouts_.array(*element, elements.size(), expr.at);

  std::vector<RowId> rows;
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const Expr& written = *expr.operands[i];
    if (!stays_open || !has_same_shape(layout_of(elements[i]), *element))
      conform(elements[i], &written, written.at, target_of(*element, "this element", false));
    for (u32 k = 0; k < element->size(); ++k) rows.push_back(part(elements[i], k));
  }
  for (std::size_t i = 0; stays_open && i < rows.size(); ++i) out_.set_default_type(rows[i], layout.scalar);
  return from_parts(layout, rows, expr.at);
}

/// For each field, the argument of the call that gives it.
std::vector<const Expr*> Expander::match_fields(const Expr& call, const TypeDeclaration& record) {
  // This also keeps the search below from taking quadratic time in a huge record.
  layouts_.require_limits(record.fields.size(), 0, call.at);
  std::vector<const Expr*> given(record.fields.size());
  for (const Expr* argument : call.arguments()) {
    if (argument->kind != ExprKind::Field) {
      sources_.fail(codes::bad_syntax, argument->at, "a record is built by the names of its fields",
                    fmt::format("write {}.", building_text(record)));
    }
    const auto field = std::ranges::find(record.fields, argument->name, &Declared::name);
    if (field == record.fields.end()) {
      std::vector<std::string_view> names;
      names.reserve(record.fields.size());
      for (const Declared& other : record.fields) names.push_back(sources_.spelling(other.name));
      sources_.fail(
          codes::unknown_name, argument->at,
          fmt::format("{} has no field {}", sources_.quoted(record.name), sources_.quoted(argument->name)),
          suggest(spelling(*argument), names, fmt::format("write {}.", building_text(record))));
    }
    const Expr*& slot = given[field - record.fields.begin()];
    if (slot != nullptr) {
      sources_.fail(codes::duplicate_name, argument->at, sources_.quoted(argument->name) + " is given twice",
                    "remove one.");
    }
    slot = argument;
  }
  if (const auto missing = std::ranges::find(given, nullptr); missing != given.end()) {
    const Name name = record.fields[missing - given.begin()].name;
    sources_.fail(codes::wrong_count, call.at,
                  fmt::format("the field {} has no value", sources_.quoted(name)),
                  fmt::format("add {}; or start from zeros with `var`, and assign the fields that you need.",
                              in_quotes(printed_name(sources_.spelling(name)) + ": ...")));
  }
  return given;
}

/// `known` is null if the fields may have to imply the generic arguments.
Value Expander::record_value(const Expr& call, const TypeDeclaration& record, const Layout* known) {
  const std::vector<const Expr*> given = match_fields(call, record);
  std::vector<Place> fields(given.size());
  for (const Expr* written : call.arguments()) {
    const auto index = static_cast<std::size_t>(std::ranges::find(given, written) - given.begin());
    const TypeSyntax& syntax = record.fields[index].type;
    // A field that no record can have is refused by its type, below.
    const bool is_reference = syntax.is_array && syntax.access;
    fields[index] = is_reference ? argument(record.fields[index], *written->operands[0])
                                 : Place{.value = value(*written->operands[0])};
  }

  const Layout& layout = known != nullptr ? *known : declared_layout(record, call, fields);
  std::vector<RowId> parts;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Layout& wanted = *layout.fields[i].layout;
    const Expr& expr = *given[i]->operands[0];
    if (wanted.kind == Layout::Kind::Reference) {
      const SymbolBinding array = check_array(record.fields[i], fields[i], *wanted.element, expr.at);
      if (array.is_flat) {
        sources_.fail(
            codes::wrong_symbol_kind, expr.at, "a field cannot hold what `flat` gives",
            "declare the field with the array's own elements and axes, and apply `flat` to the field.");
      }
      parts.push_back(array.id);
      continue;
    }
    const std::string what = "the field " + sources_.quoted(record.fields[i].name);
    const Value field = close(conform(fields[i].value, &expr, expr.at, target_of(wanted, what)), mark::named);
    for (u32 k = 0; k < wanted.size(); ++k) parts.push_back(part(field, k));
  }
  return from_parts(layout, parts, call.at);
}

/// `T(...)` for a scalar or an array type.
Value Expander::convert(const Expr& call, const Layout& target) {
  const Exprs arguments = call.arguments();
  const bool is_scalar = target.kind == Layout::Kind::Scalar;
  if (is_scalar) require_counts(call, call.generic_count, 1);
  if (arguments.size() != 1 && arguments.size() != target.count) {
    sources_.fail(codes::wrong_count, call.at,
                  fmt::format("{} has {}, but is given {}", layouts_.name(target),
                              counted(target.count, "element"), arguments.size()),
                  "pass one value for each element, or one for all of them.");
  }
  const auto convert_scalar = [&](std::span<const RowId> rows) {
    return out_.convert(rows[0], target.scalar, call.at);
  };
  std::vector<RowId> rows;
  for (const Expr* argument : arguments) {
    Value given = value(*argument);
    if (is_scalar) return elementwise(std::array{given}, spelling(call), call.at, convert_scalar);
    if (arguments.size() == 1 && target.is_uniform() &&
        (given.is_scalar() || has_same_shape(*given.layout, target)))
      return map_parts(target, std::array{given}, call.at, convert_scalar);
    if (arguments.size() == 1 && given.layout == &target) return given;
    given = close(conform(given, argument, argument->at, target_of(*target.element, "this element")),
                  mark::named);
    for (u32 k = 0; k < target.element->size(); ++k) rows.push_back(part(given, k));
  }
  while (rows.size() < target.size()) rows.push_back(rows[rows.size() - target.element->size()]);
  return from_parts(target, rows, call.at);
}

/// The arrays among the operands must have one shape, and a scalar stands for each element.
Value Expander::elementwise(std::span<const Value> operands, std::string_view name, SourcePosition at,
                            const OnScalars& on_scalars) {
  const Layout* shape = &layout_of(operands[0]);
  for (const Value operand : operands) {
    if (operand.is_scalar()) continue;
    const Layout& layout = *operand.layout;
    if (layout.has_references && name == info(Op::Select).spelling) refuse_variable(layout, at);
    if (!layout.is_uniform()) {
      sources_.fail(codes::unsupported_type, at,
                    fmt::format("`{}` does not take {}", name, layouts_.name(layout)),
                    "apply it to the fields, one by one.");
    }
    if (shape->kind == Layout::Kind::Scalar) shape = &layout;
    if (has_same_shape(*shape, layout)) continue;
    const bool may_be_product = name == info(Op::Mul).spelling && (shape->is_matrix() || layout.is_matrix());
    sources_.fail(codes::type_mismatch, at,
                  fmt::format("`{}` works element by element, but has {} and {}", name, layouts_.name(*shape),
                              layouts_.name(layout)),
                  may_be_product ? "for the matrix product, write `@` in place of `*`."
                                 : "give both the same shape, or make one a scalar.");
  }
  return map_parts(*shape, operands, at, on_scalars);
}

Value Expander::map_parts(const Layout& shape, std::span<const Value> operands, SourcePosition at,
                          const OnScalars& on_scalars) {
  std::vector<RowId> results(shape.size());
  std::array<RowId, 3> rows{};
  for (u32 i = 0; i < results.size(); ++i) {
    // An open or constant scalar has one use, so the last element takes it and the others take copies.
    const bool is_last = i + 1 == results.size();
    for (std::size_t k = 0; k < operands.size(); ++k) {
      rows[k] = part(operands[k], i);
      if (operands[k].is_scalar() && !is_last) rows[k] = out_.for_another_use(rows[k]);
    }
    results[i] = on_scalars(std::span(rows).first(operands.size()));
    if (!shape.is_uniform()) out_.mark(out_.close(results[i]), mark::named);
    count_work(0, at);
  }
  return from_parts(shape.is_uniform() ? layouts_.with_scalar(shape, out_.type_of(results[0])) : shape,
                    results, at);
}

}  // namespace lockstep::text
