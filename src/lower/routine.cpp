#include "lower/routine.h"

#include <fmt/core.h>
#include <lockstep/text.h>

#include "support/embedded.h"

namespace lockstep::lower {

Program routine_kernel(const Routine& routine) {
  std::string parameters;
  std::string arguments;
  for (std::size_t i = 0; i < routine.operands.size(); ++i) {
    parameters += fmt::format("x{}: {}, ", i, name_of(routine.operands[i]));
    arguments += fmt::format("{}x{}", i == 0 ? "" : ", ", i);
  }
  const auto read_import = [](const std::string& path) {
    return std::optional<std::string>(embedded_file(path));
  };
  const Type element = routine.result == Type::Bool ? Type::U8 : routine.result;
  return parse(fmt::format("import \"{}\"; kernel routine({}result: out {}[1]) {{ result[0] = {}({}({})); }}",
                           routine.file, parameters, name_of(element), name_of(value_type(element)),
                           routine.function, arguments),
               {.read_import = read_import});
}

}  // namespace lockstep::lower
