// Runs the real `lockstep` from a shell, in a folder of the test's own.
#pragma once

#include <gmock/gmock.h>
#include <lockstep/types.h>

#include <string>

#include "helpers/temporary_folder.h"

namespace lockstep::testing {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
  u64 peak_bytes = 0;  ///< The resident memory of the largest process.
};

class ShellTest : public ::testing::Test {
 protected:
  ShellTest();

  /// `lockstep` is on the path, `examples` is the project's folder, and `$SOURCE` its root.
  Outcome sh(const std::string& command) const;
  /// Expects status 0 and nothing on standard error.
  std::string output_of(const std::string& command) const;
  /// Expects this status, nothing on standard output, and an error that holds `cause` and a `Fix:`.
  void expect_refusal(const std::string& command, const std::string& cause, int status = 2) const;

  void write(const std::string& name, std::string_view contents) const;
  std::string read(const std::string& name) const;
  bool exists(const std::string& name) const;

 private:
  TemporaryFolder folder_;
};

}  // namespace lockstep::testing
