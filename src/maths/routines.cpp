#include "maths/routines.h"

#include <algorithm>
#include <mutex>

#include "ir/builder_draft.h"
#include "ir/ssa.h"
#include "text/embedded_program.h"

namespace lockstep::maths {
namespace {

std::vector<Row> parse_routine(std::string_view name) {
  const Program kernel = parse_with_routines(
      "kernel routine(x: f32, y: out f32[1]) { let r = " + std::string(name) + "(x); y[0] = r; }");
  const Rows source = remove_dead_rows(kernel.data()).rows;
  const RowId result = source[source.size() - 1].operands[1];
  std::vector<Row> rows;
  for (RowId id = 0; id <= result; ++id) {
    const Op op = rows.emplace_back(source[id]).op;
    if (id == 0 ? op != Op::Scalar : op != Op::Const && info(op).group != OpGroup::Arithmetic)
      throw InternalError("a maths routine holds more than arithmetic");
  }
  return rows;
}

}  // namespace

Program parse_with_routines(std::string_view kernel) {
  return parse_with_embedded_imports("import \"maths/functions.lk\"; " + std::string(kernel));
}

bool is_function(std::string_view name) {
  return std::ranges::find(function_names, name) != function_names.end();
}

const std::vector<Row>& routine(std::string_view name) {
  struct Parsed {
    std::once_flag once;
    std::vector<Row> rows;
  };
  static std::array<Parsed, function_names.size()> routines;
  if (!is_function(name)) throw InternalError("there is no maths function " + std::string(name));
  Parsed& parsed = routines[std::ranges::find(function_names, name) - function_names.begin()];
  std::call_once(parsed.once, [&] { parsed.rows = parse_routine(name); });
  return parsed.rows;
}

}  // namespace lockstep::maths

namespace lockstep::detail {

Handle apply_maths(std::string_view name, const Term& argument) {
  Draft& draft = Draft::of(argument.value.draft, argument.location);
  const NodeId result = maths::copy_routine(
      name, draft.resolve(argument), [&](const Row& row) { return draft.add(row, argument.location); });
  return {draft.shared_from_this(), result, argument.begin};
}

}  // namespace lockstep::detail
