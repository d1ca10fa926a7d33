#include "formats/graph/input_stream.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "formats/graph/codes.h"
#include "formats/graph/foreign_formats.h"
#include "formats/graph/gzip_stream.h"

namespace lockstep::formats {
namespace {

constexpr std::size_t longest_line = std::size_t{64} << 20;
constexpr std::size_t smallest_read = 64 << 10;

}  // namespace

InputStream::InputStream(std::string path) : file_(std::move(path)) {
  if (!starts_with(GzipStream::signature)) return;
  peeked_.clear();
  gzip_ = std::make_unique<GzipStream>(file_.path(), [this](std::span<char> to) { return read_file(to); });
}

InputStream::~InputStream() = default;

// Unlike `InputFile::read`, this gives up at a signal, so that Ctrl-C in Python ends a wait for a pipe.
std::size_t InputStream::read_file(std::span<char> to) {
  std::size_t filled = 0;
  while (filled < to.size() && !is_at_end_) {
    const ssize_t count = ::read(file_.descriptor(), &to[filled], to.size() - filled);
    if (count < 0) file_.refuse(errno);
    is_at_end_ = count == 0;
    if (is_at_end_) file_.require_unchanged();
    filled += count;
  }
  bytes_read_ += filled;
  return filled;
}

std::size_t InputStream::read(std::span<char> to) {
  const std::size_t count = peeked_.copy(to.data(), to.size());
  peeked_.erase(0, count);
  return count + (gzip_ ? gzip_->read(to.subspan(count)) : read_file(to.subspan(count)));
}

std::string_view InputStream::peek(std::size_t count) {
  std::string start(std::max(count, peeked_.size()), '\0');
  start.resize(read(start));
  peeked_ = std::move(start);
  return std::string_view(peeked_).substr(0, count);
}

LineBlocks::LineBlocks(InputStream& input, std::size_t block_bytes)
    : input_(input), block_bytes_(block_bytes) {
  refuse_binary_formats(input);
  std::array<char, byte_order_mark.size()> mark{};
  if (input.starts_with(byte_order_mark)) input.read(mark);
}

std::string_view LineBlocks::next() {
  if (is_at_end_) return {};
  std::swap(buffers_[0], buffers_[1]);
  std::vector<char>& buffer = buffers_[0];
  buffer.resize(std::max(buffer.size(), unfinished_line_.size()));
  std::size_t size = unfinished_line_.copy(buffer.data(), buffer.size());

  // The buffer grows by doubling, so that a small file costs little.
  std::size_t end = 0;
  while (!is_at_end_ && (end == 0 || size < block_bytes_)) {
    if (end == 0 && size > longest_line) {
      throw Error(codes::bad_graph_line,
                  fmt::format("`{}` has a line of more than {} MiB", input_.path(), longest_line >> 20),
                  "give a graph file with one edge a line.");
    }
    const std::size_t wanted = std::clamp(size, std::min(smallest_read, block_bytes_), block_bytes_);
    buffer.resize(std::max(buffer.size(), size + wanted + 1 + padding));
    const std::span<char> added(&buffer[size], input_.read({&buffer[size], wanted}));
    const std::string_view text(added.data(), added.size());
    is_at_end_ = added.size() < wanted;
    if (!lines_end_in_return_ && text.find_first_of("\r\n") < text.size() - 1) {
      lines_end_in_return_ = text.find('\n') == std::string_view::npos;
    }
    if (lines_end_in_return_.value_or(false)) std::ranges::replace(added, '\r', '\n');
    if (const std::size_t last = text.rfind('\n'); last != std::string_view::npos) end = size + last + 1;
    size += added.size();
  }
  if (is_at_end_ && end != size) {
    buffer[size++] = '\n';
    end = size;
  }
  unfinished_line_ = {buffer.data() + end, size - end};
  return {buffer.data(), end};
}

}  // namespace lockstep::formats
