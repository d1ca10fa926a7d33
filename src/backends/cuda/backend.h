// NVIDIA GPUs, through a driver that is loaded at run time.
#pragma once

#include <lockstep/backend.h>

namespace lockstep::cuda {

/// A line for each GPU (`cuda:N`), or one (`cuda`) that says why there is none. Creates no context.
std::vector<DeviceListing> list_devices();

/// Throws `Error` if this GPU is absent.
std::unique_ptr<backend::Backend> make_backend(u32 index, const DeviceOptions& options);

struct Code;

/// The same without the compiler, or with the `Compile` of `code.h`.
std::unique_ptr<backend::Backend> make_runner(u32 index, const DeviceOptions& options,
                                              Code (*compile)(const Program&, u32, bool) = nullptr);

/// Needs no GPU. It is the packed list of a `Code` and, if that has assumptions, of one without.
std::vector<std::byte> code_for_bundle(const Program& program, u32 architecture);

/// The compute capability of a target such as `sm_80`.
std::optional<u32> architecture_of(std::string_view target);

// For exchanging memory with other CUDA code in the process.

class Queue;
class Stream;

/// The stream of all work that is waited for. The back end must come from `make_backend`.
const Stream& stream_of(const backend::Backend& gpu);
Queue& queue_of(backend::Backend& gpu);
/// Waits for all streams of each GPU that some library of this process has started, and starts none.
void wait_for_all_gpus();

}  // namespace lockstep::cuda
