// `--device auto` leaves a job on the CPU if the GPU that it chose cannot take it.
#pragma once

#include "cli/inputs.h"
#include "runtime/device_failure.h"

namespace lockstep::cli {

/// What `prepare` makes on the device of `--device`. It may be called twice, so it should only compile,
/// allocate and upload.
template <class Prepare>
auto prepare_on_device(const Options& options, const Workload& workload, const Prepare& prepare) {
  const Device device = open_device(options, workload);
  try {
    return prepare(device);
  } catch (const Error& error) {
    const bool is_chosen_gpu =
        options.text(device_option.name, "auto") == "auto" && device.traits().kind == DeviceKind::Gpu;
    if (!is_chosen_gpu || !runtime::is_device_failure(error)) throw;
  }
  return prepare(open_device(options, Workload{}));
}

}  // namespace lockstep::cli
