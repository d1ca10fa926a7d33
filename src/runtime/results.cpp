#include <fmt/core.h>

#include "runtime/checks.h"
#include "runtime/codes.h"
#include "runtime/host_vector.h"
#include "support/text.h"

namespace lockstep {
namespace {

void require_index(std::size_t index, std::size_t size) {
  if (index < size) return;
  throw Error(codes::no_such_result, fmt::format("there is no result {}: the run returned {}", index, size),
              "count from 0, and leave out what went `into` your storage or to a buffer.");
}

}  // namespace

const std::string& Results::name(std::size_t index) const {
  require_index(index, size());
  return kernel_->program.parameters()[entries_[index].parameter].name;
}

HostSpan Results::operator[](std::size_t index) const {
  require_index(index, size());
  const Type type = kernel_->program.parameters()[entries_[index].parameter].type;
  return {type, runtime::bytes_of_vector(type, entries_[index].vector.get())};
}

const AnyBuffer& Results::list(std::string_view name) const {
  for (const auto& [parameter, buffer] : lists_) {
    if (kernel_->program.parameters()[parameter].name == name) return buffer;
  }
  throw Error(codes::no_such_result, fmt::format("the run returned no resident list {}", in_quotes(name)),
              "pass a buffer, which may be empty, for a parameter that the kernel appends to; or take the "
              "list on the host with `get`.");
}

ArrayShape Results::shape(std::string_view name) const { return entries_[find(name)].shape; }

const std::string& Results::device_name() const {
  if (kernel_) return kernel_->device->backend->traits().name;
  throw Error(codes::no_such_result, "these results were moved away", "ask the object that they went to.");
}

std::size_t Results::find(std::string_view name) const {
  for (std::size_t i = 0; i < size(); ++i) {
    if (this->name(i) == name) return i;
  }
  std::string names;
  for (std::size_t i = 0; i < size(); ++i) names += (i == 0 ? "" : ", ") + in_quotes(this->name(i));
  throw Error(codes::no_such_result,
              fmt::format("there is no result {}: the run returned {}", in_quotes(name),
                          names.empty() ? "none" : names),
              "name an `out` or `inout` parameter that did not go `into` your storage or to a buffer.");
}

void* Results::vector_of(std::string_view name, Type type) const {
  const Entry& entry = entries_[find(name)];
  runtime::require_type({"the result", name}, kernel_->program.parameters()[entry.parameter].type, type);
  return entry.vector.get();
}

}  // namespace lockstep
