// The order of operations of `dot`, `cross`, the matrix product, `det` and `inverse`, which docs/values.md
// states. The parser and the builder both expand them from here. Nothing here is for users.
#pragma once

#include <lockstep/ops.h>

#include <bit>
#include <map>
#include <vector>

namespace lockstep::detail {

/// Matrices are in row-major order. `apply(op, a)` and `apply(op, a, b)` record one operation on `Number`s.
template <class Number, class Apply>
class Algebra {
 public:
  using Numbers = std::vector<Number>;

  explicit Algebra(const Apply& apply) : apply_(apply) {}

  /// `a` has `inner` columns, and `b` has as many rows.
  Numbers product(const Numbers& a, const Numbers& b, std::size_t inner) const {
    const std::size_t columns = b.size() / inner;
    Numbers result;
    for (std::size_t row = 0; row < a.size() / inner; ++row) {
      for (std::size_t column = 0; column < columns; ++column) {
        Number sum = apply_(Op::Mul, a[row * inner], b[column]);
        for (std::size_t k = 1; k < inner; ++k)
          sum = apply_(Op::Add, sum, apply_(Op::Mul, a[row * inner + k], b[k * columns + column]));
        result.push_back(sum);
      }
    }
    return result;
  }

  Numbers cross(const Numbers& a, const Numbers& b) const {
    Numbers result;
    for (std::size_t i = 0; i < 3; ++i) {
      const Number first = apply_(Op::Mul, a[(i + 1) % 3], b[(i + 2) % 3]);
      const Number second = apply_(Op::Mul, a[(i + 2) % 3], b[(i + 1) % 3]);
      result.push_back(apply_(Op::Sub, first, second));
    }
    return result;
  }

  Number determinant(const Numbers& m, u32 order) const {
    Minors minors;
    return minor_of(m, order, every(order), every(order), minors);
  }

  Numbers inverse(const Numbers& m, u32 order) const {
    Minors minors;
    const u32 all = every(order);
    const Number whole = minor_of(m, order, all, all, minors);
    Numbers result;
    for (u32 row = 0; row < order; ++row) {
      for (u32 column = 0; column < order; ++column) {
        Number cofactor = minor_of(m, order, all & ~(1U << column), all & ~(1U << row), minors);
        if ((row + column) % 2 == 1) cofactor = apply_(Op::Neg, cofactor);
        result.push_back(apply_(Op::Div, cofactor, whole));
      }
    }
    return result;
  }

 private:
  /// Those computed so far, by their sets of rows and columns.
  using Minors = std::map<std::pair<u32, u32>, Number>;

  static u32 every(u32 order) { return (1U << order) - 1; }

  /// The determinant of the rows and columns whose bits are set, by Laplace expansion along the first row.
  Number minor_of(const Numbers& m, u32 order, u32 rows, u32 columns, Minors& minors) const {
    const auto in_first_row = [&](u32 among) {
      return m[std::countr_zero(rows) * order + std::countr_zero(among)];
    };
    if (std::has_single_bit(rows)) return in_first_row(columns);
    if (const auto known = minors.find({rows, columns}); known != minors.end()) return known->second;
    Number sum{};
    u32 terms = 0;
    for (u32 rest = columns; rest != 0; rest &= rest - 1, ++terms) {
      const u32 others = columns & ~(1U << std::countr_zero(rest));
      const Number smaller = minor_of(m, order, rows & (rows - 1), others, minors);
      const Number term = apply_(Op::Mul, in_first_row(rest), smaller);
      sum = terms == 0 ? term : apply_(terms % 2 == 1 ? Op::Sub : Op::Add, sum, term);
    }
    return minors[{rows, columns}] = sum;
  }

  Apply apply_;
};

}  // namespace lockstep::detail
