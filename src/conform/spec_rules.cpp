#include "conform/spec_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "conform/codes.h"
#include "ir/program_data.h"
#include "support/text.h"

namespace lockstep::conform {
namespace {

using Shape = Operand::Shape;

[[noreturn]] void refuse(std::string_view id, const std::string& problem, std::string fix) {
  throw Error(codes::bad_spec, fmt::format("{} {}", in_quotes(id), problem), std::move(fix));
}

[[noreturn]] void refuse_index(const Values& values, std::size_t index) {
  throw Error(codes::bad_case, fmt::format("element {} is past the end of {} values", index, values.size()),
              "check `size()` first, or give the operand a `min_length`.");
}

void check_signature(const Spec& spec, const Program& program) {
  const auto [inputs, outputs] = signature_of(program);
  const auto matches = [](const Operand& parameter, const Operand& operand) {
    return parameter.type == operand.type &&
           (parameter.shape == Shape::Scalar) == (operand.shape == Shape::Scalar);
  };
  const Signature& signature = spec.signature;
  if (outputs != signature.outputs ||
      !std::equal(inputs.begin(), inputs.end(), signature.inputs.begin(), signature.inputs.end(), matches)) {
    refuse(
        spec.id,
        fmt::format(
            "has a signature of {} inputs and {} outputs, which differ in number, type or shape from its "
            "program's {} and {}",
            signature.inputs.size(), signature.outputs.size(), inputs.size(), outputs.size()),
        "list the `in`, `inout` and scalar parameters as inputs, and the `inout` and `out` ones as outputs.");
  }
}

bool is_for_one_case(const ProgramData& data, RowId id) {
  const Row row = data.rows[id];
  const OpInfo& op = info(row.op);
  if (op.has_symbol && data.symbol_of(id).kind == SymbolKind::Out) {
    return row.op == Op::Store && data.constant(row.operands[0]) == 0U;
  }
  return op.notation != Notation::Axis && row.op != Op::Lane && op.group != OpGroup::Atomic &&
         op.group != OpGroup::Subgroup && !ends_invocation(row.op) && !is_barrier(row.op);
}

void check_elementwise(const Spec& spec) {
  const std::string fix =
      "take scalars and tables and store element 0 of each `out` buffer, or unset `is_elementwise`.";
  if (!spec.program || spec.runner)
    refuse(spec.id, "is elementwise, so it needs a program and no runner", fix);
  const ProgramData& data = spec.program->data();
  for (const Symbol& symbol : data.symbols) {
    if (symbol.kind == SymbolKind::InOut || symbol.kind == SymbolKind::Scratch ||
        symbol.kind == SymbolKind::Shared) {
      refuse(spec.id, "is elementwise, but shares " + in_quotes(symbol.name) + " between invocations", fix);
    }
  }
  for (const Operand& operand : spec.signature.inputs) {
    if (operand.shape == Shape::Array)
      refuse(spec.id, "is elementwise, but takes the array " + in_quotes(operand.name), fix);
  }
  if (spec.signature.inputs.size() + spec.signature.outputs.size() > most_elementwise_parameters) {
    refuse(
        spec.id,
        fmt::format("is elementwise, but has more than {} inputs and outputs", most_elementwise_parameters),
        fix);
  }
  for (RowId id = 0; id < data.rows.size(); ++id) {
    if (!is_for_one_case(data, id)) {
      refuse(spec.id,
             fmt::format("is elementwise, but has a {} on line {} that only a whole kernel may have",
                         info(data.rows.ops[id]).name, data.rows.positions[id].line),
             fix);
    }
  }
}

}  // namespace

u64 Values::bits(std::size_t index) const {
  if (index >= bytes.size() || (index + 1) * size_of(type) > bytes.size()) refuse_index(*this, index);
  u64 value = 0;
  std::memcpy(&value, &bytes[index * size_of(type)], size_of(type));
  return value;
}

void Values::set_bits(std::size_t index, u64 value) {
  if (index >= bytes.size() || (index + 1) * size_of(type) > bytes.size()) refuse_index(*this, index);
  std::memcpy(&bytes[index * size_of(type)], &value, size_of(type));
}

Signature signature_of(const Program& program) {
  Signature signature;
  for (const Symbol& parameter : program.parameters()) {
    const Shape shape = parameter.is_buffer() ? Shape::Array : Shape::Scalar;
    if (parameter.is_input()) signature.inputs.push_back({parameter.name, parameter.type, shape});
    if (parameter.is_result()) signature.outputs.push_back(parameter.type);
  }
  return signature;
}

void check_spec(const Spec& spec) {
  if (spec.id.empty() || printable(spec.id) != spec.id)
    refuse(spec.id, "is no id for a spec", "give it one such as `crc32.u8`.");
  if (!spec.reference)
    refuse(spec.id, "has no reference", "set `reference` to a function that gives the right outputs.");
  if (!spec.program && !spec.runner) refuse(spec.id, "has nothing to run", "set `program` or `runner`.");
  if (spec.signature.outputs.empty()) refuse(spec.id, "has no outputs", "list their types in the signature.");
  const auto is_bad_size = [](u32 size) { return size == 0 || size > limits::workgroup_invocations; };
  if (spec.workgroups.empty() || std::any_of(spec.workgroups.begin(), spec.workgroups.end(), is_bad_size)) {
    refuse(spec.id, "has no workgroup size, or one of 0 or above 1,024",
           "list sizes from 1 to 1,024 in `workgroups`.");
  }
  for (const Operand& operand : spec.signature.inputs) {
    const bool has_type = operand.shape == Shape::Scalar ? is_value(operand.type) : is_element(operand.type);
    if (!has_type || (operand.shape == Shape::Table && operand.table.type != operand.type)) {
      refuse(spec.id,
             fmt::format("cannot have {} of type {}", in_quotes(operand.name), name_of(operand.type)),
             "give scalars a value type, arrays an element type, and tables the type of their contents.");
    }
  }
  if (spec.program) {
    validate(*spec.program);
    check_signature(spec, *spec.program);
  }
  if (spec.is_elementwise) check_elementwise(spec);
  if (!spec.laws.empty() && !(spec.is_elementwise && spec.signature.outputs.size() == 1)) {
    refuse(spec.id, "has laws, but is not an elementwise spec with one output", "remove the laws.");
  }
}

void check_case(std::string_view id, std::span<const Operand> operands, const Case& test) {
  const auto refuse_case = [&](const std::string& problem) {
    throw Error(codes::bad_case,
                fmt::format("case {} of {} {}", in_quotes(test.label), in_quotes(id), problem),
                "give each input of the signature, in order, with its type and at least its length.");
  };
  if (test.inputs.size() != operands.size()) {
    refuse_case(fmt::format("has {} inputs, but the signature has {}", test.inputs.size(), operands.size()));
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = operands[i];
    const Values& values = test.inputs[i];
    const bool fits = values.type == operand.type && values.bytes.size() % size_of(operand.type) == 0 &&
                      (operand.shape == Shape::Scalar  ? values.size() == 1
                       : operand.shape == Shape::Table ? values == operand.table
                                                       : values.size() >= operand.min_length);
    if (!fits) {
      refuse_case(fmt::format("gives {} bytes of {}, which do not fit the input {}", values.bytes.size(),
                              name_of(values.type), in_quotes(operand.name)));
    }
  }
}

std::vector<Type> scalar_types(const Spec& spec) {
  std::vector<Type> types;
  for (const Operand& operand : spec.signature.inputs) {
    if (operand.shape == Shape::Scalar) types.push_back(operand.type);
  }
  return types;
}

}  // namespace lockstep::conform
