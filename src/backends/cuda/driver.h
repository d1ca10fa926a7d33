// The part of the CUDA driver API that Lockstep uses, found at run time so that one binary serves every
// machine.
#pragma once

#include <lockstep/types.h>

#include <string>
#include <type_traits>

namespace lockstep::cuda {

using Address = u64;  ///< In the device's memory.
using ContextHandle = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using LinkHandle = struct OpaqueLink*;
using GraphHandle = struct OpaqueGraph*;
using ExecutableGraphHandle = struct OpaqueExecutableGraph*;
using UserObjectHandle = struct OpaqueUserObject*;

/// The default stream that all threads share has two handles.
inline bool is_default_stream(StreamHandle stream) { return reinterpret_cast<u64>(stream) <= 1; }

enum class Status : int {
  Success = 0,
  OutOfMemory = 2,
  InvalidHandle = 400,
  NotReady = 600,
  FirstOfCapture = 900,
  CaptureInvalidated = 901,
  LastOfCapture = 908
};
enum class Attribute : int { Multiprocessors = 16, Major = 75, Minor = 76, CooperativeLaunch = 95 };
enum class FunctionAttribute : int { LocalBytes = 3 };
enum class Limit : int { StackBytes = 0 };
enum class CaptureMode : int { Relaxed = 2 };
enum class CaptureStatus : int { None = 0, Active = 1 };
enum class JitOption : int { ErrorLog = 5, ErrorLogBytes = 6 };
enum class JitInput : int { Ptx = 1 };

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_without_timing = 2;
inline constexpr unsigned host_memory_mapped = 2;
inline constexpr unsigned destructor_not_synchronized = 1;
inline constexpr unsigned move_references = 1;

// X(member, the driver's symbol, parameters...)
// clang-format off
#define LOCKSTEP_CUDA_FUNCTIONS(X) \
  X(initialize,         cuInit,                       unsigned flags) \
  X(version,            cuDriverGetVersion,           int* version) \
  X(error_text,         cuGetErrorString,             Status status, const char** text) \
  X(device_count,       cuDeviceGetCount,             int* count) \
  X(device,             cuDeviceGet,                  int* device, int ordinal) \
  X(device_name,        cuDeviceGetName,              char* name, int capacity, int device) \
  X(device_memory,      cuDeviceTotalMem_v2,          std::size_t* bytes, int device) \
  X(device_attribute,   cuDeviceGetAttribute,         int* value, Attribute attribute, int device) \
  X(retain_context,     cuDevicePrimaryCtxRetain,     ContextHandle* context, int device) \
  X(context_state,      cuDevicePrimaryCtxGetState,   int device, unsigned* flags, int* is_active) \
  X(current_context,    cuCtxGetCurrent,              ContextHandle* context) \
  X(set_context,        cuCtxSetCurrent,              ContextHandle context) \
  X(wait_for_context,   cuCtxSynchronize) \
  X(limit,              cuCtxGetLimit,                std::size_t* value, Limit limit) \
  X(set_limit,          cuCtxSetLimit,                Limit limit, std::size_t value) \
  X(swap_capture_mode,  cuThreadExchangeStreamCaptureMode, CaptureMode* mode) \
  X(allocate,           cuMemAlloc_v2,                Address* address, std::size_t bytes) \
  X(free,               cuMemFree_v2,                 Address address) \
  X(free_memory,        cuMemGetInfo_v2,              std::size_t* free, std::size_t* total) \
  X(allocate_pinned,    cuMemHostAlloc,               void** memory, std::size_t bytes, unsigned flags) \
  X(free_pinned,        cuMemFreeHost,                void* memory) \
  X(pinned_address,     cuMemHostGetDevicePointer_v2, Address* address, void* memory, unsigned flags) \
  X(upload,             cuMemcpyHtoDAsync_v2,         Address to, const void* from, std::size_t bytes, StreamHandle) \
  X(read,               cuMemcpyDtoHAsync_v2,         void* to, Address from, std::size_t bytes, StreamHandle) \
  X(copy,               cuMemcpyDtoDAsync_v2,         Address to, Address from, std::size_t bytes, StreamHandle) \
  X(fill_8,             cuMemsetD8Async,              Address to, u8 value, std::size_t count, StreamHandle) \
  X(fill_16,            cuMemsetD16Async,             Address to, u16 value, std::size_t count, StreamHandle) \
  X(fill_32,            cuMemsetD32Async,             Address to, u32 value, std::size_t count, StreamHandle) \
  X(create_stream,      cuStreamCreate,               StreamHandle* stream, unsigned flags) \
  X(destroy_stream,     cuStreamDestroy_v2,           StreamHandle) \
  X(query_stream,       cuStreamQuery,                StreamHandle) \
  X(wait_for_stream,    cuStreamSynchronize,          StreamHandle) \
  X(create_event,       cuEventCreate,                EventHandle* event, unsigned flags) \
  X(destroy_event,      cuEventDestroy_v2,            EventHandle) \
  X(record_event,       cuEventRecord,                EventHandle, StreamHandle) \
  X(query_event,        cuEventQuery,                 EventHandle) \
  X(wait_for_event,     cuEventSynchronize,           EventHandle) \
  X(make_stream_wait,   cuStreamWaitEvent,            StreamHandle, EventHandle, unsigned flags) \
  X(capture_info,       cuStreamGetCaptureInfo_v2,    StreamHandle, CaptureStatus* status, u64* id, GraphHandle* graph, const void** nodes, std::size_t* node_count) \
  X(begin_capture,      cuStreamBeginCapture_v2,      StreamHandle, CaptureMode mode) \
  X(end_capture,        cuStreamEndCapture,           StreamHandle, GraphHandle* graph) \
  X(destroy_graph,      cuGraphDestroy,               GraphHandle) \
  X(instantiate_graph,  cuGraphInstantiateWithFlags,  ExecutableGraphHandle* executable, GraphHandle, u64 flags) \
  X(launch_graph,       cuGraphLaunch,                ExecutableGraphHandle, StreamHandle) \
  X(destroy_executable_graph, cuGraphExecDestroy,     ExecutableGraphHandle) \
  X(create_user_object, cuUserObjectCreate,           UserObjectHandle* object, void* data, void (*destroy)(void*), unsigned references, unsigned flags) \
  X(give_to_graph,      cuGraphRetainUserObject,      GraphHandle, UserObjectHandle, unsigned references, unsigned flags) \
  X(create_link,        cuLinkCreate_v2,              unsigned option_count, JitOption* options, void** values, LinkHandle* link) \
  X(add_to_link,        cuLinkAddData_v2,             LinkHandle, JitInput kind, void* data, std::size_t bytes, const char* name, unsigned option_count, JitOption* options, void** values) \
  X(complete_link,      cuLinkComplete,               LinkHandle, void** cubin, std::size_t* bytes) \
  X(destroy_link,       cuLinkDestroy,                LinkHandle) \
  X(load_module,        cuModuleLoadData,             ModuleHandle* module, const void* image) \
  X(unload_module,      cuModuleUnload,               ModuleHandle) \
  X(find_function,      cuModuleGetFunction,          FunctionHandle* function, ModuleHandle, const char* name) \
  X(function_attribute, cuFuncGetAttribute,           int* value, FunctionAttribute attribute, FunctionHandle) \
  X(resident_blocks,    cuOccupancyMaxActiveBlocksPerMultiprocessor, int* blocks, FunctionHandle, int threads, std::size_t shared_bytes) \
  X(launch,             cuLaunchKernel,               FunctionHandle, u32 blocks_x, u32 blocks_y, u32 blocks_z, u32 threads_x, u32 threads_y, u32 threads_z, u32 shared_bytes, StreamHandle, void** arguments, void** extra) \
  X(launch_cooperative, cuLaunchCooperativeKernel,    FunctionHandle, u32 blocks_x, u32 blocks_y, u32 blocks_z, u32 threads_x, u32 threads_y, u32 threads_z, u32 shared_bytes, StreamHandle, void** arguments)
// clang-format on

struct Driver {
#define LOCKSTEP_CUDA_MEMBER(member, symbol, ...) std::add_pointer_t<Status(__VA_ARGS__)> member = nullptr;
  LOCKSTEP_CUDA_FUNCTIONS(LOCKSTEP_CUDA_MEMBER)
#undef LOCKSTEP_CUDA_MEMBER
  /// `cuCtxRecordEvent`, which is null before CUDA 12.5.
  Status (*record_context)(ContextHandle, EventHandle) = nullptr;
};

/// Loads and starts the driver on first use. Throws `Error` with the reason if it cannot, and in a process
/// that was forked after the driver had started.
const Driver& driver();

/// Whether this process was forked after the driver had started. Nothing may then be released.
bool is_forked() noexcept;

/// The driver's words for a status.
std::string describe(Status status);

[[noreturn]] void throw_failure(Status status, const char* action);

/// `action` completes "the GPU could not ...".
inline void check(Status status, const char* action) {
  if (status != Status::Success) throw_failure(status, action);
}

}  // namespace lockstep::cuda
