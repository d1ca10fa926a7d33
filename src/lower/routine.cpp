#include "lower/routine.h"

#include <fmt/core.h>

#include "text/embedded_program.h"

namespace lockstep::lower {

FunctionRows routine_rows(const Routine& routine) {
  std::string parameters;
  std::string arguments;
  for (std::size_t i = 0; i < routine.operands.size(); ++i) {
    parameters += fmt::format("{}x{}: {}", i == 0 ? "" : ", ", i, name_of(routine.operands[i]));
    arguments += fmt::format("{}x{}", i == 0 ? "" : ", ", i);
  }
  // The call lets the operands imply generic arguments, and converts the result.
  return function_with_embedded_imports(
      fmt::format("import \"{0}\"; fn routine({1}) -> {2} = {2}({3}({4}));", routine.file, parameters,
                  name_of(value_type(routine.result)), routine.function, arguments),
      "routine");
}

Program routine_kernel(const Routine& routine) {
  ProgramData kernel{.name = "routine"};
  for (const Type type : routine.operands)
    kernel.add_symbol(
        {.name = fmt::format("x{}", kernel.symbols.size()), .kind = SymbolKind::Scalar, .type = type});
  std::vector<RowId> arguments(routine.operands.size());
  for (SymbolId id = 0; id < arguments.size(); ++id) arguments[id] = kernel.append(Op::Scalar, {}, id);
  const Type element = routine.result == Type::Bool ? Type::U8 : routine.result;
  const SymbolId output = kernel.add_symbol({.name = "result",
                                             .kind = SymbolKind::Out,
                                             .type = element,
                                             .size = {{.op = Op::Const, .type = Type::U32, .immediate = 1}}});

  InlinedTables tables;
  RowId result =
      inline_function(routine_rows(routine), arguments,
                      {[&](const Row& row) { return kernel.rows.append(row, {}, mark::named); },
                       [&](const Symbol& symbol) { return kernel.add_symbol(symbol); }, tables})[0];
  if (routine.result == Type::Bool) result = kernel.append(Op::Convert, {result}, 0, Type::U32);
  kernel.append(Op::Store, {kernel.append_constant(Type::U32, 0), result}, output);
  return Program(std::move(kernel));
}

}  // namespace lockstep::lower
