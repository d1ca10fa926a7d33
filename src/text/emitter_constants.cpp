// Constant expressions: those made of literals, constants and generic parameters alone. Each has its true
// value, or is an error. Its rows stay as they are written. They are checked as a whole when something else
// uses them, so a step may wrap if the result is true all the same, as in `1 - 2 + 3`.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory_resource>
#include <tuple>

#include "ir/codes.h"
#include "ir/evaluate.h"
#include "text/codes.h"
#include "text/emitter.h"
#include "text/lexer.h"

namespace lockstep::text {
namespace {

using Fault = ExactInteger::Fault;

/// From here on, `f32` lacks some integers.
constexpr f32 end_of_f32_integers = 0x1p24F;

u64 rounded_to(Type type, __int128 number) {
  return type == Type::F32 ? std::bit_cast<u32>(static_cast<f32>(number))
                           : std::bit_cast<u64>(static_cast<f64>(number));
}

/// A float travels as its bits.
ExactInteger true_result(const Row& row, const std::array<Type, 3>& types,
                         const std::array<ExactInteger, 3>& operands) {
  const auto& [a, b, c] = operands;
  if (row.op == Op::Select || (!is_float(types[0]) && row.op != Op::Convert && row.op != Op::Bitcast))
    return apply_exactly(row, types, operands);
  for (const ExactInteger& operand : operands) {
    if (operand.fault != Fault::None) return operand;
  }
  if (row.op == Op::Convert && is_integer(types[0]) && is_float(row.type))
    return ExactInteger::of(row.type, rounded_to(row.type, a.value));
  if (!a.fits(types[0])) return {0, Fault::Overflow};
  const u64 bits = evaluate(row.op, types[0], row.type, a.bits(types[0]), b.bits(types[0]), c.bits(types[0]));
  return ExactInteger::of(row.type, bits);
}

bool is_true(const ExactInteger& value, Type type, u64 device_bits) {
  return value.fits(type) && value.bits(type) == device_bits;
}

/// Whether `mask << count` drops only ones, as in `~0 << 4`. The ones of a complement stand for endlessly
/// many.
bool shifts_out_ones(Type type, const ExactInteger& mask, const ExactInteger& count) {
  return !is_signed(type) && mask.fits(type) && count.fits(Type::U32) && count.value < bit_width(type) &&
         (__int128{~mask.bits(type) & all_ones(type)} + 1) << count.value <= __int128{all_ones(type)} + 1;
}

std::string wrap_fix(const ExactInteger& value, Type type) {
  if (value.fault == Fault::DivisionByZero) return "test the divisor first, with `const if` or `select`.";
  std::string_view wider = size_of(type) == 4 ? "in 64 bits, as in `u64(1) << 40`" : "in `f64`";
  if (value.value < 0 && type != Type::I64) wider = "in a signed type that holds it, as in `i64(2) - 5`";
  return fmt::format("compute it {}; or, if it is meant to wrap, put `wrapping(...)` around the arithmetic.",
                     wider);
}

}  // namespace

u8 Emitter::traits_of(const Row& row) const {
  if (checks != Checks::On) return 0;
  if (row.op == Op::Const) return trait::constant;
  if (info(row.op).group != OpGroup::Arithmetic || traits_[row.operands[0]] == 0) return 0;
  std::span<const RowId> operands = std::span(row.operands).first(row.operand_count());
  if (row.op == Op::Select) {
    const std::optional<bool> truth = known_truth(operands[0]);
    if (!truth) return 0;
    operands = operands.subspan(*truth ? 1 : 2, 1);
  }
  u8 in_all = trait::constant;
  u8 in_any = 0;
  for (const RowId operand : operands) {
    if (!is_constant(operand) && !is_f32_by_default(operand)) return 0;
    in_all &= traits_[operand];
    in_any |= traits_[operand];
  }
  const bool stays_f32 = row.type == Type::F32 && row.op != Op::Convert && row.op != Op::Bitcast;
  return in_all | (stays_f32 ? in_any & trait::f32_by_default : 0);
}

std::optional<Emitter::Reading> Emitter::read(RowId root, Type open_type) const {
  const auto type_in_reading = [&](RowId id) { return is_open(id) ? open_type : type_of(id); };
  // Each row but the root has one use. The operands of `rows[i]` start at `first_operands[i]`.
  std::array<std::byte, 1024> stack;  // Most constants are a few rows, and need no other memory.
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  std::pmr::vector<RowId> rows(1, root, &memory);
  std::pmr::vector<std::size_t> first_operands(&memory);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Row row = program.rows[rows[i]];
    first_operands.push_back(rows.size());
    for (std::size_t k = 0; k < row.operand_count(); ++k) {
      if (is_constant(row.operands[k])) rows.push_back(row.operands[k]);
    }
  }
  work += rows.size() / rows_in_a_term;

  Reading reading;
  std::pmr::vector<std::pair<ExactInteger, u64>> results(rows.size(), &memory);
  for (std::size_t i = rows.size(); i-- > 0;) {
    Row row = program.rows[rows[i]];
    row.type = type_in_reading(rows[i]);
    if (const Literal* const literal = open_literal(rows[i])) {
      const LiteralBits parsed = literal_bits(*literal, row.type);
      if (parsed.fault != LiteralFault::None) return std::nullopt;
      row.immediate = parsed.bits;
    }
    if (row.op == Op::Const) {
      results[i] = {ExactInteger::of(row.type, row.immediate), row.immediate};
      continue;
    }
    if (is_open(rows[i]) && !info(row.op).types.contains(row.type)) return std::nullopt;
    std::array<Type, 3> types{};
    std::array<ExactInteger, 3> operands{};
    std::array<u64, 3> bits{};
    for (std::size_t k = 0, next = first_operands[i]; k < row.operand_count(); ++k) {
      types[k] = type_in_reading(row.operands[k]);
      if (is_constant(row.operands[k])) std::tie(operands[k], bits[k]) = results[next++];
    }
    auto& [value, device_bits] = results[i];
    device_bits = evaluate(row.op, types[row.op == Op::Select ? 1 : 0], row.type, bits[0], bits[1], bits[2]);
    const bool is_mask = row.op == Op::Shl && program.rows.ops[row.operands[0]] == Op::BitNot &&
                         shifts_out_ones(row.type, operands[0], operands[1]);
    value = is_mask ? ExactInteger::of(row.type, device_bits) : true_result(row, types, operands);
    if (reading.first_wrap == no_row && !is_true(value, row.type, device_bits)) {
      reading.first_wrap = rows[i];
      reading.first_wrap_value = value;
    }
  }
  std::tie(reading.value, reading.device_bits) = results[0];
  return reading;
}

std::optional<bool> Emitter::known_truth(RowId condition) const {
  if (!is_constant(condition) || type_of(condition) != Type::Bool) return std::nullopt;
  return read(condition).value().device_bits != 0;
}

std::optional<u64> Emitter::known_bits(RowId id) const {
  if (const std::optional<u64> bits = program.constant(id)) return bits;
  return is_constant(id) ? std::optional(read(id).value().device_bits) : std::nullopt;
}

RowId Emitter::close(RowId id) {
  settle(id);
  if (!is_constant(id)) return id;
  if (program.rows.ops[id] != Op::Const) {
    const Reading reading = read(id).value();
    if (!is_true(reading.value, type_of(id), reading.device_bits)) refuse_wrap(reading);
  }
  traits_[id] &= trait::f32_by_default;
  return id;
}

void Emitter::refuse_wrap(const Reading& reading) const {
  const Type type = type_of(reading.first_wrap);
  const ExactInteger& value = reading.first_wrap_value;
  std::string problem = fmt::format("is {}, which does not fit {}", value.value, name_of(type));
  if (value.fits(type)) problem = fmt::format("shifts by all the bits of {} or more", name_of(type));
  if (value.fault == Fault::Overflow) problem = fmt::format("does not fit {}", name_of(type));
  if (value.fault == Fault::DivisionByZero) problem = "divides by zero";
  sources_.fail(codes::bad_literal, program.rows.positions[reading.first_wrap], "this constant " + problem,
                wrap_fix(value, type));
}

void Emitter::close_operands(RowId id) {
  if (is_constant(id)) return;
  for (const std::vector<RowId>& column : program.rows.operands) {
    if (column[id] != no_row && is_constant(column[id])) close(column[id]);
  }
}

void Emitter::require_all_digits(RowId id, Type type, SourcePosition at) const {
  const std::optional<Reading> narrow = read(id, Type::F32);
  const std::optional<Reading> wide = read(id, Type::F64);
  if (!narrow || !wide) return;
  // Among small numbers, as in `1.0 / 0.001`, only a result that falls short of a whole one is a loss.
  const f32 size = std::abs(std::bit_cast<f32>(static_cast<u32>(narrow->device_bits)));
  if (size < end_of_f32_integers && size >= std::abs(std::bit_cast<f64>(wide->device_bits))) return;
  const u64 found = evaluate(Op::Convert, Type::F32, type, narrow->device_bits);
  const u64 meant = evaluate(Op::Convert, Type::F64, type, wide->device_bits);
  if (found == meant) return;
  sources_.fail(
      codes::bad_literal, at,
      fmt::format("this constant is read as f32, which makes it {}", ExactInteger::of(type, found).value),
      fmt::format("write `{}({})`.", name_of(type), ExactInteger::of(type, meant).value));
}

void Emitter::require_one_value(RowId id, Type type) const {
  const std::optional<Reading> whole = read(id, Type::I64);
  const std::optional<Reading> real = read(id, type);
  if (!whole || !real || whole->value.fault != Fault::None || real->value.fault != Fault::None) return;
  const u64 bits = real->value.bits(type);
  if (evaluate(Op::Eq, type, Type::Bool, bits, rounded_to(type, whole->value.value)) != 0) return;
  const std::string_view name = sources_.spelling(names_.at(id));
  const std::string fraction = literal_text(type, bits);
  sources_.fail(
      codes::type_mismatch, program.rows.positions[id],
      fmt::format("{} is the integer {}, but would be {} here, where {} is needed",
                  sources_.quoted(names_.at(id)), whole->value.value, fraction, name_of(type)),
      fmt::format("for {}, write `{}({})` here; for {}, write a number of its definition with a point, "
                  "as in `2.0`.",
                  whole->value.value, name_of(type), printed_name(name), fraction));
}

void Emitter::refuse_widening(SourcePosition at) const {
  sources_.fail(
      codes::type_mismatch, at, "this constant was computed in f32, and lacks the other digits of f64",
      "give its numbers that type, as in `f64(0.1)`; if 7 digits are enough, write `f64(f32(...))`.");
}

void Emitter::note_name(RowId id, Name name, u8 trait) {
  traits_[id] |= trait;
  names_[id] = name;
}

}  // namespace lockstep::text
