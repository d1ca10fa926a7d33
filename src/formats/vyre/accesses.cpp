// Loads, stores and atomics, by the type of the elements.
#include "formats/vyre/buffers.h"

namespace lockstep::vyre {
namespace {

bool is_vector(const Buffer& buffer) {
  return buffer.type == TypeTag::Vec2U32 || buffer.type == TypeTag::Vec4U32;
}

u32 byte_count(Kind kind) {
  if (kind == Kind::Raw1 || kind == Kind::Raw2) return kind == Kind::Raw1 ? 1 : 2;
  return is_real(kind) || type_of_kind(kind) == Type::U64 ? 8 : 4;
}

}  // namespace

std::string Buffers::element(u32 buffer, const Term& index) const {
  std::string text;
  text.reserve(arrays_[buffer].size() + index.text.size() + 2);
  text.append(arrays_[buffer]).append(1, '[').append(index.text).push_back(']');
  return text;
}

Value Buffers::load(u32 id, Term index) const {
  using enum TypeTag;
  const Buffer& buffer = module_.buffers[id];
  const auto plain = [&](Kind kind) { return Term{.kind = kind, .text = element(id, index)}; };
  const auto pair = [&](Kind kind, u32 first) {
    return call(kind, out_.helper("load_pair"),
                {array(id), index, number(buffer.stride() / 4), number(first)});
  };
  switch (buffer.storage) {
    case U32:
    case Bool: return plain(Kind::U32);
    case I32: return plain(Kind::I32);
    case U64: return plain(Kind::U64);
    case F32: return flushed(out_, plain(Kind::F32));
    case F64: return plain(Kind::F64);
    case F16:
    case BF16: {
      index = out_.named(std::move(index));
      const Term is_inside = out_.named(infix(Kind::Bool, index, "<", length(id)), "inside");
      Value value;
      value.cases = {{is_inside, buffer.storage == F16 ? plain(Kind::F32) : flushed(out_, plain(Kind::F32))},
                     {prefix('!', is_inside), retyped(Kind::Raw2, number(0))}};
      return value;
    }
    case I8: return infix(Kind::Raw1, converted(Kind::U32, plain(Kind::I32)), "&", number(0xFF));
    case I16: return infix(Kind::Raw2, converted(Kind::U32, plain(Kind::I32)), "&", number(0xFFFF));
    case U16: return plain(Kind::Raw2);
    case Handle: return plain(Kind::Raw4);
    case I64: return call(Kind::Raw8, "u64", plain(Kind::U64));
    case Vec2U32: return pair(Kind::Raw8, 0);
    case Vec4U32: {
      index = out_.named(std::move(index));
      Term low = pair(Kind::Raw16, 0);
      low.high = out_.keep(out_.named(pair(Kind::U64, 2)).text);
      return low;
    }
    case Bytes: return call(Kind::Rest, out_.helper("load_rest"), {array(id), index});
    case Array: return name_term(Kind::Rest, "u64(0)");
    default: return plain(Kind::Raw1);
  }
}

Term Buffers::stored_form(const Buffer& buffer, Term value) const {
  const Type type = element_of(buffer);
  const Kind kind = value.kind;
  if (type == Type::F64)
    return is_real(kind) ? converted(Kind::F64, value) : reinterpreted(Kind::F64, low_pair(value));
  if (is_float(type)) {
    if (is_real(kind)) return to_f32(out_, std::move(value));
    if (type == Type::F32 && kind == Kind::U32)
      return flushed(out_, reinterpreted(Kind::F32, std::move(value)));
    return name_term(Kind::F32, "0.0");
  }
  if (type == Type::U64) return low_pair(std::move(value));
  if (type == Type::I64) return call(Kind::U64, "i64", low_pair(std::move(value)));
  if (!is_signed(type)) return low_word(std::move(value));
  return kind == Kind::I32 ? value : converted(Kind::I32, low_word(std::move(value)));
}

void Buffers::store_raw(u32 id, const Term& index, Term value) const {
  const Buffer& buffer = module_.buffers[id];
  if (value.kind == Kind::Rest)
    out_.refuse("stores Bytes of a length that only the run knows",
                "store straight from the Load, or use U8 buffers.");
  const bool has_high = value.kind == Kind::Raw16;
  const Term high = name_term(Kind::U64, has_high ? value.high : "0");
  const auto write = [&](std::string_view helper, std::initializer_list<Term> arguments) {
    out_.line({call(Kind::Failed, out_.helper(helper), arguments).text, ";"});
  };
  if (buffer.type == TypeTag::Bytes) {
    write("store_bytes", {array(id), index, number(byte_count(value.kind)), low_pair(value)});
    if (has_high)
      write("store_bytes", {array(id), call(Kind::U32, "add_sat", {index, number(8)}), number(8), high});
    return;
  }
  const Term width = number(buffer.stride() / 4);
  write("store_pair", {array(id), index, width, number(0), low_pair(std::move(value))});
  if (buffer.type == TypeTag::Vec4U32) write("store_pair", {array(id), index, width, number(2), high});
}

void Buffers::store(u32 id, Term index, Value value) const {
  const Buffer& buffer = module_.buffers[id];
  if (buffer.type == TypeTag::Array) return;
  if (buffer.type == TypeTag::Bytes || is_vector(buffer)) {
    index = out_.named(std::move(index));
    if (value.cases.empty() && value.term.kind != Kind::Failed) store_raw(id, index, std::move(value.term));
    for (Case& one : value.cases) {
      out_.open({"if ", one.when.text});
      store_raw(id, index, std::move(one.term));
      out_.close();
    }
    return;
  }
  const Term stored =
      each(out_, std::move(value), [&](Term term) { return stored_form(buffer, std::move(term)); }).term;
  if (stored.kind == Kind::Failed) return;
  // What is before the range wraps round, and is dropped like what is after it.
  const std::optional<ByteRange> range = range_of_output(buffer);
  if (range && range->begin != 0 && !has_own_array(buffer))
    index = infix(Kind::U32, std::move(index), "-", number(static_cast<u32>(range->begin / buffer.stride())));
  out_.line({arrays_[id], "[", index.text, "] = ", stored.text, ";"});
}

Term Buffers::atomic(const Expr& expr, Term index, Term value, Term expected) const {
  constexpr std::array functions = {"atomic_add", "atomic_or",  "atomic_and",      "atomic_xor",
                                    "atomic_min", "atomic_max", "atomic_exchange", "atomic_cas",
                                    "",           "",           "atomic_max"};
  const auto op = static_cast<AtomicOp>(expr.code);
  if (op == AtomicOp::CompareExchangeWeak || op == AtomicOp::FetchNand) {
    out_.trap_if(infix(Kind::Bool, std::move(index), "<", length(expr.value)),
                 op == AtomicOp::FetchNand ? "the AtomicOp FetchNand" : "the AtomicOp CompareExchangeWeak");
    return number(0);
  }
  const Term cell = name_term(Kind::U32, element(expr.value, index));
  const char* function = functions.at(expr.code - 1);
  if (op == AtomicOp::CompareExchange)
    return call(Kind::U32, function, {cell, std::move(expected), std::move(value)});
  return call(Kind::U32, function, {cell, std::move(value)});
}

}  // namespace lockstep::vyre
