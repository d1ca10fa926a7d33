// A file or pipe, gzipped or not, read from start to end without ever being held whole.
#pragma once

#include <lockstep/graph_file.h>

#include <vector>

#include "support/input_file.h"

namespace lockstep::formats {

class GzipStream;

class InputStream {
 public:
  explicit InputStream(std::string path);
  InputStream(const InputStream&) = delete;
  InputStream& operator=(const InputStream&) = delete;
  ~InputStream();

  /// Fills `to`, unless the stream ends first. Gives the number of bytes.
  std::size_t read(std::span<char> to);
  /// The next `count` bytes, or fewer at the end. They stay to be read.
  std::string_view peek(std::size_t count);
  bool starts_with(std::string_view prefix) { return peek(prefix.size()) == prefix; }

  const std::string& path() const { return file_.path(); }
  /// Whether it is a regular file that is not compressed.
  bool can_be_mapped() const { return file_.known_size() != 0 && gzip_ == nullptr; }
  ReadProgress progress() const { return {bytes_read_, file_.known_size()}; }

 private:
  std::size_t read_file(std::span<char> to);

  InputFile file_;
  std::unique_ptr<GzipStream> gzip_;
  std::string peeked_;
  u64 bytes_read_ = 0;
  bool is_at_end_ = false;
};

/// Cuts a stream of text into blocks of whole lines, each line ending in a line feed.
class LineBlocks {
 public:
  /// This many bytes after a block may be read too.
  static constexpr std::size_t padding = 8;

  /// Throws if the stream does not start as UTF-8 or ASCII text.
  LineBlocks(InputStream& input, std::size_t block_bytes);

  /// Empty at the end. A block stays valid during the next call, which may so overlap with its use.
  std::string_view next();
  bool is_at_end() const { return is_at_end_; }

 private:
  InputStream& input_;
  std::size_t block_bytes_;
  std::array<std::vector<char>, 2> buffers_;
  std::string_view unfinished_line_;
  std::optional<bool> lines_end_in_return_;
  bool is_at_end_ = false;
};

}  // namespace lockstep::formats
