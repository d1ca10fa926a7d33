// Kernels that release 0.1.0 stored as text, in pickles and in conformance failures.
#pragma once

#include <string>
#include <string_view>

namespace lockstep::text {

/// The text that means today what `source` meant then: its default launch is written out, and so is the
/// wrapping of its constants. Throws `Error` if that release would have refused it too.
std::string upgrade_source(std::string_view source);

}  // namespace lockstep::text
