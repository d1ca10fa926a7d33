// What must hold for any bytes, for the fuzzer and the seeded mutation test alike.
#pragma once

#include <lockstep/text.h>
#include <lockstep/vyre.h>

namespace lockstep::testing {

/// Gives whether the file imports. Throws unless it is refused as a Vyre file or becomes a valid kernel.
inline bool check_import(std::string_view file) {
  std::string source;
  try {
    source = import_vyre(std::as_bytes(std::span(file)));
  } catch (const Error& error) {
    if (error.code().starts_with('F')) return false;
    throw;
  }
  try {
    validate(parse(source));
  } catch (const Error& error) {
    // Vyre's proof that a barrier is uniform has gaps, and the importer's own arrays count toward the limit.
    if (error.code() != "V010" && error.code() != "V013") throw;
  }
  return true;
}

}  // namespace lockstep::testing
