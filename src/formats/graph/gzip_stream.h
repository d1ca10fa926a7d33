// Inflates a gzip file of one or more members. zlib's own `gzread` would ignore a member whose header is
// damaged, and all that follows it.
#pragma once

#include <zlib.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace lockstep::formats {

class GzipStream {
 public:
  static constexpr std::string_view signature = "\x1F\x8B";

  /// Fills its argument, unless the file ends first, and gives the number of bytes.
  using Source = std::function<std::size_t(std::span<char>)>;

  /// The signature has been taken from `source` already. `path` is for messages.
  GzipStream(std::string path, Source source);
  GzipStream(const GzipStream&) = delete;
  GzipStream& operator=(const GzipStream&) = delete;
  ~GzipStream();

  /// Fills `to`, unless the file ends first. Gives the number of bytes.
  std::size_t read(std::span<char> to);

 private:
  /// False at the end of the file.
  bool find_input();
  [[noreturn]] void refuse(std::string_view fault) const;

  std::string path_;
  Source source_;
  std::vector<char> packed_;
  z_stream stream_{};
  bool is_in_member_ = true;
};

}  // namespace lockstep::formats
