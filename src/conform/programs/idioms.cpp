#include "conform/programs/idioms.h"

#include <fmt/core.h>

#include <bit>

#include "ir/evaluate.h"
#include "lower/routine.h"
#include "support/embedded.h"

namespace lockstep::conform {
namespace {

std::string_view file_of(Type type) {
  return is_float(type) ? "conform/programs/float_idioms.lk" : "conform/programs/integer_idioms.lk";
}

u64 integer_landmark(Random& random) {
  u64 size = random.one_of({0U, 0U, 1U, 1U, 2U, 3U, 5U, 8U, 9U, 10U, 16U, 24U, 31U, 32U});
  if (random.percent(50)) {
    const u32 exponent =
        random.percent(70) ? random.one_of({7U, 8U, 15U, 16U, 24U, 31U, 31U, 32U, 63U}) : random.below(64);
    size = (u64{1} << exponent) + random.one_of({0U, 0U, 1U, 1U, 2U}) - 1;
  }
  return random.percent(30) ? 0 - size : size;
}

}  // namespace

std::vector<std::string> idiom_names(Type type) {
  constexpr std::string_view opening = "\nfn ";
  const std::string_view source = embedded_file(file_of(type)).value();
  std::vector<std::string> names;
  for (std::size_t at = source.find(opening); at != std::string_view::npos; at = source.find(opening, at)) {
    at += opening.size();
    names.push_back(fmt::format("{}<{}, {}>", source.substr(at, source.find('<', at) - at), name_of(type),
                                name_of(unsigned_type(type))));
  }
  return names;
}

Term write_idiom(Draft& draft, const std::string& name, const std::array<Term, 3>& operands) {
  const Type type = operands[0].type;
  const auto add_row = [&](const Row& row) { return draft.data.rows.append(row); };
  const auto add_symbol = [&](const Symbol& symbol) {
    return draft.add_symbol("w", symbol.kind, symbol.type, symbol.length);
  };
  InlinedTables tables;
  const RowId result = inline_function(lower::routine_rows({file_of(type), name, {type, type, type}, type}),
                                       std::array{operands[0].row, operands[1].row, operands[2].row},
                                       {add_row, add_symbol, tables})[0];
  return {result, type, Level::Varying};
}

u64 landmark(Type type, Random& random) {
  if (type == Type::Bool) return random.below(2);
  const u64 whole = integer_landmark(random);
  if (!is_float(type)) return whole & all_ones(type);
  if (!is_value(type) || random.percent(25)) return random.pick(edge_values(type));
  const f64 scale = random.one_of({1.0, 1.0, 1.0, 1.0, 0.5, 0.1, 0x1p-42, 0x1p-66, 0x1p-128});
  return evaluate(Op::Convert, Type::F64, type,
                  std::bit_cast<u64>(static_cast<f64>(static_cast<i64>(whole)) * scale));
}

}  // namespace lockstep::conform
