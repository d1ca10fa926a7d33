// Soufflé's fact and result files, as a program's `.input` and `.output` name them. docs/datalog.md has the
// options.
#pragma once

#include <lockstep/datalog.h>

namespace lockstep::datalog {

/// Reads the files of all `.input`s, by their paths from this folder. Gives warnings, such as of ignored
/// fields.
std::vector<std::string> read_facts(Facts& facts, const std::string& folder);

/// Throws now what `write_results` would throw for a wrong option or path, after a long run. Changes nothing.
void check_outputs(const Rules& rules, const std::string& folder);

/// Writes the files of all `.output`s into the folder, and gives their paths. None appears before all are
/// complete. `print` gets the lines of `.printsize`, and the tables for standard output, which are all if the
/// folder is `-`.
std::vector<std::string> write_results(Model& model, const std::string& folder,
                                       const std::function<void(std::string_view)>& print);

/// Whether `write_results` gives this `.output` to `print`.
bool is_printed(const Directive& output, const std::string& folder);

}  // namespace lockstep::datalog
