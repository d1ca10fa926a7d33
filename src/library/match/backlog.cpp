#include "library/match/backlog.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "library/match/codes.h"
#include "support/text.h"

namespace lockstep::match {
namespace {

/// What stands before an entry's text.
struct Header {
  Span span;
  u64 line;
  u64 column;
  u64 start;
  u16 before_bytes;
  u16 text_bytes;
  u16 after_bytes;
};

std::string temporary_folder() {
  const char* named = std::getenv("TMPDIR");
  return named != nullptr && *named != 0 ? named : "/tmp";
}

void check(bool succeeded) {
  if (succeeded) return;
  const int cause = errno;
  throw Error(
      codes::too_many_waiting_spans,
      fmt::format("many spans wait for a match that may still grow, and {} cannot hold them: {}",
                  in_quotes(temporary_folder()), std::strerror(cause)),
      "set TMPDIR to a folder with room, bound the repetitions of patterns like `(?s)a.*b`, or ask for "
      "ends in place of spans.");
}

template <class Move>
void move_all(std::string& bytes, u64 offset, const Move& move) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = move(bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
    check(count > 0 || (count < 0 && errno == EINTR));
    if (count > 0) done += count;
  }
}

}  // namespace

void Backlog::push(const Entry& entry) {
  if (tail_.size() >= block_bytes_) spill();
  const Excerpt& excerpt = entry.excerpt;
  const Header header{excerpt.span,
                      excerpt.line,
                      excerpt.column,
                      entry.start,
                      static_cast<u16>(excerpt.before.size()),
                      static_cast<u16>(excerpt.text.size()),
                      static_cast<u16>(excerpt.after.size())};
  tail_.append(reinterpret_cast<const char*>(&header), sizeof header);
  tail_.append(excerpt.before).append(excerpt.text).append(excerpt.after);
  ++pushed_;
}

Backlog::Entry Backlog::front() {
  if (head_at_ == head_.size()) refill();
  Header header{};
  std::memcpy(&header, head_.data() + head_at_, sizeof header);
  const std::string_view rest = std::string_view(head_).substr(head_at_ + sizeof header);
  return {{header.span, header.line, header.column, rest.substr(header.before_bytes, header.text_bytes),
           rest.substr(0, header.before_bytes),
           rest.substr(header.before_bytes + header.text_bytes, header.after_bytes)},
          header.start};
}

void Backlog::pop() {
  const Excerpt excerpt = front().excerpt;
  head_at_ += sizeof(Header) + excerpt.before.size() + excerpt.text.size() + excerpt.after.size();
  ++popped_;
}

void Backlog::spill() {
  if (!file_) {
    std::string path = temporary_folder() + "/lockstep-spans-XXXXXX";
    check(file_.emplace(mkostemp(path.data(), O_CLOEXEC)).is_open());
    unlink(path.c_str());
  }
  const u64 offset = block_ends_.empty() ? 0 : block_ends_.back();
  const int file = file_->get();
  move_all(tail_, offset,
           [file](char* at, std::size_t count, off_t to) { return pwrite(file, at, count, to); });
  block_ends_.push_back(offset + tail_.size());
  tail_.clear();
}

void Backlog::refill() {
  head_at_ = 0;
  if (!file_) {
    head_.swap(tail_);
    tail_.clear();
    return;
  }
  const u64 offset = blocks_read_ == 0 ? 0 : block_ends_[blocks_read_ - 1];
  const int file = file_->get();
  head_.resize(block_ends_[blocks_read_] - offset);
  move_all(head_, offset,
           [file](char* at, std::size_t count, off_t to) { return pread(file, at, count, to); });
  if (++blocks_read_ < block_ends_.size()) return;
  file_.reset();
  block_ends_.clear();
  blocks_read_ = 0;
}

}  // namespace lockstep::match
