// Loads, stores, atomics and barriers, under Vulkan's memory model. Buffers are reached by their addresses,
// so no descriptor limits their number or size.
#pragma once

#include "backends/vulkan/spirv_arithmetic.h"

namespace lockstep::vulkan {

struct Array {
  Id base = 0;  ///< A variable, or the address of a buffer or table.
  Id length = 0;
  Type element = Type::U32;
  SymbolKind kind = SymbolKind::Shared;

  bool has_address() const { return kind != SymbolKind::Shared && kind != SymbolKind::Local; }
  bool is_read_only() const { return kind == SymbolKind::In || kind == SymbolKind::Table; }
};

/// An access runs if its `condition` holds, which must imply that the index is in bounds. Otherwise it gives
/// 0.
class Accesses {
 public:
  struct Block {
    Id thread;
    u32 threads;
    Id zeros_address;
    bool barriers_order_buffers;
    Id varying_zero;  ///< If set, it is added to the address of each load.
  };

  Accesses(Module& module, Arithmetic& arithmetic, const Block& block)
      : m_(module), arithmetic_(arithmetic), block_(block) {}

  /// A shared or local array, not yet zeroed.
  Array add_array(SymbolKind kind, Type element, u32 length);
  /// All threads zero a shared array together, and a barrier must follow.
  void zero(const Array& array);
  u32 shared_bytes() const { return shared_bytes_; }

  Id load(const Array& array, Id index, Id condition);
  /// Bytes past the end are 0. If `is_whole`, there are none.
  Id load_wide(const Array& array, u32 bits, Id index, Id condition, bool is_whole);
  void store(const Array& array, Id index, Id value, Id condition);
  Id atomic(const Array& array, Op op, Id index, Id a, Id b, Id condition);
  void barrier(spv::Scope scope);

 private:
  Id address_of(const Array& array, Id index);
  Id pointer_at(Id address, u32 bits, bool is_read_only);
  Id pointer_to(const Array& array, Id index);
  Words with_access_operands(Words operands, const Array& array, u32 bytes) const;
  Id load_at(const Array& array, Id address, u32 bits, Id condition);
  Id load_from_words(const Array& array, u32 bits, Id index, Id condition, bool is_whole);

  Module& m_;
  Arithmetic& arithmetic_;
  Block block_;
  u32 shared_bytes_ = 0;
  std::map<u32, Id> read_only_blocks_;  ///< By the bits of their one member.
};

}  // namespace lockstep::vulkan
