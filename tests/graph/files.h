// Files for the graph tests.
#pragma once

#include <gtest/gtest.h>
#include <lockstep/error.h>
#include <zlib.h>

#include <cstdlib>

#include "support/files.h"

namespace lockstep::testing {

/// In the test program's private folder, which is removed at its end.
inline std::string scratch_path(std::string_view name) {
  return std::string(std::getenv("LOCKSTEP_CACHE_DIR")) + "/" + std::string(name);
}

inline std::string scratch_file(std::string_view name, std::string_view text) {
  write_file(scratch_path(name), {bytes_of(text)});
  return scratch_path(name);
}

inline std::string gzipped_file(std::string_view name, std::string_view text) {
  const std::string path = scratch_path(name) + ".gz";
  gzFile file = gzopen(path.c_str(), "wb1");
  gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
  gzclose(file);
  return path;
}

/// The code of the error that `action` throws, with its line if it has one: "F020:3".
template <class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    const auto line = error.location().line;
    return std::string(error.code()) + (line == 0 ? "" : ":" + std::to_string(line));
  }
  return "no error";
}

}  // namespace lockstep::testing
