#include "library/match/file_reader.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "runtime/interruption.h"
#include "support/codes.h"
#include "support/files.h"
#include "support/stopwatch.h"
#include "support/text.h"

namespace lockstep::match {
namespace {

// A flush ends the overlap of reading and matching, so it waits until a pipe has been silent for a moment.
// A pipe that never pauses for so long is flushed a few times a second.
constexpr int pause_milliseconds = 10;
constexpr double most_unflushed_seconds = 0.25;
// Another thread may take the signal that should end a wait, so a wait is cut into parts of this length.
constexpr int interruption_milliseconds = 100;
constexpr std::size_t wide_piece_bytes = 1 << 16;

[[noreturn]] void refuse_read(const std::string& name, int cause) {
  throw Error(codes::unreadable_file,
              fmt::format("cannot read {}: {}", in_quotes(name), std::generic_category().message(cause)),
              cause == EISDIR ? "name the files in this folder." : "check its path and permissions.");
}

class FileReader {
 public:
  FileReader(FileSink& stream, int descriptor, const std::string& name, const FileOptions& options)
      : stream_(stream), descriptor_(descriptor), name_(name), options_(options) {
    struct stat status{};
    if (fstat(descriptor, &status) != 0) return;
    may_pause_ = !S_ISREG(status.st_mode);
    if (!may_pause_) stated_bytes_ = static_cast<u64>(status.st_size);
  }

  void read_all() {
    // Most files have no mark, and their first bytes are read straight into the stream.
    const std::string_view first = read_into_room();
    if (options_.is_raw || (!may_become_byte_order_mark(first) && byte_order_mark_of(first).empty())) {
      stream_.begin_file(false);
      stream_.commit(first.size());
      if (!first.empty()) copy_rest();
      return;
    }
    std::string start(first);
    while (!is_at_end_ && may_become_byte_order_mark(start)) start += read_into_room();
    const std::string_view mark = byte_order_mark_of(start);
    const std::string_view text = std::string_view(start).substr(mark.size());
    stream_.begin_file(mark == utf8_mark);
    if (!mark.empty() && mark != utf8_mark) return decode(mark, text);
    stream_.write(text);
    copy_rest();
  }

 private:
  void copy_rest() {
    while (!is_at_end_) stream_.commit(read_into_room().size());
  }

  void decode(std::string_view mark, std::string_view start) {
    WideTextDecoder decoder(mark, name_,
                            "mend it, or scan its bytes as they are, with `--raw` or `raw=True`.");
    const auto write = [&](std::string_view piece) { stream_.write(piece); };
    for (std::size_t at = 0; at < start.size(); at += wide_piece_bytes)
      decoder.decode(start.substr(at, wide_piece_bytes), write);
    while (!is_at_end_) decoder.decode(read_into_room(wide_piece_bytes), write);
    if (wants_more()) decoder.finish();
  }

  bool wants_more() const { return !options_.wants_more || options_.wants_more(); }

  /// The bytes are not committed.
  std::string_view read_into_room(std::size_t most = ~std::size_t{0}) {
    if (may_pause_) flush_if_paused();
    while (wants_more()) {
      runtime::Interruption::poll();
      if (may_pause_ && !is_ready_within(interruption_milliseconds)) continue;
      const std::span<char> room = stream_.room();
      const std::size_t asked = std::min(room.size(), most);
      const ssize_t count = read(descriptor_, room.data(), asked);
      if (count > 0) {
        const auto bytes = static_cast<std::size_t>(count);
        read_bytes_ += bytes;
        // A read that stops short at the file's size has met the end, so no call need ask again.
        is_at_end_ = bytes < asked && read_bytes_ == stated_bytes_;
        return {room.data(), bytes};
      }
      if (count == 0) break;
      if (errno != EINTR) refuse_read(name_, errno);
    }
    is_at_end_ = true;
    return {};
  }

  bool is_ready_within(int milliseconds) const {
    pollfd input{.fd = descriptor_, .events = POLLIN};
    return poll(&input, 1, milliseconds) > 0;
  }

  void flush_if_paused() {
    const bool is_overdue = since_flush_.seconds() > most_unflushed_seconds;
    if (is_ready_within(is_overdue ? 0 : pause_milliseconds)) return;
    stream_.flush();
    if (options_.after_flush) options_.after_flush();
    since_flush_ = {};
  }

  FileSink& stream_;
  int descriptor_;
  const std::string& name_;
  const FileOptions& options_;
  bool may_pause_ = false;
  bool is_at_end_ = false;
  u64 stated_bytes_ = 0;  ///< 0 for a pipe, and for most files of /proc.
  u64 read_bytes_ = 0;
  Stopwatch since_flush_;
};

}  // namespace

void FileSink::write(std::string_view bytes) {
  do {
    const std::span<char> to = room();
    const std::size_t count = bytes.copy(to.data(), to.size());
    commit(count);
    bytes.remove_prefix(count);
  } while (!bytes.empty());
}

void read_file_into(FileSink& sink, int descriptor, const std::string& name, const FileOptions& options) {
  try {
    FileReader(sink, descriptor, name, options).read_all();
  } catch (const Error& error) {
    if (error.code() == codes::unreadable_file.id) sink.end_file();
    throw;
  }
  sink.end_file();
}

void read_file_into(FileSink& sink, const std::string& path, const FileOptions& options) {
  for (;;) {
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (file.is_open()) return read_file_into(sink, file.get(), path, options);
    if (const int cause = errno; cause != EINTR) {
      sink.end_file();
      refuse_read(path, cause);
    }
    runtime::Interruption::poll();
  }
}

}  // namespace lockstep::match
