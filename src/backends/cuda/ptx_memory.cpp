#include "backends/cuda/ptx_memory.h"

#include <fmt/format.h>

#include "backends/cuda/ptx_barriers.h"
#include "backends/llvm/arithmetic.h"

namespace lockstep::cuda {

using codegen::Array;
using codegen::Ir;
using codegen::Value;

namespace {

/// Empty unless it is a call of inline assembly.
std::string_view text_of(Value instruction) {
  if (LLVMIsACallInst(instruction) == nullptr || LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)) == nullptr)
    return {};
  std::size_t length = 0;
  const char* text = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(instruction), &length);
  return {text, length};
}

bool reads_constants(const Ir& ir, const GlobalAccess& load) {
  if (load.condition != nullptr) return text_of(load.instruction).find(".nc.") != std::string_view::npos;
  const std::string_view kind = "invariant.load";
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed too.
  return LLVMGetMetadata(load.instruction,
                         LLVMGetMDKindIDInContext(ir.context(), kind.data(), kind.size())) != nullptr;
}

}  // namespace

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

void predicated_store(Ir& ir, const Array& array, Value index, Value value, Value condition) {
  const bool is_wide = size_of(array.element) == 8;
  const Value bits = ir.as_integer(codegen::to_element(ir, array.element, value, array.is_buffer()));
  const Value store =
      ir.assembly(fmt::format("@$2 st.{}.u{} [$0], $1;", array.is_buffer() ? "global" : "shared",
                              bit_width(array.element)),
                  is_wide ? "l,l,b" : "l,r,b", nullptr,
                  {codegen::address_of(ir, array, index), ir.resize(bits, is_wide ? 64 : 32), condition},
                  Ir::Effects::Writes);
  codegen::tagged(ir, array, store);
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

std::optional<GlobalAccess> as_global_access(Value instruction) {
  const auto operand = [&](u32 number) { return LLVMGetOperand(instruction, number); };
  const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  if (opcode == LLVMLoad || opcode == LLVMStore) {
    const Value address = operand(opcode == LLVMLoad ? 0 : 1);
    const Value value = opcode == LLVMLoad ? instruction : operand(0);
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(address)) != global_space ||
        LLVMGetVolatile(instruction) != 0 || LLVMGetOrdering(instruction) != LLVMAtomicOrderingNotAtomic ||
        Ir::lanes_of(value) != 0)
      return std::nullopt;
    return GlobalAccess{instruction, address, nullptr, Ir::bits_of(value) / 8};
  }
  const std::string_view text = text_of(instruction);
  const bool is_load = text.find("@$2 ld.global") != std::string_view::npos;
  if (!is_load && !text.starts_with("@$2 st.global")) return std::nullopt;
  const std::size_t bits = text.find_first_of("123456789", text.find(".global"));
  return GlobalAccess{instruction, operand(0), operand(is_load ? 1 : 2),
                      static_cast<u32>(std::atoi(&text[bits])) / 8};
}

void replace_by_wide_access(Ir& ir, Value address, std::span<const GlobalAccess> accesses) {
  const GlobalAccess& first = accesses.front();
  const auto count = static_cast<u32>(accesses.size());
  const std::string word = first.bytes == 8 ? "l," : "r,";
  const std::string registers = count == 2 ? "{$0, $1}" : "{$0, $1, $2, $3}";
  const std::string type = fmt::format("v{}.b{}", count, 8 * first.bytes);
  const std::string guard = first.condition != nullptr ? fmt::format("@${} ", count + 1) : "";
  std::string text;
  std::string constraints;
  std::vector<Value> arguments;
  for (u32 i = 0; i < count; ++i) {
    constraints += first.is_store() ? word : "=&" + word;
    if (first.is_store())
      arguments.push_back(
          ir.as_integer(LLVMGetOperand(accesses[i].instruction, first.condition != nullptr ? 1 : 0)));
    if (!first.is_store() && first.condition != nullptr)
      text += fmt::format("mov.b{} ${}, 0; ", 8 * first.bytes, i);
  }
  arguments.push_back(address);
  if (first.condition != nullptr) arguments.push_back(first.condition);
  constraints += first.condition != nullptr ? "l,b" : "l";

  if (first.is_store()) {
    ir.assembly(fmt::format("{}st.global.{} [${}], {};", guard, type, count, registers), constraints, nullptr,
                arguments, Ir::Effects::Writes);
  } else {
    const bool is_constant = reads_constants(ir, first);
    text +=
        fmt::format("{}ld.global{}.{} {}, [${}];", guard, is_constant ? ".nc" : "", type, registers, count);
    std::vector parts(count, ir.integer(8 * first.bytes));
    const Value loaded =
        ir.assembly(text, constraints, LLVMStructTypeInContext(ir.context(), parts.data(), count, 0),
                    arguments, is_constant ? Ir::Effects::ReadsConstants : Ir::Effects::Reads);
    for (u32 i = 0; i < count; ++i) {
      const Value old = accesses[i].instruction;
      LLVMReplaceAllUsesWith(old,
                             ir.bitcast(LLVMBuildExtractValue(ir.builder(), loaded, i, ""), LLVMTypeOf(old)));
    }
  }
  for (const GlobalAccess& access : accesses) LLVMInstructionEraseFromParent(access.instruction);
}

}  // namespace lockstep::cuda
