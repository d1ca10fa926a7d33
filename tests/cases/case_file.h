// Reads the `//!` lines of a case file. docs/testing.md describes them.
#pragma once

#include <lockstep/argument.h>
#include <lockstep/program.h>

#include <map>

namespace lockstep::testing {

/// One launch. Values are lists as they were written, by parameter name.
struct Run {
  u32 line = 0;
  std::map<std::string, std::string> inputs;
  std::map<std::string, std::string> results;
  std::string error;  ///< The code expected, if any.
};

/// A kernel of the file, or one that was written to call a function of the file.
struct Case {
  std::string file;
  std::string kernel;
  std::string source;
  std::vector<Run> runs;

  Program parse() const;
};

/// The names, without `.lk`, of the files in tests/cases under the working directory.
std::vector<std::string> case_files();
std::vector<Case> read_cases(const std::string& name);

/// The bits of each element of a list such as `1,0x10,7*3,0..4`.
std::vector<u64> parse_values(Type type, const std::string& list);

/// The inputs of a run, as arguments.
class Inputs {
 public:
  Inputs(const Program& program, const Run& run);

  std::vector<Argument> arguments;

 private:
  std::vector<std::vector<std::byte>> storage_;
};

}  // namespace lockstep::testing
