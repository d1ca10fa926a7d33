// What the layouts of two factors mean for their matrix product.
#pragma once

#include "library/parallel/engine.h"

namespace lockstep::parallel {

/// The host's side of the record in products.lk.
struct Factor {
  AnyBuffer elements;
  u32 line_stride = 0;
  u32 term_stride = 0;
  u32 matrix_stride = 0;
  LOCKSTEP_FIELDS(elements, line_stride, term_stride, matrix_stride)
};

/// A batch of products with as few axes as its layouts allow.
struct Product {
  Factor a;
  Factor b;
  u32 rows = 1;
  u32 columns = 1;
  u32 terms = 0;
  u32 matrices = 1;
  u32 last_extent = 1;
  std::vector<u32> outer_axes;  ///< As `Shape` in products.lk has them.
};

/// Throws unless the layouts fit their buffers and each other, and the result has the product's length.
Product describe_product(const AnyBuffer& a, const Layout& a_layout, const AnyBuffer& b,
                         const Layout& b_layout, const AnyBuffer& result);

}  // namespace lockstep::parallel
