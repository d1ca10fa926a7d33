// Tells the errors that another device would not have had from those of the program or its arguments.
#pragma once

#include "runtime/codes.h"

namespace lockstep::runtime {

/// A refusal, which comes before anything is written.
inline bool is_refusal(const Error& error) {
  return error.code() == codes::unsupported_by_device.id || error.code() == codes::out_of_device_memory.id;
}

/// A refusal, or a failure of the device or its driver.
inline bool is_device_failure(const Error& error) {
  return is_refusal(error) || error.kind() == ErrorKind::Device;
}

}  // namespace lockstep::runtime
