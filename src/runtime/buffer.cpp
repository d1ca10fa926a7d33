#include <fmt/core.h>

#include "runtime/checks.h"
#include "runtime/codes.h"
#include "runtime/side_transfers.h"

namespace lockstep {
namespace {

/// For a buffer of no device, which is empty.
void require_no_elements(const AnyBuffer& buffer, Type type, std::span<const std::byte> bytes) {
  runtime::require_type({"the buffer"}, buffer.type(), type);
  runtime::require_length({"the buffer"}, 0, element_count(bytes.size(), type));
}

runtime::SideTransfers* side_transfers_of(const AnyBuffer& buffer) {
  if (buffer.empty()) return nullptr;
  return dynamic_cast<runtime::SideTransfers*>(runtime::Access::allocation(buffer)->device->backend.get());
}

}  // namespace

AnyBuffer AnyBuffer::slice(u64 offset, u64 length) const {
  if (offset > size() || length > size() - offset) {
    throw Error(codes::bad_slice,
                fmt::format("a slice of {} elements from element {} reaches outside a buffer of {}", length,
                            offset, size()),
                "keep the offset plus the length within the buffer's size.");
  }
  AnyBuffer part = *this;
  part.offset_bytes_ += offset * size_of(type_);
  part.length_ = length;
  return part;
}

AnyBuffer AnyBuffer::reinterpret(Type type) const {
  AnyBuffer other = *this;
  other.type_ = type;
  other.length_ = element_count(size_bytes(), type);
  runtime::buffer_bytes({"the buffer"}, type, other.length_);
  if (!empty() && offset_bytes_ % size_of(type) != 0) {
    throw Error(codes::bad_slice, fmt::format("this buffer is not aligned for {} elements", name_of(type)),
                fmt::format("start the slice at a multiple of {} bytes.", size_of(type)));
  }
  return other;
}

void AnyBuffer::write(HostSpan from) const {
  if (!allocation_) return require_no_elements(*this, from.type, from.bytes);
  const runtime::DeviceState& device = *allocation_->device;
  const backend::Command upload =
      backend::Upload{runtime::range_for_transfer(device, *this, runtime::Use::Write, from.type, from.bytes),
                      from.bytes.data()};
  device.submit({&upload, 1});
}

void AnyBuffer::read(WritableHostSpan to) const {
  if (!allocation_) return require_no_elements(*this, to.type, to.bytes);
  const runtime::DeviceState& device = *allocation_->device;
  const backend::Command command = backend::Read{
      to.bytes.data(), runtime::range_for_transfer(device, *this, runtime::Use::Read, to.type, to.bytes)};
  device.submit({&command, 1});
}

void AnyBuffer::write_concurrently(HostSpan from) const {
  runtime::SideTransfers* const side = side_transfers_of(*this);
  if (side == nullptr) return write(from);
  const backend::Range range =
      runtime::range_for_transfer(*allocation_->device, *this, runtime::Use::Write, from.type, from.bytes);
  side->transfer(backend::Upload{range, from.bytes.data()});
}

void AnyBuffer::read_concurrently(WritableHostSpan to) const {
  runtime::SideTransfers* const side = side_transfers_of(*this);
  if (side == nullptr) return read(to);
  const backend::Range range =
      runtime::range_for_transfer(*allocation_->device, *this, runtime::Use::Read, to.type, to.bytes);
  side->transfer(backend::Read{to.bytes.data(), range});
}

u64 AnyBuffer::address() const {
  if (!allocation_ || allocation_->memory == nullptr || allocation_->device->address_space == nullptr)
    return 0;
  return allocation_->memory->address() + offset_bytes_;
}

void AnyBuffer::require_type(Type type) const { runtime::require_type({"the buffer"}, type_, type); }

}  // namespace lockstep
