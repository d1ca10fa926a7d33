// The lines of a text file or pipe, which may be gzipped or start with a byte order mark.
#pragma once

#include "formats/graph/input_stream.h"
#include "support/byte_order_mark.h"

namespace lockstep::datalog {

class LineReader {
 public:
  explicit LineReader(const std::string& path);

  /// Without its ending, which is a line feed with or without a carriage return. It lasts until the next
  /// call.
  std::optional<std::string_view> next();
  /// How many carriage returns the ending of the latest line had.
  std::size_t carriage_returns() const { return carriage_returns_; }
  /// Of the latest line, from 1.
  u64 number() const { return number_; }

 private:
  void read_more();

  formats::InputStream input_;
  std::optional<WideTextDecoder> decoder_;
  std::string text_;
  std::size_t next_ = 0;
  std::size_t carriage_returns_ = 0;
  u64 number_ = 0;
  bool is_at_end_ = false;
};

}  // namespace lockstep::datalog
