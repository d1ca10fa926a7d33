#include "backends/vulkan/spirv_memory.h"

#include <algorithm>

namespace lockstep::vulkan {
namespace {

using enum spv::Op;
using spv::StorageClass;

constexpr u32 most_stores_into_registers = 128;
constexpr u32 most_stores_of_a_fill = 4;

StorageClass storage_of(SymbolKind kind) {
  return kind == SymbolKind::Shared ? StorageClass::Workgroup : StorageClass::Function;
}

spv::Op update_of(Op op, bool has_sign) {
  if (op == Op::AtomicAdd) return OpAtomicIAdd;
  if (op == Op::AtomicMin) return has_sign ? OpAtomicSMin : OpAtomicUMin;
  if (op == Op::AtomicMax) return has_sign ? OpAtomicSMax : OpAtomicUMax;
  if (op == Op::AtomicAnd) return OpAtomicAnd;
  if (op == Op::AtomicOr) return OpAtomicOr;
  if (op == Op::AtomicXor) return OpAtomicXor;
  if (op == Op::AtomicExchange) return OpAtomicExchange;
  throw InternalError("not an atomic update");
}

}  // namespace

Array Accesses::add_array(SymbolKind kind, Type element, u32 length) {
  const u32 room = std::max(length, 1U);
  // The driver chooses the order of the arrays, and so the padding between them.
  if (kind == SymbolKind::Shared) shared_bytes_ += (room * size_of(element) + 7) / 8 * 8;
  const Id type = m_.array(m_.integer(bit_width(element)), room);
  return {m_.variable(storage_of(kind), type), m_.word(length), element, kind};
}

void Accesses::zero(const Array& array) {
  const auto length = static_cast<u32>(m_.constant_value(array.length).value_or(0));
  const auto zero_at = [&](Id index) {
    const Id nothing = m_.constant(bit_width(array.element), 0);
    m_.statement(OpStore,
                 with_access_operands({pointer_to(array, index), nothing}, array, size_of(array.element)));
    return 0;
  };
  const bool is_shared = array.kind == SymbolKind::Shared;
  const u32 step = is_shared ? block_.threads : 1;
  if (length > step * (is_shared || !m_.unrolls() ? most_stores_of_a_fill : most_stores_into_registers)) {
    m_.count(is_shared ? block_.thread : m_.word(0), array.length, step, zero_at);
    return;
  }
  for (u32 first = 0; first < length; first += step) {
    const Id index = is_shared ? m_.add(block_.thread, m_.word(first)) : m_.word(first);
    m_.when(first + step <= length ? 0 : m_.below(index, array.length), [&] { return zero_at(index); });
  }
}

Id Accesses::address_of(const Array& array, Id index) {
  const Id wide = m_.resize(index, 64);
  return m_.add(array.base, m_.binary(OpIMul, wide, m_.like(wide, size_of(array.element))));
}

Id Accesses::pointer_at(Id address, u32 bits, bool is_read_only) {
  if (bits < 32) {
    m_.require(bits == 8 ? spv::Capability::StorageBuffer8BitAccess
                         : spv::Capability::StorageBuffer16BitAccess);
    m_.require(bits == 8 ? Feature::Storage8 : Feature::Storage16);
  }
  const Id type = m_.pointer(StorageClass::PhysicalStorageBuffer, m_.integer(bits));
  if (!is_read_only) return m_.op(OpConvertUToPtr, type, {address});
  // Only a member of a block can be marked as never written.
  Id& block = read_only_blocks_[bits];
  if (block == 0) block = m_.block(m_.integer(bits), 1, 0, true);
  const Id whole = m_.op(OpConvertUToPtr, m_.pointer(StorageClass::PhysicalStorageBuffer, block), {address});
  return m_.op(OpAccessChain, type, {whole, m_.word(0)});
}

Id Accesses::pointer_to(const Array& array, Id index) {
  const u32 bits = bit_width(array.element);
  if (array.has_address()) return pointer_at(address_of(array, index), bits, false);
  return m_.op(OpAccessChain, m_.pointer(storage_of(array.kind), m_.integer(bits)), {array.base, index});
}

// Barriers order only the accesses that are marked as not private.
Words Accesses::with_access_operands(Words operands, const Array& array, u32 bytes) const {
  const bool is_ordered = array.has_address() ? !array.is_read_only() && block_.barriers_order_buffers
                                              : array.kind == SymbolKind::Shared;
  operands.push_back(is_ordered ? raw(spv::MemoryAccessMask::NonPrivatePointer) : 0);
  if (array.has_address()) {
    operands.back() |= raw(spv::MemoryAccessMask::Aligned);
    operands.push_back(bytes);
  }
  return operands;
}

// Without a branch, so that the loads of a thread are in flight together.
Id Accesses::load_at(const Array& array, Id address, u32 bits, Id condition) {
  address = m_.select(condition, address, block_.zeros_address);
  if (block_.varying_zero != 0) address = m_.add(address, block_.varying_zero);
  const Id pointer = pointer_at(address, bits, array.is_read_only());
  return m_.op(OpLoad, m_.integer(bits), with_access_operands({pointer}, array, bits / 8));
}

Id Accesses::load(const Array& array, Id index, Id condition) {
  const u32 bits = bit_width(array.element);
  if (array.has_address())
    return arithmetic_.from_element(array.element, load_at(array, address_of(array, index), bits, condition));
  // A local array stays in registers only if the index stays a constant, whatever the condition.
  const Id is_safe = array.kind == SymbolKind::Local ? m_.below(index, array.length) : condition;
  const Id pointer = pointer_to(array, m_.or_zero(is_safe, index));
  const Id stored = m_.op(OpLoad, m_.integer(bits), with_access_operands({pointer}, array, 0));
  return m_.or_zero(condition, arithmetic_.from_element(array.element, stored));
}

Id Accesses::load_wide(const Array& array, u32 bits, Id index, Id condition, bool is_whole) {
  if (array.is_read_only()) return load_from_words(array, bits, index, condition, is_whole);
  Array bytes = array;
  bytes.element = Type::U8;
  const Id remaining = m_.binary(OpISub, array.length, index);
  Id value = m_.constant(bits, 0);
  for (u32 i = 0; i < bits / 8; ++i) {
    const Id is_there = m_.both(condition, m_.below(m_.word(i), remaining));
    const Id byte = m_.resize(load(bytes, m_.add(index, m_.word(i)), is_there), bits);
    value = m_.binary(OpBitwiseOr, value, m_.binary(OpShiftLeftLogical, byte, m_.word(u64{8} * i)));
  }
  return value;
}

// Reads the aligned words that hold the bytes. Every allocation is whole words, so none lies outside it.
Id Accesses::load_from_words(const Array& array, u32 bits, Id index, Id condition, bool is_whole) {
  const Id address = address_of(array, index);
  const Id skipped = m_.masked(m_.resize(address, 32), 3);
  const Id first = m_.masked(address, ~u64{3});
  const Id remaining = m_.binary(OpISub, array.length, index);
  const Id wanted =
      is_whole ? m_.word(bits / 8) : arithmetic_.combine(Op::Min, Type::U32, remaining, m_.word(bits / 8));
  const Id end = m_.add(skipped, wanted);
  const Id shift = m_.binary(OpIMul, skipped, m_.word(8));

  Id word = load_at(array, first, 32, condition);
  Words parts;
  for (u64 offset = 4; offset <= bits / 8; offset += 4) {
    const Id is_needed = m_.both(condition, m_.below(m_.word(offset), end));
    const Id next = load_at(array, m_.add(first, m_.like(first, offset)), 32, is_needed);
    parts.push_back(m_.resize(m_.binary(OpShiftRightLogical, m_.join(word, next), shift), 32));
    word = next;
  }
  const Id value = bits == 32 ? parts[0] : m_.join(parts[0], parts[1]);
  if (is_whole) return value;
  const Id surplus_bits = m_.masked(m_.binary(OpIMul, wanted, m_.word(-8)), bits - 1);
  return m_.binary(OpBitwiseAnd, value,
                   m_.binary(OpShiftRightLogical, m_.like(value, ~u64{0}), surplus_bits));
}

void Accesses::store(const Array& array, Id index, Id value, Id condition) {
  const Id stored = arithmetic_.to_element(array.element, value, array.has_address());
  m_.when(condition, [&] {
    m_.statement(OpStore,
                 with_access_operands({pointer_to(array, index), stored}, array, size_of(array.element)));
    return 0;
  });
}

Id Accesses::atomic(const Array& array, Op op, Id index, Id a, Id b, Id condition) {
  if (array.is_read_only()) return load(array, index, condition);
  if (size_of(array.element) == 8) {
    m_.require(spv::Capability::Int64Atomics);
    m_.require(array.has_address() ? Feature::BufferAtomics64 : Feature::SharedAtomics64);
  }
  const Id type = m_.integer(bit_width(array.element));
  const Id scope = m_.word(raw(array.has_address() ? spv::Scope::QueueFamily : spv::Scope::Workgroup));
  const Id relaxed = m_.word(0);
  // NVIDIA 580 takes the result for uniform if the operands are.
  if (size_of(array.element) == 8 && !array.has_address())
    index = m_.add(index, m_.binary(OpBitwiseAnd, block_.thread, arithmetic_.hidden_zero()));
  return m_.when(condition, [&]() -> Id {
    const Id pointer = pointer_to(array, index);
    if (op == Op::AtomicLoad) return m_.op(OpAtomicLoad, type, {pointer, scope, relaxed});
    if (op == Op::AtomicCas)
      return m_.op(OpAtomicCompareExchange, type, {pointer, scope, relaxed, relaxed, b, a});
    if (op != Op::AtomicStore)
      return m_.op(update_of(op, is_signed(array.element)), type, {pointer, scope, relaxed, a});
    m_.statement(OpAtomicStore, {pointer, scope, relaxed, a});
    return 0;
  });
}

void Accesses::barrier(spv::Scope scope) {
  using enum spv::MemorySemanticsMask;
  const u32 semantics = raw(AcquireRelease) | raw(MakeAvailable) | raw(MakeVisible) | raw(WorkgroupMemory) |
                        (block_.barriers_order_buffers ? raw(UniformMemory) : 0);
  m_.statement(OpControlBarrier, {m_.word(raw(scope)), m_.word(raw(scope)), m_.word(semantics)});
}

}  // namespace lockstep::vulkan
