// Makes a failing program and its inputs small enough to read.
#pragma once

#include "conform/trial.h"

namespace lockstep::conform {

/// Keeps each simplification after which `still_fails` holds. It is asked only about valid programs, and must
/// itself reject those that have lost the promise to a race or no longer end.
Trial shrink(const Trial& trial, const std::function<bool(const Trial&)>& still_fails);

}  // namespace lockstep::conform
