// Random expressions, against a direct reading of the tables of Vyre's operators and casts.
#include <fmt/core.h>
#include <lockstep/lockstep.h>

#include <cmath>
#include <random>

#include "encoder.h"
#include "helpers/devices.h"

namespace lockstep::testing {
namespace {

/// `Type::Void` is an error.
struct Value {
  Type kind = Type::Void;
  u64 bits = 0;

  __int128 number() const { return kind == Type::I32 ? __int128{static_cast<i32>(bits)} : __int128{bits}; }
  f32 real() const { return std::bit_cast<f32>(static_cast<u32>(bits)); }
  bool truth() const { return kind == Type::F32 ? real() != 0 : bits != 0; }
};

Value whole(Type kind, __int128 value) { return {kind, static_cast<u64>(value) & all_ones(kind)}; }
Value boolean(bool value) { return {Type::Bool, value ? 1U : 0U}; }
Value real(f32 value) {
  if (std::isnan(value)) return {Type::F32, canonical_nan(Type::F32)};
  return {Type::F32,
          std::bit_cast<u32>(std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value)};
}

Value saturated(Type kind, __int128 value) {
  const __int128 most = all_ones(kind) >> (is_signed(kind) ? 1 : 0);
  return whole(kind, std::clamp<__int128>(value, is_signed(kind) ? -most - 1 : 0, most));
}

template <class T>
Value comparison(const std::string& op, T a, T b) {
  const std::map<std::string, bool> results = {{"Eq", a == b}, {"Ne", a != b}, {"Lt", a < b},
                                               {"Gt", a > b},  {"Le", a <= b}, {"Ge", a >= b}};
  return results.contains(op) ? boolean(results.at(op)) : Value{};
}

Value float_binary(const std::string& op, f32 a, f32 b) {
  if (op == "Add" || op == "Sub") return real(op == "Add" ? a + b : a - b);
  if (op == "Mul" || op == "Div") return real(op == "Mul" ? a * b : a / b);
  if (op == "Min" || op == "Max") return real(a == b ? a : (op == "Min" ? std::fmin(a, b) : std::fmax(a, b)));
  return comparison(op, a, b);
}

Value binary(const std::string& op, Value left, Value right) {
  const Type kind = left.kind;
  if (kind != right.kind || kind == Type::Void) return {};
  if (kind == Type::F32) return float_binary(op, left.real(), right.real());
  const __int128 a = left.number();
  const __int128 b = right.number();
  if (op == "And" || op == "Or") return boolean(op == "And" ? a != 0 && b != 0 : a != 0 || b != 0);
  if (kind == Type::Bool) return op == "Eq" || op == "Ne" ? comparison(op, a, b) : Value{};

  const u32 width = bit_width(kind);
  const u32 count = right.bits % width;
  const auto product = static_cast<unsigned __int128>(a) * static_cast<unsigned __int128>(b);
  if (op == "Add" || op == "WrappingAdd") return whole(kind, a + b);
  if (op == "Sub" || op == "WrappingSub") return whole(kind, a - b);
  if (op == "Mul") return whole(kind, static_cast<u64>(product));
  if ((op == "Div" || op == "Mod") && kind == Type::I32 && (b == 0 || a / b > INT32_MAX)) return {};
  if (op == "Div") return whole(kind, b == 0 ? -1 : a / b);
  if (op == "Mod") return whole(kind, b == 0 ? 0 : a % b);
  if (op == "BitAnd" || op == "BitOr") return whole(kind, op == "BitAnd" ? a & b : a | b);
  if (op == "BitXor") return whole(kind, a ^ b);
  if (op == "Shl" || op == "Shr") return whole(kind, op == "Shl" ? left.bits << count : a >> count);
  if (op.starts_with("Rotate") && kind == Type::U32)
    return whole(kind,
                 std::rotl(static_cast<u32>(a), static_cast<int>(op == "RotateLeft" ? count : 32 - count)));
  if (op == "Min" || op == "Max") return whole(kind, op == "Min" ? std::min(a, b) : std::max(a, b));
  if (op == "AbsDiff") return whole(unsigned_type(kind), a > b ? a - b : b - a);
  if (op == "SaturatingAdd" || op == "SaturatingSub")
    return saturated(kind, op == "SaturatingAdd" ? a + b : a - b);
  if (op == "SaturatingMul")
    return kind == Type::U64 && product >> 64 != 0 ? whole(kind, -1) : saturated(kind, a * b);
  if (op == "MulHigh" && kind != Type::I32) return whole(kind, static_cast<u64>(product >> width));
  return comparison(op, a, b);
}

Value float_unary(const std::string& op, f32 x) {
  if (op == "Negate" || op == "Abs") return real(op == "Abs" ? std::fabs(x) : -x);
  if (op == "Floor" || op == "Ceil") return real(op == "Floor" ? std::floor(x) : std::ceil(x));
  if (op == "Round" || op == "Trunc") return real(op == "Round" ? std::round(x) : std::trunc(x));
  if (op == "Sign") return real(std::isnan(x) ? x : (x == 0 ? 0 : std::copysign(1.0F, x)));
  if (op == "IsNan" || op == "IsInf") return boolean(op == "IsNan" ? std::isnan(x) : std::isinf(x));
  if (op == "IsFinite") return boolean(std::isfinite(x));
  if (op == "Sqrt" || op == "InverseSqrt") return real(op == "Sqrt" ? std::sqrt(x) : 1 / std::sqrt(x));
  if (op == "Reciprocal") return real(1 / x);
  if (op == "F32") return real(x);
  if (op != "U32" && op != "I32") return {};
  return saturated(op == "U32" ? Type::U32 : Type::I32,
                   std::isnan(x) ? 0 : static_cast<i64>(std::clamp(x, -1e10F, 1e10F)));
}

Value unary(const std::string& op, Value value) {
  const Type kind = value.kind;
  const u64 bits = value.bits;
  if (kind == Type::Void) return {};
  if (op == "Bool") return boolean(value.truth());
  if (kind == Type::F32) return float_unary(op, value.real());
  if (op == "U32" || op == "I32")
    return bits >> 32 != 0 ? Value{} : Value{op == "U32" ? Type::U32 : Type::I32, bits};
  if (op == "U64" || op == "I64") return whole(Type::U64, value.number());
  if (op == "U8" || op == "U16") return whole(Type::U32, op == "U8" ? bits & 0xFF : bits & 0xFFFF);
  if (op == "I8" || op == "I16")
    return whole(Type::I32, op == "I8" ? static_cast<i8>(bits) : static_cast<i16>(bits));
  if (op == "F32") return real(static_cast<f32>(value.number()));
  if (op == "LogicalNot") return boolean(bits == 0);
  if (kind == Type::Bool) return {};

  const u32 width = bit_width(kind);
  if (op == "Negate" || op == "BitNot") return whole(kind, op == "Negate" ? -bits : ~bits);
  if (op == "Popcount") return whole(kind, std::popcount(bits));
  if (op == "Clz") return whole(kind, width - std::bit_width(bits));
  if (op == "Ctz") return whole(kind, std::min<u32>(width, std::countr_zero(bits)));
  if (op == "Unpack4High" && width == 32) return whole(Type::U32, bits >> 4 & 15);
  if (op == "Unpack8High" && width == 32) return whole(Type::U32, bits >> 24);
  return {};
}

struct Sample {
  std::string text;
  Value value;
};

class Generator {
 public:
  /// With `hides_types`, the validator knows the type of no operand, and every value is one of two kinds.
  Generator(u32 seed, bool hides_types) : random_(seed), hides_types_(hides_types) {}

  Sample expression(u32 depth) {
    if (depth == 0 || random_() % 8 == 0) return literal();
    const Sample left = hidden(expression(depth - 1));
    for (;;) {
      const Sample sample = random_() % 3 == 0 ? with_unary(left) : with_binary(left, depth);
      if (sample.value.kind != Type::Void || left.value.kind == Type::Void || random_() % 100 == 0)
        return sample;
    }
  }

  Sample hidden(const Sample& sample) const {
    return {hides_types_ ? fmt::format("(Select gx (Unpack4Low 0) {})", sample.text) : sample.text,
            sample.value};
  }

 private:
  template <class T>
  T pick(const std::vector<T>& all) {
    return all[random_() % all.size()];
  }

  Sample literal() {
    const u32 bits = pick<u32>({0, 1, 2, 31, 33, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0x800000, 0x80000001,
                                0x3F000000, 0xC0200000, 0x7F800000, 0x7F7FFFFF, static_cast<u32>(random_())});
    return pick<Sample>({{fmt::format("{}", bits), {Type::U32, bits}},
                         {fmt::format("{}i", bits), {Type::I32, bits}},
                         {fmt::format("{}p", bits), real(std::bit_cast<f32>(bits))},
                         {fmt::format("(U64 {}i)", bits), whole(Type::U64, static_cast<i32>(bits))},
                         {bits % 2 == 0 ? "true" : "false", boolean(bits % 2 == 0)}});
  }

  Sample with_unary(const Sample& operand) {
    static const std::vector<std::string> ops = {
        "Negate",      "BitNot",     "LogicalNot",  "Popcount",    "Clz",  "Ctz",   "Abs",   "Sqrt",
        "Floor",       "Ceil",       "Round",       "Trunc",       "Sign", "IsNan", "IsInf", "IsFinite",
        "InverseSqrt", "Reciprocal", "Unpack4High", "Unpack8High", "U32",  "I32",   "U64",   "I64",
        "U8",          "U16",        "I8",          "I16",         "F32",  "Bool"};
    const std::string op = pick(ops);
    return {fmt::format("({} {})", op, operand.text), unary(op, operand.value)};
  }

  Sample with_binary(const Sample& left, u32 depth) {
    static const std::vector<std::string> ops = {"Add",
                                                 "Sub",
                                                 "Mul",
                                                 "Div",
                                                 "Mod",
                                                 "BitAnd",
                                                 "BitOr",
                                                 "BitXor",
                                                 "Shl",
                                                 "Shr",
                                                 "Eq",
                                                 "Ne",
                                                 "Lt",
                                                 "Gt",
                                                 "Le",
                                                 "Ge",
                                                 "And",
                                                 "Or",
                                                 "AbsDiff",
                                                 "Min",
                                                 "Max",
                                                 "SaturatingAdd",
                                                 "SaturatingSub",
                                                 "SaturatingMul",
                                                 "RotateLeft",
                                                 "RotateRight",
                                                 "WrappingAdd",
                                                 "WrappingSub",
                                                 "MulHigh"};
    Sample right = expression(random_() % depth);
    for (u32 tries = 0; tries < 4 && right.value.kind != left.value.kind; ++tries)
      right = expression(random_() % depth);
    right = hidden(right);
    const std::string op = pick(ops);
    return {fmt::format("({} {} {})", op, left.text, right.text), binary(op, left.value, right.value)};
  }

  std::mt19937 random_;
  bool hides_types_;
};

TEST(VyreExpressions, AgreeWithVyresTables) {
  std::array<u32, 2> outcomes{};
  for (u32 seed = 0; seed < 4000; ++seed) {
    Generator generator(seed, seed % 4 == 0);
    const auto [text, value] = generator.expression(3);
    SCOPED_TRACE(text);
    // A value of unknown type may be stored anywhere, and shows its bytes.
    const std::string file =
        encode_vyre(fmt::format("1 | o:wo:U64:1 | (Store o 0 (Select gx (Unpack4Low 0) {}))", text));
    std::optional<u64> stored;
    try {
      stored =
          opened_device("reference").load(VyreProgram(file_bytes(file)).program()).run().get<u64>("o")[0];
    } catch (const Error& error) {
      if (error.code() == "F045") continue;
      ASSERT_EQ(error.code(), "T001") << error.what();
    }
    const u64 bytes = value.kind == Type::F32 ? std::bit_cast<u64>(f64{value.real()}) : value.bits;
    ASSERT_EQ(stored, value.kind == Type::Void ? std::nullopt : std::optional(bytes));
    ++outcomes[stored ? 0 : 1];
  }
  EXPECT_GT(outcomes[0], 2000);
  EXPECT_GT(outcomes[1], 20);
}

}  // namespace
}  // namespace lockstep::testing
