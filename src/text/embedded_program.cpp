#include "text/embedded_program.h"

#include <lockstep/text.h>

#include "support/embedded.h"
#include "support/float_mode.h"
#include "text/expander.h"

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

FunctionRows embedded_function(const std::string& path, const std::string& function) {
  return function_with_embedded_imports("import \"" + path + "\";", function);
}

FunctionRows function_with_embedded_imports(std::string_view source, const std::string& function) {
  const DefaultFloatMode float_mode;  // Literals must not depend on the caller's rounding.
  text::Sources sources;
  text::Module module(sources, source, {.read_import = read_embedded});
  const auto [chosen, call] = module.choose_function(function);
  return text::Expander(sources, module, text::Origin::User).expand_function(chosen, call);
}

}  // namespace lockstep
