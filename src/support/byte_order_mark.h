// Text whose first bytes name its encoding. Text without such a mark is never decoded.
#pragma once

#include <lockstep/types.h>

#include <functional>
#include <string>

namespace lockstep {

inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

/// Whether more bytes could make these a mark, or a longer one.
bool may_become_byte_order_mark(std::string_view start);
/// The mark that the text starts with. Empty if there is none.
std::string_view byte_order_mark_of(std::string_view text);

/// Turns the UTF-16 or UTF-32 after a mark into UTF-8, piece by piece.
class WideTextDecoder {
 public:
  /// The name and the fix are for the `Error` that invalid text gives.
  WideTextDecoder(std::string_view mark, std::string name, std::string fix);
  WideTextDecoder(const WideTextDecoder&) = delete;
  WideTextDecoder& operator=(const WideTextDecoder&) = delete;
  ~WideTextDecoder();

  /// A piece may end within a character. `take` gets all that is valid before an error is thrown.
  void decode(std::string_view piece, const std::function<void(std::string_view)>& take);
  /// Throws if the text ends within a character.
  void finish() const;

 private:
  [[noreturn]] void refuse() const;

  const char* encoding_;
  std::string name_;
  std::string fix_;
  void* converter_;
  std::string undecoded_;
  u64 decoded_bytes_;
};

/// A whole text without its mark, in UTF-8 if it had one.
std::string without_byte_order_mark(std::string text, const std::string& name);

}  // namespace lockstep
