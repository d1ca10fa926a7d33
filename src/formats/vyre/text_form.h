// Vyre's text form: a title, the number of bytes, and then the binary file in hexadecimal digits.
#pragma once

#include <optional>
#include <string>

namespace lockstep::vyre {

/// The binary file, or nothing if `file` lacks the title.
std::optional<std::string> decode_text_form(std::string_view file, const std::string& file_name);

}  // namespace lockstep::vyre
