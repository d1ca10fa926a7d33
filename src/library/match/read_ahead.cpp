#include "library/match/read_ahead.h"

#include <fcntl.h>
#include <sys/statfs.h>
#include <sys/uio.h>

#include <array>
#include <atomic>

#include "runtime/interruption.h"
#include "support/byte_order_mark.h"
#include "support/files.h"

namespace lockstep::match {
namespace {

// Only the caller can be interrupted. On a slow disk it should not then wait for the others' whole chunks.
template <class Visit>
void for_each_file(std::span<QueuedFile> files, ThreadPool& pool, const Visit& visit) {
  std::atomic<bool> is_interrupted = false;
  pool.parallel_for(files.size(), [&](u64 begin, u64 end, u32) {
    try {
      for (u64 i = begin; i < end && !is_interrupted.load(std::memory_order_relaxed); ++i) {
        runtime::Interruption::poll();
        visit(files[i]);
      }
    } catch (...) {
      is_interrupted = true;
      throw;
    }
  });
}

// The files of /proc and its like claim to be empty, and some give each of their bytes only once.
bool is_on_storage(int descriptor) {
  struct statfs system{};
  return fstatfs(descriptor, &system) == 0 && system.f_blocks != 0;
}

// The file may have become a pipe since it was measured. Then `open` does not wait, and `preadv` takes
// nothing from it.
bool read_whole(const QueuedFile& file, std::span<char> place) {
  const int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (file.follows_link ? 0 : O_NOFOLLOW);
  const FileDescriptor opened(open(file.path.c_str(), flags));
  if (!opened.is_open() || (place.empty() && !is_on_storage(opened.get()))) return false;
  // Asking for one more byte shows in the same call whether the file has grown.
  char beyond = 0;
  const std::array<iovec, 2> parts = {{{place.data(), place.size()}, {&beyond, 1}}};
  return preadv(opened.get(), parts.data(), parts.size(), 0) == std::ssize(place);
}

}  // namespace

bool is_output_file(const struct stat& file, const struct stat& output) {
  return S_ISREG(output.st_mode) && file.st_dev == output.st_dev && file.st_ino == output.st_ino;
}

void measure_files(std::span<QueuedFile> files, const struct stat& output, ThreadPool& pool) {
  for_each_file(files, pool, [&](QueuedFile& file) {
    if (file.is_skipped) return;
    struct stat status{};
    if (fstatat(AT_FDCWD, file.path.c_str(), &status, file.follows_link ? 0 : AT_SYMLINK_NOFOLLOW) != 0)
      return;
    if (S_ISREG(status.st_mode) && !is_output_file(status, output))
      file.size = static_cast<u64>(status.st_size);
  });
}

std::span<QueuedFile> place_files(std::span<QueuedFile> files, u64 room) {
  std::size_t count = 0;
  for (u64 used = 0; count < files.size() && files[count].size.value_or(0) < room - used; ++count) {
    files[count].offset = used;
    used += files[count].size.value_or(0);
  }
  return files.first(count);
}

void read_files(std::span<QueuedFile> files, char* places, bool is_raw, ThreadPool& pool) {
  for_each_file(files, pool, [&](QueuedFile& file) {
    if (!file.size) return;
    const std::span<char> place(places + file.offset, *file.size);
    file.is_read =
        read_whole(file, place) && (is_raw || byte_order_mark_of({place.data(), place.size()}).empty());
  });
}

}  // namespace lockstep::match
