#include "formats/vyre/text_form.h"

#include <fmt/core.h>
#include <lockstep/types.h>

#include <algorithm>
#include <charconv>

#include "formats/vyre/codes.h"
#include "support/text.h"

namespace lockstep::vyre {

std::optional<std::string> decode_text_form(std::string_view file, const std::string& file_name) {
  constexpr std::string_view blanks = " \t\r\n";
  std::size_t at = file.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  const auto word = [&] {
    const std::size_t begin = std::min(file.size(), file.find_first_not_of(blanks, at));
    at = std::min(file.size(), file.find_first_of(blanks, begin));
    return file.substr(begin, at - begin);
  };
  if (file.starts_with("VYRE") || word() != "vyre_ir") return std::nullopt;

  const auto refuse = [&](const ErrorCode& code, std::string_view problem) {
    throw Error(code, fmt::format("before offset {} of the text form, {}", at, problem),
                "save the program again with Vyre 0.7.2, and copy the file whole.", {.file = file_name});
  };
  if (const std::string_view version = word(); version != "v0.1")
    refuse(codes::vyre_version,
           fmt::format("the version is {}, and Lockstep reads v0.1", in_quotes(version)));
  if (word() != "wire_bytes") refuse(codes::vyre_malformed, "`wire_bytes` is missing");
  const std::string_view count = word();

  std::string bytes;
  for (std::string_view digits = word(); !digits.empty(); digits = word()) {
    for (; !digits.empty(); digits.remove_prefix(2)) {
      u8 byte = 0;
      const char* const pair = &digits.front();
      if (digits.size() < 2 || std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2)
        refuse(codes::vyre_malformed, "there is something other than pairs of hexadecimal digits");
      bytes += static_cast<char>(byte);
    }
  }
  if (count != std::to_string(bytes.size()))
    refuse(codes::vyre_cut_short, fmt::format("there are {} bytes, not {}", bytes.size(), in_quotes(count)));
  return bytes;
}

}  // namespace lockstep::vyre
