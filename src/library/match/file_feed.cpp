// The walk queues regular files. Those that fit into the stream's room are read there at once, as a round,
// and then committed one by one. Any other file is read by `add_file`, in its turn.
#include "library/match/file_feed.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "library/match/read_ahead.h"
#include "support/codes.h"
#include "support/files.h"
#include "support/host_memory.h"

namespace lockstep::match {
namespace {

constexpr u32 most_readers = 16;
constexpr std::size_t most_queued_files = 2048;
// Fewer files do not pay for more threads.
constexpr std::size_t least_queued_files = 16;

u32 readers_for(const Device& device) {
  const u32 bound = device.options().threads;
  return std::min(bound != 0 ? bound : available_threads(), most_readers);
}

template <class AnyStream>
class Feeder {
 public:
  Feeder(AnyStream& stream, const Device& device, const FileFeed& feed)
      : stream_(stream),
        feed_(feed),
        pool_(readers_for(device)),
        takes_turns_(device.options().threads != 0) {
    fstat(STDOUT_FILENO, &output_);
  }

  u64 run(std::span<const std::string> paths) {
    FileWalk walk(
        feed_.filter, [&](const FoundFile& file) { return take(file); },
        [&](const std::string& path, int cause) {
          if (empty_queue()) complain(path, cause);
        });
    walk.skip_folders([&](std::string_view path) {
      const bool is_skipped = skips(path);
      skipped_ += is_skipped ? 1 : 0;
      return is_skipped;
    });
    if (feed_.skips_repeats) walk.skip_repeats();
    for (const std::string& path : paths) {
      if (!(path == "-" ? take_standard_input(path) : walk.walk(path))) break;
    }
    empty_queue();
    return skipped_;
  }

 private:
  // A stream of rules shows no room, and makes a narrowed copy of its text anyway.
  static constexpr bool shows_room = std::is_same_v<AnyStream, Stream>;
  static constexpr u64 most_round_bytes = shows_room ? 16 << 20 : 4 << 20;

  bool skips(std::string_view path) const { return feed_.skips && feed_.skips(path); }
  bool wants_more() const { return !feed_.reading.wants_more || feed_.reading.wants_more(); }

  void complain(const std::string& path, int cause) const {
    feed_.complain(path, unreadable_path(codes::unreadable_file, path, cause));
  }

  bool take_standard_input(const std::string& path) {
    if (empty_queue()) add_open_file(STDIN_FILENO, path, skips(path));
    return wants_more();
  }

  // A queued file is opened by its whole path, so that the queue holds no descriptors.
  bool take(const FoundFile& file) {
    if (pool_.size() > 1 && file.is_regular && file.path.size() < PATH_MAX) {
      queue_.push_back({.path = file.path, .follows_link = file.is_named, .is_skipped = skips(file.path)});
      return queue_.size() < most_queued_files || empty_queue();
    }
    if (empty_queue()) open_and_add(file, skips(file.path));
    return wants_more();
  }

  void open_and_add(const FoundFile& found, bool is_skipped) {
    const int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | (found.is_named ? 0 : O_NOFOLLOW);
    const FileDescriptor file(openat(found.folder, found.name, flags));
    if (!file.is_open()) return complain(found.path, errno);
    struct stat status{};
    if (S_ISREG(output_.st_mode) && fstat(file.get(), &status) == 0 && is_output_file(status, output_))
      return;
    add_open_file(file.get(), found.path, is_skipped);
  }

  void open_and_add(const QueuedFile& file) {
    open_and_add({file.path, AT_FDCWD, file.path.c_str(), file.follows_link, true}, file.is_skipped);
  }

  void add_open_file(int descriptor, const std::string& path, bool is_skipped) {
    if (is_skipped) {
      ++skipped_;
      return;
    }
    feed_.begin_file(path);
    try {
      stream_.add_file(descriptor, path, feed_.reading);
    } catch (const Error& error) {
      if (error.code() != codes::unreadable_file.id) throw;
      feed_.complain(path, error);
    }
  }

  /// Tells whether more files are wanted.
  bool empty_queue() {
    const bool reads_ahead = queue_.size() >= least_queued_files;
    if (reads_ahead) {
      wait_for_turn();
      measure_files(queue_, output_, pool_);
    }
    for (std::span<QueuedFile> rest = queue_; !rest.empty() && wants_more();) {
      const std::size_t added = reads_ahead ? add_round(rest) : 0;
      if (added == 0) open_and_add(rest.front());
      rest = rest.subspan(std::max<std::size_t>(added, 1));
    }
    queue_.clear();
    return wants_more();
  }

  // Readers beside the threads that match would be more than the user allows.
  void wait_for_turn() {
    if (takes_turns_) stream_.flush();
  }

  char* spare_memory() {
    if (spare_.bytes().empty()) spare_ = HostBlock(most_round_bytes);
    return reinterpret_cast<char*>(spare_.bytes().data());
  }

  std::span<char> room_for_round() {
    if constexpr (shows_room) {
      const std::span<char> room = stream_.room();
      return room.first(std::min<u64>(room.size(), most_round_bytes));
    } else {
      return {spare_memory(), most_round_bytes};
    }
  }

  /// The number of files in the round: 0 if the first one does not fit.
  std::size_t add_round(std::span<QueuedFile> files) {
    wait_for_turn();
    const std::span<char> room = room_for_round();
    std::span<QueuedFile> rest = place_files(files, room.size());
    const std::size_t count = rest.size();
    read_files(rest, room.data(), feed_.reading.is_raw, pool_);
    if constexpr (shows_room) rest = commit_in_place(rest, room.data());
    for (const QueuedFile& file : rest) {
      if (!wants_more()) break;
      file.is_read ? add_from_spare_memory(file) : open_and_add(file);
    }
    return count;
  }

  // A file that must be read again may overwrite the later ones, and a batch that is full of files leaves
  // them behind. From there on they move to the spare memory, and are returned.
  std::span<QueuedFile> commit_in_place(std::span<QueuedFile> files, const char* places) {
    for (; !files.empty() && wants_more(); files = files.subspan(1)) {
      const QueuedFile& file = files.front();
      if (!file.is_read || stream_.room().data() != places + file.offset) {
        const u64 end = files.back().offset + files.back().size.value_or(0);
        std::copy(places + file.offset, places + end, spare_memory() + file.offset);
        return files;
      }
      feed_.begin_file(file.path);
      stream_.commit(file.size.value_or(0));
      stream_.end_file();
    }
    return {};
  }

  void add_from_spare_memory(const QueuedFile& file) {
    feed_.begin_file(file.path);
    if constexpr (!shows_room) stream_.name_file(file.path);
    stream_.write({spare_memory() + file.offset, file.size.value_or(0)});
    stream_.end_file();
  }

  AnyStream& stream_;
  const FileFeed& feed_;
  ThreadPool pool_;
  bool takes_turns_;
  struct stat output_{};
  std::vector<QueuedFile> queue_;
  HostBlock spare_;
  u64 skipped_ = 0;
};

}  // namespace

u64 feed_files(Stream& stream, const Device& device, std::span<const std::string> paths,
               const FileFeed& feed) {
  return Feeder(stream, device, feed).run(paths);
}

u64 feed_files(RuleStream& stream, const Device& device, std::span<const std::string> paths,
               const FileFeed& feed) {
  return Feeder(stream, device, feed).run(paths);
}

}  // namespace lockstep::match
