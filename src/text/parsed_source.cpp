#include <lockstep/text.h>

#include "support/float_mode.h"
#include "text/check_names.h"
#include "text/expander.h"

namespace lockstep {

struct ParsedSource::State {
  State(std::string_view source, const ParseOptions& options) : module(sources, source, options) {}

  text::Sources sources;
  text::Module module;
  bool has_checked_names = false;
};

ParsedSource::ParsedSource(std::string_view source, const ParseOptions& options) {
  const DefaultFloatMode float_mode;
  state_ = std::make_unique<State>(source, options);
}

ParsedSource::ParsedSource(ParsedSource&& other) noexcept = default;
ParsedSource& ParsedSource::operator=(ParsedSource&& other) noexcept = default;
ParsedSource::~ParsedSource() = default;

std::vector<ParsedSource::Declared> ParsedSource::kernels() const {
  std::vector<Declared> found;
  for (const text::Function& kernel : state_->module.tree().kernels) {
    if (kernel.at.file == state_->module.root())
      found.push_back({std::string(state_->sources.spelling(kernel.name)), !kernel.generics.empty()});
  }
  return found;
}

Program ParsedSource::program(const std::string& kernel) {
  const DefaultFloatMode float_mode;  // Literals and constants must not depend on the caller's rounding.
  auto& [sources, module, has_checked_names] = *state_;
  const auto [chosen, generics] = module.choose_kernel(kernel);
  Program program = text::Expander(sources, module, text::Origin::User).expand(chosen, generics);
  if (!has_checked_names) text::check_names(sources, module);
  has_checked_names = true;
  return program;
}

}  // namespace lockstep
