// The commands that a GPU finishes with no help from the host, as calls of the driver. These need the context
// current.
#pragma once

#include "backends/cuda/module.h"

namespace lockstep::cuda {

inline Address address_of(const backend::Range& range) { return range.memory->address() + range.offset; }

inline const Module& module_of(const backend::Launch& launch) {
  return static_cast<const Module&>(*launch.executable);
}

/// Calls `visit` with each range of the device's memory that the command names.
template <class Visit>
void for_each_range(const backend::Command& command, const Visit& visit) {
  if (const auto* fill = std::get_if<backend::Fill>(&command)) visit(fill->to);
  if (const auto* upload = std::get_if<backend::Upload>(&command)) visit(upload->to);
  if (const auto* read = std::get_if<backend::Read>(&command)) visit(read->from);
  if (const auto* copy = std::get_if<backend::Copy>(&command)) {
    visit(copy->to);
    visit(copy->from);
  }
  if (const auto* launch = std::get_if<backend::Launch>(&command)) {
    for (const backend::Binding& binding : launch->bindings) visit(binding.range);
  }
}

/// What a launch is given apart from its arguments.
struct LaunchMemory {
  Address nowhere = 0;  ///< What an empty buffer points to.
  Address log = 0;      ///< If not 0, zeroed words that take the place of the launch's log.
  ControlArguments control{};
};

void issue(const backend::Fill& fill, StreamHandle stream);
void issue(const backend::Copy& copy, StreamHandle stream);
void issue(const backend::Launch& launch, StreamHandle stream, const LaunchMemory& memory);

}  // namespace lockstep::cuda
