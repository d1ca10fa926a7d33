#include <lockstep/kit.h>

#include <algorithm>

namespace lockstep::kit {
namespace {

/// Whether arguments without names would go to the first `count` parameters. The runtime takes them so if
/// those are all the parameters, or all but the `scratch` buffers.
bool fills_by_position(std::span<const Symbol> parameters, std::size_t count) {
  const auto is_scratch = [](const Symbol& parameter) { return parameter.kind == SymbolKind::Scratch; };
  return count == parameters.size() || (std::ranges::none_of(parameters.first(count), is_scratch) &&
                                        std::ranges::all_of(parameters.subspan(count), is_scratch));
}

}  // namespace

Launch::Launch(const Kernel& kernel, std::initializer_list<Named> arguments)
    : kernel_(kernel), parameters_(kernel.program().parameters()) {
  arguments_.reserve(parameters_.size() + 1);
  std::move(*this).with(arguments);
}

// The runtime searches the parameters for each name, so an argument that is in its place loses its name here.
Launch&& Launch::with(std::span<const Named> arguments) && {
  std::size_t placed = 0;
  if (in_order_ == arguments_.size()) {
    const std::span<const Symbol> open = parameters_.subspan(in_order_);
    const std::size_t most = std::min(open.size(), arguments.size());
    while (placed < most && open[placed].name == arguments[placed].name &&
           arguments[placed].value.name().empty())
      ++placed;
  }
  in_order_ += placed;
  for (const Named& argument : arguments.first(placed)) arguments_.push_back(argument.value);
  for (const Named& argument : arguments.subspan(placed))
    arguments_.push_back(named(argument.name, argument.value));
  return std::move(*this);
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
