#include "formats/graph/input_stream.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "formats/graph/codes.h"
#include "support/codes.h"

namespace lockstep::formats {
namespace {

constexpr std::size_t longest_line = std::size_t{64} << 20;
constexpr std::size_t smallest_read = 64 << 10;

Error unreadable(const std::string& path, int cause) {
  return {codes::unreadable_file, fmt::format("cannot read `{}`: {}", path, std::strerror(cause)),
          "check the path, and that it names a file that you may read."};
}

void refuse_other_encodings(InputStream& input) {
  struct Signature {
    std::string_view bytes;
    std::string_view kind;
    std::string_view fix;
  };
  static constexpr std::string_view save = "save it as UTF-8.";
  static constexpr std::string_view unpack = "unpack it first; only gzip is read directly.";
  for (const Signature& signature :
       {Signature{"\xFF\xFE", "UTF-16 text", save}, Signature{"\xFE\xFF", "UTF-16 text", save},
        Signature{"PK\x03\x04", "a zip archive or a spreadsheet", "unpack it, or export it as CSV."},
        Signature{"BZh91AY", "compressed with bzip2", unpack},
        Signature{"\xFD\x37zXZ", "compressed with xz", unpack},
        Signature{"\x28\xB5\x2F\xFD", "compressed with zstd", unpack}}) {
    if (!input.starts_with(signature.bytes)) continue;
    throw Error(codes::graph_not_text, fmt::format("`{}` is {}", input.path(), signature.kind),
                std::string(signature.fix));
  }
}

}  // namespace

InputStream::InputStream(std::string path) : path_(std::move(path)) {
  const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw unreadable(path_, errno);
  struct stat status{};
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) file_bytes_ = status.st_size;
  file_ = gzdopen(descriptor, "rb");
  if (file_ == nullptr) {
    close(descriptor);
    throw std::bad_alloc();
  }
  gzbuffer(file_, 128 << 10);
}

InputStream::~InputStream() { gzclose(file_); }

std::size_t InputStream::read(std::span<char> to) {
  std::size_t count = peeked_.copy(to.data(), to.size());
  peeked_.erase(0, count);
  count += gzfread(to.data() + count, 1, to.size() - count, file_);
  const int cause = errno;
  int status = Z_OK;
  gzerror(file_, &status);
  if (status == Z_OK) return count;
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status == Z_ERRNO) throw unreadable(path_, cause);
  throw Error(codes::damaged_gzip,
              fmt::format("the gzip file `{}` is {}", path_, status == Z_BUF_ERROR ? "cut short" : "damaged"),
              "download or compress it again.");
}

bool InputStream::starts_with(std::string_view prefix) {
  std::string start(std::max(prefix.size(), peeked_.size()), '\0');
  start.resize(read(start));
  peeked_ = std::move(start);
  return peeked_.starts_with(prefix);
}

bool InputStream::can_be_mapped() const { return file_bytes_ != 0 && gzdirect(file_) != 0; }

ReadProgress InputStream::progress() const {
  return {static_cast<u64>(file_bytes_ != 0 ? gzoffset(file_) : gztell(file_)), file_bytes_};
}

LineBlocks::LineBlocks(InputStream& input, std::size_t block_bytes)
    : input_(input), block_bytes_(block_bytes) {
  refuse_other_encodings(input);
  std::array<char, 3> byte_order_mark{};
  if (input.starts_with("\xEF\xBB\xBF")) input.read(byte_order_mark);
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
