// Buffer sizes and thread counts: taking them out of a program's rows, and computing them before a launch.
//
// Sums, products, quotients, shifts, comparisons and conversions work on the integers of mathematics, so
// `(len(a) + 255) / 256` cannot wrap. Ops that look at bits need operands within their type.
#pragma once

#include <lockstep/backend.h>

#include "ir/program_data.h"

namespace lockstep {

inline constexpr u32 max_size_rows = 1024;

/// The expression that computes a row, in post-order and with equal terms once. The length of an array
/// becomes a constant, and that of an `out` or `scratch` buffer its size. Throws V011 if the host cannot
/// compute the row.
SizeExpression extract_size(const ProgramData& program, RowId id);

/// Whether a size may hold this row, going by its op, type and symbol, which must exist.
bool is_size_row(const ProgramData& program, const Row& row);

/// The same valid program, with a `threads` clause that says what the default launch is, if it has none.
Program with_stated_launch(const Program& program);

// The rest take a valid program and one binding for each parameter, of which they read `value` alone. They
// allocate nothing, and throw V020 for a bad size and V021 for a bad grid.

/// The elements of an `out` or `scratch` parameter. Only the bindings of inputs are read.
u32 buffer_length(const Program& program, u32 parameter, std::span<const backend::Binding> bindings);

/// What `threads` or `over` asks for, before it is rounded up to workgroups. It must not be `resident`.
u32 threads_on_axis(const Program& program, std::size_t axis, std::span<const backend::Binding> bindings);

/// The workgroups of a launch whose caller names no grid. Every buffer's length must be bound by now.
/// `resident_groups` is the answer for `threads(resident)`.
Extent default_grid(const Program& program, std::span<const backend::Binding> bindings, u32 resident_groups);

/// Throws unless every axis has at least one workgroup and fewer than 2^32 invocations.
void check_grid(const Program& program, Extent groups);

}  // namespace lockstep
