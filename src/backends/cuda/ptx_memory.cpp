#include "backends/cuda/ptx_memory.h"

#include "backends/llvm/arithmetic.h"

namespace lockstep::cuda {

using codegen::Array;
using codegen::Ir;
using codegen::Value;

// LLVM has no predicated load, and sinks so much into a branch that `ptxas` no longer makes one of it.
Value predicated_load(Ir& ir, const Array& array, Value index, Value condition) {
  if (condition == nullptr || !array.is_buffer()) return codegen::load_if(ir, array, index, condition);
  const bool is_wide = size_of(array.element) == 8;
  const std::string text = std::string(is_wide ? "mov.b64" : "mov.b32") + " $0, 0; @$2 ld.global" +
                           (array.is_read_only() ? ".nc." : ".") + (is_signed(array.element) ? "s" : "u") +
                           std::to_string(bit_width(array.element)) + " $0, [$1];";
  const Value bits = ir.assembly(text, is_wide ? "=&l,l,b" : "=&r,l,b", ir.integer(is_wide ? 64 : 32),
                                 {codegen::address_of(ir, array, index), condition},
                                 array.is_read_only() ? Ir::Effects::ReadsConstants : Ir::Effects::Reads);
  codegen::tagged(ir, array, bits);
  if (size_of(array.element) < 4 && !is_signed(array.element)) {
    const Value end = ir.word(1U << bit_width(array.element));
    ir.annotate(bits, "range", ir.node({LLVMValueAsMetadata(ir.word(0)), LLVMValueAsMetadata(end)}));
  }
  if (!is_float(array.element)) return bits;
  return codegen::from_element(ir, array.element,
                               ir.bitcast(ir.resize(bits, bit_width(array.element)), ir.type(array.element)));
}

void predicated_store(Ir& ir, const Array& buffer, Value index, Value value, Value condition) {
  const bool is_wide = size_of(buffer.element) == 8;
  const Value bits = ir.as_integer(codegen::to_element(ir, buffer.element, value, true));
  const Value store =
      ir.assembly("@$2 st.global.u" + std::to_string(bit_width(buffer.element)) + " [$0], $1;",
                  is_wide ? "l,l,b" : "l,r,b", nullptr,
                  {codegen::address_of(ir, buffer, index), ir.resize(bits, is_wide ? 64 : 32), condition},
                  Ir::Effects::Writes);
  codegen::tagged(ir, buffer, store);
}

// The GPU lacks these updates, and `ptxas` makes a loop of them. It then forgets that lanes leave that loop
// apart, and gives them one counter for a loop around it.
Value wide_shared_atomic(Ir& ir, const Array& array, Op op, Value index, Value operand, Value condition) {
  const auto atomic = [&](Op step, Value a, Value b) {
    return codegen::atomic_if(ir, array, step, index, a, b, nullptr, true);
  };
  const auto update = [&] {
    Value seen = nullptr;
    ir.repeat(atomic(Op::AtomicLoad, nullptr, nullptr), [&](Value expected, Value& again) {
      seen = atomic(Op::AtomicCas, expected,
                    codegen::updated_element(ir, op, array.element, expected, operand, nullptr));
      again = ir.compare(LLVMIntNE, seen, expected);
      return seen;
    });
    return seen;
  };
  return ir.choose(condition, update, [&] { return ir.wide(0); }, codegen::Odds::Likely);
}

// A GPU reads only aligned words. One that holds a byte of a buffer lies in the same page as that byte.
Value predicated_wide_load(Ir& ir, const Array& array, Type result, Value index, Value starts_inside,
                           bool is_in_bounds) {
  const u32 size = size_of(result);
  const Value base_bits = ir.resize(LLVMBuildPtrToInt(ir.builder(), array.base, ir.integer(64), ""), 32);
  // Written so that it is the same in every pass of a loop that steps by whole words.
  const Value skipped = ir.binary(LLVMAnd, ir.add(base_bits, ir.binary(LLVMAnd, index, 3)), 3);
  const Value bytes = is_in_bounds ? ir.word(size)
                                   : codegen::combine(ir, Op::Min, Type::U32,
                                                      ir.binary(LLVMSub, array.length, index), ir.word(size));
  Array words = array;
  words.element = Type::U32;
  words.base =
      array.is_buffer()
          ? ir.offset(codegen::address_of(ir, array, index), ir.integer(8),
                      LLVMBuildNeg(ir.builder(), ir.resize(skipped, 64), ""))
          : codegen::address_of(ir, array, ir.or_zero(starts_inside, ir.binary(LLVMAnd, index, ~u64{3})));
  const auto word = [&](u32 number) {
    const Value is_needed =
        number == 0 ? nullptr : ir.compare(LLVMIntUGT, ir.add(skipped, bytes), 4 * number);
    return ir.resize(predicated_load(ir, words, ir.word(number), ir.both(starts_inside, is_needed)), 64);
  };

  Value value = ir.constant(ir.type(result), 0);
  Value lower = word(0);
  for (u32 part = 0; part < size / 4; ++part) {
    const Value upper = word(part + 1);
    const Value pair = ir.binary(LLVMOr, lower, ir.binary(LLVMShl, upper, 32));
    const Value joined =
        ir.resize(ir.binary(LLVMLShr, pair, ir.resize(ir.binary(LLVMMul, skipped, 8), 64)), 32);
    value = ir.binary(LLVMOr, value, ir.binary(LLVMShl, ir.resize(joined, 8 * size), 32 * part));
    lower = upper;
  }
  const Value missing_bits = ir.binary(LLVMMul, ir.binary(LLVMSub, ir.word(size), bytes), 8);
  return ir.binary(
      LLVMAnd, value,
      codegen::combine(ir, Op::Shr, unsigned_type(result), ir.constant_like(value, ~u64{0}), missing_bits));
}

}  // namespace lockstep::cuda
