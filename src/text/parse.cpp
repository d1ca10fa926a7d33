#include <lockstep/text.h>

#include "ir/size.h"
#include "support/files.h"
#include "support/float_mode.h"
#include "text/check_names.h"
#include "text/expander.h"
#include "text/stored_source.h"
#include "text/translation.h"

namespace lockstep {
namespace {

Program expand(std::string_view source, const ParseOptions& options, text::Origin origin) {
  const DefaultFloatMode float_mode;  // Literals and constants must not depend on the caller's rounding.
  text::Sources sources;
  text::Module module(sources, source, options);
  const auto [kernel, generics] = module.choose_kernel(options.kernel);
  Program program = text::Expander(sources, module, origin).expand(kernel, generics);
  // Release 0.1.0 did not check unused code, so what it stored may have mistakes there.
  if (origin == text::Origin::User) text::check_names(sources, module);
  return program;
}

}  // namespace

Program parse(std::string_view source, const ParseOptions& options) {
  return expand(source, options, text::Origin::User);
}

Program text::parse_translation(std::string_view source, const std::string& file_name) {
  return expand(source, {.file_name = file_name}, Origin::Translation);
}

std::string text::upgrade_source(std::string_view source) {
  const Program program = expand(source, {}, Origin::Stored);
  validate(program);
  return print(with_stated_launch(program));
}

Program parse_file(const std::string& path, const ParseOptions& options) {
  ParseOptions named = options;
  if (named.file_name.empty()) named.file_name = path;
  return parse(read_file(path, text::max_source_bytes), named);
}

}  // namespace lockstep
