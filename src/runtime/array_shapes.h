// The shapes of a launch's arrays, and the hidden scalars through which the kernel learns them.
#pragma once

#include <lockstep/argument.h>
#include <lockstep/backend.h>

namespace lockstep::runtime {

/// With the lengths and values of the visible inputs in `bindings`, gives every hidden scalar its value.
/// `shapes` has what the caller gave for each parameter, and then the shape of each array of the signature.
/// Throws R014 for a shape that suits neither its parameter nor its memory.
void bind_shapes(const Program& program, std::span<ArrayShape> shapes, std::span<backend::Binding> bindings);

/// For the shape of an argument whose parameter is a scalar or a flat buffer of `length` numbers.
void check_flat_shape(const Symbol& parameter, const ArrayShape& shape, u64 length);

}  // namespace lockstep::runtime
