#include "support/byte_order_mark.h"

#include <fmt/core.h>
#include <iconv.h>
#include <lockstep/error.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "support/codes.h"
#include "support/text.h"

namespace lockstep {
namespace {

using namespace std::string_view_literals;

struct Mark {
  std::string_view bytes;
  const char* encoding;
};

// The mark of UTF-32LE starts with that of UTF-16LE, so it comes first.
constexpr std::array<Mark, 5> marks = {{
    {utf8_mark, "UTF-8"},
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
}};

}  // namespace

bool may_become_byte_order_mark(std::string_view start) {
  return std::ranges::any_of(marks, [&](const Mark& mark) {
    return mark.bytes.size() > start.size() && mark.bytes.starts_with(start);
  });
}

std::string_view byte_order_mark_of(std::string_view text) {
  const auto* found =
      std::ranges::find_if(marks, [&](const Mark& mark) { return text.starts_with(mark.bytes); });
  return found == marks.end() ? std::string_view() : found->bytes;
}

WideTextDecoder::WideTextDecoder(std::string_view mark, std::string name, std::string fix)
    : encoding_(std::ranges::find(marks, mark, &Mark::bytes)->encoding),
      name_(std::move(name)),
      fix_(std::move(fix)),
      converter_(iconv_open("UTF-8", encoding_)),
      decoded_bytes_(mark.size()) {
  if (reinterpret_cast<std::intptr_t>(converter_) != -1) return;
  throw Error(
      codes::unreadable_file,
      fmt::format("cannot read {}: this system's iconv cannot decode {}", in_quotes(name_), encoding_),
      "install the C library's gconv modules, or save the file as UTF-8.");
}

WideTextDecoder::~WideTextDecoder() { iconv_close(converter_); }

void WideTextDecoder::decode(std::string_view piece, const std::function<void(std::string_view)>& take) {
  undecoded_ += piece;
  char* from = undecoded_.data();
  std::size_t left = undecoded_.size();
  std::array<char, 1 << 15> decoded;
  int cause = E2BIG;
  while (cause == E2BIG) {
    char* to = decoded.data();
    std::size_t room = decoded.size();
    cause = iconv(converter_, &from, &left, &to, &room) == static_cast<std::size_t>(-1) ? errno : 0;
    take({decoded.data(), to});
  }
  decoded_bytes_ += undecoded_.size() - left;
  undecoded_.erase(0, undecoded_.size() - left);
  if (cause == EILSEQ) refuse();
}

void WideTextDecoder::finish() const {
  if (!undecoded_.empty()) refuse();
}

void WideTextDecoder::refuse() const {
  throw Error(
      codes::unreadable_file,
      fmt::format("cannot read {} past byte {}: its byte order mark says {}, which it is not from there",
                  in_quotes(name_), decoded_bytes_, encoding_),
      fix_);
}

std::string without_byte_order_mark(std::string text, const std::string& name) {
  const std::string_view mark = byte_order_mark_of(text);
  text.erase(0, mark.size());
  if (mark.empty() || mark == utf8_mark) return text;
  std::string decoded;
  WideTextDecoder decoder(mark, name, "save it as UTF-8.");
  decoder.decode(text, [&](std::string_view piece) { decoded += piece; });
  decoder.finish();
  return decoded;
}

}  // namespace lockstep
