#include "lower/routine.h"

#include <fmt/core.h>

#include "text/embedded_program.h"

namespace lockstep::lower {

Program routine_kernel(const Routine& routine) {
  std::string parameters;
  std::string arguments;
  for (std::size_t i = 0; i < routine.operands.size(); ++i) {
    parameters += fmt::format("x{}: {}, ", i, name_of(routine.operands[i]));
    arguments += fmt::format("{}x{}", i == 0 ? "" : ", ", i);
  }
  const Type element = routine.result == Type::Bool ? Type::U8 : routine.result;
  return parse_with_embedded_imports(fmt::format(
      "import \"{}\"; kernel routine({}result: out {}[1]) {{ result[0] = {}({}({})); }}", routine.file,
      parameters, name_of(element), name_of(value_type(element)), routine.function, arguments));
}

}  // namespace lockstep::lower
