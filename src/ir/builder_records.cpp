// The builder's buffers of `bool`, vectors, matrices and records. The rows are those of
// `text/expand_memory.cpp`.
#include <lockstep/builder_records.h>

#include "ir/array_rows.h"
#include "ir/builder_draft.h"
#include "ir/element_rows.h"

namespace lockstep::detail {
namespace {

/// Writes the rows of one access to a place.
class StoredAccess {
 public:
  explicit StoredAccess(const StoredPlace& place)
      : place_(place),
        draft_(Draft::of(place.buffer.draft, place.location)),
        array_(*draft_.signature.array(place.buffer.id)),
        words_(array_.element),
        add_(draft_.row_adder(place.location)),
        write_(add_) {}

  Handles read(std::size_t parts) {
    const std::span<const Type> wanted = std::span(words_.types).subspan(place_.first_part, parts);
    std::vector<SymbolId> variables;
    for (const Type type : is_guarded() ? wanted : std::span<const Type>()) {
      variables.push_back(draft_.add_symbol({.name = "element", .type = type}, place_.location).id);
      write_.on(variables.back(), Op::Declare, Type::Void, write_.constant(type, 0));
    }
    const NodeId start = open();
    std::vector<NodeId> nodes(parts);
    for (std::size_t i = 0; i < parts; ++i)
      nodes[i] = load_part(write_, words_, array_.buffer, word_of(start, i), wanted[i]);
    for (std::size_t i = 0; i < variables.size(); ++i) write_.on(variables[i], Op::Set, Type::Void, nodes[i]);
    close();
    for (std::size_t i = 0; i < variables.size(); ++i) nodes[i] = write_.on(variables[i], Op::Get, wanted[i]);
    Handles values;
    for (const NodeId node : nodes) values.emplace_back(place_.buffer.draft, node, now());
    return values;
  }

  void write(const Handles& parts) {
    const std::vector<NodeId> nodes = resolve(parts);
    const NodeId start = open();
    for (std::size_t i = 0; i < nodes.size(); ++i)
      store_part(write_, words_, array_.buffer, word_of(start, i), {draft_.row(nodes[i]).type, nodes[i]});
    close();
  }

 private:
  bool is_guarded() const { return place_.guard.draft != nullptr; }

  std::vector<NodeId> resolve(const Handles& values) {
    std::vector<NodeId> nodes;
    Term term{Site(place_.location)};
    for (const Handle& value : values) {
      term.value = value;
      nodes.push_back(draft_.resolve(term));
    }
    return nodes;
  }

  NodeId word_of(NodeId start, std::size_t part) const {
    return plus(write_, start, words_.offsets[place_.first_part + part]);
  }

  /// Gives the element's first word.
  NodeId open() {
    const std::vector<NodeId> indices = resolve(place_.indices);
    const std::vector<NodeId> extents = resolve(place_.extents);
    if (is_guarded()) write_(Op::If, Type::Void, place_.guard.id);
    std::vector<NodeId> strides;
    strides.reserve(array_.strides.size());
    for (const SymbolId stride : array_.strides) strides.push_back(write_.on(stride, Op::Scalar, Type::U32));
    return times(write_, element_position(write_, indices, extents, strides),
                 array_.element.bytes() / size_of(words_.word));
  }

  void close() {
    if (!is_guarded()) return;
    write_(Op::Else, Type::Void);
    write_.on(array_.buffer, Op::Load, value_type(words_.word),
              write_.constant(Type::U32, all_ones(Type::U32)));
    write_(Op::End, Type::Void);
  }

  const StoredPlace& place_;
  Draft& draft_;
  const ArrayParameter& array_;
  ElementWords words_;
  AddRow add_;
  RowWriter write_;
};

}  // namespace

std::size_t ElementForm::parts() const {
  std::size_t count = fields.empty() ? 1 : 0;
  for (const ElementForm& field : fields) count += field.parts();
  for (const u32 extent : axes) count *= extent;
  return count;
}

StoredPlace locate_stored(const Handle& buffer, Terms indices) {
  StoredPlace place{.buffer = buffer, .location = (*indices.begin())->location};
  Draft& draft = Draft::of(buffer.draft, place.location);
  const AxisIndices found = draft.test_indices(buffer.id, indices, place.location);
  for (const NodeId index : found.indices) place.indices.emplace_back(buffer.draft, index, now());
  for (const NodeId extent : found.extents) place.extents.emplace_back(buffer.draft, extent, now());
  if (found.guard != no_row) place.guard = Handle(buffer.draft, found.guard, now());
  return place;
}

Handles read_stored(const StoredPlace& place, std::size_t parts) { return StoredAccess(place).read(parts); }
void write_stored(const StoredPlace& place, const Handles& parts) { StoredAccess(place).write(parts); }

}  // namespace lockstep::detail
