#include "text/emitter.h"

#include <fmt/core.h>

#include <cstring>
#include <map>

#include "ir/codes.h"
#include "ir/evaluate.h"
#include "ir/validate.h"
#include "support/text.h"
#include "text/codes.h"

namespace lockstep::text {
namespace {

/// Whether an integer op gave the result that mathematics does.
bool is_exact(const Row& row, const std::array<Constant, 3>& operands) {
  const auto& [a, b, c] = operands;
  if (row.op == Op::Convert && is_integer(a.type) && is_integer(row.type))
    return ExactInteger::of(a.type, a.bits).fits(row.type);
  return !wraps(row, {a.type, b.type, c.type}, {a.bits, b.bits, c.bits});
}

std::string range_fix(const Literal& literal, Type type) {
  if (type == Type::F32) return "f32 holds sizes from 1e-45 to 3.4e38; for more, write it as `f64(...)`.";
  if (type == Type::F64)
    return "f64 holds sizes from 5e-324 to 1.7e308; scale the computation, or use logarithms.";
  if (literal.is_negative && !is_signed(type))
    return "convert the other values to `i64`; or, to add it, subtract the positive number.";
  return fmt::format("{} holds {} to {}{}.", name_of(type), literal_text(type, identity_of(Op::Max, type)),
                     identity_of(Op::Min, type),
                     size_of(type) == 4 ? "; for more, work in 64 bits, as in `u64(5000000000)`" : "");
}

}  // namespace

const Literal* Emitter::open_literal(RowId id) const {
  return openness_[id] < open_op ? &literals_[openness_[id]] : nullptr;
}

RowId Emitter::append(const Row& row, SourcePosition at, u32 openness) {
  traits_.push_back(traits_of(row));
  openness_.push_back(openness);
  return program.rows.append(row, at);
}

RowId Emitter::literal(const Literal& literal, SourcePosition at) {
  literals_.push_back(literal);
  return append({.op = Op::Const, .type = literals_.back().default_type()}, at,
                static_cast<u32>(literals_.size() - 1));
}

RowId Emitter::constant(Type type, u64 bits, SourcePosition at) {
  return append({.op = Op::Const, .type = type, .immediate = bits}, at, settled);
}

Type Emitter::common_default(Type a, Type b) {
  static_assert(Type::Void < Type::U32 && Type::U32 < Type::I32 && Type::I32 < Type::F32);
  return std::max(a, b);
}

RowId Emitter::emit(Op op, std::span<const RowId> operands, SourcePosition at, u64 immediate,
                    Type named_type) {
  const OpInfo& rule = info(op);
  Row row{.op = op, .immediate = immediate};
  Type type = has_type_of_symbol(op) ? value_type(program.symbols[immediate].type) : Type::Void;
  Type fallback = Type::Void;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const RowId operand = row.operands[i] = operands[i];
    if (rule.operands[i] != 'T') {
      settle(operand, type_of_letter(rule.operands[i], type));
    } else if (is_open(operand)) {
      fallback = common_default(fallback, type_of(operand));
    } else if (type == Type::Void) {
      type = type_of(operand);
    }
  }
  if (type == Type::Void && rule.group == OpGroup::Arithmetic && rule.result == 'T') {
    row.type = op == Op::Neg ? common_default(fallback, Type::I32) : fallback;
    if (!rule.types.contains(Type::U32) && rule.types.contains(Type::F32)) row.type = Type::F32;
    return append(row, at, open_op);
  }

  if (type == Type::Void) type = fallback;
  for (const RowId operand : operands) settle(operand, type);
  row.type = type_of_letter(rule.result, type, named_type);
  const RowId id = append(row, at, settled);
  check(id);
  close_operands(id);
  return id;
}

void Emitter::check(RowId id) const {
  const Row row = program.rows[id];
  std::array<Type, 3> types{};
  for (std::size_t i = 0; i < row.operand_count(); ++i) types[i] = type_of(row.operands[i]);
  check_row_types(program, row, types, program.rows.positions[id]);
}

RowId Emitter::convert(RowId value, Type type, SourcePosition at) {
  if (type == Type::F64 && is_f32_by_default(value)) refuse_widening(at);
  if (is_open(value) && type != Type::Bool) {
    const Type own = type_of(value);
    if (is_integer(type) && is_float(own) && is_constant(value)) require_all_digits(value, type, at);
    if (own == Type::I32 && is_integer(type) && !is_signed(type)) {
      settle(value, size_of(type) == 8 ? Type::I64 : Type::I32);
    } else if (is_float(own) == is_float(type) || (is_float(type) && open_literal(value) != nullptr)) {
      settle(value, type);
      return value;
    }
  }
  return emit(Op::Convert, {value}, at, 0, type);
}

RowId Emitter::for_another_use(RowId id) {
  const auto has_one_use = [&](RowId row) { return is_open(row) || is_constant(row); };
  if (!has_one_use(id)) return id;
  // The tree is listed from its root, and then copied from its leaves.
  std::vector<RowId> originals = {id};
  for (std::size_t next = 0; next < originals.size(); ++next) {
    const Row row = program.rows[originals[next]];
    for (std::size_t i = 0; i < row.operand_count(); ++i) {
      if (has_one_use(row.operands[i])) originals.push_back(row.operands[i]);
    }
  }
  work += originals.size();
  std::vector<RowId> copies(originals.size());
  std::size_t unused_copies = originals.size();
  for (std::size_t next = originals.size(); next-- > 0;) {
    const RowId original = originals[next];
    Row row = program.rows[original];
    for (std::size_t i = row.operand_count(); i-- > 0;) {
      if (has_one_use(row.operands[i])) row.operands[i] = copies[--unused_copies];
    }
    const RowId copy = copies[next] = append(row, program.rows.positions[original], openness_[original]);
    traits_[copy] = traits_[original];
    mark(copy, program.rows.marks[original] & mark::named);
    if (const auto name = names_.find(original); name != names_.end()) names_[copy] = name->second;
  }
  return copies[0];
}

void Emitter::settle(RowId id, Type type) {
  if (!is_open(id)) return;
  // The whole tree gets its type before any row is checked against its operands.
  to_settle_.assign(1, id);
  for (std::size_t next = 0; next < to_settle_.size(); ++next) {
    const Row row = program.rows[to_settle_[next]];
    if (is_float(type) && (traits_[to_settle_[next]] & trait::integer_constant) != 0)
      require_one_value(to_settle_[next], type);
    program.rows.types[to_settle_[next]] = type;
    for (std::size_t i = 0; i < row.operand_count(); ++i) {
      if (is_open(row.operands[i])) to_settle_.push_back(row.operands[i]);
    }
  }
  for (const RowId row : to_settle_) {
    const Literal* const literal = open_literal(row);
    literal != nullptr ? settle_literal(row, *literal, type) : check(row);
    openness_[row] = settled;
  }
  for (const RowId row : to_settle_) close_operands(row);
}

RowId Emitter::settle(RowId id) {
  settle(id, type_of(id));
  return id;
}

void Emitter::settle_literal(RowId id, const Literal& literal, Type type) {
  const SourcePosition at = program.rows.positions[id];
  const auto written = [&] {
    return in_quotes((literal.is_negative ? "-" : "") + std::string(literal.digits));
  };
  const bool can_fit = type != Type::Bool && (is_float(type) || !literal.is_float());
  const LiteralBits result = literal_bits(literal, can_fit ? type : Type::F64);
  if (result.fault == LiteralFault::Malformed) {
    sources_.fail(
        codes::bad_literal, at, written() + " is no number",
        "write it like 12, 0xFF, 1.5e-3 or 0x1.8p-3; there are no suffixes, so give a type as in `u64(12)`.");
  }
  if (!can_fit) {
    sources_.fail(codes::type_mismatch, at,
                  fmt::format("{} stands where {} is needed", written(), name_of(type)),
                  type == Type::Bool ? "write `true` or `false`, or compare, as in `x != 0`."
                                     : "write an integer, or compute in a float type and convert the result, "
                                       "as in `u32(f32(x) * 1.5)`.");
  }
  if (result.fault == LiteralFault::OutOfRange) {
    if (literal.computed != nullptr) std::rethrow_exception(literal.computed->as(type).error);
    sources_.fail(codes::bad_literal, at, fmt::format("{} does not fit {}", written(), name_of(type)),
                  range_fix(literal, type));
  }
  program.rows.immediates[id] = result.bits;
}

RowId Emitter::require(RowId id, Type type, SourcePosition at, std::string_view what) {
  settle(id, type);
  if (type_of(id) == type) {
    traits_[id] &= ~trait::f32_by_default;
    return id;
  }
  sources_.fail(codes::type_mismatch, at,
                fmt::format("{} is {}, but must be {}", what, name_of(type_of(id)), name_of(type)),
                type == Type::Bool
                    ? "compare it, as in `x != 0`."
                    : fmt::format("if {0} holds its value, convert it with `{0}(...)`.", name_of(type)));
}

void Emitter::truncate(RowId size) {
  program.rows.truncate(size);
  while (!program.calls.empty() && program.calls.back().end > size) program.calls.pop_back();
  openness_.resize(size);
  traits_.resize(size);
}

void Emitter::reserve(std::size_t rows) {
  Rows& all = program.rows;
  [&](auto&... columns) { (columns.reserve(rows), ...); }(
      all.ops, all.types, all.operands[0], all.operands[1], all.operands[2], all.immediates, all.depths,
      all.marks, all.positions, openness_, traits_);
}

std::optional<Constant> Emitter::fold_row(const Row& row, const std::array<Constant, 3>& operands) const {
  const auto& [a, b, c] = operands;
  if (row.op == Op::Const) return Constant{row.type, row.immediate};
  if (row.op == Op::Select) return a.bits != 0 ? b : c;
  if (info(row.op).group == OpGroup::Arithmetic) {
    Constant result{row.type, evaluate(row.op, a.type, row.type, a.bits, b.bits, c.bits)};
    result.is_exact = a.is_exact && b.is_exact && c.is_exact && is_exact(row, operands);
    // Whoever assembles a float from bits means to shift some out.
    result.is_exact |= row.op == Op::Bitcast && is_float(row.type);
    return result;
  }
  if (row.op != Op::Len && row.op != Op::Load) return std::nullopt;

  const Symbol& symbol = program.symbols[row.symbol()];
  if (row.op == Op::Len && symbol.is_array()) return Constant{Type::U32, symbol.length};
  if (row.op == Op::Len || symbol.kind != SymbolKind::Table) return std::nullopt;
  u64 bits = 0;
  if (a.bits < symbol.length)
    std::memcpy(&bits, &symbol.contents[a.bits * size_of(symbol.type)], size_of(symbol.type));
  return Constant{row.type, loaded_value(symbol.type, bits)};
}

std::optional<Constant> Emitter::try_fold(RowId id) const {
  if (const std::optional<u64> bits = program.constant(id)) return Constant{type_of(id), *bits};

  // Operands are earlier rows, so one sweep down finds them all, and one sweep up computes them.
  std::map<RowId, Constant> values = {{id, {}}};
  for (auto entry = values.end(); entry != values.begin();) {
    const Row row = program.rows[(--entry)->first];
    ++work;
    if (row.op != Op::Const && row.op != Op::Len && row.op != Op::Load &&
        info(row.op).group != OpGroup::Arithmetic)
      return std::nullopt;
    for (std::size_t i = 0; i < row.operand_count(); ++i) values.try_emplace(row.operands[i]);
  }
  for (auto& [row_id, value] : values) {
    const Row row = program.rows[row_id];
    std::array<Constant, 3> operands{};
    for (std::size_t i = 0; i < row.operand_count(); ++i) operands[i] = values.at(row.operands[i]);
    const std::optional<Constant> result = fold_row(row, operands);
    if (!result) return std::nullopt;
    value = *result;
  }
  return values.at(id);
}

Constant Emitter::fold(RowId id, SourcePosition at, std::string_view what) const {
  if (const std::optional<Constant> result = try_fold(id)) return *result;
  sources_.fail(
      codes::not_constant, at, fmt::format("{} must be known before the kernel runs", what),
      "compute it from literals, constants and generic parameters, with no variable, loop or `if`.");
}

std::optional<std::vector<u64>> Emitter::fold_all(std::span<const RowId> ids) const {
  std::vector<u64> bits;
  for (const RowId id : ids) {
    const std::optional<Constant> result = try_fold(id);
    if (!result) return std::nullopt;
    bits.push_back(result->bits);
  }
  return bits;
}

}  // namespace lockstep::text
