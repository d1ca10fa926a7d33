#include "formats/vyre/values.h"

#include <fmt/core.h>

#include <algorithm>

namespace lockstep::vyre {
namespace {

Term compare(Term left, std::string_view spelling, std::string_view literal) {
  return infix(Kind::Bool, std::move(left), spelling, name_term(Kind::U32, literal));
}

Term rest_length(const Term& rest) { return infix(Kind::U64, rest, ">>", number(32)); }

Term truth_of(Writer& out, Term term) {
  if (term.kind == Kind::Bool) return term;
  if (term.kind == Kind::Raw8 || term.kind == Kind::Raw16) return name_term(Kind::Bool, "true");
  if (term.kind != Kind::Rest) {
    const char* zero = is_real(term.kind) ? "0.0" : "0";
    return compare(std::move(term), "!=", zero);
  }
  const Term rest = out.named(std::move(term));
  return infix(Kind::Bool, compare(rest_length(rest), ">", "4"), "||", compare(low_word(rest), "!=", "0"));
}

/// A `u32` with the value of anything but a Float or an I32, which has to fit.
Term exact_word(Writer& out, Term term, std::string_view use) {
  const Kind kind = term.kind;
  if (kind == Kind::Raw8 || kind == Kind::Raw16)
    return out.fail(fmt::format("{} more than 4 raw bytes", use));
  if (kind == Kind::U64 || kind == Kind::Rest) term = out.named(std::move(term));
  if (kind == Kind::U64)
    out.trap_if(compare(term, ">", "0xFFFFFFFF"), fmt::format("{} a U64 of 2^32 or more", use));
  if (kind == Kind::Rest)
    out.trap_if(compare(rest_length(term), ">", "4"), fmt::format("{} more than 4 raw bytes", use));
  return low_word(std::move(term));
}

Term index_of(Writer& out, Term term) {
  if (term.kind != Kind::I32 && !is_real(term.kind)) return exact_word(out, std::move(term), "an index of");
  term = out.named(std::move(term));
  if (term.kind == Kind::I32) {
    out.trap_if(compare(term, "<", "0"), "a negative index");
  } else {
    const Term below =
        term.kind == Kind::F32 ? compare(term, "<", "0x1p32") : compare(term, "<=", "4294967295.0");
    out.trap_if(prefix('!', infix(Kind::Bool, compare(term, ">=", "0.0"), "&&", below)),
                "a Float index that is no U32");
  }
  return converted(Kind::U32, std::move(term));
}

Term to_bytes(Term term) {
  if (term.kind >= Kind::Raw1) return term;
  if (term.kind == Kind::U64 || is_real(term.kind)) return retyped(Kind::Raw8, low_pair(std::move(term)));
  return retyped(Kind::Raw4, low_word(std::move(term)));
}

Term to_narrow(Term term, u32 bits, bool has_sign) {
  const bool fits =
      term.kind == Kind::Bool || term.kind == Kind::Raw1 || (term.kind == Kind::Raw2 && bits == 16);
  Term word = low_word(std::move(term));
  if (!has_sign) return fits ? word : infix(Kind::U32, std::move(word), "&", number((1U << bits) - 1));
  const Term spare = number(32 - bits);
  return infix(Kind::I32, converted(Kind::I32, infix(Kind::U32, std::move(word), "<<", spare)), ">>", spare);
}

}  // namespace

Value merge(Writer& out, std::vector<Case> cases) {
  std::erase_if(cases, [](const Case& one) { return one.term.kind == Kind::Failed; });
  Value merged;
  for (Case& next : cases) {
    const auto same =
        std::ranges::find(merged.cases, next.term.kind, [](const Case& one) { return one.term.kind; });
    if (same == merged.cases.end()) {
      merged.cases.push_back(std::move(next));
      continue;
    }
    Term chosen = select(same->when, same->term, next.term);
    if (chosen.kind == Kind::Raw16) {
      const auto high = [](const Case& one) { return name_term(Kind::U64, one.term.high); };
      chosen.high = out.keep(out.named(select(same->when, high(*same), high(next))).text);
    }
    same->term = std::move(chosen);
    same->when = infix(Kind::Bool, std::move(same->when), "||", next.when);
  }
  if (merged.cases.size() == 1)
    return cases.size() == 1 ? merged.cases[0].term : out.named(merged.cases[0].term);
  // Each use repeats these.
  for (Case& one : merged.cases) one = {out.named(std::move(one.when)), out.named(std::move(one.term))};
  return merged;
}

Value each_case(Writer& out, const Value& value, const std::function<Value(Term)>& operation) {
  std::vector<Case> results;
  for (const auto& [when, term] : value.cases) {
    const Writer::Only only(out, when);
    Value result = operation(term);
    if (result.cases.empty()) results.push_back({when, std::move(result.term)});
    for (Case& inner : result.cases)
      results.push_back({infix(Kind::Bool, when, "&&", inner.when), std::move(inner.term)});
  }
  return merge(out, std::move(results));
}

Term to_truth(Writer& out, Value value) {
  Term truth = each(out, std::move(value), [&](Term term) { return truth_of(out, std::move(term)); }).term;
  return truth.kind == Kind::Failed ? name_term(Kind::Bool, "false") : std::move(truth);
}

Term to_index(Writer& out, Value value) {
  if (value.term.kind == Kind::U32) return std::move(value.term);
  Term index = each(out, std::move(value), [&](Term term) { return index_of(out, std::move(term)); }).term;
  return index.kind == Kind::Failed ? number(0) : std::move(index);
}

Term low_word(Term term) {
  return converted(Kind::U32, is_real(term.kind) ? low_pair(std::move(term)) : std::move(term));
}

Term low_pair(Term term) {
  if (is_real(term.kind)) return reinterpreted(Kind::U64, converted(Kind::F64, std::move(term)));
  const bool has_other_high_bits = term.kind == Kind::I32 || term.kind == Kind::Rest;
  return converted(Kind::U64, has_other_high_bits ? low_word(std::move(term)) : std::move(term));
}

Term flushed(Writer& out, const Term& term) {
  Term result = call(Kind::F32, out.helper("flush"), term);
  result.is_bare = false;
  return result;
}

Term to_f32(Writer& out, Term term) {
  return term.kind == Kind::F64 ? flushed(out, converted(Kind::F32, std::move(term))) : std::move(term);
}

Term cast(Writer& out, TypeTag target, Term term) {
  using enum TypeTag;
  const Kind kind = term.kind;
  const auto fail = [&] {
    return out.fail(fmt::format("a Cast of {} to {}", name_of(kind), name_of(target)));
  };
  const auto by_way_of_word = [&](Kind result) {
    Term word = exact_word(out, std::move(term), fmt::format("a Cast to {} of", name_of(target)));
    return word.kind == Kind::Failed ? word : converted(result, std::move(word));
  };
  if (kind == Kind::Rest && (target == U64 || target == I64 || target == Vec2U32 || target == Vec4U32))
    out.refuse(fmt::format("casts Bytes to {}", name_of(target)), "load the bytes from a U8 buffer.");

  switch (target) {
    case U32:
    case I32: {
      const Kind result = target == U32 ? Kind::U32 : Kind::I32;
      return kind == Kind::U64 || kind >= Kind::Raw1 ? by_way_of_word(result)
                                                     : converted(result, std::move(term));
    }
    case U64:
    case I64: return is_real(kind) || kind == Kind::Raw16 ? fail() : converted(Kind::U64, std::move(term));
    case U8:
    case U16:
    case I8:
    case I16:
      if (is_real(kind)) return fail();
      return to_narrow(std::move(term), target == U8 || target == I8 ? 8 : 16, target == I8 || target == I16);
    case F32:
      if (is_real(kind)) return term;
      return kind >= Kind::Raw1 ? by_way_of_word(Kind::F32) : converted(Kind::F32, std::move(term));
    case F16:
    case BF16:
      if (kind != Kind::U32 && !is_real(kind)) return fail();
      term = kind == Kind::U32 ? flushed(out, reinterpreted(Kind::F32, std::move(term)))
                               : to_f32(out, std::move(term));
      return call(Kind::F32, out.helper(target == F16 ? "nearest_f16" : "nearest_bf16"), term);
    case Bool: return truth_of(out, std::move(term));
    case Vec2U32: return retyped(Kind::Raw8, low_pair(std::move(term)));
    case Vec4U32:
      if (kind == Kind::Raw16) return term;
      term = retyped(Kind::Raw16, low_pair(std::move(term)));
      term.high = "u64(0)";
      return term;
    default: return is_real(kind) && target != Bytes ? fail() : to_bytes(std::move(term));
  }
}

}  // namespace lockstep::vyre
