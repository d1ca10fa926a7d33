// Guarded accesses to buffers and arrays, one element at a time.
#pragma once

#include "backends/llvm/ir.h"
#include "ir/program_data.h"

namespace lockstep::codegen {

/// A buffer or an array, as generated code sees it.
struct Array {
  Value base = nullptr;
  Value length = nullptr;
  Type element = Type::U8;
  SymbolKind kind = SymbolKind::In;
  Value alias_tag = nullptr;
  /// Whether no other thread touches it, so that its atomics need no lock. Null: never.
  Value is_exclusive = nullptr;
  /// Makes 64 bits of an index. Null: by zero extension.
  Value (*widen)(Ir& ir, Value index) = nullptr;

  bool is_buffer() const { return kind <= SymbolKind::Scratch; }
  bool is_read_only() const { return kind == SymbolKind::In || kind == SymbolKind::Table; }
};

Array make_array(Ir& ir, const Symbol& symbol, SymbolId id, Value base, Value length);

/// A table's elements as a constant, with zeros after them up to a whole number of 8-byte words.
Value add_table(Ir& ir, const Symbol& table, u32 address_space);

/// `index` is a `u32`, or a vector of them.
Value address_of(Ir& ir, const Array& array, Value index);

/// Tells LLVM what a load, store or atomic touches.
Value tagged(Ir& ir, const Array& array, Value instruction);

/// Whether an access at `index` happens: `guard`, and the index in bounds. Null: always.
Value access_condition(Ir& ir, const Array& array, Value index, Value guard, bool is_in_bounds);

/// These do nothing and give 0 unless `condition` holds. They take and give values, not elements.
Value load_if(Ir& ir, const Array& array, Value index, Value condition);
void store_if(Ir& ir, const Array& array, Value index, Value value, Value condition);
Value atomic_if(Ir& ir, const Array& array, Op op, Value index, Value a, Value b, Value condition,
                bool is_locked);

/// What an atomic leaves in an element that held `old`.
Value updated_element(Ir& ir, Op op, Type type, Value old, Value a, Value b);

}  // namespace lockstep::codegen
