#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "library/datalog/access.h"
#include "library/datalog/codes.h"
#include "library/datalog/value_text.h"
#include "support/text.h"

namespace lockstep::datalog {
namespace {

using Texts = std::span<const std::string_view>;

template <class T>
T element(const HostSpan& numbers, u64 index) {
  T value;
  std::memcpy(&value, numbers.bytes.data() + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
std::optional<u64> word_of(const Values& values, Kind kind, T number) {
  if (kind == Kind::Symbol || kind == Kind::Record) return std::nullopt;
  if (kind == Kind::Float) return values.from_float(static_cast<f64>(number));
  if constexpr (std::is_floating_point_v<T>) {
    if (std::trunc(number) != number || std::abs(number) >= 0x1p64) return std::nullopt;
    return values.from_integer(kind, number < 0, static_cast<u64>(std::abs(number)));
  } else {
    const bool is_negative = std::cmp_less(number, 0);
    return values.from_integer(kind, is_negative,
                               is_negative ? 0 - static_cast<u64>(number) : static_cast<u64>(number));
  }
}

template <class Visit>
auto visit_element(const HostSpan& numbers, u64 index, const Visit& visit) {
  switch (numbers.type) {
    case Type::I32: return visit(element<i32>(numbers, index));
    case Type::U32: return visit(element<u32>(numbers, index));
    case Type::I64: return visit(element<i64>(numbers, index));
    case Type::U64: return visit(element<u64>(numbers, index));
    case Type::F32: return visit(element<f32>(numbers, index));
    case Type::F64: return visit(element<f64>(numbers, index));
    default:
      throw Error(codes::datalog_bad_fact,
                  fmt::format("a column of facts has elements of `{}`", name_of(numbers.type)),
                  "give integers or floats of 32 or 64 bits.");
  }
}

u64 length_of(const ColumnValues& column) {
  const auto* numbers = std::get_if<HostSpan>(&column);
  return numbers != nullptr ? numbers->bytes.size() / size_of(numbers->type) : std::get<Texts>(column).size();
}

void require_columns(const Declaration& relation, std::size_t count) {
  if (count == relation.columns.size()) return;
  throw Error(codes::datalog_wrong_arity,
              fmt::format("{} has {} columns, and is given {}", in_quotes(relation.name),
                          relation.columns.size(), count),
              "give a value for each column.");
}

u64 word_at(Facts::State& state, RelationId relation, u32 column, const ColumnValues& given, u64 row) {
  const TypeId type = state.core.relations[relation].types[column];
  const auto* numbers = std::get_if<HostSpan>(&given);
  const auto convert = [&](auto number) { return word_of(state.values, state.core.kind_of(type), number); };
  const std::optional<u64> word =
      numbers != nullptr ? visit_element(*numbers, row, convert)
                         : parse_value(state.core, state.values, type, std::get<Texts>(given)[row]);
  if (word) return *word;
  const Declaration& declared = state.core.declarations[relation];
  const std::string shown =
      numbers != nullptr ? visit_element(*numbers, row, [](auto number) { return fmt::format("{}", number); })
                         : in_quotes(std::get<Texts>(given)[row]);
  throw Error(
      codes::datalog_bad_fact,
      fmt::format("row {} of {} has {} in the column {}, whose type is {}", row, in_quotes(declared.name),
                  shown, in_quotes(declared.columns[column].name), in_quotes(declared.columns[column].type)),
      fmt::format("give {}, or change the declaration.", expected_form(state.core, type)));
}

}  // namespace

Facts::State::State(const Rules& program)
    : rules(program),
      core(Access::core(rules)),
      values(core.values),
      tuples(core.facts),
      buffers(tuples.size()) {}

Facts::Facts(const Rules& rules) : state_(std::make_unique<State>(rules)) {}
Facts::Facts(Facts&& other) noexcept = default;
Facts& Facts::operator=(Facts&& other) noexcept = default;
Facts::~Facts() = default;

void Facts::add(std::string_view relation, std::initializer_list<std::string_view> fields) {
  std::vector<ColumnValues> columns;
  for (const std::string_view& field : fields) columns.emplace_back(Texts(&field, 1));
  add_columns(relation, columns);
  if (columns.empty()) state_->tuples[state_->core.find_relation(relation)].count = 1;
}

void Facts::add_columns(std::string_view relation, const std::vector<ColumnValues>& columns) {
  const RelationId id = state_->core.find_relation(relation);
  require_columns(state_->core.declarations[id], columns.size());
  const u64 count = columns.empty() ? 0 : length_of(columns[0]);
  for (const ColumnValues& column : columns) {
    if (length_of(column) == count) continue;
    throw Error(codes::datalog_bad_fact,
                fmt::format("{} is given columns of {} and of {} values", in_quotes(relation), count,
                            length_of(column)),
                "give columns of one length.");
  }
  Tuples& tuples = state_->tuples[id];
  try {
    for (u64 row = 0; row < count; ++row) {
      for (u32 column = 0; column < columns.size(); ++column)
        tuples.words.push_back(word_at(*state_, id, column, columns[column], row));
    }
  } catch (...) {
    tuples.words.resize(tuples.count * columns.size());
    throw;
  }
  tuples.count += count;
}

void Facts::add_rows(std::string_view relation, const AnyBuffer& rows) {
  const RelationId id = state_->core.find_relation(relation);
  const std::vector<Column>& columns = state_->core.declarations[id].columns;
  const Type word = state_->values.word_type();
  bool suits = !columns.empty() && rows.size() % columns.size() == 0 &&
               size_of(rows.type()) == size_of(word) && !is_float(rows.type());
  for (const Column& column : columns) suits &= column.kind == Kind::Number || column.kind == Kind::Unsigned;
  if (!suits) {
    throw Error(
        codes::datalog_bad_fact,
        fmt::format("{} cannot take a buffer of {} `{}` as its rows", in_quotes(relation), rows.size(),
                    name_of(rows.type())),
        fmt::format(
            "give whole rows of {}-bit integers for a relation of integers, or else columns on the host.",
            state_->values.word_bits()));
  }
  state_->buffers[id].push_back(rows.reinterpret(word));
}

}  // namespace lockstep::datalog
