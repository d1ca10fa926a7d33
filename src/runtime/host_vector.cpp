#include "runtime/host_vector.h"

#include <new>

#include "support/host_memory.h"

namespace lockstep::runtime {
namespace {

template <class T>
std::span<std::byte> bytes_of(void* vector) {
  return std::as_writable_bytes(std::span(*static_cast<std::vector<T>*>(vector)));
}

template <class T>
std::shared_ptr<void> make(u64 length, std::span<const std::byte> contents) {
  auto vector = std::make_shared<std::vector<T>>();
  vector->reserve(length);
  prefer_huge_pages({reinterpret_cast<std::byte*>(vector->data()), length * sizeof(T)});
  const auto* first = reinterpret_cast<const T*>(contents.data());
  vector->assign(first, first + contents.size() / sizeof(T));
  vector->resize(length);
  return vector;
}

struct VectorType {
  std::shared_ptr<void> (*make)(u64, std::span<const std::byte>);
  std::span<std::byte> (*bytes)(void*);
};

template <class... Elements>
constexpr std::array<VectorType, type_names.size()> vector_types_of() {
  std::array<VectorType, type_names.size()> types{};
  ((types[static_cast<std::size_t>(type_of<Elements>)] = {make<Elements>, bytes_of<Elements>}), ...);
  return types;
}

constexpr auto vector_types = vector_types_of<u32, i32, u64, i64, f32, f64, u8, i8, u16, i16, f16, bf16>();

}  // namespace

HostVector make_host_vector(Type type, u64 length, std::span<const std::byte> contents) {
  require_host_memory(length * size_of(type));
  try {
    const std::shared_ptr<void> vector = vector_types[static_cast<std::size_t>(type)].make(length, contents);
    return {vector, bytes_of_vector(type, vector.get())};
  } catch (const std::bad_alloc&) {
    refuse_host_memory(length * size_of(type));
  }
}

std::span<std::byte> bytes_of_vector(Type type, void* vector) {
  return vector_types[static_cast<std::size_t>(type)].bytes(vector);
}

}  // namespace lockstep::runtime
