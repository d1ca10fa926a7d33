// Declarations and assignments.
#include <fmt/core.h>

#include "ir/codes.h"
#include "text/codes.h"
#include "text/expander.h"

namespace lockstep::text {

void Expander::declare(const Statement& s) {
  const Declared& first = s.names[0];
  if (first.type.is_array && s.kind != StatementKind::Let && s.names.size() == 1) return declare_array(s);
  if (s.kind == StatementKind::Const) {
    return scopes_.bind(first.name, ConstBinding{&s, {scopes_.window.begin, scopes_.size()}});
  }
  if (s.value == nullptr) return declare_value(s, first, zero(value_layout(first.type), s.at));

  Values given = values(*s.value);
  if (given.size() > 1 && s.names.size() == 1 && s.kind == StatementKind::Let &&
      first.type.element == nullptr) {
    for (const Value member : given) close(member, mark::named);
    return scopes_.bind(first.name, TupleBinding{given});
  }
  require_members(s, given, s.names.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Declared& declared = s.names[i];
    if (declared.type.element != nullptr)
      given[i] = require_member(s, given, i, target_of(value_layout(declared.type), "the value"));
    declare_value(s, declared, given[i]);
  }
}

void Expander::declare_value(const Statement& s, const Declared& declared, Value value) {
  const u32 untyped_parts = is_open(value) ? layout_of(value).size() : 0;
  if (s.kind != StatementKind::Let) {
    const VariableBinding variable = declare_variable(declared, close(value));
    for (u32 i = 0; i < untyped_parts; ++i) untyped_variables_.insert(variable.first + i);
    return scopes_.bind(declared.name, variable);
  }
  scopes_.bind(declared.name, close(value, mark::named));
  for (u32 i = 0; i < untyped_parts; ++i) {
    out_.note_name(part(value, i), declared.name, trait::untyped_let);
    if (value.is_scalar()) untyped_arrays_.erase(value.first);
    if (!value.is_scalar()) untyped_arrays_[part(value, i)] = value.layout;
  }
}

/// An array stands for its elements where several values are wanted.
void Expander::require_members(const Statement& s, Values& given, std::size_t wanted) const {
  if (wanted > 1 && given.size() == 1 && layout_of(given[0]).kind == Layout::Kind::Array) {
    const Value whole = given[0];
    const Layout& element = *whole.layout->element;
    given.clear();
    for (u32 i = 0; i < whole.layout->count; ++i) given.push_back(slice(whole, element, i * element.size()));
  }
  if (given.size() == wanted) return;
  if (given.empty() || wanted == 1) refuse_as_value(*s.value, given.size());
  sources_.fail(codes::wrong_count, s.value->at,
                fmt::format("this gives {}, where {} are needed", counted(given.size(), "value"), wanted),
                "have one value for each name or result; `_` can name one that is not used.");
}

Value Expander::require_member(const Statement& s, const Values& given, std::size_t index,
                               const Target& target) {
  const Expr* member = given.size() == 1 ? s.value : nullptr;
  if (s.value->kind == ExprKind::Tuple && s.value->operands.size() == given.size())
    member = s.value->operands[index];
  return conform(given[index], member, s.value->at, target);
}

void Expander::declare_array(const Statement& s) {
  const Declared& declared = s.names[0];
  const TypeSyntax& syntax = declared.type;
  if (syntax.access) {
    sources_.fail(codes::bad_syntax, declared.at, "only a parameter has a direction",
                  "write the type as `T[N]`.");
  }
  if (s.kind == StatementKind::Const) return scopes_.bind(declared.name, SymbolBinding{table(s)});
  if (syntax.length == nullptr) {
    sources_.fail(codes::bad_syntax, syntax.element->at, sources_.quoted(declared.name) + " has no length",
                  "give a constant one in the brackets.");
  }
  if (syntax.is_strided) {
    sources_.fail(codes::bad_syntax, syntax.element->at, "only an input can be `strided`",
                  "remove `strided`.");
  }
  std::vector<u32> extents;
  extents.reserve(syntax.axes());
  for (u32 axis = 0; axis < syntax.axes(); ++axis)
    extents.push_back(length(*syntax.extent(axis), "an array's length"));
  const bool is_shared = s.kind == StatementKind::Shared;
  const SymbolId id = add_array(declared, is_shared ? SymbolKind::Shared : SymbolKind::Local,
                                element_layout(*syntax.element));
  u64 words = 1;
  if (const auto view = views_.find(id); view != views_.end()) {
    view->second.extents = extents;
    words = view->second.words();
    out_.program.symbols[id].form = std::make_shared<const ArrayForm>(view->second.in_memory, extents);
  }
  // A length that saturates is refused later, by the limits on memory.
  for (const u32 extent : extents) words = std::min(words * extent, all_ones(Type::U32));
  out_.program.symbols[id].length = static_cast<u32>(words);
  if (!is_shared) out_.emit(Op::DeclareArray, {}, s.at, id);
  scopes_.bind(declared.name, SymbolBinding{id});
}

void Expander::assign(const Statement& s) {
  const bool is_tuple = s.target->kind == ExprKind::Tuple && !s.op;
  const Exprs targets = is_tuple ? s.target->arguments() : std::span(&s.target, 1);
  std::vector<Place> places;
  places.reserve(targets.size());
  for (const Expr* target : targets) {
    places.push_back(target->kind == ExprKind::Tuple ? Place{} : locate(*target));
    require_writable(places.back(), *target);
  }
  if (s.op) return write(places[0], updated(s, places[0]), s.target->at);

  Values given = values(*s.value);
  require_members(s, given, places.size());
  for (std::size_t i = 0; i < given.size(); ++i)
    write(places[i], require_member(s, given, i, holder(places[i])), targets[i]->at);
}

/// The new value in `target op= value`.
Value Expander::updated(const Statement& s, const Place& place) {
  const OpInfo& op = info(*s.op);
  const Value old = read(place, *s.target, s.at);
  const Value operand = old.is_scalar() ? Value(scalar(*s.value)) : value(*s.value);
  const auto on_scalars = [&](std::span<const RowId> rows) {
    if (op.operands[1] == 'T') {
      Target target = holder(place);
      target.layout = operand.layout;
      require_update(rows[1], *s.value, target);
    } else {
      require(rows[1], *s.value, {Type::U32, "the count"});
    }
    return out_.emit(op.op, rows, s.value->at);
  };
  if (old.is_scalar()) return on_scalars(std::array{old.first, operand.first});
  return elementwise(std::array{old, operand}, op.spelling, s.value->at, on_scalars);
}

}  // namespace lockstep::text
