// A kernel's results as text and as JSON: lists inside lists for their axes, and records by their fields.
#pragma once

#include "cli/json.h"
#include "cli/resident_job.h"

namespace lockstep::cli {

/// As in `f32[2, 3]`.
std::string type_and_shape(const Result& result);

/// `NAME = [...]`. A terminal gets only the start of a long one.
void print_result(const Result& result);
void add_result(JsonPrinter& json, const Result& result);

}  // namespace lockstep::cli
