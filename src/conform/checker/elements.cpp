#include "conform/checker/elements.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "ir/element_rows.h"
#include "support/text.h"

namespace lockstep::checker {
namespace {

/// Empty if the position is that of no element. Without strides, the elements lie in C order.
std::vector<u64> indices_of(u64 position, std::span<const u32> extents, std::vector<u64> strides) {
  if (std::ranges::count(extents, 0) != 0) return {};
  if (strides.empty()) {
    strides.assign(extents.size(), 1);
    for (std::size_t axis = extents.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * extents[axis];
  }
  // The runtime refuses a written array unless each axis steps over all those with smaller strides.
  std::vector<std::size_t> axes(extents.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, std::greater(), [&](std::size_t axis) { return strides[axis]; });
  std::vector<u64> indices(extents.size());
  for (const std::size_t axis : axes) {
    if (strides[axis] != 0) indices[axis] = std::min<u64>(position / strides[axis], extents[axis] - 1);
    position -= indices[axis] * strides[axis];
  }
  return position == 0 ? indices : std::vector<u64>();
}

}  // namespace

Element element_at_word(const reference::Job& job, SymbolId array, u64 word) {
  const Program& program = job.code.program;
  const Symbol& symbol = program.symbols()[array];
  const u64 byte = word * size_of(symbol.type);
  Element flat{fmt::format("element {} of {}", word, in_quotes(symbol.name)), symbol.type, byte};
  const ArrayParameter* parameter = Signature::of(program).array(array);
  if (parameter == nullptr && !symbol.form) return flat;

  ArrayForm form = parameter != nullptr ? ArrayForm{parameter->element} : *symbol.form;
  std::vector<u64> strides;
  if (parameter != nullptr) {
    for (const SymbolId extent : parameter->extents) form.extents.push_back(job.parameters[extent].value);
    for (const SymbolId stride : parameter->strides) strides.push_back(job.parameters[stride].value);
  }
  // Only `flat(a)` reaches a word that belongs to no scalar.
  flat.name = fmt::format("element {} of {}", word, in_quotes("flat(" + symbol.name + ")"));
  const std::vector<u64> indices = indices_of(byte / form.element.bytes(), form.extents, strides);
  if (indices.empty()) return flat;

  std::string name = fmt::format("{}[{}]", symbol.name, fmt::join(indices, ", "));
  u64 within = byte % form.element.bytes();
  for (const ElementType* part = &form.element;;) {
    if (!part->axes.empty())
      name += fmt::format("[{}]", fmt::join(indices_of(within / part->item_bytes, part->axes, {}), ", "));
    within %= part->item_bytes;
    if (part->fields.empty()) return {in_quotes(name), part->scalar, byte - within};
    const auto field = std::ranges::find_if(part->fields, [&](const ElementType& candidate) {
      return within >= candidate.offset && within < candidate.offset + candidate.bytes();
    });
    if (field == part->fields.end()) return flat;
    name += "." + field->name;
    within -= field->offset;
    part = &*field;
  }
}

}  // namespace lockstep::checker
