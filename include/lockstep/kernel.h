// A program that is ready to run on one device, and what a run returns.
#pragma once

#include <lockstep/argument.h>
#include <lockstep/program.h>

namespace lockstep {

namespace runtime {
struct KernelState;
}  // namespace runtime

class Device;

/// The `out` and `inout` buffers of one run, in the kernel's order, apart from those that went `into` the
/// caller's storage or to a resident buffer. A list that was given as a resident buffer comes from `list`.
class Results {
 public:
  Results(Results&&) = default;
  Results& operator=(Results&&) = default;

  std::size_t size() const { return entries_.size(); }
  const std::string& name(std::size_t index) const;

  /// These last as long as the results.
  HostSpan operator[](std::size_t index) const;
  HostSpan operator[](std::string_view name) const { return (*this)[find(name)]; }

  template <Element T>
  const std::vector<T>& get(std::string_view name) const& {
    return *static_cast<const std::vector<T>*>(vector_of(name, type_of<T>));
  }
  /// Hands the elements over without a copy.
  template <Element T>
  std::vector<T> get(std::string_view name) && {
    return std::move(*static_cast<std::vector<T>*>(vector_of(name, type_of<T>)));
  }

  /// The buffer that was passed for a list, with the appended elements behind it. It may share memory with
  /// that buffer, whose place it takes.
  const AnyBuffer& list(std::string_view name) const;
  template <Element T>
  Buffer<T> list(std::string_view name) const {
    return Buffer<T>(list(name));
  }

  /// The extents of a result. A flat buffer has one axis.
  ArrayShape shape(std::string_view name) const;

  /// The device that ran the kernel, which for `auto` depends on the arguments.
  const std::string& device_name() const;

 private:
  friend runtime::Access;

  struct Entry {
    u32 parameter;
    std::shared_ptr<void> vector;  ///< A `std::vector` of the parameter's elements.
    ArrayShape shape;
  };

  explicit Results(std::shared_ptr<const runtime::KernelState> kernel) : kernel_(std::move(kernel)) {}
  std::size_t find(std::string_view name) const;
  void* vector_of(std::string_view name, Type type) const;

  std::shared_ptr<const runtime::KernelState> kernel_;
  std::vector<Entry> entries_;
  std::vector<std::pair<u32, AnyBuffer>> lists_;  ///< With their parameters.
};

/// The sizes that a launch would have.
struct LaunchShape {
  std::vector<u64> lengths;  ///< Of each parameter, in elements. 0 for a scalar.
  Extent groups;
  /// Of each parameter. Empty if the kernel has only scalars and flat buffers of numbers.
  std::vector<ArrayShape> shapes{};
};

/// Copies are cheap, and any number of threads may run one kernel at once.
class Kernel {
 public:
  // No move, so that no handle is ever empty.
  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel&) = default;

  const Program& program() const;
  Device device() const;

  /// Launches the kernel and waits. Host arrays, scalars and resident buffers may be mixed.
  Results run(std::span<const Argument> arguments) const;
  template <class... Types>
    requires Arguments<Types...>
  Results run(const Types&... arguments) const {
    const std::array<Argument, sizeof...(Types)> list{Argument(arguments)...};
    return run(std::span<const Argument>(list));
  }

  /// Checks the arguments as `run` does, and runs nothing.
  LaunchShape shape(std::span<const Argument> arguments) const;
  template <class... Types>
    requires Arguments<Types...>
  LaunchShape shape(const Types&... arguments) const {
    const std::array<Argument, sizeof...(Types)> list{Argument(arguments)...};
    return shape(std::span<const Argument>(list));
  }

 private:
  friend runtime::Access;
  explicit Kernel(std::shared_ptr<const runtime::KernelState> state) : state_(std::move(state)) {}

  std::shared_ptr<const runtime::KernelState> state_;
};

}  // namespace lockstep
