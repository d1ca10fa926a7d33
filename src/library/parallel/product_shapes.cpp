#include "library/parallel/product_shapes.h"

#include <fmt/format.h>

#include <algorithm>

#include "library/parallel/codes.h"

namespace lockstep::parallel {
namespace {

std::string spelling(const std::vector<u32>& numbers) {
  return fmt::format("({})", fmt::join(numbers, ", "));
}

/// The product of the extents, or some number above `max_length`.
u64 count_elements(const std::vector<u32>& shape) {
  u64 count = 1;
  for (const u32 extent : shape) count = std::min(count * extent, max_length + 1);
  return count;
}

/// The extent of a batch's axis, counted from its last. A factor that lacks the axis has 1.
u32 batch_extent(const Layout& layout, std::size_t back) {
  return back + 2 < layout.shape.size() ? layout.shape[layout.shape.size() - 3 - back] : 1;
}

std::size_t batch_rank(const Layout& a, const Layout& b) {
  return std::max({a.shape.size(), b.shape.size(), std::size_t{2}}) - 2;
}

bool fits(const Layout& layout, u64 length) {
  if (layout.strides.empty()) return count_elements(layout.shape) == length;
  if (layout.strides.size() != layout.shape.size()) return false;
  if (count_elements(layout.shape) == 0) return true;
  u64 last = 0;
  for (std::size_t axis = 0; axis < layout.shape.size() && last < length; ++axis)
    last += u64{layout.shape[axis] - 1} * layout.strides[axis];
  return last < length;
}

/// A stride for each axis, which is 0 where the extent is 1, so that broadcasting needs nothing more.
std::vector<u32> strides_of(Role factor, const Layout& layout) {
  if (!fits(layout, factor.buffer.size())) {
    throw Error(codes::bad_factors,
                fmt::format("{} has {} elements, which do not suit the shape {}{}", factor.name,
                            factor.buffer.size(), spelling(layout.shape),
                            layout.strides.empty() ? "" : " with the strides " + spelling(layout.strides)),
                "give extents whose product is its length, or a stride for each that keeps within it.");
  }
  std::vector<u32> strides(layout.shape.size());
  u32 in_c_order = 1;
  for (std::size_t axis = strides.size(); axis-- > 0; in_c_order *= layout.shape[axis]) {
    if (layout.shape[axis] != 1) strides[axis] = layout.strides.empty() ? in_c_order : layout.strides[axis];
  }
  return strides;
}

u32 from_the_back(const std::vector<u32>& strides, std::size_t back) {
  return back < strides.size() ? strides[strides.size() - 1 - back] : 0;
}

struct BatchAxis {
  u32 extent;
  u32 a_stride;
  u32 b_stride;

  bool is_continued_by(const BatchAxis& outer) const {
    return outer.a_stride == u64{extent} * a_stride && outer.b_stride == u64{extent} * b_stride;
  }
};

}  // namespace

std::vector<u32> product_shape(const Layout& a, const Layout& b) {
  const auto refusal = [&](std::string_view reason, const char* fix) {
    return Error(codes::bad_factors,
                 fmt::format("the shapes {} and {} have no matrix product: {}", spelling(a.shape),
                             spelling(b.shape), reason),
                 fix);
  };
  if (a.shape.empty() || b.shape.empty()) throw refusal("one has no axis", "pass vectors or matrices.");
  const u32 b_rows = b.shape[b.shape.size() == 1 ? 0 : b.shape.size() - 2];
  if (a.shape.back() != b_rows) {
    throw refusal(fmt::format("{} columns meet {} rows", a.shape.back(), b_rows),
                  "give the left factor as many columns as the right one has rows.");
  }
  std::vector<u32> shape;
  for (std::size_t back = batch_rank(a, b); back-- > 0;) {
    const u32 of_a = batch_extent(a, back);
    const u32 of_b = batch_extent(b, back);
    if (of_a != of_b && of_a != 1 && of_b != 1) {
      throw refusal(fmt::format("a batch of {} meets one of {}", of_a, of_b),
                    "make the extents before the last two equal, or 1 in one factor.");
    }
    shape.push_back(of_a == 1 ? of_b : of_a);
  }
  if (a.shape.size() > 1) shape.push_back(a.shape[a.shape.size() - 2]);
  if (b.shape.size() > 1) shape.push_back(b.shape.back());
  if (count_elements(shape) > max_length || b_rows > max_length) {
    throw Error(codes::too_many_elements,
                fmt::format("the product of the shapes {} and {} has more than {} elements or terms",
                            spelling(a.shape), spelling(b.shape), max_length),
                "work on slices of the factors.");
  }
  return shape;
}

Product describe_product(const AnyBuffer& a, const Layout& a_layout, const AnyBuffer& b,
                         const Layout& b_layout, const AnyBuffer& result) {
  const std::vector<u32> shape = product_shape(a_layout, b_layout);
  const std::vector<u32> a_strides = strides_of({"the left factor", a}, a_layout);
  std::vector<u32> b_strides = strides_of({"the right factor", b}, b_layout);
  require_length({"the product", result}, count_elements(shape));
  if (b_strides.size() == 1) b_strides.push_back(0);

  Product product{.a = {a, from_the_back(a_strides, 1), from_the_back(a_strides, 0)},
                  .b = {b, from_the_back(b_strides, 0), from_the_back(b_strides, 1)},
                  .columns = b_layout.shape.size() > 1 ? b_layout.shape.back() : 1,
                  .terms = a_layout.shape.back()};
  // The rows count as the innermost axis, so that a batch with one right factor becomes one tall matrix.
  const u32 rows = a_strides.size() > 1 ? a_layout.shape[a_strides.size() - 2] : 1;
  std::vector<BatchAxis> axes = {{rows, product.a.line_stride, 0}};
  const std::size_t rank = batch_rank(a_layout, b_layout);
  for (std::size_t back = 0; back < rank; ++back) {
    const BatchAxis axis{shape[rank - 1 - back], from_the_back(a_strides, back + 2),
                         from_the_back(b_strides, back + 2)};
    if (axis.extent == 1) continue;
    if (axes.back().extent == 1 && axis.b_stride == 0) {
      axes.back() = axis;
    } else if (axes.back().is_continued_by(axis)) {
      axes.back().extent *= axis.extent;
    } else {
      axes.push_back(axis);
    }
  }
  product.rows = axes[0].extent;
  product.a.line_stride = axes[0].a_stride;
  if (axes.size() > 1) {
    product.last_extent = product.matrices = axes[1].extent;
    product.a.matrix_stride = axes[1].a_stride;
    product.b.matrix_stride = axes[1].b_stride;
  }
  for (std::size_t i = 2; i < axes.size(); ++i) {
    product.matrices *= axes[i].extent;
    product.outer_axes.insert(product.outer_axes.end(), {axes[i].extent, axes[i].a_stride, axes[i].b_stride});
  }
  return product;
}

}  // namespace lockstep::parallel
