#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "ir/codes.h"
#include "ir/size.h"
#include "ir/validate.h"
#include "support/text.h"

namespace lockstep {
namespace {

void check_workgroup(const ProgramData& program) {
  const Extent size = program.workgroup;
  const bool has_sound_axes = std::min({size.x, size.y, size.z}) > 0 &&
                              std::max({size.x, size.y, size.z}) <= limits::workgroup_invocations;
  if (has_sound_axes && program.workgroup_invocations() <= limits::workgroup_invocations) return;
  throw Error(codes::bad_workgroup,
              fmt::format("a workgroup of {} x {} x {} does not have between 1 and {} invocations", size.x,
                          size.y, size.z, limits::workgroup_invocations),
              "choose a size such as `workgroup(256)`; `threads(...)` sets the size of the whole launch.",
              program.locate(program.position));
}

void check_symbol(const ProgramData& program, const Symbol& symbol) {
  if (symbol.kind > SymbolKind::Variable || symbol.type > Type::BF16) {
    refuse_malformed(program, in_quotes(symbol.name) + " has an unknown kind or type", symbol.position);
  }
  const bool has_elements = symbol.is_buffer() || symbol.is_array();
  if (has_elements ? !is_element(symbol.type) : !is_value(symbol.type)) {
    throw Error(
        codes::unsupported_type,
        fmt::format("{} cannot have {} {}", in_quotes(symbol.name),
                    has_elements ? "elements of type" : "the type", name_of(symbol.type)),
        has_elements ? "use a numeric type, such as u8." : "use bool, u32, i32, u64, i64, f32 or f64.",
        program.locate(symbol.position));
  }
  const u64 content_bytes = symbol.kind == SymbolKind::Table ? u64{symbol.length} * size_of(symbol.type) : 0;
  const bool may_have_size = symbol.is_zeroed() || symbol.kind == SymbolKind::Scalar;
  if (symbol.contents.size() != content_bytes || (!may_have_size && !symbol.size.empty())) {
    refuse_malformed(program, "the size of " + in_quotes(symbol.name) + " does not fit its kind or contents",
                     symbol.position);
  }
}

void check_parameters(const ProgramData& program) {
  const u32 count = program.parameter_count();
  if (count > limits::parameters) {
    throw Error(
        codes::too_many_parameters,
        fmt::format("the kernel has {} parameters{}, and the limit is {}", count,
                    program.signature ? " with its extents, strides and log" : "", limits::parameters),
        "pass related values in one buffer.", program.locate(program.position));
  }
  std::unordered_set<std::string_view> names;
  for (const Symbol& parameter : std::span(program.symbols).first(count)) {
    if (names.insert(parameter.name).second) continue;
    throw Error(codes::duplicate_name, "two parameters are named " + in_quotes(parameter.name),
                "rename one of them.", program.locate(parameter.position));
  }
}

void check_memory(const ProgramData& program, SymbolKind kind, std::string_view plural, u32 limit,
                  const ErrorCode& code) {
  u64 bytes = 0;
  for (const Symbol& symbol : program.symbols) {
    if (symbol.kind != kind) continue;
    bytes += u64{symbol.length} * size_of(symbol.type);
    if (bytes <= limit) continue;
    throw Error(code,
                fmt::format("with {}, the kernel's {} take {} bytes, and the limit is {}",
                            in_quotes(symbol.name), plural, bytes, limit),
                fmt::format("make them smaller, or move one into a buffer{}.",
                            kind == SymbolKind::Table    ? ""
                            : kind == SymbolKind::Shared ? " that has a part for each workgroup"
                                                         : " that has a part for each invocation"),
                program.locate(symbol.position));
  }
}

void check_size(const ProgramData& program, const SizeExpression& size, const std::string& subject,
                SourcePosition at) {
  const auto refuse = [&](std::string_view problem) {
    throw Error(codes::bad_size_expression, fmt::format("{} {}", subject, problem),
                "give an integer made of constants, scalar parameters and `len()` of inputs.",
                program.locate(at));
  };
  if (size.empty()) refuse("is missing");
  if (size.size() > max_size_rows) refuse(fmt::format("has more than {} terms", max_size_rows));
  for (RowId id = 0; id < size.size(); ++id) {
    std::array<Type, 3> operand_types{};
    for (std::size_t i = 0; i < operand_types.size(); ++i) {
      const RowId operand = size[id].operands[i];
      if (operand == no_row) continue;
      if (operand >= id) refuse_malformed(program, subject + " has an operand that is no earlier row", at);
      operand_types[i] = size[operand].type;
    }
    check_row_types(program, size[id], operand_types, at);
    if (!is_size_row(program, size[id])) refuse("cannot be computed before the launch");
  }
  if (!is_integer(size.back().type)) refuse("is not an integer");
}

void check_sizes(const ProgramData& program) {
  for (const Symbol& symbol : program.symbols) {
    if (symbol.is_zeroed() || !symbol.size.empty())
      check_size(program, symbol.size, "the size of " + in_quotes(symbol.name), symbol.position);
  }
  const Threads& threads = program.threads;
  if (threads.axes.size() > (threads.resident ? 0 : 3)) {
    refuse_malformed(program, "its thread count has too many axes", program.position);
  }
  for (const SizeExpression& axis : threads.axes)
    check_size(program, axis, "the thread count", program.position);
}

}  // namespace

void validate_declarations(const ProgramData& program) {
  check_workgroup(program);
  for (const Symbol& symbol : program.symbols) check_symbol(program, symbol);
  check_parameters(program);
  check_memory(program, SymbolKind::Shared, "shared arrays", limits::shared_bytes,
               codes::too_much_shared_memory);
  check_memory(program, SymbolKind::Local, "local arrays", limits::local_bytes, codes::too_much_local_memory);
  check_memory(program, SymbolKind::Table, "constant tables", limits::table_bytes,
               codes::too_much_table_memory);
  check_sizes(program);
}

}  // namespace lockstep
