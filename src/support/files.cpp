#include "support/files.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "support/codes.h"
#include "support/host_memory.h"
#include "support/input_file.h"
#include "support/new_file.h"
#include "support/text.h"
#include "support/thread_pool.h"

namespace lockstep {

FileDescriptor::~FileDescriptor() {
  if (is_open()) close(descriptor_);
}

std::string read_file(const std::string& path, u64 most_bytes) {
  constexpr u64 first_room = 4096;
  InputFile file(path);
  std::string contents;
  u64 filled = 0;
  while (filled == contents.size() && std::max(filled, file.known_size()) <= most_bytes) {
    const u64 room = std::max({file.known_size() + 1, 2 * filled, first_room});
    require_host_memory(room);
    contents.resize(room);
    filled += file.read(std::as_writable_bytes(std::span(contents)).subspan(filled));
  }
  if (std::max(filled, file.known_size()) > most_bytes) {
    throw Error(codes::unreadable_file, fmt::format("{} has more than {} bytes", in_quotes(path), most_bytes),
                "check that it is the file you meant, or make it smaller.");
  }
  file.require_unchanged();
  contents.resize(filled);
  return contents;
}

MappedFile::MappedFile(const std::string& path) {
  InputFile file(path);
  *this = copy_of(file);
}

MappedFile MappedFile::copy_of(InputFile& file, u64 most_bytes, ThreadPool* pool) {
  MappedFile copy;
  if (const u64 size = file.known_size(); size != 0) {
    copy.resize(size);
    prefer_huge_pages(copy.bytes_);
    constexpr u64 run_bytes = u64{4} << 20;
    const auto read_runs = [&](u64 first, u64 last, u32) {
      const u64 offset = first * run_bytes;
      file.read_at(offset, copy.bytes_.subspan(offset, std::min(last * run_bytes, size) - offset));
    };
    const u64 runs = (size + run_bytes - 1) / run_bytes;
    if (pool != nullptr) {
      pool->parallel_for(runs, read_runs, {.is_long = true});
    } else {
      read_runs(0, runs, 0);
    }
  } else {
    // Growing a mapping copies nothing, so a pipe takes no more memory than a file.
    constexpr u64 least_growth = u64{1} << 20;
    constexpr u64 most_growth = u64{64} << 20;
    u64 filled = 0;
    while (filled == copy.bytes_.size() && filled <= most_bytes) {
      copy.resize(filled + std::clamp(filled, least_growth, most_growth));
      filled += file.read(copy.bytes_.subspan(filled));
    }
    copy.resize(filled);
  }
  file.require_unchanged();
  return copy;
}

MappedFile MappedFile::view_of(const InputFile& file) {
  const u64 size = file.known_size();
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (start == MAP_FAILED && errno == ENOMEM) refuse_host_memory(size);
  if (start == MAP_FAILED) file.refuse(errno);
  MappedFile view;
  view.bytes_ = {static_cast<std::byte*>(start), size};
  return view;
}

void MappedFile::resize(u64 size) {
  if (size == 0) {
    *this = MappedFile();
    return;
  }
  if (size > bytes_.size()) require_host_memory(size - bytes_.size());
  void* start = bytes_.empty()
                    ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                    : mremap(bytes_.data(), bytes_.size(), size, MREMAP_MAYMOVE);
  if (start == MAP_FAILED) refuse_host_memory(size);
  bytes_ = {static_cast<std::byte*>(start), size};
}

MappedFile::MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}

MappedFile& MappedFile::operator=(MappedFile&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

void write_file(const std::string& path, std::span<const std::span<const std::byte>> pieces,
                FileAccess access) {
  NewFile file(path, access);
  for (const std::span<const std::byte> piece : pieces) file.write(piece);
  file.publish();
}

}  // namespace lockstep
