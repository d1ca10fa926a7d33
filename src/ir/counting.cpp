#include "ir/counting.h"

#include "ir/evaluate.h"
#include "ir/row_writer.h"

namespace lockstep {
namespace {

/// The iterations from `low` up to `high`, by a stride above 0 that is of the unsigned type.
RowId count_upward(const RowWriter& write, Type type, RowId low, RowId high, RowId stride) {
  const Type counts = unsigned_type(type);
  const RowId runs = write(Op::Lt, Type::Bool, low, high);
  const RowId distance = write.converted(write(Op::Sub, type, high, low), type, counts);
  const RowId last = write(Op::Sub, counts, distance, write.constant(counts, 1));
  const RowId strides = write(Op::Div, counts, last, stride);
  const RowId count = write(Op::Add, counts, strides, write.constant(counts, 1));
  return write(Op::Select, counts, runs, count, write.constant(counts, 0));
}

}  // namespace

RowId narrowed_index(Type type, RowId index, const AddRow& add) {
  const RowWriter write(add);
  constexpr u64 past_every_end = all_ones(Type::U32);
  if (type == Type::I32) {
    const RowId is_negative = write(Op::Lt, Type::Bool, index, write.constant(type, 0));
    const RowId bits = write(Op::Convert, Type::U32, index);
    return write(Op::Select, Type::U32, is_negative, write.constant(Type::U32, past_every_end), bits);
  }
  const RowId wide = write.converted(index, type, Type::U64);
  return write(Op::Convert, Type::U32,
               write(Op::Min, Type::U64, wide, write.constant(Type::U64, past_every_end)));
}

// A step of 0 needs no test: a quotient by 0 is all ones, and adding 1 makes the count 0.
RowId SteppedRange::start_loop(const AddRow& add) const {
  const RowWriter write(add);
  const Type counts = unsigned_type(type);
  RowId low = from;
  RowId high = to;
  RowId stride = step;
  if (is_signed(type) && step_bits) {
    const bool is_down = sign_extended(type, *step_bits) < 0;
    if (is_down) std::swap(low, high);
    stride = write.constant(counts, (is_down ? 0 - *step_bits : *step_bits) & all_ones(counts));
  } else if (is_signed(type)) {
    const RowId is_down = write(Op::Lt, Type::Bool, step, write.constant(type, 0));
    low = write(Op::Select, type, is_down, to, from);
    high = write(Op::Select, type, is_down, from, to);
    stride = write(Op::Convert, counts, write(Op::Abs, type, step));
  }
  const RowId count = count_upward(write, type, low, high, stride);
  return write(Op::For, counts, write.constant(counts, 0), count);
}

RowId SteppedRange::counter(RowId iteration, const AddRow& add) const {
  const RowWriter write(add);
  const RowId offset = write(Op::Mul, type, write.converted(iteration, unsigned_type(type), type), step);
  return write(Op::Add, type, from, offset);
}

}  // namespace lockstep
