// A compiled kernel, as the kernel cache and bundles keep it.
#pragma once

#include "backends/cpu/abi.h"
#include "lower/written_prefix.h"

namespace lockstep::cpu {

/// Machine code and its constants, which run at any address that is a multiple of `alignment`.
struct Image {
  static constexpr u64 alignment = 4096;

  /// Eight bytes that must hold an address: that of the host's function, or without one that of the image,
  /// plus the number that is there already.
  struct Pointer {
    u64 offset = 0;
    std::string function;
  };

  std::vector<std::byte> bytes;
  std::vector<Pointer> pointers;
  u64 entry = 0;
};

struct Code {
  CodeFacts facts;
  Image image;
  lower::WrittenPrefixes written_prefixes{};
};

template <class Archive>
void fields(Archive& archive, Image::Pointer& pointer) {
  archive(pointer.offset, pointer.function);
}

template <class Archive>
void fields(Archive& archive, Code& code) {
  CodeFacts& facts = code.facts;
  archive(facts.workspace_bytes, facts.workgroup_fuel, facts.workgroup, facts.row_axis, facts.is_resumable,
          facts.holds_a_row, code.image.bytes, code.image.pointers, code.image.entry, code.written_prefixes);
}

}  // namespace lockstep::cpu
