// Runs bundles from C, and from any language that can call C. docs/bundles.md is the manual.
//
// A function that can fail returns null, or an error that the caller frees. Handles may be freed in any
// order, freeing null does nothing, and any thread may use a handle at any time.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lockstep_error lockstep_error;
typedef struct lockstep_bundle lockstep_bundle;
typedef struct lockstep_device lockstep_device;
typedef struct lockstep_buffer lockstep_buffer;
typedef struct lockstep_kernel lockstep_kernel;
typedef struct lockstep_results lockstep_results;

/// One of the constants below.
typedef uint32_t lockstep_type;
enum {
  LOCKSTEP_BOOL = 1,  ///< Only of scalars. It takes one byte.
  LOCKSTEP_U32,
  LOCKSTEP_I32,
  LOCKSTEP_U64,
  LOCKSTEP_I64,
  LOCKSTEP_F32,
  LOCKSTEP_F64,
  LOCKSTEP_U8,
  LOCKSTEP_I8,
  LOCKSTEP_U16,
  LOCKSTEP_I16,
  LOCKSTEP_F16,
  LOCKSTEP_BF16
};

/// The argument for one parameter. Set one of `data`, `storage` and `buffer`, and leave unused fields 0.
typedef struct lockstep_argument {
  const char* name;
  lockstep_type type;             ///< Of `data` or `storage`.
  const void* data;               ///< A scalar, or an array that stays as it is.
  void* storage;                  ///< An array that the kernel writes, for an `out` or `inout` parameter.
  size_t length;                  ///< Of either array, in numbers of `type`.
  const lockstep_buffer* buffer;  ///< An array on the device.
  uint32_t axes;                  ///< For a parameter with several axes, whose elements lie in C order.
  uint32_t extents[4];
} lockstep_argument;

/// A result. It lasts as long as the `lockstep_results`.
typedef struct lockstep_array {
  lockstep_type type;
  const void* data;
  size_t length;  ///< In numbers of `type`.
  uint32_t axes;
  uint32_t extents[4];
} lockstep_array;

/// A code of docs/errors.md, such as "F050", or "internal" for a fault in Lockstep.
const char* lockstep_error_code(const lockstep_error* error);
/// The whole report, whose last line says what to do.
const char* lockstep_error_message(const lockstep_error* error);
void lockstep_error_free(lockstep_error* error);

lockstep_error* lockstep_bundle_open(const char* path, lockstep_bundle** bundle);
/// The bytes are copied.
lockstep_error* lockstep_bundle_from_bytes(const void* bytes, size_t size, lockstep_bundle** bundle);
void lockstep_bundle_free(lockstep_bundle* bundle);

/// `name` is "cpu", "cuda[:N]", "vulkan[:N]", "reference" or "auto". With 0 `threads`, it may use all.
lockstep_error* lockstep_device_open(const char* name, uint32_t threads, lockstep_device** device);
void lockstep_device_free(lockstep_device* device);

/// A buffer of zeros on the device.
lockstep_error* lockstep_buffer_new(const lockstep_device* device, lockstep_type type, size_t length,
                                    lockstep_buffer** buffer);
/// These two copy the whole buffer, whose length `length` must be.
lockstep_error* lockstep_buffer_write(const lockstep_buffer* buffer, const void* from, size_t length);
lockstep_error* lockstep_buffer_read(const lockstep_buffer* buffer, void* to, size_t length);
size_t lockstep_buffer_length(const lockstep_buffer* buffer);
void lockstep_buffer_free(lockstep_buffer* buffer);

/// A null `name` takes the bundle's only kernel.
lockstep_error* lockstep_kernel_load(const lockstep_bundle* bundle, const char* name,
                                     const lockstep_device* device, lockstep_kernel** kernel);
/// Runs the kernel and waits. `results` gets what it wrote, apart from `storage` and buffers, and may be null
/// if there is nothing else.
lockstep_error* lockstep_kernel_run(const lockstep_kernel* kernel, const lockstep_argument* arguments,
                                    size_t count, lockstep_results** results);
/// The same with this many workgroups along x, y and z, in place of the kernel's `threads(...)`.
lockstep_error* lockstep_kernel_run_grid(const lockstep_kernel* kernel, const uint32_t grid[3],
                                         const lockstep_argument* arguments, size_t count,
                                         lockstep_results** results);
void lockstep_kernel_free(lockstep_kernel* kernel);

lockstep_error* lockstep_results_get(const lockstep_results* results, const char* name,
                                     lockstep_array* array);
/// For a list that was given as a buffer: a new handle to it, with the appended elements.
lockstep_error* lockstep_results_list(const lockstep_results* results, const char* name,
                                      lockstep_buffer** list);
void lockstep_results_free(lockstep_results* results);

#ifdef __cplusplus
}
#endif
