#include "support/text.h"

#include <fmt/core.h>

#include "support/utf8.h"

namespace lockstep {

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte == 0xC2 && next >= 0x80 && next < 0xA0) {  // The C1 controls, in UTF-8.
      result += fmt::format("\\xC2\\x{:02X}", next);
      ++i;
    } else if (byte < 0x20 || byte == 0x7F) {
      result += fmt::format("\\x{:02X}", byte);
    } else {
      result += text[i];
    }
  }
  return as_utf8(result);  // To some terminals a lone 0x9B is a control too.
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 200;
  if (text.size() <= longest) return fmt::format("`{}`", text);
  std::size_t end = longest;
  while (end > 0 && is_continuation_byte(text[end])) --end;
  return fmt::format("`{}...`", text.substr(0, end));
}

}  // namespace lockstep
