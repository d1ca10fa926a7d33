// Feeds files and pipes to a stream, decoded as their byte order marks say.
#pragma once

#include <lockstep/match.h>

#include "support/byte_order_mark.h"

namespace lockstep::match {

/// What takes the bytes. Its functions are those of a `Stream`.
class FileSink {
 public:
  virtual ~FileSink() = default;
  virtual void begin_file(bool has_utf8_mark) = 0;
  virtual std::span<char> room() = 0;
  virtual void commit(std::size_t bytes) = 0;
  virtual void flush() = 0;
  virtual void end_file() = 0;

  void write(std::string_view bytes);
};

/// As `Stream::add_file`.
void read_file_into(FileSink& sink, const std::string& path, const FileOptions& options);
void read_file_into(FileSink& sink, int descriptor, const std::string& name, const FileOptions& options);

}  // namespace lockstep::match
