// Programs in Vyre's binary format, versions 4 to 6. docs/vyre.md says how their rules carry over.
#pragma once

#include <lockstep/kernel.h>

namespace lockstep {

/// The bytes of a `.vir` file as a kernel in Lockstep's language. Throws `Error` if they are damaged, if
/// Vyre's validator refuses the program, or if it cannot be carried over. `file_name` is for messages.
std::string import_vyre(std::span<const std::byte> file, const std::string& file_name = {});
std::string import_vyre_file(const std::string& path);

/// What Vyre returns: its result buffers in the file's order, each cut to its output range.
class VyreResults {
 public:
  std::size_t size() const { return entries_.size(); }
  const std::string& name(std::size_t index) const;

  /// These last as long as the results.
  HostSpan operator[](std::size_t index) const;
  HostSpan operator[](std::string_view name) const;

  /// A copy of the bytes, as elements of any type.
  template <Element T>
  std::vector<T> get(std::string_view name) const {
    return unpack<T>((*this)[name].bytes);
  }

 private:
  friend class VyreProgram;
  explicit VyreResults(Results whole) : whole_(std::move(whole)) {}
  const std::pair<std::string, HostSpan>& entry(std::size_t index) const;

  Results whole_;
  std::vector<std::pair<std::string, HostSpan>> entries_;
};

/// An imported program, with the two rules of Vyre that the host keeps: an input has a least length, and an
/// input that is also a result may be returned in part. Copies are cheap.
class VyreProgram {
 public:
  /// Throws as `import_vyre` does.
  explicit VyreProgram(std::span<const std::byte> file, const std::string& file_name = {});

  /// An ordinary, valid program. Its positions are those of the text that `import_vyre` gives.
  const Program& program() const;

  /// Runs a kernel of `program()` as `Kernel::run` does, with `check_length` before and `returned` after.
  VyreResults run(const Kernel& kernel, std::span<const Argument> arguments) const;
  template <class... Types>
    requires Arguments<Types...>
  VyreResults run(const Kernel& kernel, const Types&... arguments) const {
    const std::array<Argument, sizeof...(Types)> list{Argument(arguments)...};
    return run(kernel, std::span<const Argument>(list));
  }

  /// Throws `Error` if this many elements are fewer than the file declares for the input.
  void check_length(std::string_view name, u64 length) const;

  /// The part of a kernel's result that Vyre returns, if any. A range that splits elements gives `u8`.
  std::optional<HostSpan> returned(std::string_view result, HostSpan whole) const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

VyreProgram read_vyre(const std::string& path);

}  // namespace lockstep
