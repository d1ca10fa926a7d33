#include "support/host_memory.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <system_error>
#include <utility>

#include "support/codes.h"
#include "support/control_group.h"
#include "support/system_files.h"

namespace lockstep {
namespace {

constexpr u64 mebibyte = u64{1} << 20;
constexpr u64 huge_page = 2 * mebibyte;
constexpr u64 smallest_mapping = mebibyte / 4;
constexpr std::align_val_t cache_line{64};

u64 physical_bytes() {
  return static_cast<u64>(sysconf(_SC_PHYS_PAGES)) * static_cast<u64>(sysconf(_SC_PAGESIZE));
}

u64 free_bytes() {
  const u64 kibibytes = system_number("/proc/meminfo", "MemAvailable:").value_or(physical_bytes() / 1024);
  return std::min(kibibytes * 1024, group_memory().free);
}

}  // namespace

u64 host_memory_bytes() { return std::min(physical_bytes(), group_memory().limit); }

void require_host_memory(u64 bytes) {
  if (bytes < 32 * mebibyte) return;
  const u64 available = free_bytes();
  if (bytes <= available) return;
  throw Error(
      codes::out_of_host_memory,
      fmt::format("this needs {} MiB of memory, and {} MiB are free", bytes / mebibyte, available / mebibyte),
      "work on less data at a time, or free some memory.");
}

void refuse_host_memory(u64 bytes) {
  throw Error(codes::out_of_host_memory, fmt::format("the system refused {} bytes of memory", bytes),
              "work on less data at a time, or raise the process's memory limit.");
}

bool is_host_exhausted(const std::exception& failure) {
  if (const auto* error = dynamic_cast<const Error*>(&failure))
    return error->code() == codes::out_of_host_memory.id;
  // A thread whose stack does not fit is refused like one too many.
  if (const auto* error = dynamic_cast<const std::system_error*>(&failure))
    return error->code() == std::errc::resource_unavailable_try_again;
  return dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
}

void prefer_huge_pages(std::span<std::byte> bytes) {
  void* start = bytes.data();
  std::size_t room = bytes.size();
  if (std::align(huge_page, huge_page, start, room) != nullptr) {
    madvise(start, room / huge_page * huge_page, MADV_HUGEPAGE);
  }
}

HostBlock::HostBlock(u64 bytes) {
  if (bytes == 0) return;
  require_host_memory(bytes);
  void* start = bytes < smallest_mapping
                    ? operator new(bytes, cache_line, std::nothrow)
                    : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == nullptr || start == MAP_FAILED) refuse_host_memory(bytes);
  bytes_ = {static_cast<std::byte*>(start), bytes};
  if (bytes < smallest_mapping) std::memset(start, 0, bytes);
  prefer_huge_pages(bytes_);
}

HostBlock::HostBlock(HostBlock&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}

HostBlock& HostBlock::operator=(HostBlock&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

HostBlock::~HostBlock() {
  if (bytes_.size() < smallest_mapping) {
    operator delete(bytes_.data(), cache_line);
  } else {
    munmap(bytes_.data(), bytes_.size());
  }
}

}  // namespace lockstep
