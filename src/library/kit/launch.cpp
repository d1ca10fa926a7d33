#include <lockstep/kit.h>

#include <algorithm>

#include "ir/signature.h"
#include "runtime/binder.h"

namespace lockstep::kit {
namespace {

/// Whether arguments without names would go to the first `count` parameters. The runtime takes them so if
/// those are all the parameters, all but the `scratch` buffers, or just the inputs.
bool fills_by_position(std::span<const Symbol> parameters, std::size_t count) {
  const auto divides_them = [&](const auto& is_given) {
    return std::ranges::none_of(parameters.subspan(count), is_given) &&
           std::ranges::all_of(parameters.first(count), is_given);
  };
  return count == parameters.size() ||
         divides_them([](const Symbol& parameter) { return parameter.kind != SymbolKind::Scratch; }) ||
         divides_them([](const Symbol& parameter) { return parameter.is_input(); });
}

}  // namespace

bool Launch::Path::is_spelled(std::string_view dotted) const {
  const Path* path = this;
  for (; path->outer != nullptr; path = path->outer) {
    if (!dotted.ends_with(path->name)) return false;
    dotted.remove_suffix(path->name.size());
    if (!dotted.ends_with('.')) return false;
    dotted.remove_suffix(1);
  }
  return dotted == path->name;
}

std::string Launch::Path::spelling() const {
  return outer == nullptr ? std::string(name) : outer->spelling().append(".").append(name);
}

Launch::Launch(const Kernel& kernel, std::initializer_list<Named> arguments)
    : kernel_(kernel), parameters_(visible_parameters(kernel.program())) {
  arguments_.reserve(parameters_.size() + 1);
  for (const Named& argument : arguments) argument.add_(*this, argument.path_, argument.value_);
}

// The runtime searches the parameters for each name, so an argument that is in its place gets none. Any other
// takes the kernel's own copy of its name, which outlasts the launch.
void Launch::name_argument(const Path& path, Argument& latest) {
  if (&latest == &arguments_[in_order_] && in_order_ < parameters_.size() && latest.name().empty() &&
      path.is_spelled(parameters_[in_order_].name)) {
    ++in_order_;
    return;
  }
  runtime::Binder binder(kernel_.program(), runtime::Binder::Reach::All);
  latest = named(parameters_[binder.by_name(path.spelling())].name, latest);
}

Launch&& Launch::on(std::optional<Grid> grid) && {
  grid_ = grid;
  return std::move(*this);
}

std::vector<Argument> Launch::arguments() && {
  if (in_order_ != arguments_.size() || !fills_by_position(parameters_, in_order_)) {
    for (std::size_t i = 0; i < in_order_; ++i) arguments_[i] = named(parameters_[i].name, arguments_[i]);
  }
  if (grid_) arguments_.emplace_back(*grid_);
  return std::move(arguments_);
}

}  // namespace lockstep::kit
