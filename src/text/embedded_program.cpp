#include "text/embedded_program.h"

#include <lockstep/text.h>

#include "support/embedded.h"

namespace lockstep {
namespace {

std::optional<std::string> read_embedded(const std::string& path) {
  return std::optional<std::string>(embedded_file(path));
}

}  // namespace

Program embedded_program(const std::string& path, const std::string& kernel,
                         std::vector<NamedConstant> constants) {
  const std::optional<std::string_view> source = embedded_file(path);
  if (!source) throw InternalError("the library lacks " + path);
  return parse(
      *source,
      {.file_name = path, .kernel = kernel, .read_import = read_embedded, .constants = std::move(constants)});
}

Program parse_with_embedded_imports(std::string_view source) {
  return parse(source, {.read_import = read_embedded});
}

}  // namespace lockstep
