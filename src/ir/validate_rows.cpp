#include <fmt/core.h>

#include <bit>

#include "ir/codes.h"
#include "ir/validate.h"
#include "support/text.h"

namespace lockstep {
namespace {

class RowValidator {
 public:
  RowValidator(const ProgramData& program, Declarations declarations)
      : program_(program),
        needs_declarations_(declarations == Declarations::Required),
        rows_(program.rows),
        is_visible_(rows_.size()),
        declarations_(program.symbols.size(), no_row) {}

  void run() {
    for (RowId id = 0; id < rows_.size(); ++id) {
      check_types(id);
      follow_ranges(id);
      is_visible_[id] = 1;
      if (!open_.empty()) visible_.push_back(id);
    }
    if (!open_.empty()) malformed(open_.back().opener, "opens a block that never ends");
  }

 private:
  struct Range {
    RowId opener;
    std::size_t visible_outside;
    bool has_else = false;
  };

  SourceLocation locate(RowId id) const { return program_.locate(rows_.positions[id]); }

  [[noreturn]] void malformed(RowId id, std::string_view problem) const {
    refuse_malformed(program_, fmt::format("row {} {}", id, problem), rows_.positions[id]);
  }

  std::array<Type, 3> operand_types(RowId id) const {
    std::array<Type, 3> types{};
    for (std::size_t i = 0; i < types.size(); ++i) {
      const RowId operand = rows_.operands[i][id];
      if (operand == no_row) continue;
      if (operand >= id || rows_.types[operand] == Type::Void)
        malformed(id, "has an operand that is no earlier value");
      if (is_visible_[operand] == 0) {
        throw Error(codes::out_of_scope, "this uses a value from a block that has ended",
                    "compute it before the block, or pass it out in a variable.", locate(id));
      }
      types[i] = rows_.types[operand];
    }
    return types;
  }

  /// Most rows have no symbol, and the op and types of an earlier row, which settles them.
  void check_types(RowId id) {
    const Op op = rows_.ops[id];
    const Type type = rows_.types[id];
    const std::array<Type, 3> operands = operand_types(id);
    const auto signature = std::bit_cast<u32>(std::array{type, operands[0], operands[1], operands[2]});
    std::optional<u32>& accepted = accepted_[static_cast<u8>(op)];
    if (accepted == signature && rows_.immediates[id] <= (op == Op::Const ? all_ones(type) : 0)) return;

    check_row_types(program_, rows_[id], operands, rows_.positions[id]);
    if (info(op).has_symbol) {
      check_symbol_scope(id);
    } else {
      accepted = signature;
    }
  }

  void check_symbol_scope(RowId id) {
    if (!needs_declarations_) return;
    const Symbol& symbol = program_.symbol_of(id);
    if (symbol.kind != SymbolKind::Variable && symbol.kind != SymbolKind::Local) return;
    RowId& declaration = declarations_[rows_.immediates[id]];
    if (rows_.ops[id] == Op::Declare || rows_.ops[id] == Op::DeclareArray) {
      if (declaration != no_row) malformed(id, "declares " + in_quotes(symbol.name) + " a second time");
      declaration = id;
    } else if (declaration == no_row || is_visible_[declaration] == 0) {
      throw Error(codes::out_of_scope, in_quotes(symbol.name) + " is used outside the block that declares it",
                  "declare it in a block around all of its uses.", locate(id));
    }
  }

  void follow_ranges(RowId id) {
    const Op op = rows_.ops[id];
    if (opens_range(op)) open_.push_back({id, visible_.size()});
    if (is_loop(op)) ++loops_;
    if (op == Op::Else || op == Op::End) close_block(id);
    if ((op == Op::Break || op == Op::Continue) && loops_ == 0) {
      throw Error(codes::jump_outside_loop, in_quotes(info(op).spelling) + " stands outside any loop",
                  "move it into a loop; to end the invocation, use `return`.", locate(id));
    }
  }

  void close_block(RowId id) {
    if (open_.empty()) malformed(id, "ends a block that never began");
    Range& range = open_.back();
    for (; visible_.size() > range.visible_outside; visible_.pop_back()) is_visible_[visible_.back()] = 0;
    if (rows_.ops[id] == Op::Else) {
      if (rows_.ops[range.opener] != Op::If || range.has_else) malformed(id, "is an `else` without an `if`");
      range.has_else = true;
      return;
    }
    if (is_loop(rows_.ops[range.opener])) --loops_;
    open_.pop_back();
  }

  const ProgramData& program_;
  bool needs_declarations_;
  const Rows& rows_;
  std::array<std::optional<u32>, 256> accepted_;  // By op.
  std::vector<u8> is_visible_;
  std::vector<RowId> visible_;  // Those inside a range.
  std::vector<RowId> declarations_;
  std::vector<Range> open_;
  u32 loops_ = 0;
};

}  // namespace

void validate_rows(const ProgramData& program, Declarations declarations) {
  RowValidator(program, declarations).run();
}

}  // namespace lockstep
