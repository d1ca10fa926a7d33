#include <lockstep/text.h>

#include "support/files.h"
#include "support/float_mode.h"
#include "text/expander.h"

namespace lockstep {

Program parse(std::string_view source, const ParseOptions& options) {
  const DefaultFloatMode float_mode;  // Literals and constants must not depend on the caller's rounding.
  text::Sources sources;
  text::Module module(sources, source, options);
  const auto [kernel, generics] = module.choose_kernel(options.kernel);
  return text::Expander(sources, module).expand(kernel, generics);
}

Program parse_file(const std::string& path, const ParseOptions& options) {
  ParseOptions named = options;
  if (named.file_name.empty()) named.file_name = path;
  return parse(read_file(path, text::max_source_bytes), named);
}

}  // namespace lockstep
