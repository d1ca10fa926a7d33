#include "ir/array_rows.h"

namespace lockstep {

RowId is_inside(const RowWriter& write, TypedRow index, RowId extent) {
  if (index.type == Type::U32) return write(Op::Lt, Type::Bool, index.id, extent);
  if (index.type == Type::I32) {
    const RowId has_no_sign = fits_u32(write, index);
    const RowId is_below = write(Op::Lt, Type::Bool, write(Op::Convert, Type::U32, index.id), extent);
    return write(Op::And, Type::Bool, has_no_sign, is_below);
  }
  const RowId wide = write.converted(index.id, index.type, Type::U64);
  return write(Op::Lt, Type::Bool, wide, write(Op::Convert, Type::U64, extent));
}

RowId fits_u32(const RowWriter& write, TypedRow index) {
  if (index.type == Type::I32) return write(Op::Ge, Type::Bool, index.id, write.constant(Type::I32, 0));
  const RowId wide = write.converted(index.id, index.type, Type::U64);
  return write(Op::Le, Type::Bool, wide, write.constant(Type::U64, all_ones(Type::U32)));
}

RowId element_position(const RowWriter& write, std::span<const RowId> indices, std::span<const RowId> extents,
                       std::span<const RowId> strides) {
  const auto term = [&](std::size_t axis) {
    return strides.empty() ? indices[axis] : write(Op::Mul, Type::U32, indices[axis], strides[axis]);
  };
  RowId position = term(0);
  for (std::size_t axis = 1; axis < indices.size(); ++axis) {
    if (strides.empty()) position = write(Op::Mul, Type::U32, position, extents[axis]);
    position = write(Op::Add, Type::U32, position, term(axis));
  }
  return position;
}

Extent workgroup_for_space(std::size_t axes) {
  constexpr std::array<Extent, 3> sizes = {{{256, 1, 1}, {32, 8, 1}, {32, 4, 2}}};
  return sizes[axes - 1];
}

std::optional<Row> count_as_row(const SizeExpression& count) {
  if (count.size() == 1 && count[0].type == Type::U32) return count[0];
  return std::nullopt;
}

void return_if_surplus(const RowWriter& write, RowId position, RowId count) {
  write(Op::If, Type::Void, write(Op::Ge, Type::Bool, position, count));
  write(Op::Return, Type::Void);
  write(Op::End, Type::Void);
}

}  // namespace lockstep
