// What a caller passes to a kernel.
#pragma once

#include <lockstep/buffer.h>

#include <variant>

namespace lockstep {

/// A scalar whose type is known at run time.
struct Scalar {
  Type type = Type::U32;
  u64 bits = 0;  ///< Zero-extended.
};

/// The workgroups of a launch, in place of the kernel's `threads(...)`. It may stand anywhere among the
/// arguments.
struct Grid {
  u32 x = 1;
  u32 y = 1;
  u32 z = 1;
};

/// How the flat elements of an argument or a result form an array of up to four axes.
struct ArrayShape {
  static constexpr u32 max_axes = 4;

  u8 axes = 0;               ///< 0 if no shape is given.
  bool has_strides = false;  ///< Without them the elements lie in C order.
  std::array<u32, max_axes> extents{};
  std::array<u32, max_axes> strides{};  ///< In elements of the array, such as vectors or records.

  friend bool operator==(const ArrayShape&, const ArrayShape&) = default;
};

/// One argument. It refers to its name, array or buffer, which must outlast the call that takes it.
///
/// Arguments without a name go, in order, to the parameters that were not named: to the inputs (`in`, `inout`
/// and scalars), or to the inputs and `out` buffers, or to all, whichever of these their number fits.
class Argument {
 public:
  using Value = std::variant<Scalar, HostSpan, WritableHostSpan, const AnyBuffer*, Grid>;

  /// An integer suits any integer parameter that holds its value. Other types must match.
  Argument(Scalar scalar) : value_(scalar) {}
  template <class T>
    requires(is_value(type_of<T>))
  Argument(T scalar) : value_(Scalar{type_of<T>, pack_scalar(scalar)}) {}

  /// The kernel leaves these as they are. For an `inout` parameter it works on a copy, which it returns.
  Argument(HostSpan elements) : value_(elements) {}
  template <HostArray Array>
  Argument(const Array& elements) : value_(HostSpan(elements)) {}

  /// See `into`.
  Argument(WritableHostSpan storage) : value_(storage) {}
  Argument(const AnyBuffer& buffer) : value_(&buffer) {}
  Argument(Grid grid) : value_(grid) {}

  /// Empty for an argument that goes by position.
  std::string_view name() const { return name_; }
  const Value& value() const { return value_; }
  const ArrayShape& shape() const { return shape_; }

 private:
  friend Argument named(std::string_view name, Argument argument);
  friend Argument shaped(Argument argument, const ArrayShape& shape);

  std::string_view name_;
  Value value_;
  ArrayShape shape_;
};

/// An argument for the parameter of this name.
inline Argument named(std::string_view name, Argument argument) {
  argument.name_ = name;
  return argument;
}

/// An argument for a parameter that has several axes, as in `shaped(pixels, {height, width})`. Only a
/// `strided` parameter takes strides other than those of C order.
Argument shaped(Argument argument, std::initializer_list<u64> extents,
                std::initializer_list<u64> strides = {});
inline Argument shaped(Argument argument, const ArrayShape& shape) {
  argument.shape_ = shape;
  return argument;
}

/// The caller's own storage, of exactly the right length, for an `out` or `inout` parameter.
inline Argument into(WritableHostSpan storage) { return storage; }

template <class... Types>
concept Arguments = (std::is_convertible_v<const Types&, Argument> && ...);

}  // namespace lockstep
