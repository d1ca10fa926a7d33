#include "runtime/checks.h"

#include <fmt/core.h>

#include <bit>

#include "runtime/codes.h"
#include "support/text.h"

namespace lockstep::runtime {

std::string Subject::text() const {
  return name.empty() ? std::string(role) : fmt::format("{} {}", role, in_quotes(name));
}

void require_type(const Subject& subject, Type expected, Type given) {
  if (expected == given) return;
  throw Error(
      codes::wrong_argument_type,
      fmt::format("{} has {} elements, not {}", subject.text(), name_of(expected), name_of(given)),
      fmt::format("convert the values to {} if that type holds them, or work on {} elements throughout.",
                  name_of(expected), name_of(given)));
}

void require_length(const Subject& subject, u64 expected, u64 given) {
  if (expected == given) return;
  throw Error(codes::wrong_buffer_length,
              fmt::format("{} has {} elements, not {}", subject.text(), expected, given),
              fmt::format("pass exactly {} elements; `slice` takes a part of a buffer.", expected));
}

u64 buffer_bytes(const Subject& subject, Type type, u64 length) {
  if (!is_element(type)) {
    throw Error(codes::wrong_argument_type,
                fmt::format("{} cannot hold {} elements", subject.text(), name_of(type)),
                "use a numeric type, such as u8 or u32.");
  }
  if (length > all_ones(Type::U32)) {
    throw Error(codes::wrong_buffer_length, fmt::format("{} would have {} elements", subject.text(), length),
                "keep each buffer below 2^32 elements: use wider elements, or several buffers.");
  }
  return length * size_of(type);
}

u64 length_of(const Subject& subject, Type type, std::span<const std::byte> bytes) {
  // A division would be a noticeable part of a small launch.
  u64 length = is_element(type) ? bytes.size() >> std::countr_zero(size_of(type)) : 0;
  if (length * size_of(type) != bytes.size()) length = element_count(bytes.size(), type);
  buffer_bytes(subject, type, length);
  if (length != 0 && (reinterpret_cast<u64>(bytes.data()) & (size_of(type) - 1)) != 0) {
    throw Error(
        codes::bad_slice,
        fmt::format("the memory for {} is not aligned for {} elements", subject.text(), name_of(type)),
        "copy the bytes into a vector of the element type, as `unpack` does.");
  }
  return length;
}

backend::Range range_on(const DeviceState& device, const Subject& subject, const AnyBuffer& buffer, Use use) {
  const Allocation* allocation = Access::allocation(buffer).get();
  if (allocation != nullptr && allocation->device.get() != &device) {
    throw Error(codes::foreign_handle,
                fmt::format("{} is given a buffer of another device (a separately opened {})", subject.text(),
                            in_quotes(allocation->device->backend->traits().name)),
                "allocate it on the same `Device`, or on a copy of that handle.");
  }
  if (allocation != nullptr && allocation->is_table && use == Use::Write) {
    throw Error(codes::read_only_buffer, fmt::format("{} is written, but is a cached table", subject.text()),
                "use `Device::upload` for a buffer that changes.");
  }
  return Access::range(buffer);
}

backend::Range range_for_transfer(const DeviceState& device, const AnyBuffer& buffer, Use use, Type host_type,
                                  std::span<const std::byte> host_bytes) {
  const Subject subject{use == Use::Write ? "the target of the upload" : "the source of the read"};
  require_type(subject, buffer.type(), host_type);
  require_length(subject, buffer.size(), element_count(host_bytes.size(), host_type));
  return range_on(device, subject, buffer, use);
}

u64 scalar_as(const Subject& subject, Type type, Scalar scalar) {
  const u64 bits = scalar.bits & all_ones(scalar.type);
  if (scalar.type == type) return bits;
  if (!is_integer(type) || !is_integer(scalar.type)) {
    throw Error(
        codes::wrong_argument_type,
        fmt::format("{} is {}, not {}", subject.text(), name_of(type), name_of(scalar.type)),
        type == Type::Bool
            ? "pass `true` or `false`."
            : fmt::format(
                  "pass `lockstep::{}(x)` if that type holds the value, or declare the parameter as {}.",
                  name_of(type), name_of(scalar.type)));
  }
  const auto number = [](Type of, u64 raw) {
    const u32 spare_bits = 64 - bit_width(of);
    return is_signed(of) ? __int128{static_cast<i64>(raw << spare_bits) >> spare_bits} : __int128{raw};
  };
  const __int128 value = number(scalar.type, bits);
  const u64 converted = static_cast<u64>(value) & all_ones(type);
  if (number(type, converted) == value) return converted;
  throw Error(codes::wrong_argument_type,
              fmt::format("{} is {}, which cannot hold {}", subject.text(), name_of(type), value),
              "pass a value in that type's range.");
}

Footprint::Footprint(std::span<const std::byte> host)
    : begin(reinterpret_cast<u64>(host.data())), end(begin + host.size()) {}

Footprint::Footprint(const DeviceState& device, const backend::Range& range) {
  if (range.bytes == 0) return;
  const bool has_address = device.address_space != nullptr;
  if (!device.shares_host_memory) space = has_address ? device.address_space : range.memory;
  begin = range.offset + (has_address ? range.memory->address() : 0);
  end = begin + range.bytes;
}

}  // namespace lockstep::runtime
