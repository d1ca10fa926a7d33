// The kernels and functions of the `.lk` files that the build puts into the library.
#pragma once

#include <lockstep/text.h>

#include "ir/function_rows.h"

namespace lockstep {

/// `path` is under src/, and so are its imports. `kernel` is as in `ParseOptions`.
Program embedded_program(const std::string& path, const std::string& kernel,
                         std::vector<NamedConstant> constants = {});

/// The only kernel of a source whose imports are paths under src/.
Program parse_with_embedded_imports(std::string_view source);

/// A function of the file at `path`. `function` is its name, with all its generic arguments.
FunctionRows embedded_function(const std::string& path, const std::string& function);

/// The same for a source whose imports are paths under src/.
FunctionRows function_with_embedded_imports(std::string_view source, const std::string& function);

}  // namespace lockstep
