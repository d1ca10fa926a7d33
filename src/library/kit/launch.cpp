#include <lockstep/kit.h>

#include <algorithm>

namespace lockstep::kit {
namespace {

/// Whether the arguments would reach the same parameters without their names: they are in the kernel's order,
/// and they are for all parameters, or for all but the `scratch` buffers.
bool binds_by_position(std::span<const Symbol> parameters, std::span<const Argument> arguments) {
  if (arguments.size() > parameters.size()) return false;
  const std::span<const Symbol> given = parameters.first(arguments.size());
  if (!std::ranges::equal(given, arguments, {}, &Symbol::name, &Argument::name)) return false;
  const auto is_scratch = [](const Symbol& parameter) { return parameter.kind == SymbolKind::Scratch; };
  return given.size() == parameters.size() ||
         (std::ranges::none_of(given, is_scratch) &&
          std::ranges::all_of(parameters.subspan(given.size()), is_scratch));
}

}  // namespace

Launch::Launch(const Kernel& kernel, std::initializer_list<Named> arguments) : kernel_(kernel) {
  arguments_.reserve(kernel.program().parameters().size() + 1);
  std::move(*this).with(arguments);
}

Launch&& Launch::with(std::span<const Named> arguments) && {
  for (const auto& [name, value] : arguments) arguments_.push_back(named(name, value));
  return std::move(*this);
}

Launch&& Launch::on(std::optional<Grid> grid) && {
  grid_ = grid;
  return std::move(*this);
}

std::vector<Argument> Launch::arguments() && {
  // The runtime would search the parameters once for each name.
  if (binds_by_position(kernel_.program().parameters(), arguments_)) {
    for (Argument& argument : arguments_) argument = named({}, argument);
  }
  if (grid_) arguments_.emplace_back(*grid_);
  return std::move(arguments_);
}

}  // namespace lockstep::kit
