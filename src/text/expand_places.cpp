// Variables, fields and elements. An expression such as `p.position[i]` is first located, and only then read
// or written, so that it touches only the parts that it names.
//
// An array value has no memory. A run-time index into one becomes a `select` for each element.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "ir/codes.h"
#include "ir/evaluate.h"
#include "support/text.h"
#include "text/codes.h"
#include "text/expander.h"
#include "text/syntax_text.h"

namespace lockstep::text {
namespace {

/// The `p` of `p.position[i]`.
const Expr& root_of(const Expr& expr) {
  const Expr* root = &expr;
  while (root->kind == ExprKind::Member || root->kind == ExprKind::Index) root = root->operands[0];
  return *root;
}

bool are_arithmetic(const Rows& rows, RowId start) {
  return std::all_of(rows.ops.begin() + start, rows.ops.end(),
                     [](Op op) { return op == Op::Const || info(op).group == OpGroup::Arithmetic; });
}

}  // namespace

Expander::Place Expander::place_of(const VariableBinding& variable) {
  return {.kind = Place::Kind::Variable, .symbol = variable.first, .layout = variable.layout};
}

const Layout& Expander::layout_of(const Place& place) const {
  if (place.kind == Place::Kind::Computed) return layout_of(place.value);
  if (place.layout != nullptr) return *place.layout;
  return Layouts::scalar(value_type(symbol(place.symbol).type));
}

Expander::Target Expander::holder(const Place& place) const {
  Target target = target_of(layout_of(place), "the value");
  target.symbol = place.symbol;
  return target;
}

Expander::Place Expander::locate(const Expr& expr) {
  if (expr.kind == ExprKind::Member) return locate_member(expr);
  if (expr.kind == ExprKind::Index) {
    const Expr& whole = *expr.operands[0];
    Place place = locate_whole(whole);
    std::size_t taken = 0;
    if (place.kind == Place::Kind::Array && place.view != nullptr) {
      take_axes(place, whole, expr.operands.subspan(1));
      taken = place.axes();
    }
    for (std::size_t i = 1 + taken; i < expr.operands.size(); ++i)
      take_element(place, whole, *expr.operands[i], i == 1);
    return place;
  }
  if (expr.kind == ExprKind::Name) {
    const Binding* const binding = find(expr);
    if (const auto* variable = std::get_if<VariableBinding>(binding)) return place_of(*variable);
    const auto* const found = std::get_if<SymbolBinding>(binding);
    if (found != nullptr && symbol(found->id).kind != SymbolKind::Scalar) return place_of(*found);
  }
  if (expr.kind == ExprKind::Call) {
    if (std::optional<Place> array = flat_array(expr)) return std::move(*array);
  }
  return {.value = value(expr)};
}

/// What stands before a `.` or a `[`. Only a chain of them adds depth.
Expander::Place Expander::locate_whole(const Expr& whole) {
  if (whole.kind == ExprKind::Name) return locate(whole);
  const Nesting nesting(*this, whole.at);
  return locate(whole);
}

Expander::Place Expander::locate_member(const Expr& expr) {
  if (const std::optional<RowId> axis = builtin_axis(expr)) return {.value = *axis};
  const Expr& whole = *expr.operands[0];
  const bool may_be_tuple =
      whole.kind == ExprKind::Call || whole.kind == ExprKind::Tuple ||
      (whole.kind == ExprKind::Name && std::get_if<TupleBinding>(find(whole)) != nullptr);
  if (!may_be_tuple) {
    Place place = locate_whole(whole);
    take_member(place, expr);
    return place;
  }

  const Values members = values(whole);
  if (members.empty()) refuse_as_value(whole, 0);
  if (members.size() == 1) {
    Place place{.value = members[0]};
    take_member(place, expr);
    return place;
  }
  for (const Value member : members) close(member);
  std::size_t number = 0;
  const char* const begin = &expr.text.front();
  const char* const end = begin + expr.text.size();
  const auto [stop, failure] = std::from_chars(begin, end, number);
  if (stop == end && failure == std::errc() && number < members.size()) return {.value = members[number]};
  sources_.fail(codes::unknown_name, expr.at, "this has no member " + in_quotes(expr.text),
                fmt::format("write `.0` to `.{}`.", members.size() - 1));
}

void Expander::take_member(Place& place, const Expr& member) {
  if (place.kind == Place::Kind::Array) read(place, *member.operands[0], member.at);
  const Layout& layout = layout_of(place);
  const bool is_number = member.text[0] >= '0' && member.text[0] <= '9';
  const std::string_view word = is_number ? member.text : spelling(member);
  if (const Field* field = is_number ? nullptr : layout.field(member.name))
    return take_part(place, *field->layout, field->offset);
  const std::size_t axis = word.size() == 1 ? std::string_view("xyzw").find(word) : std::string_view::npos;
  if (layout.is_vector() && axis < std::min(layout.count, 4U)) return take_part(place, *layout.element, axis);

  std::string fix = "a scalar has no members; if your name hides an id, write it as `::gid.x`.";
  if (layout.is_vector() && word.size() > 1 && word.size() <= 4 &&
      member.operands[0]->kind == ExprKind::Name &&
      word.find_first_not_of(std::string_view("xyzw").substr(0, layout.count)) == std::string_view::npos) {
    std::string listed;
    for (const char letter : word)
      listed += fmt::format("{}{}.{}", listed.empty() ? "" : ", ", source_text(*member.operands[0]), letter);
    fix = fmt::format("list the elements: {}.", in_quotes("[" + listed + "]"));
  } else if (layout.kind == Layout::Kind::Array) {
    fix = fmt::format("take an element with `[0]` to `[{}]`{}.", layout.count - 1,
                      layout.is_vector() ? ", or one of the first four with `.x`, `.y`, `.z` or `.w`" : "");
  } else if (layout.kind == Layout::Kind::Record) {
    std::vector<std::string_view> names;
    std::string listed;
    for (const Field& field : layout.fields) {
      names.push_back(sources_.spelling(field.name));
      listed += (listed.empty() ? "" : ", ") + in_quotes(names.back());
    }
    fix = suggest(word, names, fmt::format("name one of its fields: {}.", listed));
  }
  sources_.fail(codes::unknown_name, member.at,
                fmt::format("{} has no member {}", layouts_.name(layout), in_quotes(word)), fix);
}

void Expander::take_part(Place& place, const Layout& part_layout, u32 offset) {
  if (place.kind == Place::Kind::Variable) {
    place.symbol += offset;
    place.layout = &part_layout;
  } else if (place.kind == Place::Kind::Element) {
    place.first_part += offset;
    place.layout = &part_layout;
  } else if (part_layout.kind == Layout::Kind::Reference) {
    place = place_of(SymbolBinding{part(place.value, offset), part_layout.is_read_only});
  } else {
    const u32 open_parts = is_open(place.value) ? place.value.layout->size() : 0;
    for (u32 i = 0; i < open_parts; ++i) {
      if (i < offset || i >= offset + part_layout.size()) discard(part(place.value, i));
    }
    place.value = slice(place.value, part_layout, offset);
  }
}

/// `is_first` unless an index before it in the same brackets has been taken.
void Expander::take_element(Place& place, const Expr& whole, const Expr& index_expr, bool is_first) {
  if (place.kind == Place::Kind::Array) return take_flat_element(place, whole, index_expr);
  const Layout& layout = layout_of(place);
  if (layout.kind != Layout::Kind::Array) refuse_index(place, whole, index_expr, is_first);

  const RowId start = out_.next_row();
  const RowId row = scalar(index_expr);
  if (!is_integer(out_.type_of(row))) require(row, index_expr, {Type::U32, "the index"});
  const bool is_constant = out_.is_constant(out_.settle(row));
  const std::optional<u64> bits = out_.known_bits(row);
  out_.close(row);
  if (bits && *bits < layout.count) {
    if (are_arithmetic(out_.program.rows, start)) out_.truncate(start);
    return take_part(place, *layout.element, static_cast<u32>(*bits) * layout.element->size());
  }
  if (is_constant) refuse_constant_index(layout, row, index_expr.at);
  const TypedRow index{out_.type_of(row), row};
  const IndexSite site{whole, std::nullopt, index_expr.at};
  if (place.kind == Place::Kind::Element) return take_stored_element(place, index, site);
  if (checks_indices()) check_index(index, out_.close(out_.constant(Type::U32, layout.count, site.at)), site);
  choose_element(place, row, index_expr.at);
}

void Expander::refuse_constant_index(const Layout& layout, RowId index, SourcePosition at) const {
  sources_.fail(codes::constant_out_of_range, at,
                fmt::format("{} has no element {}", layouts_.name(layout),
                            literal_text(out_.type_of(index), out_.fold(index, at, "the index").bits)),
                fmt::format("give an index from 0 to {}.", layout.count - 1));
}

void Expander::refuse_index(const Place& place, const Expr& whole, const Expr& index, bool is_first) const {
  if (place.kind == Place::Kind::Element && view_of(place.symbol) == nullptr) {
    sources_.fail(
        codes::wrong_count, index.at, "this array has one axis, and so takes one index",
        "give it two axes, as in `a: in f32[,]` or `shared s: f32[8, 8];`, and write `a[row, column]`.");
  }
  if (is_first && place.kind != Place::Kind::Element) refuse_as_array(whole, place);
  sources_.fail(codes::wrong_count, index.at, "this is one index too many", "remove it.");
}

void Expander::choose_element(Place& place, RowId index, SourcePosition at) {
  const Layout& layout = layout_of(place);
  const Layout& element = *layout.element;
  const AddRow add = row_adder(at);
  std::vector<Place::Choice> choices;
  for (u32 i = 0; i < layout.count; ++i) {
    const RowId number = add({.op = Op::Const, .type = out_.type_of(index), .immediate = i});
    const RowId is_chosen = add({Op::Eq, Type::Bool, {index, number, no_row}});
    if (place.choices.empty()) choices.push_back({is_chosen, i * element.size()});
    for (const Place::Choice& outer : place.choices) {
      choices.push_back({add({Op::And, Type::Bool, {outer.condition, is_chosen, no_row}}),
                         outer.offset + i * element.size()});
    }
  }
  if (place.kind == Place::Kind::Variable) {
    place.layout = &element;
    place.choices = std::move(choices);
    return;
  }
  const Value whole = close(place.value);
  place.value = chosen(element, choices, at, [&](u32 offset) { return part(whole, offset); });
}

/// The value at the offset whose condition holds, or else zeros. `part_at` gives the part at an offset.
Value Expander::chosen(const Layout& layout, std::span<const Place::Choice> choices, SourcePosition at,
                       const std::function<RowId(u32)>& part_at) {
  const AddRow add = row_adder(at);
  std::vector<RowId> rows;
  for (u32 i = 0; i < layout.size(); ++i) {
    RowId row = add({.op = Op::Const, .type = layout.parts[i]});
    for (const auto& [condition, offset] : choices)
      row = add({Op::Select, layout.parts[i], {condition, part_at(offset + i), row}});
    rows.push_back(row);
  }
  return from_parts(layout, rows, at);
}

void Expander::refuse_as_array(const Expr& expr, const Place& place) const {
  const std::string subject = expr.kind == ExprKind::Name ? sources_.quoted(expr.name) : "this";
  const Layout& layout = layout_of(place);
  if (layout.kind == Layout::Kind::Array) {
    sources_.fail(codes::wrong_symbol_kind, expr.at,
                  fmt::format("{} is the value {}, and no array in memory", subject, layouts_.name(layout)),
                  fmt::format("declare the parameter as `{}`, or copy the elements into a local array.",
                              layouts_.name(layout)));
  }
  sources_.fail(codes::wrong_symbol_kind, expr.at, subject + " is neither a buffer nor an array",
                layout.kind == Layout::Kind::Record
                    ? scalar_fix(layout, &expr)
                    : "name a buffer such as `a: in u32[]`, or an array such as `var a: u32[8];`.");
}

void Expander::require_writable(const Place& place, const Expr& expr) {
  if (place.kind == Place::Kind::Array) read(place, expr, expr.at);
  if (place.is_read_only) {
    const Expr* named = &expr;
    for (const Expr* inner = &expr; inner->kind == ExprKind::Member || inner->kind == ExprKind::Index;
         inner = inner->operands[0]) {
      if (inner->kind == ExprKind::Index) named = inner->operands[0];
    }
    const Expr& array = *named;
    sources_.fail(codes::write_to_read_only, array.at,
                  fmt::format("{} is an `in` {}, which cannot be written", in_quotes(source_text(array)),
                              array.kind == ExprKind::Name ? "parameter" : "field"),
                  "declare it `inout`.");
  }
  if (place.kind != Place::Kind::Computed) return;
  const Expr& root = root_of(expr);
  if (root.kind != ExprKind::Name || find(root) == nullptr) {
    sources_.fail(codes::write_to_read_only, expr.at, "this cannot be assigned",
                  "name a `var`, a part of one, or an element `a[i]`.");
  }
  const std::vector<Declared>& parameters = frame().function->parameters;
  const bool is_parameter =
      frame().call != nullptr && std::ranges::count(parameters, root.name, &Declared::name) != 0;
  sources_.fail(
      codes::write_to_read_only, expr.at, sources_.quoted(root.name) + " is no variable, and cannot change",
      is_parameter ? "copy it into a `var`; or, to change the caller's value, write `inout` before its type."
                   : "declare it with `var`, or copy it into one.");
}

Value Expander::read(const Place& place, const Expr& expr, SourcePosition at) {
  switch (place.kind) {
    case Place::Kind::Computed: return place.value;
    case Place::Kind::Element:
      return place.view != nullptr ? read_stored(place, at)
                                   : out_.emit(Op::Load, {place.index}, at, place.symbol);
    case Place::Kind::Array:
      sources_.fail(
          codes::wrong_symbol_kind, at,
          (expr.kind == ExprKind::Name ? sources_.quoted(expr.name) : in_quotes(source_text(expr))) +
              " has many elements, not one value",
          "take one with `[index]`, or their number with `len(...)`.");
    case Place::Kind::Variable: break;
  }
  const auto get = [&](u32 offset) { return out_.emit(Op::Get, {}, at, place.symbol + offset); };
  if (!place.choices.empty()) return chosen(*place.layout, place.choices, at, get);
  if (place.layout->kind == Layout::Kind::Scalar) return get(0);
  std::vector<RowId> rows(place.layout->size());
  for (u32 i = 0; i < rows.size(); ++i) rows[i] = get(i);
  return from_parts(*place.layout, rows, at);
}

/// `value` has the layout of the place.
void Expander::write(const Place& place, Value value, SourcePosition at) {
  if (place.view != nullptr) return write_stored(place, value, at);
  if (place.kind == Place::Kind::Element) {
    out_.emit(Op::Store, {place.index, value.first}, at, place.symbol);
    return;
  }
  const u32 size = place.layout->size();
  count_work(size - 1 + 3 * size * place.choices.size(), at);
  if (place.choices.empty()) {
    for (u32 i = 0; i < size; ++i) out_.emit(Op::Set, {part(value, i)}, at, place.symbol + i);
    return;
  }
  close(value, mark::named);
  for (const auto& [condition, offset] : place.choices) {
    for (u32 i = 0; i < size; ++i) {
      const SymbolId variable = place.symbol + offset + i;
      const RowId old = out_.emit(Op::Get, {}, at, variable);
      out_.emit(Op::Set, {out_.emit(Op::Select, {condition, part(value, i), old}, at)}, at, variable);
    }
  }
}

/// `initial` is settled.
VariableBinding Expander::declare_variable(const Declared& declared, Value initial) {
  const Layout& layout = layout_of(initial);
  if (layout.has_references) refuse_variable(layout, declared.at);
  const auto first = static_cast<SymbolId>(out_.program.symbols.size());
  for (u32 i = 0; i < layout.size(); ++i) {
    const SymbolId id = add_symbol(declared, SymbolKind::Variable, layout.parts[i]);
    out_.emit(Op::Declare, {part(initial, i)}, declared.at, id);
    if (initial.is_scalar()) return {&layout, first};
    const std::string suffix = layouts_.part_suffix(layout, i);
    count_work(2 + suffix.size() / sizeof(Row), declared.at);
    out_.program.symbols[id].name += suffix;
  }
  aggregate_variables_[first] = {declared.name, &layout};
  return {&layout, first};
}

void Expander::refuse_variable(const Layout& layout, SourcePosition at) const {
  sources_.fail(codes::unsupported_type, at,
                fmt::format("{} names buffers, so it cannot change or be chosen while the kernel runs",
                            layouts_.name(layout)),
                "build it once, and name it with `let`; in a function, return it outside any `if` or loop.");
}

}  // namespace lockstep::text
