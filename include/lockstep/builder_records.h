// Buffers of `bool`, vectors, matrices and records for the builder, and such values as parameters.
// docs/builder.md is the manual.
#pragma once

#include <lockstep/builder_vectors.h>

#include <stdexcept>
#include <tuple>

namespace lockstep {

/// A member of a C++ struct, with its name in the kernel's signature.
template <class Struct, class Member>
struct RecordField {
  using Value = Member;

  std::string_view name;
  Member Struct::* member;
};

template <class Struct, class Member>
constexpr RecordField<Struct, Member> field(std::string_view name, Member Struct::* member) {
  return {name, member};
}

/// An aggregate whose `static auto fields()` gives a tuple with a `field` for each member, in their order.
template <class T>
concept Record = std::is_aggregate_v<T> && requires { T::fields(); };

/// As the element of a buffer, a record with no gaps between its fields.
template <class T>
struct Packed {};

namespace detail {

/// One element of a buffer, from its scalar number `first_part` on.
struct StoredPlace {
  Handle buffer;
  std::vector<Handle> indices;
  std::vector<Handle> extents;
  Handle guard;  ///< Empty in a checked kernel.
  std::size_t first_part = 0;
  std::source_location location;
};

StoredPlace locate_stored(const Handle& buffer, Terms indices);
Handles read_stored(const StoredPlace& place, std::size_t parts);
void write_stored(const StoredPlace& place, const Handles& parts);

// `Parts<T>` takes a value apart into its scalars, builds one from them, and declares one as parameters.

template <ValueType T>
struct Parts<Expr<T>> {
  using Value = Expr<T>;

  static ElementForm form() { return {.scalar = type_of<T>}; }
  static void list(const Operand<T>& value, const Handle& sibling, Handles& parts) {
    parts.push_back(Recorder(value.location).value_of(value, sibling));
  }
  static Value build(const Handle* parts, const std::source_location& /*at*/) {
    return Value(Handle(*parts));
  }
  static Value declare(Builder& k, const std::string& name, const Site& site) {
    return k.scalar<T>(name, site);
  }
};

template <>
struct Parts<bool> : Parts<Expr<bool>> {};

template <ValueType T, std::size_t... extents>
struct Parts<Fixed<T, extents...>> {
  using Value = Fixed<T, extents...>;
  static constexpr std::size_t size = Value::size;

  static ElementForm form() { return {.scalar = type_of<T>, .axes = {static_cast<u32>(extents)...}}; }
  static void list(const Value& value, const Handle& /*sibling*/, Handles& parts) {
    parts.insert(parts.end(), value.handles().begin(), value.handles().end());
  }
  static Value build(const Handle* parts, const std::source_location& at) {
    return {Handles(parts, parts + size), at};
  }
  static Value declare(Builder& k, const std::string& name, const Site& site) {
    constexpr std::size_t columns = std::array{extents...}.back();
    Handles parts;
    for (std::size_t i = 0; i < size; ++i) {
      const std::string row = sizeof...(extents) == 2 ? "." + std::to_string(i / columns) : "";
      parts.push_back(
          Operand<T>(k.scalar<T>(name + row + "." + std::to_string(i % columns), site), site).value);
    }
    return {std::move(parts), site.location};
  }
};

template <class Field>
using PartsOfField = Parts<typename std::remove_cvref_t<Field>::Value>;

template <Record T>
struct Parts<T> {
  using Value = T;

  /// How many scalars come before the member.
  template <class Member>
  static std::size_t parts_before(Member T::* member) {
    std::size_t count = 0;
    bool is_past = false;
    for_each_field([&](const auto& field) {
      if constexpr (std::is_same_v<decltype(field.member), Member T::*>) is_past |= field.member == member;
      if (!is_past) count += PartsOfField<decltype(field)>::form().parts();
    });
    return count;
  }
  static ElementForm form() {
    ElementForm record;
    for_each_field([&](const auto& field) {
      record.fields.emplace_back(PartsOfField<decltype(field)>::form()).name = field.name;
    });
    return record;
  }
  static void list(const T& value, const Handle& sibling, Handles& parts) {
    for_each_field(
        [&](const auto& field) { PartsOfField<decltype(field)>::list(value.*field.member, sibling, parts); });
  }
  static T build(const Handle* parts, const std::source_location& at) {
    return from_fields([&](const auto& field) {
      return PartsOfField<decltype(field)>::build(parts + parts_before(field.member), at);
    });
  }
  static T declare(Builder& k, const std::string& name, const Site& site) {
    return from_fields([&](const auto& field) {
      return PartsOfField<decltype(field)>::declare(k, name + "." + std::string(field.name), site);
    });
  }

 private:
  template <class Visit>
  static void for_each_field(const Visit& visit) {
    std::apply([&](const auto&... fields) { (visit(fields), ...); }, T::fields());
  }
  template <class Make>
  static T from_fields(const Make& make) {
    return std::apply([&](const auto&... fields) { return T{make(fields)...}; }, T::fields());
  }
};

template <Record T>
struct Parts<Packed<T>> : Parts<T> {
  static ElementForm form() {
    ElementForm record = Parts<T>::form();
    record.is_packed = true;
    return record;
  }
};

/// A field that names a buffer is an `in` or an `inout` parameter.
template <class Buffer, Access access, class Element, u32... axes>
struct BufferParts {
  static Buffer declare(Builder& k, const std::string& name, const Site& site) {
    static_assert(access != Access::Local, "a local array cannot be a parameter");
    if constexpr (access == Access::ReadOnly) {
      return k.in<Element, axes...>(name, (static_cast<void>(axes), Strides::COrder)..., site);
    } else {
      return k.inout<Element, axes...>(name, (static_cast<void>(axes), Strides::COrder)..., site);
    }
  }
};

template <class E, Access access>
struct Parts<Array<E, access>> : BufferParts<Array<E, access>, access, E> {};
template <class E, u32 axes, Access access>
struct Parts<ShapedArray<E, axes, access>> : BufferParts<ShapedArray<E, axes, access>, access, E, axes> {};
template <class T, u32 axes, Access access>
struct Parts<CompositeArray<T, axes, access>>
    : BufferParts<CompositeArray<T, axes, access>, access, T, axes> {};

template <class Value>
struct StoredValue {
  using Type = Value;
};
template <ValueType T>
struct StoredValue<Expr<T>> {
  using Type = Operand<T>;
};

}  // namespace detail

/// An element of a `CompositeArray`, or a part of one. It can be used only in the expression that makes it.
template <class Value, Access access>
class Stored {
 public:
  explicit Stored(detail::StoredPlace place) : place_(std::move(place)) {}
  Stored(const Stored&) = delete;

  Value load() && {
    return Parts::build(detail::read_stored(place_, Parts::form().parts()).data(), place_.location);
  }

  // NOLINTNEXTLINE(misc-unconventional-assign-operator): it records a statement.
  void operator=(const typename detail::StoredValue<Value>::Type& value) &&
      requires(access != Access::ReadOnly) {
        detail::Handles parts;
        Parts::list(value, place_.indices[0], parts);
        detail::write_stored(place_, parts);
      }

      template <class Member, std::same_as<Value> Struct>
      Stored<Member, access> field(Member Struct::* member) && {
    place_.first_part += Parts::parts_before(member);
    return Stored<Member, access>(std::move(place_));
  }

  /// A scalar of a vector or a matrix, counted row by row. An index past the end throws `std::out_of_range`.
  auto element(std::size_t index) &&
    requires requires { Value::size; }
  {
    if (index >= Value::size) throw std::out_of_range("the vector or matrix has no such element");
    place_.first_part += index;
    return Stored<decltype(std::declval<Value>().element(0)), access>(std::move(place_));
  }

 private:
  using Parts = detail::Parts<Value>;

  detail::StoredPlace place_;
};

/// A buffer of `bool`, `Vec`, `Mat`, a record or a `Packed` one. Copies name the same elements.
template <class T, u32 axes, Access access>
class CompositeArray {
 public:
  using Index = detail::Index;
  using Place = Stored<typename detail::Parts<T>::Value, access>;

  explicit CompositeArray(detail::Handle handle) : handle_(std::move(handle)) {}

  /// A function that asks for less access takes an array that allows more.
  template <Access wider>
    requires(wider > access)
  CompositeArray(const CompositeArray<T, axes, wider>& other) : handle_(other.handle()) {}

  Place operator[](const Index& i) const
    requires(axes == 1)
  {
    return at({&i});
  }
  Place operator()(const Index& i, const Index& j) const
    requires(axes == 2)
  {
    return at({&i, &j});
  }
  Place operator()(const Index& i, const Index& j, const Index& k) const
    requires(axes == 3)
  {
    return at({&i, &j, &k});
  }
  Place operator()(const Index& i, const Index& j, const Index& k, const Index& l) const
    requires(axes == 4)
  {
    return at({&i, &j, &k, &l});
  }

  Expr<u32> len(u32 axis = 0, detail::Site site = {}) const {
    return Expr<u32>(detail::extent(handle_, axis, site));
  }

  const detail::Handle& handle() const { return handle_; }

 private:
  static_assert(axes >= 1 && axes <= 4, "an array has one to four axes");

  Place at(detail::Terms indices) const { return Place(detail::locate_stored(handle_, indices)); }

  detail::Handle handle_;
};

}  // namespace lockstep
