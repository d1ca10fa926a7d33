// The rows for an index into an array with axes, and for an index space. The parser and the builder share
// them.
#pragma once

#include "ir/row_writer.h"

namespace lockstep {

/// Whether an index of any integer type is from 0 up to, but without, a `u32` extent.
RowId is_inside(const RowWriter& write, TypedRow index, RowId extent);

/// Whether an `i32`, `u64` or `i64` index keeps its value as a `u32`.
RowId fits_u32(const RowWriter& write, TypedRow index);

/// The position of an element, from its `u32` indices. `strides` is empty for C order. It is right wherever
/// all indices are inside their extents, and stays an affine function of them, so that consecutive accesses
/// are recognized.
RowId element_position(const RowWriter& write, std::span<const RowId> indices, std::span<const RowId> extents,
                       std::span<const RowId> strides);

/// The workgroup of an index space with this many axes, unless the kernel names one.
Extent workgroup_for_space(std::size_t axes);

/// The one row that gives a thread count inside the kernel. Nothing if that takes arithmetic: it could wrap
/// there, so the host passes the count as a hidden scalar instead.
std::optional<Row> count_as_row(const SizeExpression& count);

/// Ends the invocation unless `position < count`.
void return_if_surplus(const RowWriter& write, RowId position, RowId count);

}  // namespace lockstep
