#include <lockstep/builder.h>

#include "ir/builder_draft.h"
#include "ir/counting.h"

namespace lockstep {

using detail::Draft;
using detail::Handle;
using detail::NodeId;
using detail::Term;

Branches Branches::add_arm(const Term* condition, detail::Body body) {
  Draft& draft = Draft::of(end_.draft, condition != nullptr ? condition->location : std::source_location());
  // Resolved first, so that a bad condition leaves the `if` closed.
  const NodeId tested = condition != nullptr ? draft.resolve(*condition) : no_row;
  u32 ranges = draft.reopen(end_.id, condition);
  if (condition != nullptr) {
    draft.add({Op::If, Type::Void, {tested, no_row, no_row}}, condition->location);
    ++ranges;
  }
  return Branches({end_.draft, draft.fill_block(body, ranges), detail::now()});
}

Builder::Builder(std::string name, Site site) : draft_(std::make_shared<Draft>()) {
  draft_->header.name = std::move(name);
  draft_->header.position = draft_->position_of(site.location);
}

Program Builder::finish(Site site) { return Draft::of(draft_, site.location).finish(site.location); }

void Builder::workgroup(u32 x, u32 y, u32 z, Site site) {
  Draft& draft = Draft::of(draft_, site.location);
  draft.header.workgroup = {x, y, z};
  draft.has_workgroup = true;
  // The validator blames the header for a bad workgroup.
  draft.header.position = draft.position_of(site.location);
}

void Builder::threads_resident(Site site) { Draft::of(draft_, site.location).set_threads(true, {}); }

void Builder::set_threads(detail::Terms axes) {
  Draft& draft = Draft::of(draft_, (*axes.begin())->location);
  std::vector<NodeId> nodes;
  for (const Term* axis : axes) nodes.push_back(draft.resolve(*axis));
  draft.set_threads(false, std::move(nodes));
}

Handle Builder::add_buffer(std::string_view name, SymbolKind kind, Type type, const Term& size) {
  Draft& draft = Draft::of(draft_, size.location);
  Symbol symbol{.name = std::string(name), .kind = kind, .type = type};
  const NodeId size_node = symbol.is_zeroed() ? draft.resolve(size) : no_row;
  Handle buffer = draft.add_symbol(std::move(symbol), size.location);
  if (size_node != no_row) draft.set_size(buffer.id, size_node);
  return buffer;
}

Handle Builder::add_scalar(std::string_view name, Type type, const Site& site) {
  Draft& draft = Draft::of(draft_, site.location);
  const Handle symbol =
      draft.add_symbol({.name = std::string(name), .kind = SymbolKind::Scalar, .type = type}, site.location);
  return draft.add_op(Op::Scalar, {}, site.location, symbol.id);
}

Handle Builder::add_array(std::string_view name, SymbolKind kind, Type type, u32 length, const Site& site) {
  Draft& draft = Draft::of(draft_, site.location);
  Handle array = draft.add_symbol({.name = std::string(name), .kind = kind, .type = type, .length = length},
                                  site.location);
  if (kind == SymbolKind::Local) draft.add_op(Op::DeclareArray, {}, site.location, array.id);
  return array;
}

Handle Builder::add_table(std::string_view name, Type type, std::span<const std::byte> contents,
                          const Site& site) {
  Handle table =
      add_array(name, SymbolKind::Table, type, static_cast<u32>(contents.size() / size_of(type)), site);
  draft_->header.symbols[table.id].contents.assign(contents.begin(), contents.end());
  return table;
}

Handle Builder::add_constant(const Term& literal) {
  return {draft_, Draft::of(draft_, literal.location).resolve(literal), literal.begin};
}

detail::Location Builder::add_variable(const Term& value) {
  Draft& draft = Draft::of(draft_, value.location);
  const NodeId start = draft.resolve(value);
  Handle variable = draft.add_symbol({.name = "v", .type = draft.row(start).type}, value.location);
  draft.add({Op::Declare, Type::Void, {start, no_row, no_row}, variable.id}, value.location);
  return {std::move(variable), Term(Site(value.location))};
}

Expr<u32> Builder::id(Op op, u32 axis, const Site& site) {
  return Expr<u32>(Draft::of(draft_, site.location).add_op(op, {}, site.location, axis));
}

void Builder::statement(Op op, const Site& site) {
  Draft::of(draft_, site.location).add({.op = op}, site.location);
}

void Builder::trap(std::string_view text, Site site) {
  Draft& draft = Draft::of(draft_, site.location);
  draft.add({.op = Op::Trap, .immediate = draft.header.traps.size()}, site.location);
  draft.header.traps.push_back({std::string(text), draft.position_of(site.location)});
}

Branches Builder::add_if(const Term& condition, detail::Body body) {
  Draft& draft = Draft::of(draft_, condition.location);
  draft.add_op(Op::If, {&condition}, condition.location);
  return Branches({draft_, draft.fill_block(body), detail::now()});
}

Handle Builder::start_for(const Term& from, const Term& to) {
  return Draft::of(draft_, from.location).add_op(Op::For, {&from, &to}, from.location);
}

void Builder::add_stepped_loop(const Term& from, const Term& to, const Term& step, Handle& counter,
                               detail::Body body) {
  Draft& draft = Draft::of(draft_, from.location);
  SteppedRange range{.from = draft.resolve(from), .to = draft.resolve(to), .step = draft.resolve(step)};
  draft.put_in_order({&from, &to, &step});
  const Row step_row = draft.row(range.step);
  range.type = step_row.type;
  if (step_row.op == Op::Const) range.step_bits = step_row.immediate;
  const AddRow add = [&](const Row& row) { return draft.add(row, from.location); };
  const NodeId iteration = range.start_loop(add);
  fill_block(detail::Body([&] {
    counter = Handle(draft_, range.counter(iteration, add), detail::now());
    body();
  }));
}

void Builder::break_unless(const Term& condition) {
  const Site site(condition.location);
  const Term stop(Draft::of(draft_, site.location).add_op(Op::Not, {&condition}, site.location), site);
  add_if(stop, detail::Body([&] { break_(site); }));
}

void Builder::fill_block(detail::Body body) { draft_->fill_block(body); }

}  // namespace lockstep
