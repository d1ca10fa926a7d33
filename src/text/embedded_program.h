// The kernels of the `.lk` files that the build puts into the library.
#pragma once

#include <lockstep/text.h>

namespace lockstep {

/// `path` is under src/, and so are its imports. `kernel` is as in `ParseOptions`.
Program embedded_program(const std::string& path, const std::string& kernel,
 std::vector<NamedConstant> constants = {});

/// The only kernel of a source whose imports are paths under src/.
Program parse_with_embedded_imports(std::string_view source);

}  // namespace lockstep
