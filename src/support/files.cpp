#include "support/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "support/codes.h"
#include "support/host_memory.h"
#include "support/new_file.h"
#include "support/text.h"

namespace lockstep {
namespace {

[[noreturn]] void refuse_read(const std::string& path, int error) {
  throw Error(
      codes::unreadable_file,
      fmt::format("cannot read {}: {}", in_quotes(path), std::generic_category().message(error)),
      error == EISDIR ? "name a file, not a folder." : "check the path, and that you may read the file.");
}

class InputFile {
 public:
  explicit InputFile(const std::string& path) : path_(path), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    struct stat status{};
    if (!file_.is_open() || fstat(file_.get(), &status) != 0) refuse_read(path, errno);
    if (S_ISREG(status.st_mode)) known_size_ = static_cast<u64>(status.st_size);
  }

  int descriptor() const { return file_.get(); }
  /// 0 for a pipe, and for the files of /proc.
  u64 known_size() const { return known_size_; }

  /// 0 at the end.
  u64 read_some(std::span<std::byte> room) const {
    while (true) {
      const ssize_t count = read(file_.get(), room.data(), room.size());
      if (count >= 0) return static_cast<u64>(count);
      if (errno != EINTR) refuse_read(path_, errno);
    }
  }

  std::string read_to_end(u64 most_bytes) const {
    constexpr u64 first_room = 4096;
    std::string contents;
    std::size_t filled = 0;
    while (std::max<u64>(filled, known_size_) <= most_bytes) {
      if (filled == contents.size()) {
        const u64 room = std::max<u64>({known_size_ + 1, 2 * filled, first_room});
        require_host_memory(room);
        contents.resize(room);
      }
      const u64 count = read_some(std::as_writable_bytes(std::span(contents)).subspan(filled));
      filled += count;
      if (count == 0) {
        contents.resize(filled);
        return contents;
      }
    }
    throw Error(codes::unreadable_file,
                fmt::format("{} has more than {} bytes", in_quotes(path_), most_bytes),
                "check that it is the file you meant, or make it smaller.");
  }

 private:
  const std::string& path_;
  FileDescriptor file_;
  u64 known_size_ = 0;
};

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (is_open()) close(descriptor_);
}

std::string read_file(const std::string& path, u64 most_bytes) {
  return InputFile(path).read_to_end(most_bytes);
}

// Delegating makes the destructor run if this throws.
MappedFile::MappedFile(const std::string& path, const Watcher& watch_pipe) : MappedFile() {
  const InputFile file(path);
  const auto adopt = [&](void* start, u64 size) {
    if (start == MAP_FAILED && errno == ENOMEM) refuse_host_memory(size);
    if (start == MAP_FAILED) refuse_read(path, errno);
    bytes_ = {static_cast<std::byte*>(start), size};
  };
  if (const u64 size = file.known_size(); size != 0) {
    adopt(mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0), size);
    return;
  }
  // Growing a mapping copies nothing, so a pipe takes no more memory than a file.
  const auto resize = [&](u64 size) {
    adopt(mremap(bytes_.data(), bytes_.size(), size, MREMAP_MAYMOVE), size);
  };
  constexpr u64 first_room = u64{1} << 20;
  constexpr u64 most_growth = u64{256} << 20;
  adopt(mmap(nullptr, first_room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), first_room);
  u64 filled = 0;
  while (const u64 count = file.read_some(bytes_.subspan(filled))) {
    filled += count;
    if (watch_pipe) watch_pipe(text().substr(0, filled));
    if (filled < bytes_.size()) continue;
    const u64 growth = std::min(filled, most_growth);
    require_host_memory(growth);
    resize(filled + growth);
  }
  if (filled != 0) {
    resize(filled);
  } else {
    *this = MappedFile();
  }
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
