#include "runtime/side_transfers.h"

#include "runtime/checks.h"
#include "runtime/state.h"

namespace lockstep::runtime {
namespace {

SideTransfers* side_of(const AnyBuffer& buffer) {
  if (buffer.empty()) return nullptr;
  return dynamic_cast<SideTransfers*>(Access::allocation(buffer)->device->backend.get());
}

}  // namespace

void write_beside(const AnyBuffer& to, HostSpan from) {
  SideTransfers* side = side_of(to);
  if (side == nullptr) return to.write(from);
  const DeviceState& device = *Access::allocation(to)->device;
  side->transfer(
      backend::Upload{range_for_transfer(device, to, Use::Write, from.type, from.bytes), from.bytes.data()});
}

void read_beside(WritableHostSpan to, const AnyBuffer& from) {
  SideTransfers* side = side_of(from);
  if (side == nullptr) return from.read(to);
  const DeviceState& device = *Access::allocation(from)->device;
  side->transfer(
      backend::Read{to.bytes.data(), range_for_transfer(device, from, Use::Read, to.type, to.bytes)});
}

}  // namespace lockstep::runtime
