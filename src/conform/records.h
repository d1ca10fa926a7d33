// Failures as text that is read back. The same fields make the JSON report, which records.cpp also writes.
#pragma once

#include <lockstep/conform.h>

namespace lockstep::conform {

/// Comment lines of the form `// field: JSON`, and then the program.
std::string entry_text(const Failure& failure);

/// Throws C004. The failure's `program` is the whole text, so that its lines keep their numbers.
Failure parse_entry(const std::string& text, const std::string& path);

}  // namespace lockstep::conform
