// The digests that come from LLVM, which `Lockstep::runtime` does without.
#include <llvm-c/blake3.h>

#include "support/digest.h"

namespace lockstep {

Digest digest_of(std::initializer_list<std::span<const std::byte>> pieces) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  for (const std::span<const std::byte> piece : pieces) {
    const u64 length = piece.size();
    llvm_blake3_hasher_update(&hasher, &length, sizeof length);
    llvm_blake3_hasher_update(&hasher, piece.data(), piece.size());
  }
  Digest digest;
  llvm_blake3_hasher_finalize(&hasher, reinterpret_cast<u8*>(digest.data()), digest.size());
  return digest;
}

Digest plain_digest_of(std::span<const std::byte> bytes) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  llvm_blake3_hasher_update(&hasher, bytes.data(), bytes.size());
  Digest digest;
  llvm_blake3_hasher_finalize(&hasher, reinterpret_cast<u8*>(digest.data()), digest.size());
  return digest;
}

}  // namespace lockstep
