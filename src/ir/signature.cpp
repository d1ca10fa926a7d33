#include "ir/signature.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/reports.h"

namespace lockstep {
namespace {

std::string element_text(const ElementType& element) {
  std::string text(name_of(element.scalar));
  if (!element.fields.empty()) {
    text.clear();
    for (const ElementType& field : element.fields)
      text += fmt::format("{}{}: {}", text.empty() ? "{" : ", ", field.name, element_text(field));
    text += '}';
  }
  for (std::size_t axis = element.axes.size(); axis-- > 0;) {
    const bool is_vector = element.fields.empty() && axis + 1 == element.axes.size();
    text = fmt::format("{}<{}, {}>", is_vector ? "vec" : "array", text, element.axes[axis]);
  }
  return text;
}

}  // namespace

u32 ElementType::bytes() const {
  u32 total = item_bytes;
  for (const u32 extent : axes) total *= extent;
  return total;
}

const Signature& Signature::of(const Program& program) {
  static const Signature empty;
  const Signature* const own = program.data().signature.get();
  return own != nullptr ? *own : empty;
}

const ArrayParameter* Signature::array(SymbolId parameter) const {
  const auto found = std::ranges::find(arrays, parameter, &ArrayParameter::buffer);
  return found == arrays.end() ? nullptr : &*found;
}

bool Signature::is_list(SymbolId parameter) const { return std::ranges::count(lists, parameter) != 0; }

std::string type_text(const Program& program, u32 parameter) {
  constexpr std::array<std::string_view, 4> directions = {"in", "inout", "out", "scratch"};
  const Symbol& symbol = program.parameters()[parameter];
  if (!symbol.is_buffer()) return std::string(name_of(symbol.type));
  const std::string_view direction = directions[static_cast<std::size_t>(symbol.kind)];
  const ArrayParameter* const array = Signature::of(program).array(parameter);
  if (array == nullptr) return fmt::format("{} {}[]", direction, name_of(symbol.type));
  return fmt::format("{} {}{}{}[{}]", direction, array->strides.empty() ? "" : "strided ",
                     array->is_packed ? "packed " : "", element_text(array->element),
                     std::string(array->extents.size() - 1, ','));
}

Symbol axis_symbol(std::string_view function, const Symbol& array, u32 axis) {
  return {.name = fmt::format("{}({}, {})", function, array.name, axis),
          .kind = SymbolKind::Scalar,
          .type = Type::U32,
          .position = array.position};
}

Symbol thread_count_symbol(u32 axis, SizeExpression count, SourcePosition at) {
  return {.name = fmt::format("::threads.{}", "xyz"[axis]),
          .kind = SymbolKind::Scalar,
          .type = Type::U32,
          .size = std::move(count),
          .position = at};
}

Symbol log_symbol(SourcePosition at) {
  return {.name = "log_buffer()", .kind = SymbolKind::Scratch, .type = Type::U64, .position = at};
}

// The host computes sizes without wrapping, so the product needs no wider type.
SizeExpression size_in_words(const ArrayParameter& array, Type word) {
  SizeExpression size = {
      {.op = Op::Const, .type = Type::U32, .immediate = array.element.bytes() / size_of(word)}};
  for (const SymbolId extent : array.extents) {
    const auto product = static_cast<RowId>(size.size() - 1);
    size.push_back({.op = Op::Scalar, .type = Type::U32, .immediate = extent});
    size.push_back({Op::Mul, Type::U32, {product, product + 1, no_row}});
  }
  return size;
}

void attach_signature(ProgramData& program, Signature signature) {
  std::vector<SymbolId*> hidden;
  for (ArrayParameter& array : signature.arrays) {
    for (SymbolId& id : array.extents) hidden.push_back(&id);
    for (SymbolId& id : array.strides) hidden.push_back(&id);
  }
  for (std::optional<SymbolId>& count : signature.thread_counts) {
    if (count) hidden.push_back(&*count);
  }
  if (signature.log) {
    hidden.push_back(&*signature.log);
    const bool prints = std::ranges::count(signature.sites, ReportSite::Kind::Print, &ReportSite::kind) != 0;
    program.symbols[*signature.log].size = {
        {.op = Op::Const,
         .type = Type::U32,
         .immediate = prints ? log_layout::words : log_layout::first_line}};
  }
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const auto target = static_cast<SymbolId>(program.rows.immediates[id]);
    if (program.rows.ops[id] == Op::Append && !signature.is_list(target)) signature.lists.push_back(target);
  }
  if (hidden.empty() && !signature.has_index_space && signature.lists.empty()) return;

  constexpr SymbolId unset = ~SymbolId{0};
  signature.hidden_count = static_cast<u32>(hidden.size());
  std::vector<SymbolId> new_ids(program.symbols.size(), unset);
  SymbolId next_other = program.parameter_count() - signature.hidden_count;
  for (SymbolId* id : hidden) {
    new_ids[*id] = next_other;
    *id = next_other++;
  }
  SymbolId next_visible = 0;
  for (SymbolId id = 0; id < new_ids.size(); ++id) {
    if (new_ids[id] == unset)
      new_ids[id] = program.symbols[id].is_parameter() ? next_visible++ : next_other++;
  }
  for (ArrayParameter& array : signature.arrays) array.buffer = new_ids[array.buffer];
  for (SymbolId& list : signature.lists) list = new_ids[list];
  std::ranges::sort(signature.lists);
  renumber_symbols(program, new_ids);
  program.signature = std::make_shared<const Signature>(std::move(signature));
}

}  // namespace lockstep
