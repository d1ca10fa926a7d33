#pragma once

#include <lockstep/text.h>

namespace lockstep::testing {

/// The error that `action` throws, if any.
template <class Action>
std::optional<Error> error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

/// The code with which the parser or the validator refuses a source, or "valid".
inline std::string verdict_on(const std::string& source) {
  const std::optional<Error> error = error_of([&] { validate(parse(source)); });
  return error ? std::string(error->code()) : "valid";
}

}  // namespace lockstep::testing
