#include "formats/vyre/variables.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "support/text.h"

namespace lockstep::vyre {
namespace {

u16 bit_of(Kind kind) { return static_cast<u16>(kind == Kind::Failed ? 0 : 1U << static_cast<u8>(kind)); }

u16 kinds_of(const Value& value) {
  u16 kinds = bit_of(value.term.kind);
  for (const Case& one : value.cases) kinds |= bit_of(one.term.kind);
  return kinds;
}

Term tag_of(Kind kind) { return number(static_cast<u8>(kind)); }

}  // namespace

Variables::Variables(Writer& out, KnownKinds& kinds)
    : out_(out), kinds_(kinds), slots_(out.module().variables.size()) {
  kinds.of_variable.resize(slots_.size());
  kinds.have_grown = false;
}

void Variables::declare(u32 id, Value value, Writer::Bookmark* outside) {
  const Variable& variable = out_.module().variables[id];
  const u16 kinds = kinds_.of_variable[id] |= kinds_of(value);
  Slot& slot = slots_[id];
  slot.phase = phase_;
  if (outside == nullptr && kinds == bit_of(value.term.kind) && value.term.kind < Kind::Raw16) {
    const std::string& name =
        slot.parts.emplace_back(name_term(value.term.kind, out_.variable_name(variable.name))).text;
    out_.line({variable.is_assigned ? "var " : "let ", name, " = ", value.term.text, ";"});
    return;
  }

  const std::string_view stem = out_.module().names[variable.name];
  const auto add = [&](Kind kind, std::string_view suffix) {
    std::string name = out_.fresh(fmt::format("{}{}", stem, suffix));
    const std::string declaration = fmt::format("var {}: {};", name, name_of(type_of_kind(kind)));
    outside != nullptr ? outside->line(declaration) : out_.line({declaration});
    return name;
  };
  for (u16 left = kinds; left != 0; left &= left - 1) {
    const auto kind = static_cast<Kind>(std::countr_zero(left));
    Term& part = slot.parts.emplace_back(name_term(kind, add(kind, "")));
    if (kind == Kind::Raw16) part.high = out_.keep(add(kind, "_high"));
  }
  if (slot.parts.size() > 1) slot.tag = add(Kind::U32, "_kind");
  assign(id, std::move(value));
}

std::string Variables::declare_counter(u32 id, bool needs_fresh_name) {
  const Name name = out_.module().variables[id].name;
  slots_[id].phase = phase_;
  std::string counter = needs_fresh_name ? out_.fresh(out_.module().names[name]) : out_.variable_name(name);
  slots_[id].parts = {name_term(Kind::U32, counter)};
  return counter;
}

bool Variables::is_gone(u32 id) {
  if (slots_[id].phase == phase_) return false;
  const Module& module = out_.module();
  out_.fail(
      fmt::format("a use of {} from before a GridSync", in_quotes(module.names[module.variables[id].name])));
  return true;
}

void Variables::set(const Slot& slot, const Term& term) {
  const Term& part = *std::ranges::find(slot.parts, term.kind, &Term::kind);
  out_.line({part.text, " = ", term.text, ";"});
  if (term.kind == Kind::Raw16) out_.line({part.high, " = ", term.high, ";"});
}

void Variables::assign(u32 id, Value value) {
  if (is_gone(id) || kinds_of(value) == 0) return;
  Slot& slot = slots_[id];
  u16 declared = 0;
  for (const Term& part : slot.parts) declared |= bit_of(part.kind);
  if (const u16 added = kinds_of(value) & ~declared; added != 0) {
    kinds_.of_variable[id] |= added;
    kinds_.have_grown = true;
    // This pass's text is void now, but its later reads can still hand the new kinds on.
    slot.tag = "void";
    for (u16 left = added; left != 0; left &= left - 1)
      slot.parts.push_back(name_term(static_cast<Kind>(std::countr_zero(left)), slot.tag));
    return;
  }
  if (value.cases.empty()) {
    set(slot, value.term);
    if (!slot.tag.empty()) out_.line({slot.tag, " = ", tag_of(value.term.kind).text, ";"});
    return;
  }
  // A case may read the variable's own parts and tag.
  Term tag = tag_of(value.cases[0].term.kind);
  for (Case& one : value.cases) {
    if (&one != value.cases.data()) tag = select(one.when, tag_of(one.term.kind), tag);
    one.term.is_brief = false;
    one.term = out_.named(std::move(one.term));
  }
  out_.line({slot.tag, " = ", tag.text, ";"});
  for (const Case& one : value.cases) set(slot, one.term);
}

Value Variables::read(u32 id) {
  const Slot& slot = slots_[id];
  if (is_gone(id) || slot.parts.empty()) return {};
  if (slot.tag.empty()) return slot.parts[0];
  Value value;
  for (const Term& part : slot.parts)
    value.cases.push_back({infix(Kind::Bool, name_term(Kind::U32, slot.tag), "==", tag_of(part.kind)), part});
  return value;
}

}  // namespace lockstep::vyre
