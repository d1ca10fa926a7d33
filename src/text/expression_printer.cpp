#include "text/expression_printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/evaluate.h"
#include "ir/exact_integers.h"
#include "ir/signature.h"
#include "text/builtins.h"
#include "text/literal.h"

namespace lockstep::text {
namespace {

/// Past this many rows, a program is printed with as few statements as it can have, to stay within the limit.
constexpr u32 most_readable_rows = limits::statements / 2;
constexpr u32 most_readable_terms = 16;
constexpr u32 fewest_terms_worth_a_name = 4;

bool has_default_type(Type type, u64 bits) {
  return type == Type::Bool || type == Type::U32 || type == Type::F32 ||
         (type == Type::I32 && static_cast<i32>(bits) < 0);
}

/// The operand that has to give an op its type, if no other can.
std::size_t typing_operand(const Rows& rows, const Row& row) {
  const std::string_view letters = info(row.op).operands;
  if (has_type_of_symbol(row.op)) return std::string_view::npos;
  for (std::size_t i = 0; i < letters.size(); ++i) {
    if (letters[i] == 'T' && rows.ops[row.operands[i]] != Op::Const) return i;
  }
  return letters.find('T');
}

}  // namespace

PrintedNames::PrintedNames(const ProgramData& program) {
  for (const std::string_view builtin : builtin_value_names()) uses_[std::string(builtin)].is_taken = true;
  uses_["resident"].is_taken = true;
  for (const Symbol& symbol : program.symbols) {
    Use& use = uses_[symbol.name];
    if (symbol.is_parameter()) use.is_parameter = true;
    const bool keeps_name = symbol.is_parameter() || (!use.is_taken && !symbol.name.empty());
    use.is_taken = true;
    symbols_.push_back(printed_name(keeps_name ? symbol.name : numbered(symbol.name + "_")));
  }
  if (!program.signature) return;
  // Rows see a hidden parameter, and the flat buffer under an array, through built-in functions.
  const u32 parameters = program.parameter_count();
  for (SymbolId id = parameters - program.signature->hidden_count; id < parameters; ++id)
    symbols_[id] = program.symbols[id].name;
  for (const ArrayParameter& array : program.signature->arrays) {
    const std::string name = std::exchange(symbols_[array.buffer], "flat(" + symbols_[array.buffer] + ")");
    for (std::size_t axis = 0; axis < array.extents.size(); ++axis) {
      symbols_[array.extents[axis]] = fmt::format("len({}, {})", name, axis);
      if (!array.strides.empty()) symbols_[array.strides[axis]] = fmt::format("stride({}, {})", name, axis);
    }
  }
}

std::string PrintedNames::numbered(const std::string& stem) {
  while (true) {
    std::string name = stem + std::to_string(++uses_[stem].last_number);
    if (!std::exchange(uses_[name].is_taken, true)) return name;
  }
}

std::string PrintedNames::builtin(std::string_view name) const {
  const auto use = uses_.find(std::string(name));
  return fmt::format("{}{}", use != uses_.end() && use->second.is_parameter ? "::" : "", name);
}

ExpressionPrinter::ExpressionPrinter(const Rows& rows, const PrintedNames& names,
                                     std::vector<bool> is_inlined)
    : rows_(rows),
      names_(names),
      is_inlined_(std::move(is_inlined)),
      wraps_(rows.size()),
      uses_(rows.size()) {}

ExpressionPrinter::ExpressionPrinter(const Rows& rows, const PrintedNames& names)
    : ExpressionPrinter(rows, names, std::vector<bool>(rows.size())) {
  for (const std::vector<RowId>& column : rows.operands) {
    for (const RowId operand : column) {
      if (operand != no_row) ++uses_[operand];
    }
  }
  choose_inlined();
  find_wrapping_constants();
}

void ExpressionPrinter::find_wrapping_constants() {
  std::vector<std::optional<u64>> constants(rows_.size());
  for (RowId id = 0; id < rows_.size(); ++id) {
    const Row row = rows_[id];
    if (row.op == Op::Const) constants[id] = row.immediate;
    if (info(row.op).group != OpGroup::Arithmetic || !constants[row.operands[0]]) continue;
    if (row.op == Op::Select) {
      if (is_inlined_[id]) constants[id] = constants[row.operands[*constants[row.operands[0]] != 0 ? 1 : 2]];
      continue;
    }
    std::array<Type, 3> types{};
    std::array<u64, 3> bits{};
    std::size_t known = 0;
    for (; known < row.operand_count() && constants[row.operands[known]]; ++known) {
      types[known] = rows_.types[row.operands[known]];
      bits[known] = *constants[row.operands[known]];
    }
    if (known < row.operand_count()) continue;
    wraps_[id] = wraps(row, types, bits);
    if (is_inlined_[id] && !wraps_[id])
      constants[id] = evaluate(row.op, types[0], row.type, bits[0], bits[1], bits[2]);
  }
}

std::string ExpressionPrinter::size(const SizeExpression& size, const PrintedNames& names) {
  Rows rows;
  for (const Row& row : size) rows.append(row);
  const Row& root = size.back();
  std::string text;
  ExpressionPrinter(rows, names, std::vector<bool>(size.size(), true))
      .write(text, rows.size() - 1, root.op == Op::Const && !has_default_type(root.type, root.immediate));
  return text;
}

// The parser writes an expression's rows in post-order. So the last operand can be inlined if it is the row
// just before, the one before it if it comes just before the first row of that, and so on.
void ExpressionPrinter::choose_inlined() {
  struct Tree {
    RowId before = no_row;  ///< The last row, other than constants, before its first.
    u32 terms = 1;
    u32 depth = 2;
  };
  const bool is_for_reading = rows_.size() <= most_readable_rows;
  const auto deserves_name = [&](RowId id, const Tree& tree) {
    const bool was_named = (rows_.marks[id] & mark::named) != 0;
    return tree.depth >= limits::expression_depth ||
           (is_for_reading && tree.terms >= (was_named ? fewest_terms_worth_a_name : most_readable_terms));
  };

  std::vector<Tree> trees(rows_.size());
  RowId previous = no_row;
  for (RowId id = 0; id < rows_.size(); ++id) {
    const Row row = rows_[id];
    if (row.op == Op::Const) continue;
    Tree& tree = trees[id];
    tree.before = std::exchange(previous, id);
    for (std::size_t i = row.operand_count(); i-- > 0;) {
      const RowId operand = row.operands[i];
      const Tree& part = trees[operand];
      if (operand != tree.before || uses_[operand] != 1 || rows_.ops[operand] == Op::For) continue;
      if (row.op != Op::If && deserves_name(operand, part)) continue;
      is_inlined_[operand] = true;
      tree = {part.before, tree.terms + part.terms, std::max(tree.depth, part.depth + 1)};
    }
  }
}

std::string ExpressionPrinter::definition(RowId id) const {
  std::string text;
  write(text, id, false);
  return text;
}

std::string ExpressionPrinter::operand(RowId id, std::size_t index) const {
  std::string text;
  write_operand(text, id, index, false);
  return text;
}

std::string ExpressionPrinter::element(RowId id) const {
  std::string text;
  write_element(text, id);
  return text;
}

/// Whether `&&` and `||` before this operand are parsed as plain `&` and `|`.
bool ExpressionPrinter::is_harmless(RowId id) const {
  if (!is_inlined_[id]) return true;
  const Row row = rows_[id];
  if (!info(row.op).is_pure && row.op != Op::Get) return false;
  const auto operands = std::span(row.operands).first(row.operand_count());
  return std::all_of(operands.begin(), operands.end(), [&](RowId operand) { return is_harmless(operand); });
}

std::string_view ExpressionPrinter::spelling(RowId id) const {
  const Op op = rows_.ops[id];
  const bool is_logical = (op == Op::And || op == Op::Or) && rows_.types[id] == Type::Bool;
  if (is_logical && is_harmless(rows_.operands[1][id])) return op == Op::And ? "&&" : "||";
  return info(op).spelling;
}

Precedence ExpressionPrinter::precedence(RowId id) const {
  if (wraps_[id]) return Precedence::Atom;
  const Notation notation = info(rows_.ops[id]).notation;
  if (notation == Notation::Infix) return precedence_of(spelling(id));
  return notation == Notation::Prefix ? Precedence::Prefix : Precedence::Atom;
}

void ExpressionPrinter::write(std::string& text, RowId id, bool is_typed) const {
  if (wraps_[id]) text += "wrapping(";
  write_row(text, id, is_typed);
  if (wraps_[id]) text += ')';
}

void ExpressionPrinter::write_row(std::string& text, RowId id, bool is_typed) const {
  const OpInfo& op = info(rows_.ops[id]);
  if (op.op == Op::Const) return write_literal(text, id, is_typed);
  switch (op.notation) {
    case Notation::Infix: {
      const Precedence own = precedence_of(spelling(id));
      const auto tighter = static_cast<Precedence>(static_cast<u8>(own) + 1);
      write_operand(text, id, 0, is_typed, own == Precedence::Comparison ? tighter : own);
      text.append(" ").append(spelling(id)).append(" ");
      return write_operand(text, id, 1, is_typed, tighter);
    }
    case Notation::Prefix:
      // A minus sign would join a literal, or make literals signed.
      text += op.spelling;
      return write_operand(text, id, 0, is_typed || op.op == Op::Neg, Precedence::Atom);
    case Notation::Call:
    case Notation::Atomic: text += op.spelling; return write_arguments(text, id, is_typed);
    case Notation::Axis:
      text.append(names_.builtin(op.spelling)).append(".").push_back("xyz"[rows_.immediates[id]]);
      return;
    case Notation::Special: return write_special(text, id);
  }
}

void ExpressionPrinter::write_operand(std::string& text, RowId id, std::size_t index, bool is_typed,
                                      Precedence least) const {
  const Row row = rows_[id];
  const RowId operand = row.operands[index];
  if (!is_inside_another(operand)) {
    text += value_names_.at(operand);
    return;
  }
  // Literals are left bare only where their default type is the right one, or another operand gives it.
  const bool gives_type = row.op == Op::Declare || index == typing_operand(rows_, row);
  const bool lacks_default =
      rows_.ops[operand] == Op::Const && !has_default_type(rows_.types[operand], rows_.immediates[operand]);
  const bool needs_brackets = precedence(operand) < least;
  if (needs_brackets) text += '(';
  write(text, operand,
        gives_type && (lacks_default || (is_typed && (row.op == Op::Convert || info(row.op).result == 'T'))));
  if (needs_brackets) text += ')';
}

void ExpressionPrinter::write_arguments(std::string& text, RowId id, bool is_typed) const {
  const OpInfo& op = info(rows_.ops[id]);
  text += '(';
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    if (i > 0) text += ", ";
    if (i == 0 && op.notation == Notation::Atomic) {
      write_element(text, id);
    } else {
      write_operand(text, id, i, is_typed);
    }
  }
  text += ')';
}

void ExpressionPrinter::write_element(std::string& text, RowId id) const {
  text.append(names_.symbol(rows_.immediates[id])).push_back('[');
  write_operand(text, id, 0, false);
  text += ']';
}

void ExpressionPrinter::write_special(std::string& text, RowId id) const {
  const OpInfo& op = info(rows_.ops[id]);
  const std::string_view type = name_of(rows_.types[id]);
  if (op.op == Op::Load) {
    write_element(text, id);
  } else if (op.op == Op::Lane) {
    text += names_.builtin(op.spelling);
  } else if (op.op == Op::Len) {
    text.append("len(").append(names_.symbol(rows_.immediates[id])).push_back(')');
  } else if (op.op == Op::Convert) {
    write_arguments(text.append(type), id, true);
  } else if (op.op == Op::Bitcast) {
    write_arguments(text.append("bitcast<").append(type).append(">"), id, false);
  } else if (op.op == Op::LoadWide) {
    text.append("load<").append(type).append(">(").append(names_.symbol(rows_.immediates[id])).append(", ");
    write_operand(text, id, 0, false);
    text += ')';
  } else if (op.op == Op::Scalar || op.op == Op::Get) {
    text += names_.symbol(rows_.immediates[id]);
  } else {
    throw InternalError(fmt::format("the printer has no expression for {}", op.name));
  }
}

void ExpressionPrinter::write_literal(std::string& text, RowId id, bool is_typed) const {
  const Type type = rows_.types[id];
  std::string literal = literal_text(type, rows_.immediates[id]);
  if (literal == "inf" || literal == "nan") literal = names_.builtin(literal);
  if (literal == "-inf") literal.replace(1, 3, names_.builtin("inf"));
  text += is_typed && type != Type::Bool ? fmt::format("{}({})", name_of(type), literal) : literal;
}

}  // namespace lockstep::text
