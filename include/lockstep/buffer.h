// Arrays that stay on a device. `Device` makes them.
#pragma once

#include <lockstep/bytes.h>

namespace lockstep {

namespace runtime {
struct Access;
struct Allocation;
}  // namespace runtime

/// Elements in the host's memory, whose type is known at run time. It owns nothing.
template <class Byte>
struct BasicHostSpan {
  Type type = Type::U8;
  std::span<Byte> bytes;

  BasicHostSpan() = default;
  /// The bytes must be aligned for the type.
  BasicHostSpan(Type element, std::span<Byte> elements) : type(element), bytes(elements) {}

  template <HostArray Array>
    requires(std::is_const_v<Byte>)
  BasicHostSpan(const Array& array)
      : type(type_of<ElementOf<Array>>), bytes(std::as_bytes(std::span(array))) {}

  /// Takes a container that is not const and not a temporary, or a span of elements that are not const.
  template <HostArray Array>
    requires(!std::is_const_v<Byte> && std::is_constructible_v<std::span<ElementOf<Array>>, Array>)
  BasicHostSpan(Array&& array)
      : type(type_of<ElementOf<Array>>),
        bytes(std::as_writable_bytes(std::span<ElementOf<Array>>(std::forward<Array>(array)))) {}
};
using HostSpan = BasicHostSpan<const std::byte>;
using WritableHostSpan = BasicHostSpan<std::byte>;

template <Element T>
class Buffer;

/// A handle to resident elements whose type is known at run time. Copies and slices share the memory, which
/// lasts as long as any of them, or any command list that uses one. Lengths and offsets count elements.
class AnyBuffer {
 public:
  /// An empty buffer, which belongs to no device.
  AnyBuffer() = default;

  Type type() const { return type_; }
  u64 size() const { return allocation_ ? length_ : 0; }
  u64 size_bytes() const { return size() * size_of(type_); }
  bool empty() const { return size() == 0; }

  AnyBuffer slice(u64 offset, u64 length) const;

  /// The same bytes as elements of another type. They must be aligned for it, with none left over.
  AnyBuffer reinterpret(Type type) const;
  template <Element T>
  Buffer<T> reinterpret() const {
    return Buffer<T>(reinterpret(type_of<T>));
  }

  /// These wait. The host's elements must be of the buffer's type and length.
  void write(HostSpan from) const;
  void read(WritableHostSpan to) const;
  /// The same, but unordered with the commands that are running, none of which may use this buffer. A device
  /// that can transfer and compute at once then does so.
  void write_concurrently(HostSpan from) const;
  void read_concurrently(WritableHostSpan to) const;

  /// The device's own address of the first element, for other libraries. 0 if it has no addresses.
  u64 address() const;

 protected:
  explicit AnyBuffer(Type type) : type_(type) {}
  void require_type(Type type) const;

 private:
  friend runtime::Access;

  std::shared_ptr<runtime::Allocation> allocation_;
  u64 offset_bytes_ = 0;
  u64 length_ = 0;
  Type type_ = Type::U8;
};

template <Element T>
class Buffer : public AnyBuffer {
 public:
  Buffer() : AnyBuffer(type_of<T>) {}
  /// Throws `Error` unless its elements are `T`.
  explicit Buffer(AnyBuffer buffer) : AnyBuffer(std::move(buffer)) { require_type(type_of<T>); }

  Buffer slice(u64 offset, u64 length) const { return Buffer(AnyBuffer::slice(offset, length)); }

  using AnyBuffer::read;
  std::vector<T> read() const {
    std::vector<T> elements(size());
    read(elements);
    return elements;
  }
};

}  // namespace lockstep
