#include "runtime/array_shapes.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/signature.h"
#include "ir/size.h"
#include "runtime/codes.h"
#include "support/text.h"

namespace lockstep {

Argument shaped(Argument argument, std::initializer_list<u64> extents, std::initializer_list<u64> strides) {
  const auto is_too_large = [](u64 number) { return number > all_ones(Type::U32); };
  if (extents.size() == 0 || extents.size() > ArrayShape::max_axes ||
      (strides.size() != 0 && strides.size() != extents.size()) ||
      std::ranges::any_of(extents, is_too_large) || std::ranges::any_of(strides, is_too_large)) {
    throw Error(codes::wrong_shape,
                fmt::format("the extents ({}) and strides ({}) are no shape", fmt::join(extents, ", "),
                            fmt::join(strides, ", ")),
                "give one to four extents, and as many strides or none, all below 2^32.");
  }
  ArrayShape shape{.axes = static_cast<u8>(extents.size()), .has_strides = strides.size() != 0};
  std::ranges::copy(extents, shape.extents.begin());
  std::ranges::copy(strides, shape.strides.begin());
  return shaped(argument, shape);
}

namespace runtime {
namespace {

/// Holds the product of four extents.
using Count = unsigned __int128;

std::string extents_text(const ArrayShape& shape) {
  return fmt::format("({})", fmt::join(std::span(shape.extents).first(shape.axes), ", "));
}

Count element_count(const ArrayShape& shape) {
  Count count = 1;
  for (u32 axis = 0; axis < shape.axes; ++axis) count *= shape.extents[axis];
  return count;
}

std::array<u32, ArrayShape::max_axes> c_order_strides(const ArrayShape& shape) {
  std::array<u32, ArrayShape::max_axes> strides{};
  u32 stride = 1;
  for (u32 axis = shape.axes; axis-- > 0; stride *= shape.extents[axis]) strides[axis] = stride;
  return strides;
}

bool is_in_c_order(const ArrayShape& shape) {
  if (!shape.has_strides || element_count(shape) == 0) return true;
  const std::array<u32, ArrayShape::max_axes> strides = c_order_strides(shape);
  for (u32 axis = 0; axis < shape.axes; ++axis) {
    if (shape.extents[axis] > 1 && shape.strides[axis] != strides[axis]) return false;
  }
  return true;
}

[[noreturn]] void refuse(const Symbol& parameter, std::string_view problem, std::string fix) {
  throw Error(codes::wrong_shape, fmt::format("the parameter {} {}", in_quotes(parameter.name), problem),
              std::move(fix));
}

void check_dense(const Symbol& parameter, const ArrayShape& shape, u64 elements) {
  if (!is_in_c_order(shape)) {
    refuse(parameter, "takes its elements in C order, and is given other strides",
           "pass a copy in C order; or, for an input, write `strided` before the type of its elements.");
  }
  if (element_count(shape) == elements) return;
  refuse(parameter, fmt::format("is given the shape {} for {} elements", extents_text(shape), elements),
         "give extents whose product is the number of elements.");
}

/// Written elements must be distinct, which they are if each axis steps over all those with smaller strides.
void check_strided(const Symbol& parameter, const ArrayShape& shape, u64 elements) {
  if (element_count(shape) == 0) return;
  std::array<std::pair<u32, u32>, ArrayShape::max_axes> axes{};
  for (u32 axis = 0; axis < shape.axes; ++axis) axes[axis] = {shape.strides[axis], shape.extents[axis]};
  std::ranges::sort(axes);
  Count spanned = 1;
  for (const auto& [stride, extent] : axes) {
    if (extent <= 1) continue;
    if (stride < spanned && !parameter.is_read_only()) {
      refuse(parameter, "is written, and is given strides under which its elements may overlap",
             "pass a copy in C order.");
    }
    spanned += Count{stride} * (extent - 1);
  }
  if (spanned <= elements) return;
  refuse(parameter,
         fmt::format("is given strides that span {} elements, in memory for {}", spanned, elements),
         "count the strides in elements, not in bytes, and pass all the memory that they span.");
}

void bind_input(const Symbol& parameter, const ArrayParameter& array, ArrayShape& shape,
                std::span<backend::Binding> bindings) {
  const u64 bytes = bindings[array.buffer].value * size_of(parameter.type);
  const u64 elements = bytes / array.element.bytes();
  if (elements * array.element.bytes() != bytes) {
    refuse(parameter, fmt::format("has elements of {} bytes, and is given {}", array.element.bytes(), bytes),
           "pass whole elements.");
  }
  const std::size_t axes = array.extents.size();
  if (shape.axes == 0 && axes == 1) shape = {.axes = 1, .extents = {static_cast<u32>(elements)}};
  if (shape.axes != axes) {
    refuse(parameter,
           fmt::format("has {} {}, and is given {}", axes, axes == 1 ? "axis" : "axes",
                       shape.axes == 0 ? "no shape" : "the shape " + extents_text(shape)),
           "pass it as `shaped(array, {...})`, with one extent for each axis.");
  }
  const bool is_strided = shape.has_strides && !array.strides.empty();
  (is_strided ? check_strided : check_dense)(parameter, shape, elements);
  const std::array<u32, ArrayShape::max_axes> strides = is_strided ? shape.strides : c_order_strides(shape);
  for (std::size_t axis = 0; axis < axes; ++axis) bindings[array.extents[axis]].value = shape.extents[axis];
  for (std::size_t axis = 0; axis < array.strides.size(); ++axis)
    bindings[array.strides[axis]].value = strides[axis];
}

void bind_output(const Symbol& parameter, const ArrayParameter& array, ArrayShape& shape,
                 std::span<const backend::Binding> bindings) {
  ArrayShape computed{.axes = static_cast<u8>(array.extents.size())};
  for (u32 axis = 0; axis < computed.axes; ++axis)
    computed.extents[axis] = static_cast<u32>(bindings[array.extents[axis]].value);
  const bool fits = shape.axes == computed.axes && shape.extents == computed.extents && is_in_c_order(shape);
  if (shape.axes != 0 && !fits) {
    refuse(
        parameter,
        fmt::format("has the shape {} in C order, and is given storage of the shape {}{}",
                    extents_text(computed), extents_text(shape), is_in_c_order(shape) ? "" : " with strides"),
        "pass storage of exactly its shape, or leave the argument out.");
  }
  shape = computed;
}

}  // namespace

void bind_shapes(const Program& program, std::span<ArrayShape> shapes, std::span<backend::Binding> bindings) {
  const Signature& signature = Signature::of(program);
  const std::span<const Symbol> parameters = program.parameters();
  for (const ArrayParameter& array : signature.arrays) {
    if (parameters[array.buffer].is_input())
      bind_input(parameters[array.buffer], array, shapes[array.buffer], bindings);
  }
  // Each may use the ones before it.
  for (auto i = static_cast<u32>(visible_parameters(program).size()); i < parameters.size(); ++i) {
    if (!parameters[i].is_buffer() && !parameters[i].size.empty())
      bindings[i].value = buffer_length(program, i, bindings);
  }
  for (const ArrayParameter& array : signature.arrays) {
    if (parameters[array.buffer].is_zeroed())
      bind_output(parameters[array.buffer], array, shapes[array.buffer], bindings);
  }
}

void check_flat_shape(const Symbol& parameter, const ArrayShape& shape, u64 length) {
  if (!parameter.is_buffer()) refuse(parameter, "is a scalar, and is given a shape", "pass the value alone.");
  check_dense(parameter, shape, length);
}

}  // namespace runtime
}  // namespace lockstep
