#include "text/print_signature.h"

#include <fmt/core.h>

namespace lockstep::text {

std::string ArrayTypePrinter::type(const ProgramData& program, const ArrayParameter& array,
                                   const PrintedNames& names) {
  std::string extents(array.extents.size() - 1, ',');
  if (program.symbols[array.buffer].is_zeroed()) {
    extents.clear();
    for (const SymbolId extent : array.extents)
      extents += (extents.empty() ? "" : ", ") + ExpressionPrinter::size(program.symbols[extent].size, names);
  }
  return fmt::format("{}{}{}[{}]", array.strides.empty() ? "" : "strided ", array.is_packed ? "packed " : "",
                     element(array.element), extents);
}

std::string ArrayTypePrinter::element(const ElementType& type) {
  std::string text(name_of(type.scalar));
  if (!type.fields.empty()) {
    std::string fields;
    for (const ElementType& field : type.fields)
      fields += fmt::format("{}{}: {}", fields.empty() ? "" : ", ", printed_name(field.name), element(field));
    text = fmt::format("Record{}", ++records_);
    declarations_ += fmt::format("struct {} {{ {} }}\n\n", text, fields);
  }
  for (std::size_t axis = type.axes.size(); axis-- > 0;) {
    const bool is_vector = type.fields.empty() && axis + 1 == type.axes.size();
    text = fmt::format("{}<{}, {}>", is_vector ? "vec" : "array", text, type.axes[axis]);
  }
  return text;
}

std::string log_entry(const ReportSite& site) {
  return fmt::format("{}({})", report_kind_names[static_cast<std::size_t>(site.kind)], quote(site.text, '"'));
}

}  // namespace lockstep::text
