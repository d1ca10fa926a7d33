// Wildcards in the name of a node or a label, for the command line, C++ and Python.
#pragma once

#include <string_view>

namespace lockstep::formats {

/// In the pattern, `*` matches any text. Nothing else is special, since labels like `a[0]` and `?` are
/// common.
bool matches_wildcards(std::string_view pattern, std::string_view name);

}  // namespace lockstep::formats
