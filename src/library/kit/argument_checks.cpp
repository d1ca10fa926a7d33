// The runtime's checks of arguments, in the terms of a library's caller.
#include <fmt/core.h>
#include <lockstep/kit.h>

#include "runtime/checks.h"
#include "runtime/codes.h"

namespace lockstep::kit {
namespace {

using runtime::Footprint;
using runtime::Use;

/// Throws if the buffer is another device's, or does not allow the use.
Footprint footprint_of(const Device& device, Role role, Use use) {
  const runtime::DeviceState& state = *runtime::Access::state(device);
  return {state, runtime::range_on(state, {role.name}, role.buffer, use)};
}

}  // namespace

void check_buffers(const Device& device, std::initializer_list<Role> read,
                   std::initializer_list<Role> written) {
  for (const std::initializer_list<Role>& roles : {read, written}) {
    for (const Role& role : roles) {
      const Footprint footprint = footprint_of(device, role, Use::Read);
      for (const Role& target : written) {
        if (&target == &role || !footprint.overlaps(footprint_of(device, target, Use::Write))) continue;
        throw Error(codes::bound_twice, fmt::format("{} overlaps {}", target.name, role.name),
                    "give the result memory of its own.");
      }
    }
  }
  for (const Role& target : written) footprint_of(device, target, Use::Write);
}

void require_type(Role role, Type type) { runtime::require_type({role.name}, type, role.buffer.type()); }
void require_length(Role role, u64 length) {
  runtime::require_length({role.name}, length, role.buffer.size());
}

bool is_same_memory(const Device& device, Role a, Role b) {
  const Footprint first = footprint_of(device, a, Use::Read);
  const Footprint second = footprint_of(device, b, Use::Read);
  return first.space == second.space && first.begin == second.begin && first.end == second.end;
}

Scalar convert(std::string_view name, Scalar scalar, Type type) {
  return {type, runtime::scalar_as({name}, type, scalar)};
}

}  // namespace lockstep::kit
