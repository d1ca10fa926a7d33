#include "backends/cuda/driver.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <pthread.h>

#include <atomic>

#include "runtime/codes.h"

namespace lockstep::cuda {
namespace {

std::atomic<bool> forked = false;

struct Loaded {
  Driver functions;
  std::string problem;  ///< Empty if the driver works.
};

std::string describe(const Driver& functions, Status status) {
  const char* text = nullptr;
  functions.error_text(status, &text);
  return fmt::format("{} (CUDA error {})", text != nullptr ? text : "unknown error",
                     static_cast<int>(status));
}

Loaded load() {
  // Never closed: the driver's threads outlive any use of it.
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {{}, fmt::format("no NVIDIA driver is installed ({})", dlerror())};

  Loaded loaded;
  const auto find = [&]<class Function>(Function*& function, const char* symbol) {
    function = reinterpret_cast<Function*>(dlsym(library, symbol));
    if (function == nullptr)
      loaded.problem = fmt::format("the NVIDIA driver is too old: it lacks {}", symbol);
  };
#define LOCKSTEP_CUDA_FIND(member, symbol, ...) find(loaded.functions.member, #symbol);
  LOCKSTEP_CUDA_FUNCTIONS(LOCKSTEP_CUDA_FIND)
#undef LOCKSTEP_CUDA_FIND
  if (!loaded.problem.empty()) return loaded;
  loaded.functions.record_context =
      reinterpret_cast<decltype(Driver::record_context)>(dlsym(library, "cuCtxRecordEvent"));

  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  if (const Status status = loaded.functions.initialize(0); status != Status::Success) {
    loaded.problem = "the NVIDIA driver did not start: " + describe(loaded.functions, status);
  }
  return loaded;
}

}  // namespace

const Driver& driver() {
  if (is_forked()) {
    throw Error(codes::lost_in_fork, "this process was forked after its parent had started CUDA",
                "fork before opening any GPU, start the child with exec, or use the device `cpu` in it.");
  }
  // Never destroyed, since the caller's static objects may hold devices.
  static const Loaded& loaded = *new Loaded(load());
  if (!loaded.problem.empty()) {
    throw Error(codes::device_unavailable, loaded.problem,
                "check that `nvidia-smi` lists a GPU, or use the device `cpu`.");
  }
  return loaded.functions;
}

bool is_forked() noexcept { return forked.load(std::memory_order_relaxed); }

std::string describe(Status status) { return describe(driver(), status); }

void throw_failure(Status status, const char* action) {
  if (status == Status::OutOfMemory) {
    throw Error(codes::out_of_device_memory,
                fmt::format("too little memory is free for the GPU to {}", action),
                "release buffers, or end other programs that use the GPU.");
  }
  if (status == Status::InvalidHandle) {
    throw Error(
        codes::device_failed, fmt::format("the GPU could not {}: {}", action, describe(status)),
        "pass only streams of this GPU's primary context, and do not reset the GPU while it is open.");
  }
  if (status >= Status::FirstOfCapture && status <= Status::LastOfCapture) {
    throw Error(codes::device_failed,
                fmt::format("the GPU could not {} while a CUDA graph is being captured", action),
                "make this call before or after the capture, since it waits.");
  }
  throw Error(codes::device_failed, fmt::format("the GPU could not {}: {}", action, describe(status)),
              "check the GPU with `nvidia-smi`, and start the process again.");
}

}  // namespace lockstep::cuda
