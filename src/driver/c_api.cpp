#include <fmt/core.h>
#include <lockstep/bundle.h>
#include <lockstep/c_api.h>

#include <algorithm>
#include <cstring>

#include "bundle/codes.h"
#include "ir/signature.h"
#include "runtime/codes.h"
#include "support/codes.h"
#include "support/text.h"

struct lockstep_error {
  std::string code;
  std::string message;
};
struct lockstep_bundle {
  lockstep::Bundle value;
};
struct lockstep_device {
  lockstep::Device value;
};
struct lockstep_buffer {
  lockstep::AnyBuffer value;
};
struct lockstep_kernel {
  lockstep::Kernel value;
};
struct lockstep_results {
  lockstep::Results value;
};

namespace lockstep {
namespace {

static_assert(LOCKSTEP_BOOL == static_cast<int>(Type::Bool) && LOCKSTEP_BF16 == static_cast<int>(Type::BF16));

/// For when there is no memory for another error. Its strings are short enough to need none.
lockstep_error* memory_error() {
  static lockstep_error error{std::string(codes::out_of_host_memory.id), "out of memory"};
  return &error;
}

template <class Body>
lockstep_error* guarded(const Body& body) {
  try {
    try {
      body();
      return nullptr;
    } catch (const Error& error) {
      return new lockstep_error{std::string(error.code()), error.what()};
    } catch (const std::bad_alloc&) {
      return memory_error();
    } catch (const std::exception& fault) {
      return new lockstep_error{"internal", fault.what()};
    }
  } catch (const std::bad_alloc&) {
    return memory_error();
  }
}

template <class T>
T* required(T* pointer, std::string_view what) {
  if (pointer != nullptr) return pointer;
  throw Error(codes::bad_c_call, fmt::format("`{}` is null", what), "pass a valid pointer.");
}

/// The handle is null unless `make` succeeds.
template <class Handle, class Make>
lockstep_error* new_handle(Handle** handle, std::string_view what, const Make& make) {
  return guarded([&] {
    *required(handle, what) = nullptr;
    *handle = new Handle{make()};
  });
}

Type checked_type(lockstep_type type, bool (*suits)(Type), std::string_view what) {
  if (type <= LOCKSTEP_BF16 && suits(static_cast<Type>(type))) return static_cast<Type>(type);
  throw Error(codes::bad_c_call, fmt::format("{} cannot have the type {}", what, type),
              "set `type` to the constant for its numbers, such as `LOCKSTEP_F32`.");
}

template <class Byte, class Void>
BasicHostSpan<Byte> elements(Type type, Void* start, std::size_t length, std::string_view what) {
  if (length != 0) required(start, what);
  return {type, {static_cast<Byte*>(start), checked_multiply(length, size_of(type), "an array's size")}};
}

Argument value_of(const Program& program, const lockstep_argument& given) {
  const std::string subject = "the argument " + in_quotes(given.name);
  const std::array<const void*, 3> pointers = {given.data, given.storage, given.buffer};
  if (std::ranges::count(pointers, nullptr) < 2) {
    throw Error(codes::bad_c_call, subject + " has more than one of `data`, `storage` and `buffer`",
                "set one. The kernel both reads and writes the `storage` of an `inout` parameter.");
  }
  if (given.buffer != nullptr) return given.buffer->value;
  const std::optional<u32> index = program.find_parameter(given.name);
  if (!index) return Scalar{};  // The binder refuses the name.
  const Symbol& parameter = program.parameters()[*index];
  if (!parameter.is_buffer() && given.storage == nullptr && given.length <= 1) {
    Scalar scalar{checked_type(given.type, is_value, subject)};
    std::memcpy(&scalar.bits, required(given.data, "data"), size_of(scalar.type));
    if (scalar.type == Type::Bool) scalar.bits = scalar.bits != 0 ? 1 : 0;
    return scalar;
  }
  const Type type = checked_type(given.type, is_element, subject);
  if (given.storage != nullptr || (given.data == nullptr && parameter.kind == SymbolKind::Out))
    return elements<std::byte>(type, given.storage, given.length, "storage");
  return elements<const std::byte>(type, given.data, given.length, "data");
}

ArrayShape shape_of(const lockstep_argument& given) {
  ArrayShape shape{.axes = static_cast<u8>(std::min(given.axes, ArrayShape::max_axes + 1))};
  std::copy_n(given.extents, std::min(given.axes, ArrayShape::max_axes), shape.extents.begin());
  return shape;
}

/// A caller who asks for no results would silently lose them.
void require_no_results(const Program& program, std::span<const lockstep_argument> given) {
  const std::span<const Symbol> parameters = visible_parameters(program);
  for (u32 i = 0; i < parameters.size(); ++i) {
    const auto keeps_it = [&](const lockstep_argument& argument) {
      return argument.name == parameters[i].name && (argument.data == nullptr || argument.length == 0);
    };
    if (!parameters[i].is_result()) continue;
    if (!Signature::of(program).is_list(i) && std::ranges::any_of(given, keeps_it)) continue;
    throw Error(
        codes::bad_c_call,
        fmt::format("`results` is null, so the result {} would be lost", in_quotes(parameters[i].name)),
        "pass `results`; or, unless it is a list, give that parameter `storage` or a `buffer`.");
  }
}

lockstep_error* run(const lockstep_kernel* handle, std::optional<Grid> grid, const lockstep_argument* given,
                    std::size_t count, lockstep_results** results) {
  const auto perform = [&] {
    const Kernel& kernel = required(handle, "kernel")->value;
    const std::span list(count != 0 ? required(given, "arguments") : nullptr, count);
    std::vector<Argument> arguments;
    arguments.reserve(count + 1);
    for (const lockstep_argument& argument : list) {
      if (*required(argument.name, "name") == '\0')
        throw Error(codes::bad_c_call, "an argument has an empty name", "give it its parameter's name.");
      arguments.push_back(
          named(argument.name, shaped(value_of(kernel.program(), argument), shape_of(argument))));
    }
    if (grid) arguments.emplace_back(*grid);
    if (results == nullptr) {
      kernel.shape(std::span<const Argument>(arguments));  // A misspelt name is the likelier mistake.
      require_no_results(kernel.program(), list);
    }
    return kernel.run(std::span<const Argument>(arguments));
  };
  return results != nullptr ? new_handle(results, "results", perform) : guarded(perform);
}

}  // namespace
}  // namespace lockstep

using lockstep::elements;
using lockstep::guarded;
using lockstep::new_handle;
using lockstep::required;

const char* lockstep_error_code(const lockstep_error* error) {
  return error != nullptr ? error->code.c_str() : "";
}

const char* lockstep_error_message(const lockstep_error* error) {
  return error != nullptr ? error->message.c_str() : "";
}

void lockstep_error_free(lockstep_error* error) {
  if (error != lockstep::memory_error()) delete error;
}

lockstep_error* lockstep_bundle_open(const char* path, lockstep_bundle** bundle) {
  return new_handle(bundle, "bundle", [&] { return lockstep::Bundle::open(required(path, "path")); });
}

lockstep_error* lockstep_bundle_from_bytes(const void* bytes, size_t size, lockstep_bundle** bundle) {
  return new_handle(bundle, "bundle", [&] {
    return lockstep::Bundle::from_bytes(
        elements<const std::byte>(lockstep::Type::U8, bytes, size, "bytes").bytes);
  });
}

void lockstep_bundle_free(lockstep_bundle* bundle) { delete bundle; }

lockstep_error* lockstep_device_open(const char* name, uint32_t threads, lockstep_device** device) {
  return new_handle(device, "device",
                    [&] { return lockstep::open_device(required(name, "name"), {.threads = threads}); });
}

void lockstep_device_free(lockstep_device* device) { delete device; }

lockstep_error* lockstep_buffer_new(const lockstep_device* device, lockstep_type type, size_t length,
                                    lockstep_buffer** buffer) {
  return new_handle(buffer, "buffer", [&] {
    const lockstep::Type element = lockstep::checked_type(type, lockstep::is_element, "a buffer");
    return required(device, "device")->value.allocate(element, length);
  });
}

lockstep_error* lockstep_buffer_write(const lockstep_buffer* buffer, const void* from, size_t length) {
  return guarded([&] {
    const lockstep::AnyBuffer& to = required(buffer, "buffer")->value;
    to.write(elements<const std::byte>(to.type(), from, length, "from"));
  });
}

lockstep_error* lockstep_buffer_read(const lockstep_buffer* buffer, void* to, size_t length) {
  return guarded([&] {
    const lockstep::AnyBuffer& from = required(buffer, "buffer")->value;
    from.read(elements<std::byte>(from.type(), to, length, "to"));
  });
}

size_t lockstep_buffer_length(const lockstep_buffer* buffer) {
  return buffer != nullptr ? buffer->value.size() : 0;
}

void lockstep_buffer_free(lockstep_buffer* buffer) { delete buffer; }

lockstep_error* lockstep_kernel_load(const lockstep_bundle* bundle, const char* name,
                                     const lockstep_device* device, lockstep_kernel** kernel) {
  return new_handle(kernel, "kernel", [&] {
    return required(bundle, "bundle")
        ->value.load(required(device, "device")->value, name != nullptr ? name : "");
  });
}

lockstep_error* lockstep_kernel_run(const lockstep_kernel* kernel, const lockstep_argument* arguments,
                                    size_t count, lockstep_results** results) {
  return lockstep::run(kernel, std::nullopt, arguments, count, results);
}

lockstep_error* lockstep_kernel_run_grid(const lockstep_kernel* kernel, const uint32_t grid[3],
                                         const lockstep_argument* arguments, size_t count,
                                         lockstep_results** results) {
  if (grid == nullptr) return lockstep_kernel_run(kernel, arguments, count, results);
  return lockstep::run(kernel, lockstep::Grid{grid[0], grid[1], grid[2]}, arguments, count, results);
}

void lockstep_kernel_free(lockstep_kernel* kernel) { delete kernel; }

lockstep_error* lockstep_results_get(const lockstep_results* results, const char* name,
                                     lockstep_array* array) {
  return guarded([&] {
    const lockstep::HostSpan found = required(results, "results")->value[required(name, "name")];
    const lockstep::ArrayShape shape = results->value.shape(name);
    *required(array, "array") = {static_cast<lockstep_type>(found.type),
                                 found.bytes.data(),
                                 found.bytes.size() / size_of(found.type),
                                 shape.axes,
                                 {}};
    std::ranges::copy(shape.extents, array->extents);
  });
}

lockstep_error* lockstep_results_list(const lockstep_results* results, const char* name,
                                      lockstep_buffer** list) {
  return new_handle(list, "list",
                    [&] { return required(results, "results")->value.list(required(name, "name")); });
}

void lockstep_results_free(lockstep_results* results) { delete results; }
