#include "backends/cpu/loaded_code.h"

#include <sys/mman.h>

#include <cstring>
#include <system_error>

#include "backends/cpu/host_functions.h"
#include "runtime/codes.h"
#include "support/host_memory.h"

namespace lockstep::cpu {
namespace {

std::byte* map_pages(u64 bytes) {
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) refuse_host_memory(bytes);
  return static_cast<std::byte*>(start);
}

void fill_pointer(std::span<std::byte> image, const Image::Pointer& pointer) {
  const void* const base = pointer.function.empty() ? image.data() : find_host_function(pointer.function);
  if (base == nullptr)
    throw InternalError("the generated code calls the unknown function " + pointer.function);
  u64 address = 0;
  if (pointer.offset > image.size() || image.size() - pointer.offset < sizeof address) throw MalformedBytes();
  std::memcpy(&address, &image[pointer.offset], sizeof address);
  address += reinterpret_cast<u64>(base);
  std::memcpy(&image[pointer.offset], &address, sizeof address);
}

}  // namespace

void LoadedCode::Unmap::operator()(std::byte* start) const { munmap(start, bytes); }

LoadedCode::LoadedCode(const Image& image)
    : memory_(map_pages(image.bytes.size()), {image.bytes.size()}),
      entry_(reinterpret_cast<Entry>(memory_.get() + image.entry)) {
  const std::span<std::byte> bytes(memory_.get(), image.bytes.size());
  std::memcpy(bytes.data(), image.bytes.data(), bytes.size());
  for (const Image::Pointer& pointer : image.pointers) fill_pointer(bytes, pointer);
  auto* const start = reinterpret_cast<char*>(bytes.data());
  __builtin___clear_cache(start, start + bytes.size());
  if (mprotect(start, bytes.size(), PROT_READ | PROT_EXEC) == 0) return;
  if (errno == ENOMEM) refuse_host_memory(bytes.size());
  throw Error(codes::device_failed,
              "the system does not let the kernel's code run: " + std::generic_category().message(errno),
              "allow this process to make memory executable, or use the device `reference`.");
}

}  // namespace lockstep::cpu
