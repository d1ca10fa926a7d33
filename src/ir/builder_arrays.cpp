// The builder's arrays with several axes, and its index spaces.
#include <fmt/core.h>
#include <lockstep/builder.h>

#include <algorithm>

#include "ir/array_rows.h"
#include "ir/builder_draft.h"
#include "ir/codes.h"
#include "ir/element_rows.h"
#include "support/text.h"

namespace lockstep {

using detail::Draft;
using detail::Handle;
using detail::NodeId;
using detail::Term;

namespace {

NodeId extent_node(const Draft& draft, const RowWriter& write, SymbolId array, u32 axis) {
  const u32 extent = draft.extents.at(array)[axis];
  return draft.header.symbols[array].is_buffer() ? write.on(extent, Op::Scalar, Type::U32)
                                                 : write.constant(Type::U32, extent);
}

ElementType element_type(const detail::ElementForm& form) {
  ElementType type{.scalar = form.scalar, .axes = form.axes, .name = form.name};
  for (const detail::ElementForm& field : form.fields) type.fields.push_back(element_type(field));
  return type;
}

}  // namespace

Expr<u32> Builder::as_expr(const Term& size) {
  return Expr<u32>(Handle(draft_, Draft::of(draft_, size.location).resolve(size), size.begin));
}

Handle Builder::add_shaped_buffer(std::string_view name, SymbolKind kind, const detail::ElementForm& element,
                                  u32 axes, Strides strides, std::span<const Expr<u32>> extents,
                                  const Site& site) {
  Draft& draft = Draft::of(draft_, site.location);
  std::vector<NodeId> sizes;
  for (const Expr<u32>& extent : extents) sizes.push_back(draft.resolve(Operand<u32>(extent, site)));
  ArrayParameter array{.element = element_type(element), .is_packed = element.is_packed};
  place_in_memory(array.element, array.is_packed);
  const Type type = ElementWords(array.element).word;
  Handle buffer = draft.add_symbol({.name = std::string(name), .kind = kind, .type = type}, site.location);
  array.buffer = buffer.id;
  const auto add_hidden = [&](std::string_view function, u32 axis) {
    return draft.add_symbol(axis_symbol(function, draft.header.symbols[buffer.id], axis), site.location).id;
  };
  for (u32 axis = 0; axis < axes; ++axis) {
    array.extents.push_back(add_hidden("len", axis));
    if (!sizes.empty()) draft.set_size(array.extents.back(), sizes[axis]);
    if (strides == Strides::Any) array.strides.push_back(add_hidden("stride", axis));
  }
  if (!sizes.empty()) draft.header.symbols[buffer.id].size = size_in_words(array, type);
  draft.extents[buffer.id] = array.extents;
  draft.signature.arrays.push_back(std::move(array));
  return buffer;
}

Handle Builder::add_shaped_array(std::string_view name, SymbolKind kind, Type type,
                                 std::span<const u32> extents, const Site& site) {
  // A length that saturates is refused later, by the limits on memory.
  u64 length = 1;
  for (const u32 extent : extents) length = std::min(length * extent, all_ones(Type::U32));
  Handle array = add_array(name, kind, type, static_cast<u32>(length), site);
  draft_->extents[array.id].assign(extents.begin(), extents.end());
  draft_->header.symbols[array.id].form = std::make_shared<const ArrayForm>(
      ElementType{.scalar = type, .item_bytes = size_of(type)}, draft_->extents[array.id]);
  return array;
}

Handle detail::extent(const Handle& array, u32 axis, const Site& site) {
  Draft& draft = Draft::of(array.draft, site.location);
  const std::size_t axes = draft.extents.at(array.id).size();
  if (axis >= axes) {
    throw Error(codes::wrong_symbol_kind,
                fmt::format("{} has no axis {}", in_quotes(draft.header.symbols[array.id].name), axis),
                fmt::format("give an axis from 0 to {}.", axes - 1), location_of(site.location));
  }
  const AddRow add = draft.row_adder(site.location);
  return {array.draft, extent_node(draft, RowWriter(add), array.id, axis), site.moment};
}

detail::AxisIndices Draft::test_indices(SymbolId array, Terms indices, const std::source_location& at) {
  AxisIndices found;
  for (const Term* index : indices) found.indices.push_back(resolve(*index));
  put_in_order(indices);

  const AddRow adder = row_adder(at);
  const RowWriter write(adder);
  for (u32 axis = 0; axis < indices.size(); ++axis) {
    NodeId& node = found.indices[axis];
    const NodeId extent = found.extents.emplace_back(extent_node(*this, write, array, axis));
    if (is_checked) {
      node = checked_index(array, indices.size() > 1 ? std::optional(axis) : std::nullopt, node, extent, at);
      continue;
    }
    TypedRow index{Type::U32, node};
    if (const auto wide = guarded_indices.find(node); wide != guarded_indices.end()) {
      index = {row(wide->second.written).type, wide->second.written};
      node = wide->second.narrow;
    }
    const NodeId inside = is_inside(write, index, extent);
    found.guard = axis == 0 ? inside : write(Op::And, Type::Bool, found.guard, inside);
  }
  return found;
}

Term detail::element_index(const Handle& array, Terms indices) {
  Term result = **std::ranges::min_element(indices, {}, &Term::end);
  Draft& draft = Draft::of(array.draft, result.location);
  const auto [rows, extents, all_inside] = draft.test_indices(array.id, indices, result.location);
  const AddRow add = draft.row_adder(result.location);
  const RowWriter write(add);
  std::vector<NodeId> strides;
  if (const ArrayParameter* parameter = draft.signature.array(array.id)) {
    for (const SymbolId stride : parameter->strides)
      strides.push_back(write.on(stride, Op::Scalar, Type::U32));
  }
  const NodeId position = element_position(write, rows, extents, strides);
  if (!draft.is_checked) draft.guarded_indices[position] = {position, all_inside, position};
  result.type = Type::Void;
  result.value = Handle(array.draft, position, result.begin);
  result.end = now();
  return result;
}

// The rows are those of `Expander::guarded`.
NodeId Draft::add_access(Row access, const std::source_location& at) {
  if (is_checked && !extents.contains(access.symbol())) check_flat_access(access, at);
  const auto found = guarded_indices.find(access.operands[0]);
  if (found == guarded_indices.end()) return add(access, at);

  const AddRow adder = row_adder(at);
  const RowWriter write(adder);
  const bool has_value = access.type != Type::Void;
  const SymbolId variable = has_value ? add_symbol({.name = "element", .type = access.type}, at).id : 0;
  if (has_value) write.on(variable, Op::Declare, Type::Void, write.constant(access.type, 0));
  write(Op::If, Type::Void, found->second.guard);
  access.operands[0] = found->second.narrow;
  const NodeId result = add(access, at);
  if (has_value) write.on(variable, Op::Set, Type::Void, result);
  write(Op::Else, Type::Void);
  const Type loaded = value_type(header.symbols[access.symbol()].type);
  write.on(access.symbol(), Op::Load, loaded, write.constant(Type::U32, all_ones(Type::U32)));
  const NodeId end = write(Op::End, Type::Void);
  return has_value ? write.on(variable, Op::Get, access.type) : end;
}

void Builder::enter_index_space(detail::Terms bounds) {
  const std::source_location& at = (*bounds.begin())->location;
  Draft& draft = Draft::of(draft_, at);
  std::vector<NodeId> counts;
  for (const Term* bound : bounds) counts.insert(counts.begin(), draft.resolve(*bound));
  draft.set_threads(false, counts);
  if (!draft.has_workgroup) draft.header.workgroup = workgroup_for_space(counts.size());
  draft.space_axes = static_cast<u32>(counts.size());
  draft.signature.has_index_space = true;
  draft.is_checked = true;

  const AddRow add = draft.row_adder(at);
  const RowWriter write(add);
  for (u32 axis = draft.space_axes; axis-- > 0;) {
    NodeId count = counts[axis];
    if (draft.row(count).operand_count() != 0) {
      const SymbolId exact = draft.add_symbol(thread_count_symbol(axis, {}, {}), at).id;
      draft.set_size(exact, count);
      draft.signature.thread_counts[axis] = exact;
      count = write.on(exact, Op::Scalar, Type::U32);
    }
    return_if_surplus(write, write.on(axis, Op::GlobalId, Type::U32), count);
  }
}

void Builder::checked(Site site) { Draft::of(draft_, site.location).is_checked = true; }

}  // namespace lockstep
