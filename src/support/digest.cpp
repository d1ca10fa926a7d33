#include "support/digest.h"

#include <fmt/core.h>
#include <llvm-c/blake3.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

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

std::array<u64, 2> bulk_digest_of(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

std::string to_hex(std::span<const std::byte> bytes) {
  std::string text;
  for (const std::byte byte : bytes) text += fmt::format("{:02x}", static_cast<u8>(byte));
  return text;
}

}  // namespace lockstep
