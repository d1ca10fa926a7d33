// The builder's arrays with several axes, and the values that `print` and `assert_` show.
#pragma once

#include <lockstep/builder_values.h>

#include <string>

namespace lockstep {

/// How the elements of an input with several axes may lie.
enum class Strides : u8 { COrder, Any };

template <class T, u32 axes = 1, Access access = Access::ReadWrite>
class CompositeArray;

namespace detail {

/// The type of an element: a scalar or a record, or with `axes` a vector or a matrix of scalars.
struct ElementForm {
  /// How many scalars it has.
  std::size_t parts() const;

  Type scalar = Type::Void;
  std::vector<u32> axes{};
  std::vector<ElementForm> fields{};
  std::string name{};  ///< As a field.
  bool is_packed = false;
};

/// <lockstep/builder_records.h> defines it for each type that is more than a number.
template <class T>
struct Parts;

template <class T>
concept Composite = !Element<T>;

/// The position in the flat array, which is out of bounds unless each index is inside its own extent.
Term element_index(const Handle& array, Terms indices);
Handle extent(const Handle& array, u32 axis, const Site& site);

template <u32 axes>
concept SeveralAxes = axes >= 2 && axes <= 4;

/// An `Expr`, a `Var` or `a[i]`, of any type.
class Shown : public Term {
 public:
  template <class Source, class T = typename std::remove_cvref_t<Source>::Value>
    requires std::is_constructible_v<Operand<T>, Source>
  Shown(Source&& value, Site site = {}) : Term(Operand<T>(std::forward<Source>(value), site)) {}
};

}  // namespace detail

/// A buffer, or a shared or local array, with two to four axes. Copies name the same elements.
template <Element E, u32 axes, Access access = Access::ReadWrite>
  requires detail::SeveralAxes<axes>
class ShapedArray {
 public:
  using Index = detail::Index;

  explicit ShapedArray(detail::Handle handle) : handle_(std::move(handle)) {}

  /// A function that asks for less access takes an array that allows more.
  template <Access wider>
    requires(wider > access)
  ShapedArray(const ShapedArray<E, axes, wider>& other) : handle_(other.handle()) {}

  Place<E, access> operator()(const Index& i, const Index& j) const
    requires(axes == 2)
  {
    return {handle_, detail::element_index(handle_, {&i, &j})};
  }
  Place<E, access> operator()(const Index& i, const Index& j, const Index& k) const
    requires(axes == 3)
  {
    return {handle_, detail::element_index(handle_, {&i, &j, &k})};
  }
  Place<E, access> operator()(const Index& i, const Index& j, const Index& k, const Index& l) const
    requires(axes == 4)
  {
    return {handle_, detail::element_index(handle_, {&i, &j, &k, &l})};
  }

  Expr<u32> len(u32 axis, detail::Site site = {}) const {
    return Expr<u32>(detail::extent(handle_, axis, site));
  }

  const detail::Handle& handle() const { return handle_; }

 private:
  detail::Handle handle_;
};

}  // namespace lockstep
