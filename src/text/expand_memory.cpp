// Arrays in memory that have several axes, or whose elements are no single numbers.
//
// Each index is tested against its own extent, and the access stands in an `if` on the outcome. A `select` of
// an index that is out of bounds would need fewer rows, but would hide that accesses are consecutive.
#include <fmt/core.h>

#include <algorithm>

#include "ir/array_rows.h"
#include "ir/codes.h"
#include "support/text.h"
#include "text/codes.h"
#include "text/expander.h"
#include "text/syntax_text.h"

namespace lockstep::text {
namespace {

/// In Python, `x[-1]` is the last element.
void refuse_index_from_end(const Sources& sources, const Expr& array, const Expr& index,
                           std::optional<u32> axis) {
  if (index.kind != ExprKind::Number || !index.is_negative || index.text.starts_with('0') ||
      index.text.find_first_not_of("0123456789") != std::string_view::npos)
    return;
  const std::string counted_back =
      fmt::format("len({}{}) - {}", source_text(array), axis ? fmt::format(", {}", *axis) : "", index.text);
  sources.fail(codes::bad_literal, index.at,
               fmt::format("the index {} is negative", in_quotes(source_text(index))),
               fmt::format("to count from the end, write {}.", in_quotes(counted_back)));
}

}  // namespace

const Layout& Expander::element_layout(const Expr& name) {
  const Layout& element = type(name);
  if (!element.has_references) return element;
  sources_.fail(codes::unsupported_type, name.at,
                fmt::format("{} holds buffers, and so cannot be an element", layouts_.name(element)),
                "give each one a name or a field of its own.");
}

/// Adds the flat symbol of an array in memory, and its view if it needs one. The view has no extents yet.
SymbolId Expander::add_array(const Declared& declared, SymbolKind kind, const Layout& element) {
  const TypeSyntax& syntax = declared.type;
  if (element.kind == Layout::Kind::Scalar && is_element(element.scalar) && syntax.axes() == 1 &&
      !syntax.is_strided)
    return add_symbol(declared, kind, element.scalar);
  ArrayView view(sources_, element, syntax.is_packed);
  count_work(element.size(), declared.at);
  const SymbolId id = add_symbol(declared, kind, view.word);
  views_.emplace(id, std::move(view));
  return id;
}

const ArrayView* Expander::view_of(SymbolId array) const {
  const auto found = views_.find(array);
  return found == views_.end() ? nullptr : &found->second;
}

Expander::Place Expander::place_of(const SymbolBinding& array) const {
  return {.kind = Place::Kind::Array,
          .is_read_only = array.is_read_only,
          .symbol = array.id,
          .view = array.is_flat ? nullptr : view_of(array.id)};
}

const Layout& Expander::element_of(const Place& array) const {
  return array.view != nullptr ? *array.view->element : Layouts::scalar(symbol(array.symbol).type);
}

std::optional<u32> Expander::fixed_extent(const Place& array, u32 axis) const {
  if (axis >= array.axes()) return std::nullopt;
  if (array.view == nullptr) return fixed_length(symbol(array.symbol));
  const u32 extent = array.view->extents[axis];
  return symbol(array.symbol).is_buffer() ? fixed_length(symbol(extent)) : extent;
}

RowId Expander::extent(const Place& array, u32 axis, SourcePosition at) {
  if (array.view == nullptr) return out_.emit(Op::Len, {}, at, array.symbol);
  const u32 extent = array.view->extents[axis];
  if (!symbol(array.symbol).is_buffer()) return out_.constant(Type::U32, extent, at);
  if (symbol(array.symbol).is_zeroed() && symbol(extent).size.empty()) {
    sources_.fail(
        codes::bad_size_expression, at, "this extent is not known yet here",
        "write the expression that gives it; a size can use only the results that stand before it.");
  }
  return out_.emit(Op::Scalar, {}, at, extent);
}

/// `len(a, axis)` or `stride(a, axis)`.
RowId Expander::axis_call(const Expr& call) {
  require_counts(call, 0, 2);
  const Expr& operand = *call.operands[0];
  const Place array = locate(operand);
  if (array.kind != Place::Kind::Array) refuse_as_array(operand, array);
  const u32 axis = length(*call.operands[1], "the axis");
  if (axis >= array.axes()) {
    sources_.fail(codes::constant_out_of_range, call.operands[1]->at,
                  fmt::format("{} has no axis {}", in_quotes(source_text(operand)), axis),
                  fmt::format("give an axis from 0 to {}.", array.axes() - 1));
  }
  if (spelling(call) == info(Op::Len).spelling) return extent(array, axis, call.at);
  if (array.view != nullptr && !array.view->strides.empty())
    return out_.emit(Op::Scalar, {}, call.at, array.view->strides[axis]);
  RowId stride = out_.constant(Type::U32, 1, call.at);
  for (u32 inner = axis + 1; inner < array.axes(); ++inner)
    stride = out_.emit(Op::Mul, {stride, extent(array, inner, call.at)}, call.at);
  return stride;
}

/// Nothing unless this is `flat(a)` or `log_buffer()`.
std::optional<Expander::Place> Expander::flat_array(const Expr& call) {
  const std::string_view name = spelling(call);
  if ((name != "flat" && name != "log_buffer") || function_argument(call) != nullptr ||
      user_function(call) != nullptr || declared_type(call) != nullptr)
    return std::nullopt;
  require_counts(call, 0, name == "flat" ? 1 : 0);
  if (name != "flat") return Place{.kind = Place::Kind::Array, .symbol = log_buffer()};
  Place array = locate_whole(*call.operands[0]);
  if (array.kind != Place::Kind::Array) refuse_as_array(*call.operands[0], array);
  array.view = nullptr;
  return array;
}

TypedRow Expander::integer_index(const Expr& expr) {
  const RowId row = scalar(expr);
  if (out_.is_open(row) || !is_integer(out_.type_of(row))) require(row, expr, {Type::U32, "the index"});
  return {out_.type_of(row), row};
}

bool Expander::is_known_inside(TypedRow index, std::optional<u64> extent) const {
  const std::optional<u64> bits = out_.program.constant(index.id);
  return index.type == Type::U32 && bits && extent && *bits < *extent;
}

/// Gives the index as a `u32`. In a kernel without checks, the test of the index joins the place's guard.
RowId Expander::bounded_index(Place& place, TypedRow index, RowId extent, const IndexSite& site) {
  const AddRow add = row_adder(site.at);
  const RowWriter write(add);
  if (is_known_inside(index, out_.program.constant(extent))) return index.id;
  if (checks_indices()) {
    check_index(index, extent, site);
  } else {
    const RowId inside = is_inside(write, index, extent);
    place.guard = place.guard == no_row ? inside : write(Op::And, Type::Bool, place.guard, inside);
  }
  return write.converted(index.id, index.type, Type::U32);
}

/// The access is to `elements` consecutive elements.
void Expander::take_flat_element(Place& place, const Expr& whole, const Expr& index_expr, u32 elements) {
  refuse_index_from_end(sources_, whole, index_expr, std::nullopt);
  const TypedRow index = integer_index(index_expr);
  if (index.type != Type::U32 || checks_indices()) out_.close(index.id);
  const AddRow add = row_adder(index_expr.at);
  const RowWriter write(add);
  if (checks_indices()) check_flat_index(place, index, elements, {whole, std::nullopt, index_expr.at});
  place.kind = Place::Kind::Element;
  if (index.type == Type::U32 || checks_indices()) {
    place.index = write.converted(index.id, index.type, Type::U32);
  } else if (is_static_) {
    place.index = narrowed_index(index.type, index.id, add);  // A constant cannot branch.
  } else {
    const Type element = symbol(place.symbol).type;
    place.view = &flat_views_.try_emplace(element, sources_, Layouts::scalar(element), false).first->second;
    place.layout = &Layouts::scalar(value_type(element));
    place.guard = fits_u32(write, index);
    place.index = write(Op::Convert, Type::U32, index.id);
    place.position = [row = place.index](const RowWriter&) { return row; };
  }
}

/// Takes one index for each axis of an array that has a view.
void Expander::take_axes(Place& place, const Expr& whole, Exprs indices) {
  const ArrayView& view = *place.view;
  const u32 axes = place.axes();
  const SourcePosition at = indices[0]->at;
  if (indices.size() < axes) {
    sources_.fail(codes::wrong_count, at,
                  fmt::format("{} has {} axes, and is given {}", in_quotes(source_text(whole)), axes,
                              indices.size() == 1 ? "1 index" : fmt::format("{} indices", indices.size())),
                  "give one index for each axis, all in one pair of brackets, as in `a[i, j]`.");
  }
  std::vector<RowId> rows;
  std::vector<RowId> extents;
  for (u32 axis = 0; axis < axes; ++axis) {
    refuse_index_from_end(sources_, whole, *indices[axis], axes > 1 ? std::optional(axis) : std::nullopt);
    const TypedRow index = integer_index(*indices[axis]);
    out_.close(index.id);
    extents.push_back(out_.close(extent(place, axis, at)));
    const IndexSite site{whole, axes > 1 ? std::optional(axis) : std::nullopt, indices[axis]->at};
    rows.push_back(bounded_index(place, index, extents.back(), site));
  }
  place.kind = Place::Kind::Element;
  place.position = [&view, rows, extents](const RowWriter& write) {
    std::vector<RowId> strides;
    strides.reserve(view.strides.size());
    for (const SymbolId stride : view.strides) strides.push_back(write.on(stride, Op::Scalar, Type::U32));
    return times(write, element_position(write, rows, extents, strides), view.words());
  };
  place.layout =
      view.element->kind == Layout::Kind::Scalar ? &Layouts::scalar(view.element->parts[0]) : view.element;
}

/// A run-time index into a vector or an array that lies in memory.
void Expander::take_stored_element(Place& place, TypedRow index, const IndexSite& site) {
  const Layout& array = *place.layout;
  const AddRow add = row_adder(site.at);
  const RowWriter write(add);
  const RowId row = bounded_index(place, index, write.constant(Type::U32, array.count), site);
  place.layout = array.element;
  if (array.count == 1) return;
  const std::vector<u32>& offsets = place.view->offsets;
  const u32 step = offsets[place.first_part + array.element->size()] - offsets[place.first_part];
  place.position = [outer = std::move(place.position), row, step](const RowWriter& inside) {
    const RowId start = outer(inside);
    return inside(Op::Add, Type::U32, start, times(inside, row, step));
  };
}

/// Runs `access` where the place's guard holds. It gives values of these types, which elsewhere are zeros.
std::vector<RowId> Expander::guarded(const Place& place, std::span<const Type> types, SourcePosition at,
                                     const std::function<std::vector<RowId>(const RowWriter&)>& access) {
  const AddRow add = row_adder(at);
  const RowWriter write(add);
  if (place.guard == no_row) return access(write);
  std::vector<SymbolId> variables;
  for (const Type type : types) variables.push_back(temporary("element", write.constant(type, 0), at));
  write(Op::If, Type::Void, place.guard);
  std::vector<RowId> rows = access(write);
  for (std::size_t i = 0; i < types.size(); ++i) write.on(variables[i], Op::Set, Type::Void, rows[i]);
  // Nothing uses this load, so compiled code lacks it. It shows the checker that an index was out of bounds.
  write(Op::Else, Type::Void);
  write.on(place.symbol, Op::Load, Type::Void, write.constant(Type::U32, all_ones(Type::U32)));
  write(Op::End, Type::Void);
  for (std::size_t i = 0; i < types.size(); ++i) rows[i] = write.on(variables[i], Op::Get, types[i]);
  return rows;
}

Value Expander::read_stored(const Place& place, SourcePosition at) {
  const Layout& layout = *place.layout;
  const std::vector<RowId> parts = guarded(place, layout.parts, at, [&](const RowWriter& write) {
    const RowId start = place.position(write);
    std::vector<RowId> rows;
    for (u32 i = 0; i < layout.size(); ++i) {
      const RowId index = plus(write, start, place.view->offsets[place.first_part + i]);
      rows.push_back(load_part(write, *place.view, place.symbol, index, layout.parts[i]));
    }
    return rows;
  });
  return from_parts(layout, parts, at);
}

void Expander::write_stored(const Place& place, Value value, SourcePosition at) {
  const Layout& layout = *place.layout;
  close(value);
  guarded(place, {}, at, [&](const RowWriter& write) {
    const RowId start = place.position(write);
    for (u32 i = 0; i < layout.size(); ++i) {
      const RowId index = plus(write, start, place.view->offsets[place.first_part + i]);
      store_part(write, *place.view, place.symbol, index, {layout.parts[i], part(value, i)});
    }
    return std::vector<RowId>();
  });
  count_work(0, at);
}

/// `operands` are those after the element, which is a scalar.
RowId Expander::stored_atomic(const Place& place, const OpInfo& op, std::span<const RowId> operands,
                              SourcePosition at) {
  const ArrayView& view = *place.view;
  const Type type = place.layout->scalar;
  if (!view.has_one_type && type != view.word) {
    sources_.fail(
        codes::bad_atomic, at,
        fmt::format("an atomic cannot work on this {} of {}", name_of(type), layouts_.name(*view.element)),
        "keep it in a buffer of integers of its own. In a record of mixed types only a u32 takes "
        "atomics, and none does beside a bool.");
  }
  for (const RowId operand : operands) out_.close(operand);
  const std::span<const Type> types(&type, op.result == '-' ? 0 : 1);
  const std::vector<RowId> results = guarded(place, types, at, [&](const RowWriter& write) {
    std::vector<RowId> rows = {plus(write, place.position(write), view.offsets[place.first_part])};
    rows.insert(rows.end(), operands.begin(), operands.end());
    return std::vector{out_.emit(op.op, rows, at, place.symbol)};
  });
  return results[0];
}

}  // namespace lockstep::text
