// Several steps on resident buffers, with one submission and one wait.
#pragma once

#include <lockstep/device.h>

namespace lockstep {

namespace runtime {
struct Recording;
struct Flight;
}  // namespace runtime

/// Commands that may still be running. Destroying it waits for them, and drops their error.
class [[nodiscard]] Submission {
 public:
  Submission(Submission&& other) noexcept;
  Submission& operator=(Submission&& other) noexcept;
  ~Submission();

  bool is_done() const;
  /// Throws what `CommandList::submit` would have thrown. Later calls do nothing.
  void wait();

 private:
  friend class CommandList;
  explicit Submission(std::unique_ptr<runtime::Flight> flight);

  std::unique_ptr<runtime::Flight> flight_;
};

/// Commands run in order, and each sees what the earlier ones wrote. Each is checked when it is added, and
/// one that is refused leaves the list as it was. The list keeps its kernels and buffers alive, and may be
/// submitted any number of times. One thread at a time may use it.
class CommandList {
 public:
  explicit CommandList(const Device& device);
  CommandList(CommandList&& other) noexcept;
  CommandList& operator=(CommandList&& other) noexcept;
  ~CommandList();

  const Device& device() const { return device_; }

  /// Sets every element.
  CommandList& fill(const AnyBuffer& to, Scalar element);
  template <Element T>
  CommandList& fill(const Buffer<T>& to, std::type_identity_t<T> element) {
    return fill(to, Scalar{type_of<T>, pack_scalar(element)});
  }

  /// Reads the host's elements at each submission, so they must still exist then; the list holds on to
  /// `owner`.
  CommandList& upload(const AnyBuffer& to, HostSpan from, std::shared_ptr<const void> owner = nullptr);
  /// The list keeps a temporary that owns its elements, such as a vector or an array.
  template <HostArray Array>
    requires(!std::is_reference_v<Array> && !std::ranges::borrowed_range<Array>)
  CommandList& upload(const AnyBuffer& to, Array&& from) {
    const auto kept = std::make_shared<const Array>(std::forward<Array>(from));
    return upload(to, *kept, kept);
  }

  /// Takes scalars, resident buffers and a `Grid`. Every `out` buffer must be bound, with its exact length.
  /// The list provides `scratch` buffers that are not bound.
  CommandList& launch(const Kernel& kernel, std::span<const Argument> arguments);
  template <class... Types>
    requires Arguments<Types...>
  CommandList& launch(const Kernel& kernel, const Types&... arguments) {
    const std::array<Argument, sizeof...(Types)> list{Argument(arguments)...};
    return launch(kernel, std::span<const Argument>(list));
  }

  /// The buffers must have one type and one length, and must not overlap.
  CommandList& copy(const AnyBuffer& to, const AnyBuffer& from);

  /// Writes the host's elements at each submission, so they must still exist then. To read a range, pass a
  /// slice.
  CommandList& read(WritableHostSpan to, const AnyBuffer& from);

  std::size_t size() const;
  /// Drops the commands but keeps their room, so that recording the like again allocates nothing.
  void clear();

  /// Runs the commands and waits. After a trap the later commands are skipped.
  void submit();
  /// Starts them, after all that was started on the device before. The list may be changed or destroyed
  /// meanwhile. If a kernel is split at grid barriers that stand in a loop, this returns only once all have
  /// run.
  Submission start();

 private:
  runtime::Recording& writable();

  Device device_;
  std::shared_ptr<runtime::Recording> recording_;
};

}  // namespace lockstep
