#include "formats/graph/gzip_stream.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/graph/codes.h"
#include "support/text.h"

namespace lockstep::formats {

GzipStream::GzipStream(std::string path, Source source)
    : path_(std::move(path)), source_(std::move(source)), packed_(128 << 10) {
  constexpr int only_gzip = 16;
  if (inflateInit2(&stream_, MAX_WBITS + only_gzip) != Z_OK) throw std::bad_alloc();
  stream_.next_in = reinterpret_cast<Bytef*>(packed_.data());
  stream_.avail_in = signature.copy(packed_.data(), signature.size());
}

GzipStream::~GzipStream() { inflateEnd(&stream_); }

std::size_t GzipStream::read(std::span<char> to) {
  std::size_t count = 0;
  while (count < to.size() && find_input()) {
    const uInt room = std::min<std::size_t>(to.size() - count, 1 << 30);
    stream_.next_out = reinterpret_cast<Bytef*>(&to[count]);
    stream_.avail_out = room;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END) refuse("damaged");
    count += room - stream_.avail_out;
    is_in_member_ = status != Z_STREAM_END;
    if (!is_in_member_) inflateReset(&stream_);
  }
  return count;
}

// Zeros may pad the file after its last member, as they do on tape.
bool GzipStream::find_input() {
  for (bool is_padding = false;; ++stream_.next_in, --stream_.avail_in, is_padding = true) {
    if (stream_.avail_in == 0) {
      stream_.next_in = reinterpret_cast<Bytef*>(packed_.data());
      stream_.avail_in = source_(packed_);
    }
    if (stream_.avail_in == 0 && is_in_member_) refuse("cut short");
    if (stream_.avail_in == 0) return false;
    if (!is_in_member_ && *stream_.next_in == 0) continue;
    if (is_padding) refuse("damaged");
    return true;
  }
}

void GzipStream::refuse(std::string_view fault) const {
  throw Error(codes::damaged_gzip, fmt::format("the gzip file {} is {}", in_quotes(path_), fault),
              "download or compress it again.");
}

}  // namespace lockstep::formats
