#include <lockstep/text.h>

#include "support/files.h"
#include "support/float_mode.h"
#include "text/expander.h"
#include "text/translation.h"

namespace lockstep {
namespace {

Program expand(std::string_view source, const ParseOptions& options, bool is_translation) {
  const DefaultFloatMode float_mode;  // Literals and constants must not depend on the caller's rounding.
  text::Sources sources;
  text::Module module(sources, source, options);
  const auto [kernel, generics] = module.choose_kernel(options.kernel);
  return text::Expander(sources, module, is_translation).expand(kernel, generics);
}

}  // namespace

Program parse(std::string_view source, const ParseOptions& options) { return expand(source, options, false); }

Program text::parse_translation(std::string_view source, const std::string& file_name) {
  return expand(source, {.file_name = file_name}, true);
}

Program parse_file(const std::string& path, const ParseOptions& options) {
  ParseOptions named = options;
  if (named.file_name.empty()) named.file_name = path;
  return parse(read_file(path, text::max_source_bytes), named);
}

}  // namespace lockstep
