// The host side of a library of kernels. Lockstep's own libraries are built on it, and docs/cpp.md has an
// example.
#pragma once

#include <lockstep/commands.h>
#include <lockstep/text.h>

#include <initializer_list>
#include <tuple>

namespace lockstep::kit {

/// The kinds of device that call for different schedules.
enum class DeviceClass : u8 { Reference, Cpu, Gpu, SoftwareGpu };

DeviceClass class_of(const Traits& traits);

/// How a library lays out its work: for the device that it has, or as a caller asks.
enum class Schedule : u8 { ForDevice, Cpu, Gpu };

/// Whether the schedule comes to that of a GPU on this device.
bool is_for_gpu(const Traits& traits, Schedule schedule = Schedule::ForDevice);

/// A generic argument of a kernel: a type, a number, a truth value or an enumerator.
struct Generic {
  enum class Kind : u8 { Type, Number, Truth };

  Generic(Type type) : kind(Kind::Type), value(static_cast<u32>(type)) {}
  Generic(u32 number) : kind(Kind::Number), value(number) {}
  template <std::same_as<bool> Bool>
  Generic(Bool truth) : kind(Kind::Truth), value(truth ? 1 : 0) {}
  template <class Enum>
    requires(std::is_enum_v<Enum> && sizeof(Enum) <= sizeof(u32))
  Generic(Enum enumerator) : Generic(static_cast<u32>(enumerator)) {}
  friend bool operator==(const Generic&, const Generic&) = default;

  Kind kind;
  u32 value;
};

/// Where a library's kernels come from.
struct Library {
  std::string folder;                    ///< Its files are named by their paths from here.
  std::vector<NamedConstant> constants;  ///< Every file sees these.
  /// If set, replaces the file system, as `ParseOptions::read_import` does.
  std::function<std::optional<std::string>(const std::string& path)> read_file;
  /// If set, gives the program to load in place of each one that was parsed.
  std::function<Program(const Program&)> transform;
};

/// A library's kernels on one device. Each file is parsed and each instance is loaded once, at its first use.
/// Any thread may use the set at any time.
class KernelSet {
 public:
  KernelSet(const Device& device, Library library);
  KernelSet(KernelSet&& other) noexcept;
  KernelSet& operator=(KernelSet&& other) noexcept;
  ~KernelSet();

  const Device& device() const { return device_; }

  /// The result lasts as long as the set.
  const Kernel& get(std::string_view file, std::string_view name,
                    std::initializer_list<Generic> generics = {});

 private:
  struct State;

  Device device_;
  std::unique_ptr<State> state_;
};

/// Makes a struct the host's counterpart of a kernel's record. It lists the members that the record has as
/// its fields, under the same names. They are buffers, scalars, enumerators or further records.
#define LOCKSTEP_FIELDS(...)                                    \
  static constexpr std::string_view field_names = #__VA_ARGS__; \
  auto fields() const { return std::tie(__VA_ARGS__); }

template <class T>
concept Record = requires { T::field_names; };

/// A launch whose arguments all go by name. In the kernel's own order they are bound without a search. It
/// refers to the kernel and the arguments, so build it and use it in one expression.
class [[nodiscard]] Launch {
  /// The name of a parameter, or of a field of the record `outer`.
  struct Path {
    std::string_view name;
    const Path* outer = nullptr;

    bool is_spelled(std::string_view dotted) const;
    std::string spelling() const;
  };

 public:
  /// Refers to an argument or a record, with the name of its parameter.
  class Named {
   public:
    template <class T>
      requires(Record<T> || std::is_enum_v<T> || Arguments<T>)
    Named(std::string_view name, const T& value) : path_{name}, value_(&value), add_(&add_erased<T>) {}

   private:
    friend Launch;

    Path path_;
    const void* value_;
    void (*add_)(Launch& launch, const Path& path, const void* value);
  };

  explicit Launch(const Kernel& kernel, std::initializer_list<Named> arguments = {});

  /// Sets the grid, if there is one.
  Launch&& on(std::optional<Grid> grid) &&;

  void record(CommandList& list) && { list.launch(kernel_, std::move(*this).arguments()); }
  Results run() && { return kernel_.run(std::move(*this).arguments()); }

  const Kernel& kernel() const { return kernel_; }
  /// The arguments as `Kernel::run` takes them.
  std::vector<Argument> arguments() &&;

 private:
  /// Splits a list such as "a, b".
  template <std::size_t count>
  static constexpr std::array<std::string_view, count> split_names(std::string_view list) {
    std::array<std::string_view, count> names;
    for (std::string_view& name : names) {
      list.remove_prefix(list.find_first_not_of(", "));
      name = list.substr(0, list.find_first_of(", "));
      list.remove_prefix(name.size());
    }
    return names;
  }

  template <class T>
  static void add_erased(Launch& launch, const Path& path, const void* value) {
    launch.add(path, *static_cast<const T*>(value));
  }

  template <class T>
  void add(const Path& path, const T& value) {
    if constexpr (Record<T>) {
      static constexpr auto names = split_names<std::tuple_size_v<decltype(value.fields())>>(T::field_names);
      const auto* name = names.data();
      std::apply([&](const auto&... field) { (add({*name++, &path}, field), ...); }, value.fields());
    } else if constexpr (std::is_enum_v<T>) {
      add(path, Generic(value).value);
    } else {
      name_argument(path, arguments_.emplace_back(value));
    }
  }
  void name_argument(const Path& path, Argument& latest);

  const Kernel& kernel_;
  std::span<const Symbol> parameters_;
  std::vector<Argument> arguments_;
  /// This many arguments are for the first parameters, and are kept without names.
  std::size_t in_order_ = 0;
  std::optional<Grid> grid_;
};

using Named = Launch::Named;

/// Device memory that is kept from call to call, in numbered slots. A slot grows to its largest request and
/// then allocates no more. One thread at a time may use the pool.
class ScratchPool {
 public:
  /// With `Spare`, a slot that grows takes an eighth more than it needs, which suits sizes that creep up.
  enum class Growth : u8 { Exact, Spare };

  explicit ScratchPool(const Device& device, Growth growth = Growth::Exact)
      : device_(device), growth_(growth) {}

  /// The start of a slot, which is a small number or an enumerator. Its contents are what its last user left,
  /// unless it had to grow.
  template <class Slot>
  AnyBuffer take(Slot slot, Type type, u64 length) {
    return take_numbered(static_cast<std::size_t>(slot), type, length);
  }
  template <Element T, class Slot>
  Buffer<T> take(Slot slot, u64 length) {
    return Buffer<T>(take(slot, type_of<T>, length));
  }

  u64 size_bytes() const;
  /// Buffers and command lists that still use a slot keep its memory.
  void release() { slots_.clear(); }

 private:
  AnyBuffer take_numbered(std::size_t slot, Type type, u64 length);

  Device device_;
  Growth growth_;
  std::vector<AnyBuffer> slots_;
};

/// The host's elements for kernels to read: in place if the device shares the host's memory, and else as a
/// copy. They must not change or go while the buffer lives, which holds on to `owner` for that.
AnyBuffer share(const Device& device, HostSpan elements, std::shared_ptr<const void> owner = nullptr);
template <HostArray Array>
Buffer<ElementOf<Array>> share(const Device& device, const Array& elements,
                               std::shared_ptr<const void> owner = nullptr) {
  return Buffer<ElementOf<Array>>(share(device, HostSpan(elements), std::move(owner)));
}

// A function that records several commands makes these checks first, so that a bad argument is refused in the
// caller's terms and leaves the list as it was.

/// A buffer with its name in messages, such as "the flags".
struct Role {
  std::string_view name;
  const AnyBuffer& buffer;
};

/// Throws unless all buffers are the device's, and each written one is writable and overlaps no other.
void check_buffers(const Device& device, std::initializer_list<Role> read,
                   std::initializer_list<Role> written);
void require_type(Role role, Type type);
void require_length(Role role, u64 length);
/// Whether two buffers of the device cover the same bytes.
bool is_same_memory(const Device& device, Role a, Role b);
/// The scalar as a parameter of this type would get it. Throws if such a parameter would refuse it.
Scalar convert(std::string_view name, Scalar scalar, Type type);

}  // namespace lockstep::kit
