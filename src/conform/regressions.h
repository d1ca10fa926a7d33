// The regression folder: a `.lk` file for each failure, whose opening comments hold the case.
#pragma once

#include "conform/checks/checks.h"

namespace lockstep::conform {

/// Sets `failure.path`, or adds a warning. The same failure always gets the same file.
void save_failure(const std::string& folder, Failure& failure, std::vector<std::string>& warnings);

/// The entries in the order of their names. A folder that does not exist has none.
std::vector<std::string> saved_paths(const std::string& folder, std::vector<std::string>& warnings);

/// Throws `Error` for a file that is unreadable, or is no entry.
Failure load_failure(const std::string& path);

/// Counts in `tally.replayed`, and leaves the digest alone. Throws `Error` if the suite cannot run the entry.
void replay_failure(const Context& context, const Failure& saved, Tally& tally);

}  // namespace lockstep::conform
