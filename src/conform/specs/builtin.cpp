#include "conform/specs/builtin.h"

#include <lockstep/text.h>

#include <cctype>

namespace lockstep::conform {

std::string spec_id(Op op, Type type) {
  std::string id;
  for (const char letter : info(op).name) {
    if (std::isupper(letter) != 0 && !id.empty()) id += '_';
    id += static_cast<char>(std::tolower(letter));
  }
  return type == Type::Void ? id : id + "." + std::string(name_of(type));
}

std::string with_type(std::string_view source, Type type) {
  std::string text(source);
  for (auto at = text.find("$T"); at != std::string::npos; at = text.find("$T", at))
    text.replace(at, 2, name_of(type));
  return text;
}

Spec kernel_spec(std::string id, const std::string& source, Reference reference) {
  const Program program = parse(source, {.file_name = id});
  return {.id = std::move(id),
          .signature = signature_of(program),
          .program = program,
          .reference = std::move(reference)};
}

Spec scalar_spec(std::string id, const std::string& source, std::function<u64(u64, u64, u64)> function) {
  Spec spec = kernel_spec(std::move(id), source, {});
  spec.is_elementwise = true;
  spec.reference = [type = spec.signature.outputs.at(0), function = std::move(function)](const Case& test) {
    std::array<u64, 3> operands{};
    for (std::size_t i = 0; i < test.inputs.size(); ++i) operands.at(i) = test.inputs[i].bits();
    ValueList outputs;
    outputs.push_back(Values::zeros(type, 1));
    outputs[0].set_bits(0, function(operands[0], operands[1], operands[2]));
    return outputs;
  };
  return spec;
}

Values tabulate(Type type, std::size_t size, const std::function<u64(u32)>& element) {
  Values values = Values::zeros(type, size);
  for (u32 i = 0; i < size; ++i) values.set_bits(i, element(i));
  return values;
}

}  // namespace lockstep::conform
