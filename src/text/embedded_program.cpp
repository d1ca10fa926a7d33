#include "text/embedded_program.h"

#include <lockstep/text.h>

#include "support/embedded.h"

namespace lockstep {

Program embedded_program(const std::string& path, const std::string& kernel) {
  const auto read = [](const std::string& file) { return std::optional<std::string>(embedded_file(file)); };
  const std::optional<std::string_view> source = embedded_file(path);
  if (!source) throw InternalError("the library lacks " + path);
  return parse(*source, {.file_name = path, .kernel = kernel, .read_import = read});
}

}  // namespace lockstep
