#include <lockstep/kit.h>

#include <cstring>

#include "ir/signature.h"
#include "runtime/binder.h"

namespace lockstep::kit {
namespace {

template <class Word>
bool have_same_ends(const char* text, std::string_view name) {
  const auto agree_at = [&](std::size_t at) { return std::memcmp(text + at, &name[at], sizeof(Word)) == 0; };
  return agree_at(0) && agree_at(name.size() - sizeof(Word));
}

/// Names are short, so two loads from each cost less than a call of `memcmp`.
bool starts_as(const char* text, std::string_view name) {
  const std::size_t size = name.size();
  if (size - 4 <= 4) return have_same_ends<u32>(text, name);
  if (size - 8 <= 8) return have_same_ends<u64>(text, name);
  if (size - 2 <= 2) return have_same_ends<u16>(text, name);
  return std::string_view(text, size) == name;
}

/// The kernel's own copy of a parameter's name, which outlasts the launch.
[[gnu::noinline]] std::string_view own_name(const Program& program, const auto& path) {
  runtime::Binder binder(program, runtime::Binder::Reach::All);
  return program.parameters()[binder.by_name(path.spelling())].name;
}

}  // namespace

[[gnu::always_inline]] inline bool Launch::Path::is_spelled(std::string_view dotted) const {
  std::size_t end = dotted.size();
  for (const Path* path = this;; path = path->outer) {
    if (end < path->name.size()) return false;
    end -= path->name.size();
    if (!starts_as(dotted.data() + end, path->name)) return false;
    if (path->outer == nullptr) return end == 0;
    if (end == 0 || dotted[end - 1] != '.') return false;
    --end;
  }
}

std::string Launch::Path::spelling() const {
  return outer == nullptr ? std::string(name) : outer->spelling().append(".").append(name);
}

Launch::Launch(const Kernel& kernel, std::initializer_list<Named> arguments)
    : kernel_(kernel), parameters_(visible_parameters(kernel.program())) {
  arguments_.reserve(parameters_.size() + 1);
  for (const Named& argument : arguments) argument.add_(*this, argument.path_, argument.value_);
}

// The runtime searches the parameters for each name, so an argument that is in its place gets none.
void Launch::name_argument(const Path& path, Argument& latest) {
  if (&latest == &arguments_[in_order_] && in_order_ < parameters_.size() && latest.name().empty() &&
      path.is_spelled(parameters_[in_order_].name)) {
    ++in_order_;
  } else {
    latest = named(own_name(kernel_.program(), path), latest);
  }
}

Launch&& Launch::on(std::optional<Grid> grid) && {
  grid_ = grid;
  return std::move(*this);
}

std::vector<Argument> Launch::arguments() && {
  if (in_order_ != arguments_.size() || !runtime::Binder::fills_in_order(parameters_, in_order_)) {
    for (std::size_t i = 0; i < in_order_; ++i) arguments_[i] = named(parameters_[i].name, arguments_[i]);
  }
  if (grid_) arguments_.emplace_back(*grid_);
  return std::move(arguments_);
}

}  // namespace lockstep::kit
