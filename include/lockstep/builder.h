// Kernels written in C++, with their types checked by the C++ compiler. docs/builder.md is the manual.
#pragma once

#include <lockstep/builder_arrays.h>
#include <lockstep/builder_ops.h>
#include <lockstep/program.h>

namespace lockstep {

/// The arms of an `if_` so far. `else_if` and `else_` must follow in the same expression.
class Branches {
 public:
  Branches(const Branches&) = delete;

  template <class Body>
  Branches else_if(const Operand<bool>& condition, Body&& body) && {
    return add_arm(&condition, detail::Body([&] { body(); }));
  }

  template <class Body>
  void else_(Body&& body) && {
    add_arm(nullptr, detail::Body([&] { body(); }));
  }

 private:
  friend class Builder;
  explicit Branches(detail::Handle end) : end_(std::move(end)) {}
  Branches add_arm(const detail::Term* condition, detail::Body body);

  detail::Handle end_;
};

/// Records one kernel. Each call adds to it at once; one thread at a time may use a builder and its handles.
class Builder {
 public:
  using Site = detail::Site;

  explicit Builder(std::string name, Site site = {});
  Builder(Builder&&) noexcept = default;
  Builder& operator=(Builder&&) noexcept = default;

  /// The validated program. The builder and its handles are then spent.
  Program finish(Site site = {});

  // Parameters, in the order of these calls. A size is computed from constants, scalars and `len()` of
  // inputs.

  template <Element E>
  Array<E, Access::ReadOnly> in(std::string_view name, Site site = {}) {
    return Array<E, Access::ReadOnly>(add_buffer(name, SymbolKind::In, type_of<E>, detail::Term(site)));
  }
  template <Element E>
  Array<E> inout(std::string_view name, Site site = {}) {
    return Array<E>(add_buffer(name, SymbolKind::InOut, type_of<E>, detail::Term(site)));
  }
  template <Element E>
  Array<E> out(std::string_view name, const Operand<u32>& size) {
    return Array<E>(add_buffer(name, SymbolKind::Out, type_of<E>, size));
  }
  /// An `out` buffer that starts empty, for `append`.
  template <Element E>
  Array<E> list(std::string_view name, Site site = {}) {
    return out<E>(name, Operand<u32>(0, site));
  }
  template <Element E>
  Array<E> scratch(std::string_view name, const Operand<u32>& size) {
    return Array<E>(add_buffer(name, SymbolKind::Scratch, type_of<E>, size));
  }
  template <Element E, u32 axes>
  ShapedArray<E, axes, Access::ReadOnly> in(std::string_view name, Strides strides = {}, Site site = {}) {
    return ShapedArray<E, axes, Access::ReadOnly>(
        add_shaped_buffer(name, SymbolKind::In, {type_of<E>}, axes, strides, {}, site));
  }
  template <Element E, u32 axes>
  ShapedArray<E, axes> inout(std::string_view name, Strides strides = {}, Site site = {}) {
    return ShapedArray<E, axes>(
        add_shaped_buffer(name, SymbolKind::InOut, {type_of<E>}, axes, strides, {}, site));
  }
  template <Element E, u32 axes>
  ShapedArray<E, axes> out(std::string_view name, const std::array<Expr<u32>, axes>& extents,
                           Site site = {}) {
    return ShapedArray<E, axes>(
        add_shaped_buffer(name, SymbolKind::Out, {type_of<E>}, axes, {}, extents, site));
  }
  template <Element E, u32 axes>
  ShapedArray<E, axes> scratch(std::string_view name, const std::array<Expr<u32>, axes>& extents,
                               Site site = {}) {
    return ShapedArray<E, axes>(
        add_shaped_buffer(name, SymbolKind::Scratch, {type_of<E>}, axes, {}, extents, site));
  }
  template <ValueType T>
  Expr<T> scalar(std::string_view name, Site site = {}) {
    return Expr<T>(add_scalar(name, type_of<T>, site));
  }

  // The same for `bool` elements, vectors, matrices and records. These need <lockstep/builder_records.h>.

  template <detail::Composite T, u32 axes = 1>
  CompositeArray<T, axes, Access::ReadOnly> in(std::string_view name, Strides strides = {}, Site site = {}) {
    return CompositeArray<T, axes, Access::ReadOnly>(
        add_shaped_buffer(name, SymbolKind::In, detail::Parts<T>::form(), axes, strides, {}, site));
  }
  template <detail::Composite T, u32 axes = 1>
  CompositeArray<T, axes> inout(std::string_view name, Strides strides = {}, Site site = {}) {
    return CompositeArray<T, axes>(
        add_shaped_buffer(name, SymbolKind::InOut, detail::Parts<T>::form(), axes, strides, {}, site));
  }
  template <detail::Composite T, u32 axes>
  CompositeArray<T, axes> out(std::string_view name, const std::array<Expr<u32>, axes>& extents,
                              Site site = {}) {
    return CompositeArray<T, axes>(
        add_shaped_buffer(name, SymbolKind::Out, detail::Parts<T>::form(), axes, {}, extents, site));
  }
  template <detail::Composite T>
  CompositeArray<T> out(std::string_view name, const Operand<u32>& size) {
    return out<T, 1>(name, {as_expr(size)}, size.location);
  }
  template <detail::Composite T, u32 axes>
  CompositeArray<T, axes> scratch(std::string_view name, const std::array<Expr<u32>, axes>& extents,
                                  Site site = {}) {
    return CompositeArray<T, axes>(
        add_shaped_buffer(name, SymbolKind::Scratch, detail::Parts<T>::form(), axes, {}, extents, site));
  }
  template <detail::Composite T>
  CompositeArray<T> scratch(std::string_view name, const Operand<u32>& size) {
    return scratch<T, 1>(name, {as_expr(size)}, size.location);
  }
  /// A vector, a matrix or a record. Each scalar and buffer in it is a parameter, such as `graph.offsets`.
  template <detail::Composite T>
  T parameter(const std::string& name, Site site = {}) {
    return detail::Parts<T>::declare(*this, name, site);
  }

  // The launch. By default a workgroup has 256 invocations, and a launch as many as its longest result.

  void workgroup(u32 x, u32 y = 1, u32 z = 1, Site site = {});
  void threads(const Operand<u32>& x) { set_threads({&x}); }
  void threads(const Operand<u32>& x, const Operand<u32>& y) { set_threads({&x, &y}); }
  void threads(const Operand<u32>& x, const Operand<u32>& y, const Operand<u32>& z) {
    set_threads({&x, &y, &z});
  }
  /// As many invocations as the device runs at once.
  void threads_resident(Site site = {});

  /// In place of `threads`: what follows runs once for each index below these bounds, and is `checked`.
  Expr<u32> over(const Operand<u32>& n) {
    enter_index_space({&n});
    return gid_x(n.location);
  }
  std::array<Expr<u32>, 2> over(const Operand<u32>& n, const Operand<u32>& m) {
    enter_index_space({&n, &m});
    return {gid_y(n.location), gid_x(n.location)};
  }
  std::array<Expr<u32>, 3> over(const Operand<u32>& n, const Operand<u32>& m, const Operand<u32>& l) {
    enter_index_space({&n, &m, &l});
    return {gid_z(n.location), gid_y(n.location), gid_x(n.location)};
  }
  /// In what follows, an index that is out of bounds fails the launch.
  void checked(Site site = {});

  // Declarations.

  /// A C++ number as a value: `constant(1u)`, or `constant<u64>(1)`.
  template <class T = void, class Literal,
            class Value = std::conditional_t<std::is_void_v<T>, detail::NaturalType<Literal>, T>>
    requires detail::LiteralOf<Literal, Value>
  Expr<Value> constant(Literal literal, Site site = {}) {
    return Expr<Value>(add_constant(Operand<Value>(literal, site)));
  }

  /// A variable, until the end of the block: `var<u32>(0)`, `var(0.0f)` or `var(x + 1)`.
  template <ValueType T>
  Var<T> var(const std::type_identity_t<Operand<T>>& value) {
    return Var<T>(add_variable(value));
  }
  template <int&... deduced, class Source, class T = typename std::remove_cvref_t<Source>::Value>
    requires std::is_constructible_v<Operand<T>, Source>
  Var<T> var(Source&& value, Site site = {}) {
    return Var<T>(add_variable(Operand<T>(std::forward<Source>(value), site)));
  }
  template <int&... deduced, class Literal, class T = detail::NaturalType<Literal>>
    requires std::is_arithmetic_v<Literal>
  Var<T> var(Literal literal, Site site = {}) {
    return Var<T>(add_variable(Operand<T>(literal, site)));
  }

  /// An array of each invocation, zeroed here, until the end of the block.
  template <Element E>
  Array<E, Access::Local> local(std::string_view name, u32 length, Site site = {}) {
    return Array<E, Access::Local>(add_array(name, SymbolKind::Local, type_of<E>, length, site));
  }
  /// An array of each workgroup, which starts as zeros.
  template <Element E>
  Array<E> shared(std::string_view name, u32 length, Site site = {}) {
    return Array<E>(add_array(name, SymbolKind::Shared, type_of<E>, length, site));
  }
  template <Element E, u32 axes>
  ShapedArray<E, axes, Access::Local> local(std::string_view name, const std::array<u32, axes>& extents,
                                            Site site = {}) {
    return ShapedArray<E, axes, Access::Local>(
        add_shaped_array(name, SymbolKind::Local, type_of<E>, extents, site));
  }
  template <Element E, u32 axes>
  ShapedArray<E, axes> shared(std::string_view name, const std::array<u32, axes>& extents, Site site = {}) {
    return ShapedArray<E, axes>(add_shaped_array(name, SymbolKind::Shared, type_of<E>, extents, site));
  }
  /// A constant array. The elements are copied.
  template <Element E>
  Array<E, Access::ReadOnly> table(std::string_view name, std::span<const E> elements, Site site = {}) {
    return Array<E, Access::ReadOnly>(add_table(name, type_of<E>, std::as_bytes(elements), site));
  }
  template <Element E>
  Array<E, Access::ReadOnly> table(std::string_view name, std::initializer_list<E> elements, Site site = {}) {
    return table<E>(name, std::span(elements.begin(), elements.size()), site);
  }

  // Ids.

  Expr<u32> gid_x(Site site = {}) { return id(Op::GlobalId, 0, site); }
  Expr<u32> gid_y(Site site = {}) { return id(Op::GlobalId, 1, site); }
  Expr<u32> gid_z(Site site = {}) { return id(Op::GlobalId, 2, site); }
  Expr<u32> lid_x(Site site = {}) { return id(Op::LocalId, 0, site); }
  Expr<u32> lid_y(Site site = {}) { return id(Op::LocalId, 1, site); }
  Expr<u32> lid_z(Site site = {}) { return id(Op::LocalId, 2, site); }
  Expr<u32> wid_x(Site site = {}) { return id(Op::GroupId, 0, site); }
  Expr<u32> wid_y(Site site = {}) { return id(Op::GroupId, 1, site); }
  Expr<u32> wid_z(Site site = {}) { return id(Op::GroupId, 2, site); }
  Expr<u32> groups_x(Site site = {}) { return id(Op::GroupCount, 0, site); }
  Expr<u32> groups_y(Site site = {}) { return id(Op::GroupCount, 1, site); }
  Expr<u32> groups_z(Site site = {}) { return id(Op::GroupCount, 2, site); }
  Expr<u32> lane(Site site = {}) { return id(Op::Lane, 0, site); }

  // Statements. A body is a C++ callable, which is called once, at once, to record a block.

  template <class Body>
  Branches if_(const Operand<bool>& condition, Body&& body) {
    return add_if(condition, detail::Body([&] { body(); }));
  }

  /// Calls `body(i)` for `i` from `from` up to, but without, `to`. The bounds are `u32` unless `T` says
  /// otherwise.
  template <ValueType T = u32, class Body>
    requires detail::Integer<T>
  void for_(const std::type_identity_t<Operand<T>>& from, const std::type_identity_t<Operand<T>>& to,
            Body&& body) {
    const detail::Handle counter = start_for(from, to);
    fill_block(detail::Body([&] { body(Expr<T>(detail::Handle(counter))); }));
  }

  /// As above, in steps of `step`, which may be negative. The counter never wraps.
  template <ValueType T = u32, class Body>
    requires detail::Integer<T>
  void for_(const std::type_identity_t<Operand<T>>& from, const std::type_identity_t<Operand<T>>& to,
            const std::type_identity_t<Operand<T>>& step, Body&& body) {
    detail::Handle counter;
    add_stepped_loop(from, to, step, counter, detail::Body([&] { body(Expr<T>(detail::Handle(counter))); }));
  }

  /// `condition` is a callable too, as its loads run before every pass.
  template <class Condition, class Body>
    requires std::is_constructible_v<Operand<bool>, std::invoke_result_t<Condition>>
  void while_(Condition&& condition, Body&& body, Site site = {}) {
    loop(
        [&] {
          break_unless(Operand<bool>(condition(), site.location));
          body();
        },
        site);
  }

  /// Repeats until a `break_` or `return_`.
  template <class Body>
  void loop(Body&& body, Site site = {}) {
    statement(Op::Loop, site);
    fill_block(detail::Body([&] { body(); }));
  }

  void break_(Site site = {}) { statement(Op::Break, site); }
  void continue_(Site site = {}) { statement(Op::Continue, site); }
  /// Ends the invocation.
  void return_(Site site = {}) { statement(Op::Return, site); }
  /// Ends the invocation and fails the launch, with this text and the position of this call.
  void trap(std::string_view text, Site site = {});
  /// Unless the condition holds, ends the invocation and fails the launch. Each `{}` takes one of the values.
  void assert_(const Operand<bool>& condition, std::string_view format = {},
               std::initializer_list<detail::Shown> values = {});
  void print(std::string_view format, std::initializer_list<detail::Shown> values = {}, Site site = {});
  void barrier(Site site = {}) { statement(Op::Barrier, site); }
  void grid_barrier(Site site = {}) { statement(Op::GridBarrier, site); }
  void subgroup_barrier(Site site = {}) { statement(Op::SubgroupBarrier, site); }

 private:
  detail::Handle add_buffer(std::string_view name, SymbolKind kind, Type type, const detail::Term& size);
  detail::Handle add_shaped_buffer(std::string_view name, SymbolKind kind, const detail::ElementForm& element,
                                   u32 axes, Strides strides, std::span<const Expr<u32>> extents,
                                   const Site& site);
  detail::Handle add_shaped_array(std::string_view name, SymbolKind kind, Type type,
                                  std::span<const u32> extents, const Site& site);
  Expr<u32> as_expr(const detail::Term& size);
  void enter_index_space(detail::Terms bounds);
  detail::Handle add_scalar(std::string_view name, Type type, const Site& site);
  detail::Handle add_array(std::string_view name, SymbolKind kind, Type type, u32 length, const Site& site);
  detail::Handle add_table(std::string_view name, Type type, std::span<const std::byte> contents,
                           const Site& site);
  detail::Handle add_constant(const detail::Term& literal);
  detail::Location add_variable(const detail::Term& value);
  void set_threads(detail::Terms axes);
  Expr<u32> id(Op op, u32 axis, const Site& site);
  void statement(Op op, const Site& site);
  Branches add_if(const detail::Term& condition, detail::Body body);
  detail::Handle start_for(const detail::Term& from, const detail::Term& to);
  /// Sets `counter` before it calls `body`.
  void add_stepped_loop(const detail::Term& from, const detail::Term& to, const detail::Term& step,
                        detail::Handle& counter, detail::Body body);
  void break_unless(const detail::Term& condition);
  void fill_block(detail::Body body);

  std::shared_ptr<detail::Draft> draft_;
};

}  // namespace lockstep
