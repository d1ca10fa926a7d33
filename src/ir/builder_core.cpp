#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "ir/array_rows.h"
#include "ir/builder_draft.h"
#include "ir/codes.h"
#include "ir/counting.h"

namespace lockstep::detail {
namespace {

template <class Float, class Bits>
std::optional<u64> exact_float(long double number) {
  if (std::isnan(number)) return canonical_nan(type_of<Float>);
  if (std::isfinite(number) && std::abs(number) > std::numeric_limits<Float>::max()) return std::nullopt;
  const auto rounded = static_cast<Float>(number);
  if (rounded != number) return std::nullopt;
  return std::bit_cast<Bits>(rounded);
}

// `long double` holds every 64-bit integer exactly.
static_assert(std::numeric_limits<long double>::digits >= 64);

std::optional<u64> exact_bits(Type type, long double number) {
  if (type == Type::F32) return exact_float<f32, u32>(number);
  if (type == Type::F64) return exact_float<f64, u64>(number);
  const auto largest = static_cast<long double>(all_ones(type) >> (is_signed(type) ? 1 : 0));
  if (number > largest || number < (is_signed(type) ? -largest - 1 : 0)) return std::nullopt;
  return (number < 0 ? static_cast<u64>(static_cast<i64>(number)) : static_cast<u64>(number)) &
         all_ones(type);
}

std::string inexact_literal_fix(Type type, long double number) {
  if (is_float(type) && std::abs(number) <= std::numeric_limits<f32>::max()) {
    return fmt::format(
        "to round it, write `{}(...)` around it{}.", name_of(type),
        type == Type::F32 ? "; to keep its digits, convert the other operand with `cast<f64>`" : "");
  }
  const std::string_view wider =
      is_float(type) ? "f64" : (number > std::numeric_limits<i64>::max() ? "u64" : "i64");
  return fmt::format("convert the other operand with `cast<{}>`, which holds this number{}.", wider,
                     number == -1 ? "; for all bits set, write `~0u` or `~0ull`" : "");
}

bool is_variable(const Location& place) { return !place.index.value.draft && place.index.type == Type::Void; }

Draft& draft_of(Terms operands) {
  const auto* owned =
      std::ranges::find_if(operands, [](const Term* term) { return term->value.draft != nullptr; });
  const Term& term = **(owned == operands.end() ? operands.begin() : owned);
  return Draft::of(term.value.draft, term.location);
}

Handle access(const Handle& symbol, Op op, Terms operands, const std::source_location& at,
              Type named_type = Type::Void) {
  Draft& draft = Draft::of(symbol.draft, at);
  draft.check_symbol(symbol.id, at);
  return draft.add_op(op, operands, at, symbol.id, named_type);
}

// A scalar parameter is read anew at each use, as in the kernel language, so it outlives its block.
Handle at_use(const Handle& value, const Site& site) {
  if (!value.draft) return value;
  Draft& draft = Draft::of(value.draft, site.location);
  const Row row = draft.row(value.id);
  return {value.draft, row.op == Op::Scalar ? draft.add(row, site.location) : value.id, value.since};
}

// The same operand, with no rows of its own left to order.
Term settled(Term term, Moment moment) {
  term.begin = term.end = moment;
  return term;
}

}  // namespace

Site::Site(std::source_location caller) : location(caller), moment(now()) {}

Handle::Handle() : since(now()) {}
Handle::Handle(std::shared_ptr<Draft> owner, u32 number, Moment start)
    : draft(std::move(owner)), id(number), since(start) {}
Handle::Handle(const Handle& other) : Handle(other.draft, other.id, now()) {}
Handle::Handle(Handle&& other) noexcept = default;
Handle::~Handle() = default;

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): both members allow it.
Handle& Handle::operator=(const Handle& other) {
  draft = other.draft;
  id = other.id;
  return *this;
}

Term::Term(const Site& site) : location(site.location), begin(site.moment), end(now()) {}

// A compiler that evaluates arguments from the right makes the site before the operand, which gives the exact
// start just where it is needed.
Term::Term(const Handle& source, const Site& site)
    : value(at_use(source, site)),
      location(site.location),
      begin(std::min(site.moment, source.since)),
      end(now()),
      begin_is_exact(site.moment < source.since) {}

Term::Term(Type literal_type, long double literal, const Site& site) : Term(site) {
  const std::optional<u64> exact = exact_bits(literal_type, literal);
  if (!exact) {
    const bool is_whole = std::trunc(literal) == literal && std::abs(literal) < 1e20L;
    throw Error(
        codes::inexact_literal,
        fmt::format("the C++ number {} is not exactly a value of type {}",
                    is_whole ? fmt::format("{:.0f}", literal) : fmt::format("{}", static_cast<f64>(literal)),
                    name_of(literal_type)),
        inexact_literal_fix(literal_type, literal), location_of(location));
  }
  type = literal_type;
  bits = *exact;
}

Handle apply(Op op, Terms operands, Type named_type) {
  return draft_of(operands).add_op(op, operands, (*operands.begin())->location, 0, named_type);
}

Handle apply_to(const Handle& symbol, Op op, Terms operands, Type named_type) {
  return access(symbol, op, operands, (*operands.begin())->location, named_type);
}

// C++ evaluates the operands of `&&` and `||` from the left, so the right one's rows are the last.
Handle short_circuit(Op op, const Term& left, const Term& right) {
  Draft& draft = draft_of({&left, &right});
  const std::source_location& at = left.location;
  if (right.end < left.end) {
    throw Error(codes::unordered_operands, "the right operand of a short circuit was evaluated first",
                "write `a && b` or `a || b`, rather than calling the operator by name.", location_of(at));
  }
  const u32 right_begin = draft.size_at(left.end);
  if (draft.is_pure(right_begin, draft.size())) return apply(op, {&left, &right});

  const NodeId second = draft.resolve(right);
  const u32 right_end = draft.size();
  const NodeId first = draft.resolve(left);
  const SymbolId result = draft.add_symbol({.name = "condition", .type = Type::Bool}, at).id;
  draft.add({Op::Declare, Type::Void, {first, no_row, no_row}, result}, at);
  const NodeId undecided =
      op == Op::And ? first : draft.add({Op::Not, Type::Bool, {first, no_row, no_row}}, at);
  draft.add({Op::If, Type::Void, {undecided, no_row, no_row}}, at);
  draft.move_back(right_end, right_begin);
  draft.fill_block(Body([&] { draft.add({Op::Set, Type::Void, {second, no_row, no_row}, result}, at); }));
  return {draft.shared_from_this(), draft.add({.op = Op::Get, .type = Type::Bool, .immediate = result}, at),
          left.begin};
}

std::vector<Handle> values_of(Terms operands) {
  Draft& draft = draft_of(operands);
  std::vector<Handle> values;
  values.reserve(operands.size());
  for (const Term* operand : operands)
    values.emplace_back(draft.shared_from_this(), draft.resolve(*operand), now());
  draft.put_in_order(operands);
  return values;
}

Term as_index(const Term& index) {
  Draft& draft = Draft::of(index.value.draft, index.location);
  const Type type = draft.row(index.value.id).type;
  if (type == Type::U32) return index;
  Term narrow = index;
  const AddRow add = draft.row_adder(index.location);
  const RowWriter write(add);
  const NodeId written = draft.resolve(index);
  const NodeId guard = fits_u32(write, {type, written});
  const NodeId low_bits = write(Op::Convert, Type::U32, written);
  narrow.value.id = narrowed_index(type, written, add);
  draft.guarded_indices[narrow.value.id] = {written, guard, low_bits};
  narrow.end = now();
  return narrow;
}

Handle length(const Handle& array, const Site& site) { return access(array, Op::Len, {}, site.location); }

Handle read(const Location& place, const Site& site) {
  if (is_variable(place)) return access(place.symbol, Op::Get, {}, site.location);
  // An `a[i]` that was kept and then moved from must not claim the rows that were recorded meanwhile.
  const Draft& draft = Draft::of(place.symbol.draft, site.location);
  const bool was_kept = draft.size_at(place.index.end) != draft.size();
  const Term index = was_kept ? settled(place.index, now()) : place.index;
  return apply_to(place.symbol, Op::Load, {&index});
}

void write(const Location& place, const Term& value) {
  if (is_variable(place)) {
    apply_to(place.symbol, Op::Set, {&value});
  } else {
    apply_to(place.symbol, Op::Store, {&place.index, &value});
  }
}

void update(const Location& place, Op op, const Term& value) {
  const Site site(value.location);
  const Term old(read(place, site), site);
  const Term result(apply(op, {&old, &value}), site);
  write({place.symbol, settled(place.index, result.begin)}, result);
}

}  // namespace lockstep::detail
