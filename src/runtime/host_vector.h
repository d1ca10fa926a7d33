// A `std::vector` whose element type is known at run time.
#pragma once

#include <lockstep/bytes.h>

namespace lockstep::runtime {

struct HostVector {
  std::shared_ptr<void> vector;
  std::span<std::byte> bytes;
};

/// Starts as `contents`, followed by zeros. Throws `Error` if memory is short.
HostVector make_host_vector(Type type, u64 length, std::span<const std::byte> contents);

std::span<std::byte> bytes_of_vector(Type type, void* vector);

}  // namespace lockstep::runtime
