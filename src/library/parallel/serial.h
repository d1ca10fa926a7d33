// What each algorithm must give, by the plainest serial means. These share no code and no method with the
// kernels, and are there to check them.
#pragma once

#include <lockstep/bytes.h>
#include <lockstep/parallel.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace lockstep::parallel::serial {

/// The exact sum, rounded to the nearest `result`, which is `F32` or `F64`.
f64 exact_sum(std::span<const f64> values, Type result);

/// The order of `sort`.
template <class T>
bool precedes(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(a) || std::isnan(b)) return !std::isnan(a);
    if (a == b) return std::signbit(a) && !std::signbit(b);
  }
  return a < b;
}

template <class T>
T canonical(T value) {
  return std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value;
}

/// `reduction` is `Min` or `Max`.
template <class T>
u32 first_extreme(Reduction reduction, std::span<const T> values) {
  u32 best = values.empty() ? no_index : 0;
  for (u32 i = 1; i < values.size(); ++i) {
    if (std::isnan(values[i])) continue;
    const bool is_better =
        reduction == Reduction::Min ? precedes(values[i], values[best]) : precedes(values[best], values[i]);
    if (is_better || std::isnan(values[best])) best = i;
  }
  return best;
}

template <class T>
T reduce(Reduction reduction, std::span<const T> values) {
  using Limits = std::numeric_limits<T>;
  if (reduction == Reduction::Min || reduction == Reduction::Max) {
    if (!values.empty()) return canonical(values[first_extreme(reduction, values)]);
    if (Limits::has_quiet_NaN) return Limits::quiet_NaN();
    return reduction == Reduction::Min ? Limits::max() : Limits::min();
  }
  if constexpr (std::is_floating_point_v<T>) {
    return canonical(static_cast<T>(exact_sum(std::vector<f64>(values.begin(), values.end()), type_of<T>)));
  } else {
    u64 result = reduction == Reduction::And ? ~u64{0} : 0;
    for (const T value : values) {
      if (reduction == Reduction::Sum) result += static_cast<u64>(value);
      if (reduction == Reduction::And) result &= static_cast<u64>(value);
      if (reduction == Reduction::Or) result |= static_cast<u64>(value);
      if (reduction == Reduction::Xor) result ^= static_cast<u64>(value);
    }
    return static_cast<T>(result);
  }
}

/// The inclusive prefix sums. For floats, those of the second part of a cut at a power of two each get the
/// first part's total.
template <class T>
void add_up(std::span<T> values) {
  if constexpr (std::is_floating_point_v<T>) {
    if (values.size() == 1) values[0] = canonical(values[0]);
    if (values.size() < 2) return;
    const std::size_t cut = std::bit_floor(values.size() - 1);
    add_up(values.first(cut));
    add_up(values.subspan(cut));
    for (T& sum : values.subspan(cut)) sum = canonical(values[cut - 1] + sum);
  } else {
    u64 sum = 0;
    for (T& value : values) value = static_cast<T>(sum += static_cast<u64>(value));
  }
}

template <class T>
std::vector<T> prefix_sum(std::span<const T> values, Prefix prefix) {
  std::vector<T> sums(values.size() + 1);
  const std::span<T> rest = std::span(sums).subspan(prefix == Prefix::Exclusive ? 1 : 0, values.size());
  std::ranges::copy(values, rest.begin());
  add_up(rest);
  sums.pop_back();
  return sums;
}

template <class T>
std::vector<T> reduce_segments(Reduction reduction, std::span<const T> values, std::span<const u32> offsets) {
  std::vector<T> results(offsets.size() - 1);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::span<const T> segment = values.subspan(offsets[i], offsets[i + 1] - offsets[i]);
    results[i] = reduction == Reduction::Sum && !segment.empty()
                     ? prefix_sum(segment, Prefix::Inclusive).back()
                     : reduce(reduction, segment);
  }
  return results;
}

/// The positions that `compact` keeps.
template <class Flag>
std::vector<u32> flagged(std::span<const Flag> flags) {
  std::vector<u32> positions;
  for (u32 i = 0; i < flags.size(); ++i) {
    if (flags[i] != 0) positions.push_back(i);
  }
  return positions;
}

/// The positions that `unique` keeps.
template <class T>
std::vector<u32> run_starts(std::span<const T> values) {
  std::vector<u32> positions;
  for (u32 i = 0; i < values.size(); ++i) {
    if (i == 0 || precedes(values[i - 1], values[i]) || precedes(values[i], values[i - 1]))
      positions.push_back(i);
  }
  return positions;
}

/// The positions of the keys in the order that `sort` gives them.
template <class T>
std::vector<u32> sorted_order(std::span<const T> keys) {
  std::vector<u32> positions(keys.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::stable_sort(positions, [&](u32 a, u32 b) { return precedes(keys[a], keys[b]); });
  return positions;
}

/// `target` with the `Sum` of each element and the values that go to it. Other elements keep their bits.
template <class T>
std::vector<T> scatter_add(std::span<const T> values, std::span<const u32> indices,
                           std::span<const T> target) {
  std::vector<std::vector<T>> terms;
  for (const T old : target) terms.push_back({old});
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] < terms.size()) terms[indices[i]].push_back(values[i]);
  }
  std::vector<T> sums;
  sums.reserve(terms.size());
  for (const std::vector<T>& own : terms)
    sums.push_back(own.size() == 1 ? own[0] : reduce<T>(Reduction::Sum, own));
  return sums;
}

/// What `function` gives for each line of elements along the axis, which is not empty.
template <class T, class Function>
auto along(std::span<const T> values, Axis axis, const Function& function) {
  std::vector<decltype(function(values))> results;
  for (std::size_t result = 0; result < values.size() / axis.length; ++result) {
    std::vector<T> line(axis.length);
    for (std::size_t k = 0; k < axis.length; ++k)
      line[k] = values[(result / axis.inner * axis.length + k) * axis.inner + result % axis.inner];
    results.push_back(function(line));
  }
  return results;
}

template <class T>
std::vector<u32> histogram(std::span<const T> values, u32 bins, T low, T width) {
  std::vector<u32> counts(bins);
  for (const T value : values) {
    if (!(value >= low)) continue;
    f64 bin = 0;
    if constexpr (std::is_floating_point_v<T>) {
      bin = (value - low) / width;
    } else {
      const u64 steps = (static_cast<u64>(value) - static_cast<u64>(low)) / static_cast<u64>(width);
      bin = static_cast<f64>(steps);
    }
    if (bin < bins) ++counts[static_cast<u32>(bin)];
  }
  return counts;
}

template <class T>
std::vector<T> gather(std::span<const T> values, std::span<const u32> indices) {
  std::vector<T> results(indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i)
    results[i] = indices[i] < values.size() ? values[indices[i]] : 0;
  return results;
}

template <class T>
void scatter(std::span<const T> values, std::span<const u32> indices, std::span<T> target) {
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (indices[i] < target.size()) target[indices[i]] = values[i];
  }
}

/// An element of a matrix product, from its row and its column.
template <class T>
T product_element(std::span<const T> row, std::span<const T> column) {
  std::vector<T> sums(ceil_divide(row.size(), product_block));
  for (std::size_t k = 0; k < row.size(); ++k)
    sums[k / product_block] = std::fma(row[k], column[k], sums[k / product_block]);
  return canonical(std::accumulate(sums.begin(), sums.end(), T{0}));
}

/// The element of the factor at these indices, of which the last few count. An axis of one element takes any.
template <class T>
T element_at(std::span<const T> factor, const Layout& layout, std::span<const u32> indices) {
  u64 at = 0;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const u64 index = indices.last(layout.shape.size())[axis] % layout.shape[axis];
    at = layout.strides.empty() ? at * layout.shape[axis] + index : at + index * layout.strides[axis];
  }
  return factor[at];
}

/// Both factors have two axes or more, and `shape` is their product's.
template <class T>
std::vector<T> matmul(std::span<const T> a, const Layout& a_layout, std::span<const T> b,
                      const Layout& b_layout, const std::vector<u32>& shape) {
  const std::size_t last = shape.size() - 1;
  std::vector<T> product(std::accumulate(shape.begin(), shape.end(), u64{1}, std::multiplies()));
  std::vector<T> row(a_layout.shape.back());
  std::vector<T> column(row.size());
  std::vector<u32> in_a(shape.size());
  for (std::size_t element = 0; element < product.size(); ++element) {
    for (std::size_t axis = shape.size(), rest = element; axis-- > 0; rest /= shape[axis])
      in_a[axis] = static_cast<u32>(rest % shape[axis]);
    std::vector<u32> in_b = in_a;
    for (u32 k = 0; k < row.size(); ++k) {
      in_a[last] = in_b[last - 1] = k;
      row[k] = element_at(a, a_layout, in_a);
      column[k] = element_at(b, b_layout, in_b);
    }
    product[element] = product_element<T>(row, column);
  }
  return product;
}

std::vector<u32> combine_sets(SetOperation operation, std::span<const u32> a, std::span<const u32> b);
std::vector<u32> to_indices(std::span<const u32> set);
std::vector<u32> from_indices(std::span<const u32> indices, u32 words);

}  // namespace lockstep::parallel::serial
