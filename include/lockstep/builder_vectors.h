// Vectors and matrices for the builder, with the order of operations of the kernel language. They are C++
// lists of `Expr`, and so add nothing to a program but the scalar operations. docs/builder.md is the manual.
#pragma once

#include <lockstep/builder.h>
#include <lockstep/builder_algebra.h>

namespace lockstep {

namespace detail {

using Handles = std::vector<Handle>;

/// Records operations on values that exist already, so that there are no operands left to put in order.
class Recorder {
 public:
  explicit Recorder(std::source_location at) : at_(at) {}

  Handle operator()(Op op, const Handle& a, Type named_type = Type::Void) const {
    const Term operand = term(a);
    return apply(op, {&operand}, named_type);
  }
  Handle operator()(Op op, const Handle& a, const Handle& b) const {
    const Term left = term(a);
    const Term right = term(b);
    return apply(op, {&left, &right});
  }

  /// A number or any other operand as a value of the builder of `sibling`.
  Handle value_of(const Term& operand, const Handle& sibling) const {
    const Term other = term(sibling);
    return values_of({&operand, &other})[0];
  }

  Algebra<Handle, Recorder> algebra() const { return Algebra<Handle, Recorder>(*this); }

 private:
  Term term(const Handle& value) const {
    Term result{Site(at_)};
    result.value = value;
    return result;
  }

  std::source_location at_;
};

template <class T, std::size_t>
using Repeated = T;

/// Has a constructor with one operand for each index.
template <ValueType T, class Indices>
class Elements;

template <ValueType T, std::size_t... indices>
class Elements<T, std::index_sequence<indices...>> {
 public:
  Elements(const Repeated<Operand<T>, indices>&... elements)
      : handles_(values_of({&elements...})), location_(std::array{elements.location...}[0]) {}
  Elements(Handles handles, std::source_location at) : handles_(std::move(handles)), location_(at) {}

  const Handles& handles() const { return handles_; }
  /// Where it was built. An operator cannot tell where it is called, so errors name this line.
  const std::source_location& location() const { return location_; }

 private:
  Handles handles_;
  std::source_location location_;
};

}  // namespace detail

/// A `Vec` or a `Mat`: a value, like `Expr`. It is built from its elements, a matrix row by row.
template <ValueType T, std::size_t... extents>
  requires(sizeof...(extents) <= 2 && ((extents > 0) && ...))
class Fixed : public detail::Elements<T, std::make_index_sequence<(extents * ...)>> {
 public:
  using Shape = std::index_sequence<extents...>;
  static constexpr std::size_t size = (extents * ...);
  using detail::Elements<T, std::make_index_sequence<size>>::Elements;

  /// An element of a vector, or a row of a matrix. An index past the end throws `std::out_of_range`.
  auto operator[](std::size_t index) const {
    if constexpr (sizeof...(extents) == 1) {
      return element(index);
    } else {
      constexpr std::size_t columns = std::array{extents...}[1];
      detail::Handles row;
      for (std::size_t i = 0; i < columns; ++i) row.push_back(this->handles().at(index * columns + i));
      return Fixed<T, columns>(std::move(row), this->location());
    }
  }

  /// Counted row by row.
  Expr<T> element(std::size_t index) const { return Expr<T>(detail::Handle(this->handles().at(index))); }

  /// The element at an index that the kernel computes, or 0 if there is none.
  template <detail::Integer I>
    requires(sizeof...(extents) == 1)
  Expr<T> at(const Expr<I>& index) const {
    std::vector<Expr<bool>> is_chosen(size);
    for (std::size_t i = 0; i < size; ++i) is_chosen[i] = index == i;
    Expr<T> result = select(is_chosen[0], element(0), T{});
    for (std::size_t i = 1; i < size; ++i) result = select(is_chosen[i], element(i), result);
    return result;
  }
};

template <ValueType T, std::size_t length>
using Vec = Fixed<T, length>;
template <ValueType T, std::size_t rows, std::size_t columns>
using Mat = Fixed<T, rows, columns>;

template <ValueType R, ValueType T, std::size_t... extents>
Fixed<R, extents...> cast(const Fixed<T, extents...>& a) {
  const detail::Recorder record(a.location());
  detail::Handles results;
  for (const detail::Handle& element : a.handles())
    results.push_back(record(Op::Convert, element, type_of<R>));
  return {std::move(results), a.location()};
}

/// Calls `function` with the `Expr`s of each position, as in `elementwise([](auto x) { return abs(x); }, v)`.
template <class Function, ValueType T, std::size_t... extents, class... Others>
  requires(std::is_same_v<typename Others::Shape, std::index_sequence<extents...>> && ...)
auto elementwise(Function function, const Fixed<T, extents...>& first, const Others&... others) {
  using Result = typename decltype(function(first.element(0), others.element(0)...))::Value;
  detail::Handles results;
  for (std::size_t i = 0; i < first.size; ++i) {
    const Operand<Result> result(function(first.element(i), others.element(i)...), first.location());
    results.push_back(result.value);
  }
  return Fixed<Result, extents...>(std::move(results), first.location());
}

namespace detail {

template <class T>
concept Number = ValueType<T> && !std::is_same_v<T, bool>;

template <class Value>
Value combine(Op op, const Value& a, const Value& b) {
  const Recorder record(a.location());
  Handles results;
  for (std::size_t i = 0; i < Value::size; ++i) results.push_back(record(op, a.handles()[i], b.handles()[i]));
  return {std::move(results), a.location()};
}

/// `scalar` in each element of a value such as `like`.
template <class Value>
Value broadcast(const Term& scalar, const Value& like) {
  return {Handles(Value::size, Recorder(scalar.location).value_of(scalar, like.handles()[0])),
          scalar.location};
}

}  // namespace detail

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator.
#define LOCKSTEP_ELEMENTWISE(op, sign) \
  template <detail::Number T, std::size_t... extents> \
  Fixed<T, extents...> operator sign(const Fixed<T, extents...>& a, const Fixed<T, extents...>& b) { \
    return detail::combine(Op::op, a, b); \
  } \
  template <detail::Number T, std::size_t... extents> \
  Fixed<T, extents...> operator sign(const Fixed<T, extents...>& a, const std::type_identity_t<Operand<T>>& b) { \
    return a sign detail::broadcast(b, a); \
  } \
  template <detail::Number T, std::size_t... extents> \
  Fixed<T, extents...> operator sign(const std::type_identity_t<Operand<T>>& a, const Fixed<T, extents...>& b) { \
    return detail::broadcast(a, b) sign b; \
  }

LOCKSTEP_ELEMENTWISE(Add, +)
LOCKSTEP_ELEMENTWISE(Sub, -)
LOCKSTEP_ELEMENTWISE(Mul, *)
LOCKSTEP_ELEMENTWISE(Div, /)

#undef LOCKSTEP_ELEMENTWISE
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

template <detail::Number T, std::size_t... extents>
Fixed<T, extents...> operator-(const Fixed<T, extents...>& a) {
  const detail::Recorder record(a.location());
  detail::Handles results;
  for (const detail::Handle& element : a.handles()) results.push_back(record(Op::Neg, element));
  return {std::move(results), a.location()};
}

/// The `@` of the kernel language.
template <detail::Number T, std::size_t rows, std::size_t inner, std::size_t... columns>
Fixed<T, rows, columns...> matmul(const Mat<T, rows, inner>& a, const Fixed<T, inner, columns...>& b) {
  return {detail::Recorder(a.location()).algebra().product(a.handles(), b.handles(), inner), a.location()};
}

template <detail::Number T, std::size_t inner, std::size_t columns>
Vec<T, columns> matmul(const Vec<T, inner>& a, const Mat<T, inner, columns>& b) {
  return {detail::Recorder(a.location()).algebra().product(a.handles(), b.handles(), inner), a.location()};
}

template <detail::Number T, std::size_t length>
Expr<T> dot(const Vec<T, length>& a, const Vec<T, length>& b) {
  return Expr<T>(
      std::move(detail::Recorder(a.location()).algebra().product(a.handles(), b.handles(), length)[0]));
}

template <detail::Number T>
Vec<T, 3> cross(const Vec<T, 3>& a, const Vec<T, 3>& b) {
  return {detail::Recorder(a.location()).algebra().cross(a.handles(), b.handles()), a.location()};
}

template <ValueType T, std::size_t rows, std::size_t columns>
Mat<T, columns, rows> transpose(const Mat<T, rows, columns>& m) {
  detail::Handles results;
  for (std::size_t i = 0; i < m.size; ++i) results.push_back(m.handles()[i % rows * columns + i / rows]);
  return {std::move(results), m.location()};
}

template <detail::Number T, std::size_t order>
  requires(order >= 2 && order <= 4)
Expr<T> det(const Mat<T, order, order>& m) {
  return Expr<T>(detail::Recorder(m.location()).algebra().determinant(m.handles(), order));
}

template <ValueType T, std::size_t order>
  requires(std::is_floating_point_v<T> && order >= 2 && order <= 4)
Mat<T, order, order> inverse(const Mat<T, order, order>& m) {
  return {detail::Recorder(m.location()).algebra().inverse(m.handles(), order), m.location()};
}

/// A variable that holds a `Vec` or a `Mat`, until the end of the block.
template <ValueType T, std::size_t... extents>
class FixedVar {
 public:
  FixedVar(Builder& k, const Fixed<T, extents...>& initial, detail::Site site = {}) {
    for (std::size_t i = 0; i < initial.size; ++i)
      elements_.push_back(k.var(initial.element(i), site.location));
  }
  /// A copy would look like a snapshot and act as an alias.
  FixedVar(const FixedVar&) = delete;

  /// Its value now.
  Fixed<T, extents...> load(detail::Site site = {}) const {
    detail::Handles values;
    for (const Var<T>& element : elements_) values.push_back(detail::read(element.location(), site));
    return {std::move(values), site.location};
  }

  void operator=(const Fixed<T, extents...>& value) const {
    for (std::size_t i = 0; i < value.size; ++i)
      elements_[i] = Operand<T>(value.element(i), value.location());
  }

  /// Counted row by row.
  const Var<T>& element(std::size_t index) const { return elements_.at(index); }

 private:
  std::vector<Var<T>> elements_;
};

}  // namespace lockstep
