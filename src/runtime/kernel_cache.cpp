#include "runtime/kernel_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "ir/fingerprint.h"
#include "runtime/uncached.h"
#include "support/files.h"
#include "support/fork.h"

namespace lockstep::runtime {
namespace {

constexpr std::string_view format_mark = "lockstep code 1\n";
constexpr std::string_view extension = ".lkc";
constexpr std::size_t header_bytes = format_mark.size() + sizeof(Digest);
/// Keeps a look at the whole folder within milliseconds.
constexpr u64 most_entries = 4096;

void create_private_folders(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), 0700);
  }
}

/// Also true of an entry that a killed process left half written. The folder may hold other files, which
/// stay.
bool is_entry(std::string_view name) {
  constexpr std::size_t digits = 2 * sizeof(Digest);
  return name.find_first_not_of("0123456789abcdef") == digits && name.substr(digits).starts_with(extension);
}

/// The code will run, so nobody else may have written it.
bool is_trusted(const struct stat& file) {
  return S_ISREG(file.st_mode) && file.st_uid == geteuid() && (file.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace

std::vector<std::byte> KernelCache::code_for(const Program& program, backend::Backend& backend) {
  const std::string& target = backend.traits().target;
  const auto compile = [&] {
    validate(program);
    return backend.compile(program);
  };
  if (folder_.empty() || target.empty() || Uncached::is_active()) return compile();
  const Digest key = digest_of({bytes_of(build_id()), bytes_of(target), bytes_of(fingerprint(program))});
  return remember(key, compile);
}

std::vector<std::byte> KernelCache::remember(const Digest& key,
                                             const std::function<std::vector<std::byte>()>& make) {
  if (folder_.empty() || Uncached::is_active()) return make();
  if (std::optional<std::vector<std::byte>> found = find(key)) return std::move(*found);
  std::vector<std::byte> made = make();
  store(key, made);
  return made;
}

std::string KernelCache::path_of(const Digest& key) const {
  return folder_ + "/" + to_hex(key) + std::string(extension);
}

std::optional<std::vector<std::byte>> KernelCache::find(const Digest& key) const {
  const FileDescriptor file(open(path_of(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  if (!file.is_open() || fstat(file.get(), &status) != 0 || !is_trusted(status)) return std::nullopt;
  const auto size = static_cast<u64>(status.st_size);
  if (size < header_bytes || size > most_bytes_) return std::nullopt;

  std::vector<std::byte> contents(size);
  if (read(file.get(), contents.data(), size) != status.st_size) return std::nullopt;
  const std::span<const std::byte> entry = contents;
  const std::span<const std::byte> code = entry.subspan(header_bytes);
  if (!std::ranges::equal(entry.first(format_mark.size()), bytes_of(format_mark)) ||
      !std::ranges::equal(entry.subspan(format_mark.size(), sizeof(Digest)), digest_of({key, code}))) {
    return std::nullopt;
  }
  futimens(file.get(), nullptr);  // `trim` goes by this time.
  contents.erase(contents.begin(), contents.begin() + header_bytes);
  return contents;
}

void KernelCache::store(const Digest& key, std::span<const std::byte> code) {
  const u64 size = header_bytes + code.size();
  if (size > most_bytes_) return;
  create_private_folders(folder_);
  try {
    write_file(path_of(key), {bytes_of(format_mark), digest_of({key, code}), code}, FileAccess::Owner);
  } catch (const Error&) {
    return;
  }
  const ForkSafeLock lock(mutex_);
  if (size <= room_.bytes && room_.entries != 0) {
    room_ = {room_.bytes - size, room_.entries - 1};
    return;
  }
  // Other processes write too, so each takes only a part of the room that is left.
  const Usage used = trim();
  room_ = {(most_bytes_ - used.bytes) / 16, (most_entries - used.entries) / 16};
}

KernelCache::Usage KernelCache::trim() const {
  struct Entry {
    std::pair<i64, i64> last_use;
    u64 bytes;
    std::string name;
  };
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(folder_.c_str()), closedir);
  if (!folder) return {};
  std::vector<Entry> entries;
  Usage used;
  while (const dirent* file =
             readdir(folder.get())) {  // NOLINT(concurrency-mt-unsafe): the stream is private.
    struct stat status{};
    if (!is_entry(file->d_name) ||
        fstatat(dirfd(folder.get()), file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    entries.push_back(
        {{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, static_cast<u64>(status.st_size), file->d_name});
    used = {used.bytes + entries.back().bytes, used.entries + 1};
  }
  if (used.bytes <= most_bytes_ && used.entries <= most_entries) return used;

  // Going well below the bounds makes the next look rare.
  std::ranges::sort(entries, {}, &Entry::last_use);
  for (const Entry& entry : entries) {
    const bool has_room = used.bytes <= most_bytes_ / 4 * 3 && used.entries <= most_entries / 4 * 3;
    if (has_room || (used.entries == 1 && used.bytes <= most_bytes_)) break;
    unlinkat(dirfd(folder.get()), entry.name.c_str(), 0);
    used = {used.bytes - entry.bytes, used.entries - 1};
  }
  return used;
}

}  // namespace lockstep::runtime
