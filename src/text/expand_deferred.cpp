// `accumulate` and `append`. A vector or a record becomes one op for each of its scalars, or of its words.
#include <fmt/core.h>

#include "ir/codes.h"
#include "support/text.h"
#include "text/codes.h"
#include "text/expander.h"
#include "text/syntax_text.h"

namespace lockstep::text {
namespace {

/// The words that hold one scalar of a record of mixed types, from the lowest.
std::vector<RowId> words_of(const RowWriter& write, TypedRow value, Type word) {
  if (value.type == Type::Bool) return {write(Op::Convert, Type::U32, value.id)};
  const Type bits_type = unsigned_type(value.type);
  const RowId bits = value.type == bits_type ? value.id : write(Op::Bitcast, bits_type, value.id);
  std::vector<RowId> words;
  for (u32 shift = 0; shift < bit_width(value.type); shift += bit_width(word)) {
    const RowId rest = shift == 0 ? bits : write(Op::Shr, bits_type, bits, write.constant(Type::U32, shift));
    words.push_back(write.converted(rest, bits_type, Type::U32));
  }
  return words;
}

}  // namespace

RowId Expander::accumulate_call(const Expr& call, const OpInfo& op) {
  const Expr& element = *call.operands[0];
  const Expr& operand = *call.operands[1];
  Place place;
  if (element.kind == ExprKind::Index || element.kind == ExprKind::Member) place = locate(element);
  if (place.kind != Place::Kind::Element) {
    sources_.fail(codes::bad_deferred_write, element.at,
                  fmt::format("`{}` works on an element of a buffer", op.spelling),
                  "name one, as in `totals[i]`; a variable of your own takes `+=`, `min` and `max`.");
  }
  require_writable(place, element);
  const Layout& layout = layout_of(place);
  Value addend = value(operand);
  // In the flat words of a record, the value's type says what lies at the index.
  const ArrayView* const own_view = view_of(place.symbol);
  if (place.view != nullptr || own_view == nullptr || own_view->has_one_type || !addend.is_scalar())
    addend = conform(addend, &operand, operand.at, holder(place));
  if (place.view == nullptr) return out_.emit(op.op, {place.index, addend.first}, call.at, place.symbol);

  close(addend);
  guarded(place, {}, call.at, [&](const RowWriter& write) {
    const RowId start = place.position(write);
    for (u32 i = 0; i < layout.size(); ++i) {
      const u32 offset = place.view->offsets[place.first_part + i];
      const RowId index =
          offset == 0 ? start : write(Op::Add, Type::U32, start, write.constant(Type::U32, offset));
      out_.emit(op.op, {index, part(addend, i)}, call.at, place.symbol);
    }
    return std::vector<RowId>();
  });
  count_work(layout.size(), call.at);
  return out_.next_row() - 1;
}

RowId Expander::append_call(const Expr& call) {
  require_counts(call, 0, 2);
  const Expr& named = *call.operands[0];
  const Expr& operand = *call.operands[1];
  const Place list = locate(named);
  if (list.kind != Place::Kind::Array) refuse_as_array(named, list);
  const Layout& element = element_of(list);
  const Layout& layout = element.kind == Layout::Kind::Scalar ? Layouts::scalar(element.parts[0]) : element;
  const Place slot{.kind = Place::Kind::Element,
                   .is_read_only = list.is_read_only,
                   .symbol = list.symbol,
                   .layout = &layout};
  require_writable(slot, named);
  const Value item = conform(value(operand), &operand, operand.at, holder(slot));
  if (list.view == nullptr) return out_.emit(Op::Append, {item.first}, call.at, list.symbol);

  close(item);
  const ArrayView& view = *list.view;
  const AddRow add = row_adder(call.at);
  const RowWriter write(add);
  std::vector<RowId> words(view.words(), no_row);
  for (u32 i = 0; i < layout.size(); ++i) {
    const TypedRow scalar{layout.parts[i], part(item, i)};
    std::ranges::copy(view.has_one_type ? std::vector{scalar.id} : words_of(write, scalar, view.word),
                      words.begin() + view.offsets[i]);
  }
  for (const RowId word : words)
    out_.emit(Op::Append, {word != no_row ? word : write.constant(Type::U32, 0)}, call.at, list.symbol);
  count_work(words.size(), call.at);
  return out_.next_row() - 1;
}

/// An `out` buffer without a size is a list, unless its size was forgotten.
void Expander::require_appends(const Function& kernel,
                               std::span<const std::optional<SymbolId>> parameters) const {
  const Rows& rows = out_.program.rows;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Declared& parameter = kernel.parameters[i];
    if (parameter.type.access != SymbolKind::Out || parameter.type.length != nullptr) continue;
    RowId id = 0;
    while (id < rows.size() && (rows.ops[id] != Op::Append || rows.immediates[id] != parameters[i])) ++id;
    if (id < rows.size()) continue;
    sources_.fail(
        codes::bad_syntax, parameter.type.element->at,
        "the buffer " + sources_.quoted(parameter.name) + " has no size",
        fmt::format("give one in the brackets, as in `{}[len(a)]`; or make it `inout`; or `append` to it.",
                    source_text(*parameter.type.element)));
  }
}

}  // namespace lockstep::text
