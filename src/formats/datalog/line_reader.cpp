#include "formats/datalog/line_reader.h"

#include <fmt/core.h>

#include "library/datalog/codes.h"
#include "runtime/interruption.h"

namespace lockstep::datalog {
namespace {

constexpr std::size_t block_bytes = 1 << 16;
constexpr std::size_t longest_line = 256 << 20;

}  // namespace

LineReader::LineReader(const std::string& path) : input_(path) {
  std::string mark(byte_order_mark_of(input_.peek(4)));
  input_.read(mark);
  if (!mark.empty() && mark != utf8_mark) decoder_.emplace(mark, path, "save the facts as UTF-8.");
}

void LineReader::read_more() {
  runtime::Interruption::poll();
  text_.erase(0, std::exchange(next_, 0));
  if (text_.size() > longest_line) {
    throw Error(codes::datalog_bad_fact, fmt::format("this line is longer than {} MiB", longest_line >> 20),
                "give a text file with one tuple a line.", {input_.path(), static_cast<u32>(number_ + 1)});
  }
  std::string block(block_bytes, '\0');
  block.resize(input_.read(block));
  is_at_end_ = block.size() < block_bytes;
  if (!decoder_) text_ += block;
  if (decoder_) decoder_->decode(block, [&](std::string_view piece) { text_ += piece; });
  if (decoder_ && is_at_end_) decoder_->finish();
}

std::optional<std::string_view> LineReader::next() {
  std::size_t end = text_.find('\n', next_);
  while (end == std::string::npos && !is_at_end_) {
    const std::size_t searched = text_.size() - next_;
    read_more();
    end = text_.find('\n', searched);
  }
  if (next_ >= text_.size()) return std::nullopt;
  std::string_view line = std::string_view(text_).substr(next_, end - next_);
  next_ += line.size() + 1;
  ++number_;
  for (carriage_returns_ = 0; line.ends_with('\r'); ++carriage_returns_) line.remove_suffix(1);
  return line;
}

}  // namespace lockstep::datalog
