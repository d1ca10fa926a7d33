#include <fmt/core.h>

#include "ir/codes.h"
#include "ir/validate.h"
#include "support/text.h"

namespace lockstep {
namespace {

std::string_view kind_name(SymbolKind kind) {
  constexpr std::array names = {"an `in` buffer",     "an `inout` buffer",  "an `out` buffer",
                                "a `scratch` buffer", "a scalar parameter", "a shared array",
                                "a local array",      "a constant table",   "a variable"};
  return names[static_cast<std::size_t>(kind)];
}

std::string listed(TypeSet types) {
  std::string list;
  for (std::size_t i = 0; i < type_names.size(); ++i) {
    if (types.contains(static_cast<Type>(i)))
      list += fmt::format("{}{}", list.empty() ? "" : ", ", type_names[i]);
  }
  return list;
}

/// Converting a float to an integer, as the op asks, would silently drop its fraction.
std::string unsupported_type_fix(Op op, Type type) {
  if (type == Type::Bool) return op == Op::BitNot ? "write `!x`." : "write `u32(x)`, which is 0 or 1.";
  if (info(op).types.contains(Type::Bool) && !info(op).types.contains(Type::U32))
    return "compare it, as in `x != 0`.";
  if (!is_float(type)) return fmt::format("convert the operands to one of: {}.", listed(info(op).types));
  if (op == Op::Rem) return "for floats, write `fmod(x, y)`, which has the sign of x.";
  if (op == Op::Xor)
    return "`^` is exclusive or: for a power, multiply, as in `x * x`; for a float's bits, use `bitcast`.";
  if (op == Op::AbsDiff) return "write `abs(a - b)`.";
  if (op == Op::For) return "count in integers, and compute the float from the counter.";
  return "compute it on integers and convert the result, as in `f32(1 << 4)`; for a float's bits, use "
         "`bitcast`.";
}

class RowTypeChecker {
 public:
  RowTypeChecker(const ProgramData& program, const Row& row, const std::array<Type, 3>& operand_types,
                 SourcePosition at)
      : program_(program), row_(row), op_(info(row.op)), operand_types_(operand_types), at_(at) {}

  void check() const {
    check_shape();
    if (op_.has_symbol) check_symbol(program_.symbols[row_.symbol()]);
    const Type type = op_type();
    if (op_.types.mask != 0 && !op_.types.contains(type)) {
      refuse(codes::unsupported_type, fmt::format("{} does not take {}", op_name(), name_of(type)),
             unsupported_type_fix(row_.op, type));
    }
    for (std::size_t i = 0; i < op_.operands.size(); ++i)
      check_operand(i, type_of_letter(op_.operands[i], type));
    check_result(type);
  }

 private:
  [[noreturn]] void refuse(const ErrorCode& code, std::string message, std::string fix) const {
    throw Error(code, std::move(message), std::move(fix), program_.locate(at_));
  }

  [[noreturn]] void malformed(std::string_view problem) const {
    refuse_malformed(program_, fmt::format("a row {} {}", op_.name, problem), at_);
  }

  std::string op_name() const { return in_quotes(op_.spelling.empty() ? op_.name : op_.spelling); }

  void check_shape() const {
    if (row_.type > Type::F64) malformed("has a result that is no value");
    for (std::size_t i = 0; i < operand_types_.size(); ++i) {
      if ((i < op_.operands.size()) != (operand_types_[i] != Type::Void))
        malformed("has the wrong number of operands");
    }
    if (row_.immediate > largest_immediate() || lacks_targets())
      malformed("has an immediate that is out of range");
  }

  bool lacks_targets() const {
    return (op_.has_symbol && program_.symbols.empty()) || (row_.op == Op::Trap && program_.traps.empty());
  }

  u64 largest_immediate() const {
    if (op_.has_symbol) return program_.symbols.size() - 1;
    if (row_.op == Op::Trap) return program_.traps.size() - 1;
    if (row_.op == Op::Const) return all_ones(row_.type);
    return op_.notation == Notation::Axis ? 2 : 0;
  }

  Type op_type() const {
    if (has_type_of_symbol(row_.op)) return value_type(program_.symbols[row_.symbol()].type);
    const std::size_t first = op_.operands.find('T');
    return first == std::string_view::npos ? row_.type : operand_types_[first];
  }

  void require_kind(const Symbol& symbol, bool fits, std::string_view wanted) const {
    if (fits) return;
    refuse(codes::wrong_symbol_kind,
           fmt::format("{} is {}, not {}", in_quotes(symbol.name), kind_name(symbol.kind), wanted),
           fmt::format("name {} here.", wanted));
  }

  void check_symbol(const Symbol& symbol) const {
    if (row_.op == Op::Scalar)
      return require_kind(symbol, symbol.kind == SymbolKind::Scalar, "a scalar parameter");
    if (row_.op == Op::DeclareArray)
      return require_kind(symbol, symbol.kind == SymbolKind::Local, "a local array");
    if (op_.group == OpGroup::Variable)
      return require_kind(symbol, symbol.kind == SymbolKind::Variable, "a variable");
    require_kind(symbol, symbol.is_buffer() || symbol.is_array(), "a buffer or an array");
    if (writes_memory(row_.op) && symbol.is_read_only()) {
      refuse(codes::write_to_read_only,
             fmt::format("{} is {}, which cannot be written", in_quotes(symbol.name), kind_name(symbol.kind)),
             symbol.is_buffer() ? "declare it `inout`." : "copy it into a local or shared array.");
    }
    if (op_.group == OpGroup::Atomic) check_atomic(symbol);
    if (is_deferred(row_.op) && !symbol.is_result()) {
      refuse(
          codes::bad_deferred_write,
          fmt::format("{} cannot work on {}, {}", op_name(), in_quotes(symbol.name), kind_name(symbol.kind)),
          "name an `out` or `inout` buffer: the change is made only when the launch ends.");
    }
    if (row_.op == Op::LoadWide && size_of(symbol.type) != 1) {
      refuse(codes::unsupported_type,
             fmt::format("`load` reads bytes, but {} holds {}", in_quotes(symbol.name), name_of(symbol.type)),
             "index it, or declare its elements as u8.");
    }
  }

  void check_atomic(const Symbol& symbol) const {
    if (!symbol.is_buffer() && symbol.kind != SymbolKind::Shared) {
      refuse(
          codes::bad_atomic,
          fmt::format("{} cannot work on {}, {}", op_name(), in_quotes(symbol.name), kind_name(symbol.kind)),
          "use a plain access, or a buffer or shared array.");
    }
    if (!op_.types.contains(symbol.type)) {
      refuse(codes::bad_atomic,
             fmt::format("{} cannot work on {}, which holds {}", op_name(), in_quotes(symbol.name),
                         name_of(symbol.type)),
             is_float(symbol.type)
                 ? "floats have no atomics: write `accumulate(a[i], v)`, `accumulate_min` or "
                   "`accumulate_max` on a buffer, whose result no order can change."
                 : fmt::format("declare its elements as one of: {}.", listed(op_.types)));
    }
  }

  void check_operand(std::size_t i, Type wanted) const {
    if (operand_types_[i] == wanted) return;
    const bool is_index = i == 0 && is_access(row_.op);
    refuse(codes::type_mismatch,
           fmt::format("{} is {}, but must be {}",
                       is_index ? "the index" : fmt::format("operand {} of {}", i + 1, op_name()),
                       name_of(operand_types_[i]), name_of(wanted)),
           fmt::format("if {0} holds its value, convert it with `{0}(...)`.", name_of(wanted)));
  }

  void check_result(Type type) const {
    const Type result = row_.type;
    if (result != type_of_letter(op_.result, type, result) || (op_.result == 'R' && result == Type::Void)) {
      malformed("has the wrong result type");
    }
    if (row_.op == Op::Bitcast && size_of(result) != size_of(type)) {
      refuse(codes::unsupported_type,
             fmt::format("`bitcast` from {} to {} would change the width", name_of(type), name_of(result)),
             fmt::format("to keep the bits, name a type of {} bits; to keep the value, write `{}(x)`.",
                         bit_width(type), name_of(result)));
    }
    if (row_.op == Op::LoadWide && result != Type::U32 && result != Type::U64) {
      refuse(codes::unsupported_type, fmt::format("`load` cannot give {}", name_of(result)),
             "use `load<u32>` or `load<u64>`, then `bitcast`.");
    }
  }

  const ProgramData& program_;
  const Row& row_;
  const OpInfo& op_;
  const std::array<Type, 3>& operand_types_;
  SourcePosition at_;
};

}  // namespace

void check_row_types(const ProgramData& program, const Row& row, const std::array<Type, 3>& operand_types,
                     SourcePosition at) {
  if (static_cast<std::size_t>(row.op) >= op_table().size())
    refuse_malformed(program, "a row has no known op", at);
  RowTypeChecker(program, row, operand_types, at).check();
}

}  // namespace lockstep
