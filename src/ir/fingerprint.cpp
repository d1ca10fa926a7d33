#include "ir/fingerprint.h"

#include <cstring>

#include "ir/evaluate.h"
#include "ir/signature.h"

namespace lockstep {
namespace {

/// Compiled code reports a trap by its number, but printing and parsing may renumber traps.
enum class TrapNumbers : u8 { Keep, Drop };

class Serializer {
 public:
  Serializer(const Program& program, TrapNumbers trap_numbers)
      : program_(program.data()), trap_numbers_(trap_numbers), symbol_numbers_(program_.symbols.size()) {}

  std::string serialize() && {
    put_text(program_.name);
    for (std::size_t axis = 0; axis < 3; ++axis) put(program_.workgroup[axis]);
    put(program_.threads.resident ? 1 : 0);
    put(program_.threads.axes.size());
    for (const SizeExpression& axis : program_.threads.axes) put_size(axis);
    const u32 parameters = program_.parameter_count();
    put(parameters);
    for (SymbolId id = 0; id < parameters; ++id) put_symbol(id);
    put_rows();
    if (trap_numbers_ == TrapNumbers::Keep && program_.signature) put_signature(*program_.signature);
    return std::move(bytes_);
  }

 private:
  void put(u64 number) {
    for (; number >= 0x80; number >>= 7) bytes_.push_back(static_cast<char>(number | 0x80));
    bytes_.push_back(static_cast<char>(number));
  }

  void put_text(std::string_view text) {
    put(text.size());
    bytes_ += text;
  }

  void put_head(const Row& row) {
    put(static_cast<u64>(row.op));
    put(static_cast<u64>(row.type));
  }

  void put_size(const SizeExpression& size) {
    put(size.size());
    for (const Row& row : size) {
      put_head(row);
      put(row.immediate);
      for (std::size_t i = 0; i < row.operand_count(); ++i) put(row.operands[i]);
    }
  }

  /// What the passes rely on: the shapes that the runtime checks, and which buffer is the log.
  void put_signature(const Signature& signature) {
    put(signature.log ? *signature.log + 1 : 0);
    for (const ArrayParameter& array : signature.arrays) {
      put(array.buffer);
      put(array.element.bytes());
      for (const std::vector<SymbolId>* scalars : {&array.extents, &array.strides}) {
        put(scalars->size());
        for (const SymbolId scalar : *scalars) put(scalar);
      }
    }
  }

  /// Symbols are numbered from 1 by first use, and described there.
  void put_symbol(u64 id) {
    if (id >= symbol_numbers_.size()) return put(0);
    if (symbol_numbers_[id] != 0) return put(symbol_numbers_[id]);
    symbol_numbers_[id] = ++symbols_seen_;
    put(symbols_seen_);
    const Symbol& symbol = program_.symbols[id];
    put(static_cast<u64>(symbol.kind));
    put(static_cast<u64>(symbol.type));
    put(symbol.may_have_copies ? 1 : symbol.length);
    put_text(symbol.is_parameter() ? std::string_view(symbol.name) : std::string_view());
    put_size(symbol.size);
    put_contents(symbol);
  }

  void put_contents(const Symbol& table) {
    put_text({reinterpret_cast<const char*>(table.contents.data()), table.contents.size()});
    if (table.type > Type::BF16 || !is_float(table.type)) return;
    const std::size_t size = size_of(table.type);
    for (std::size_t at = bytes_.size() - table.contents.size(); at + size <= bytes_.size(); at += size) {
      u64 bits = 0;
      std::memcpy(&bits, &bytes_[at], size);
      if (loaded_value(table.type, bits) == canonical_nan(value_type(table.type)))
        bits = canonical_nan(table.type);
      std::memcpy(&bytes_[at], &bits, size);
    }
  }

  void put_immediate(const Row& row) {
    if (info(row.op).has_symbol) return put_symbol(row.immediate);
    if (row.op != Op::Trap) return put(row.immediate);
    put(trap_numbers_ == TrapNumbers::Keep ? row.immediate : 0);
    put_text(row.immediate < program_.traps.size() ? program_.traps[row.immediate].text : "");
  }

  /// Rows other than constants are numbered from 1. A constant is written out wherever it is used.
  void put_rows() {
    const Rows& rows = program_.rows;
    std::vector<u32> numbers(rows.size());
    u32 rows_seen = 0;
    for (RowId id = 0; id < rows.size(); ++id) {
      const Row row = rows[id];
      if (row.op == Op::Const) continue;
      put_head(row);
      put_immediate(row);
      for (std::size_t i = 0; i < row.operand_count(); ++i) {
        const RowId operand = row.operands[i];
        const u32 number = operand < id ? numbers[operand] : 0;
        put(number);
        if (number != 0) continue;
        const Row constant = operand < id ? rows[operand] : Row{};
        put_head(constant);
        put(canonicalized(constant.type, constant.immediate));
      }
      numbers[id] = ++rows_seen;
    }
  }

  const ProgramData& program_;
  TrapNumbers trap_numbers_;
  std::vector<u32> symbol_numbers_;
  u32 symbols_seen_ = 0;
  std::string bytes_;
};

}  // namespace

std::string fingerprint(const Program& program) { return Serializer(program, TrapNumbers::Keep).serialize(); }

bool same_program(const Program& a, const Program& b) {
  return Serializer(a, TrapNumbers::Drop).serialize() == Serializer(b, TrapNumbers::Drop).serialize();
}

}  // namespace lockstep
