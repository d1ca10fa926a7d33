// The built-in functions that combine the elements of vectors and matrices.
#include <fmt/core.h>
#include <lockstep/builder_algebra.h>

#include <algorithm>

#include "ir/codes.h"
#include "text/expander.h"

namespace lockstep::text {
namespace {

constexpr u32 largest_determinant = 4;

auto algebra(AddRow add) {
  // The emitter works out the type of each row itself.
  const auto apply = [add = std::move(add)](Op op, RowId a, RowId b = no_row) {
    return add({op, Type::Void, {a, b, no_row}});
  };
  return detail::Algebra<RowId, decltype(apply)>(apply);
}

}  // namespace

Value Expander::array_function(const Expr& call) {
  const std::string_view name = spelling(call);
  const bool has_two = name == "dot" || name == "cross";
  require_counts(call, 0, has_two ? 2 : 1);
  if (has_two) return vector_product(call);
  return name == "all" || name == "any" ? all_or_any(call) : matrix_function(call);
}

void Expander::refuse_shapes(const Expr& expr, std::span<const Value> operands, std::string_view fix) const {
  std::string types = layouts_.name(layout_of(operands[0]));
  if (operands.size() > 1) types += " and " + layouts_.name(layout_of(operands[1]));
  sources_.fail(
      codes::type_mismatch, expr.at,
      fmt::format("`{}` does not take {}", expr.kind == ExprKind::Call ? spelling(expr) : "@", types), fix);
}

/// The closed parts of each operand, all of one type that `like` takes.
std::vector<std::vector<RowId>> Expander::factors(const Expr& expr, std::span<const Value> operands,
                                                  Op like) {
  OpInfo op = info(like);
  op.spelling = expr.kind == ExprKind::Call ? spelling(expr) : "@";
  std::vector<RowId> firsts;
  Type type = op.types.contains(Type::U32) ? Type::Void : Type::F32;
  for (const Value operand : operands) {
    firsts.push_back(part(operand, 0));
    type = Emitter::common_default(type, operand.layout->scalar);
  }
  require_operands(op, firsts, expr.operands, expr.at);
  for (const Value operand : operands) {
    if (!is_open(operand)) type = operand.layout->scalar;
  }
  if (type == Type::Bool)
    refuse_shapes(expr, operands, "convert the elements to numbers with `u32(...)` or `f32(...)`.");

  std::vector<std::vector<RowId>> parts(operands.size());
  for (std::size_t k = 0; k < operands.size(); ++k) {
    for (u32 i = 0; i < operands[k].layout->size(); ++i) {
      out_.settle(part(operands[k], i), type);
      parts[k].push_back(out_.close(part(operands[k], i)));
    }
  }
  return parts;
}

/// `has_default_type` if the operands were made of numbers alone.
Value Expander::algebra_result(const Layout& shape, std::span<const RowId> rows, bool has_default_type,
                               SourcePosition at) {
  const Type type = out_.type_of(rows[0]);
  if (has_default_type && type == Type::F32) {
    for (const RowId row : rows) out_.set_traits(row, trait::f32_by_default);
  }
  return from_parts(layouts_.with_scalar(shape, type), rows, at);
}

Value Expander::matrix_product(const Expr& expr) {
  const std::array operands = {value(*expr.operands[0]), value(*expr.operands[1])};
  const Layout& a = layout_of(operands[0]);
  const Layout& b = layout_of(operands[1]);
  if (!(a.is_vector() || a.is_matrix()) || !(b.is_vector() || b.is_matrix()))
    refuse_shapes(expr, operands, "give it vectors or matrices; to scale one, write `*`.");
  const u32 inner = a.is_matrix() ? a.element->count : a.count;
  if (inner != b.count) {
    refuse_shapes(
        expr, operands,
        "the left side must have as many columns as the right side has rows; `transpose` swaps the two.");
  }
  const Layout& shape = a.is_matrix() ? layouts_.array(*b.element, a.count, expr.at) : *b.element;
  const bool has_default_type = is_open(operands[0]) && is_open(operands[1]);
  const auto parts = factors(expr, operands, Op::Mul);
  return algebra_result(shape, algebra(row_adder(expr.at)).product(parts[0], parts[1], inner),
                        has_default_type, expr.at);
}

/// `dot` or `cross`.
Value Expander::vector_product(const Expr& call) {
  const std::array operands = {value(*call.operands[0]), value(*call.operands[1])};
  const Layout& a = layout_of(operands[0]);
  const bool is_dot = spelling(call) == "dot";
  if (!a.is_vector() || !has_same_shape(a, layout_of(operands[1])) || (!is_dot && a.count != 3)) {
    refuse_shapes(call, operands,
                  is_dot ? "give it two vectors of one length; for matrices, write `a @ b`."
                         : "give it two vectors of 3 elements.");
  }
  const bool has_default_type = is_open(operands[0]) && is_open(operands[1]);
  const auto parts = factors(call, operands, Op::Mul);
  const auto formulas = algebra(row_adder(call.at));
  return algebra_result(
      is_dot ? *a.element : a,
      is_dot ? formulas.product(parts[0], parts[1], a.count) : formulas.cross(parts[0], parts[1]),
      has_default_type, call.at);
}

/// `transpose`, `det` or `inverse`.
Value Expander::matrix_function(const Expr& call) {
  const std::array operands = {value(*call.operands[0])};
  const Layout& m = layout_of(operands[0]);
  if (!m.is_matrix())
    refuse_shapes(call, operands, "give it a matrix; `[v]` is the one whose only row is the vector `v`.");
  const u32 columns = m.element->count;
  if (spelling(call) == "transpose") {
    std::vector<RowId> rows(m.size());
    for (u32 i = 0; i < m.size(); ++i) rows[i % columns * m.count + i / columns] = part(operands[0], i);
    const Layout& row = layouts_.array(*m.element->element, m.count, call.at);
    return from_parts(layouts_.array(row, columns, call.at), rows, call.at);
  }

  if (m.count != columns || columns < 2 || columns > largest_determinant)
    refuse_shapes(call, operands,
                  "give it a matrix of 2 x 2, 3 x 3 or 4 x 4; solve a larger system by elimination.");
  const bool has_default_type = is_open(operands[0]);
  const bool is_det = spelling(call) == "det";
  const std::vector<RowId> parts = factors(call, operands, is_det ? Op::Neg : Op::Sqrt)[0];
  const auto formulas = algebra(row_adder(call.at));
  if (!is_det) return algebra_result(m, formulas.inverse(parts, columns), has_default_type, call.at);
  return algebra_result(*m.element->element, std::array{formulas.determinant(parts, columns)},
                        has_default_type, call.at);
}

RowId Expander::all_or_any(const Expr& call) {
  const std::array operands = {value(*call.operands[0])};
  const Layout& layout = layout_of(operands[0]);
  if (layout.scalar != Type::Bool)
    refuse_shapes(call, operands, "compare the elements first, as in `v != 0`.");
  count_work(layout.size(), call.at);
  RowId result = part(operands[0], 0);
  for (u32 i = 1; i < layout.size(); ++i) {
    result = out_.emit(spelling(call) == "all" ? Op::And : Op::Or, {result, part(operands[0], i)}, call.at);
    out_.mark(result, mark::named);
  }
  return result;
}

}  // namespace lockstep::text
