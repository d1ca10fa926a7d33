// Digests of bytes, for keys and checksums.
#pragma once

#include <lockstep/types.h>

#include <initializer_list>
#include <span>
#include <string>

namespace lockstep {

using Digest = std::array<std::byte, 32>;

/// BLAKE3 of the pieces, each after its length, so that no other pieces give the same digest.
Digest digest_of(std::initializer_list<std::span<const std::byte>> pieces);

/// BLAKE3 of the bytes alone, as other tools compute it.
Digest plain_digest_of(std::span<const std::byte> bytes);

/// XXH3: four times as fast, but an adversary could make two inputs collide.
std::array<u64, 2> bulk_digest_of(std::span<const std::byte> bytes);

std::string to_hex(std::span<const std::byte> bytes);

/// Differs between any two builds whose sources or LLVM differ.
const char* build_id();

}  // namespace lockstep
