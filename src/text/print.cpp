// A program as text: its tables, its header, and a line for each row that is not inside another's expression.
#include <fmt/core.h>
#include <lockstep/text.h>

#include <cstring>

#include "ir/evaluate.h"
#include "ir/structure.h"
#include "support/float_mode.h"
#include "text/expression_printer.h"
#include "text/literal.h"
#include "text/print_signature.h"

namespace lockstep::text {
namespace {

constexpr std::size_t line_width = 110;

/// How often `else { statements if ... }` may nest before it is written flat, as the limit on depth counts
/// it.
constexpr u32 most_nested_arms = 8;

class Printer {
 public:
  explicit Printer(const Program& program)
      : program_(program.data()),
        signature_(Signature::of(program)),
        rows_(program_.rows),
        structure_(rows_),
        names_(program_),
        expressions_(rows_, names_) {}

  std::string print() && {
    std::vector<bool> is_used(program_.symbols.size());
    for (RowId id = 0; id < rows_.size(); ++id) {
      if (info(rows_.ops[id]).has_symbol) is_used[rows_.immediates[id]] = true;
    }
    const auto each_used = [&](SymbolKind kind, void (Printer::*declare)(SymbolId)) {
      for (SymbolId id = 0; id < is_used.size(); ++id) {
        if (is_used[id] && program_.symbols[id].kind == kind) (this->*declare)(id);
      }
    };
    each_used(SymbolKind::Table, &Printer::table);
    header();
    each_used(SymbolKind::Shared, &Printer::array);
    for (RowId id = next_line(0); id < rows_.size(); id = next_line(id + 1)) id = statement(id);
    return std::move(text_) + "}\n";
  }

 private:
  /// An `If`, `Loop` or `For` whose `End` is still to come.
  struct Range {
    bool shares_brace = false;  ///< An `else if`, whose chain closes only once.
    bool nests_an_arm = false;
    RowId next_arm = no_row;  ///< The `If` of `else if { statements } condition {`.
  };

  void line(std::string_view text) { text_.append(2 * indent_, ' ').append(text).push_back('\n'); }

  void open(std::string_view text) {
    line(text);
    ++indent_;
  }

  void reopen(std::string_view text) {
    --indent_;
    open(text);
  }

  /// Adds a piece to the current line, or to a new one if it would not fit.
  void flow(std::string_view gap, std::string_view piece) {
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    text_.append(column + gap.size() + piece.size() > line_width ? "\n    " : gap).append(piece);
  }

  RowId next_line(RowId id) const {
    while (id < rows_.size() && expressions_.is_inside_another(id)) ++id;
    return id;
  }

  std::string array_type(SymbolId id) const {
    const Symbol& symbol = program_.symbols[id];
    return fmt::format("{}: {}[{}]", names_.symbol(id), name_of(symbol.type), symbol.length);
  }

  void table(SymbolId id) {
    const Symbol& symbol = program_.symbols[id];
    text_ += fmt::format("const {} = [", array_type(id));
    for (std::size_t i = 0; i < symbol.length; ++i) {
      u64 bits = 0;
      std::memcpy(&bits, &symbol.contents[i * size_of(symbol.type)], size_of(symbol.type));
      const Type type = value_type(symbol.type);
      // Outside the kernel no parameter hides `inf` or `nan`.
      flow(i == 0 ? "" : " ",
           literal_text(type, loaded_value(symbol.type, bits)) + (i + 1 < symbol.length ? "," : ""));
    }
    text_ += "];\n\n";
  }

  void array(SymbolId id) {
    line(fmt::format("{} {};", program_.symbols[id].kind == SymbolKind::Shared ? "shared" : "var",
                     array_type(id)));
  }

  std::string parameter(SymbolId id, ArrayTypePrinter& arrays) const {
    constexpr std::array directions = {"in", "inout", "out", "scratch"};
    const Symbol& symbol = program_.symbols[id];
    if (!symbol.is_buffer()) return fmt::format("{}: {}", names_.symbol(id), name_of(symbol.type));
    const char* const direction = directions[static_cast<std::size_t>(symbol.kind)];
    if (const ArrayParameter* array = signature_.array(id))
      return fmt::format("{}: {} {}", printed_name(symbol.name), direction,
                         arrays.type(program_, *array, names_));
    return fmt::format("{}: {} {}[{}]", names_.symbol(id), direction, name_of(symbol.type),
                       symbol.is_zeroed() ? ExpressionPrinter::size(symbol.size, names_) : "");
  }

  void header() {
    ArrayTypePrinter arrays;
    std::vector<std::string> parameters(program_.parameter_count() - signature_.hidden_count);
    for (SymbolId id = 0; id < parameters.size(); ++id) parameters[id] = parameter(id, arrays);
    text_ += fmt::format("{}kernel {}(", arrays.declarations(), printed_name(program_.name));
    for (SymbolId id = 0; id < parameters.size(); ++id)
      flow(id == 0 ? "" : " ", parameters[id] + (id + 1 < parameters.size() ? "," : ""));
    text_ += ')';

    const auto [x, y, z] = program_.workgroup;
    std::string sizes = std::to_string(x);
    if (y != 1 || z != 1) sizes += fmt::format(", {}", y);
    if (z != 1) sizes += fmt::format(", {}", z);
    flow(" ", fmt::format("workgroup({})", sizes));

    std::string axes = program_.threads.resident ? names_.builtin("resident") : "";
    for (const SizeExpression& axis : program_.threads.axes) {
      axes += (axes.empty() ? "" : ", ") + ExpressionPrinter::size(axis, names_);
    }
    if (!axes.empty()) flow(" ", fmt::format("threads({})", axes));
    for (const ReportSite& site : signature_.sites) {
      text_ += &site == signature_.sites.data() ? "\n    log(" : ",\n        ";
      text_ += log_entry(site) + (&site == &signature_.sites.back() ? ")" : "");
    }
    open(" {");
  }

  /// Gives the last row that it has printed.
  RowId statement(RowId id) {
    const Row row = rows_[id];
    switch (info(row.op).group) {
      case OpGroup::Control: return control(id);
      case OpGroup::Variable:
      case OpGroup::Memory:
        if (row.type != Type::Void) break;
        line(assignment(id));
        return id;
      case OpGroup::Source:
      case OpGroup::Arithmetic:
      case OpGroup::Atomic:
      case OpGroup::Subgroup: break;
    }
    const std::string definition = expressions_.definition(id);
    if (info(row.op).has_effect && !expressions_.is_used(id)) {
      line(definition + ";");
    } else {
      line(fmt::format("let {} = {};", name(id, "v"), definition));
    }
    return id;
  }

  std::string name(RowId id, const std::string& stem) {
    std::string name = names_.numbered(stem);
    expressions_.name(id, name);
    return name;
  }

  std::string assignment(RowId id) const {
    const Row row = rows_[id];
    const std::string& symbol = names_.symbol(row.symbol());
    if (row.op == Op::DeclareArray) return fmt::format("var {};", array_type(row.symbol()));
    if (row.op == Op::Store)
      return fmt::format("{} = {};", expressions_.element(id), expressions_.operand(id, 1));
    if (row.op == Op::Append) return fmt::format("append({}, {});", symbol, expressions_.operand(id, 0));
    if (is_accumulation(row.op)) return expressions_.definition(id) + ";";
    if (row.op == Op::Declare) return fmt::format("var {} = {};", symbol, expressions_.operand(id, 0));

    const RowId value = row.operands[0];
    const OpInfo& op = info(rows_.ops[value]);
    if (op.notation == Notation::Infix && op.result == 'T' && expressions_.is_inside_another(value)) {
      const RowId left = rows_.operands[0][value];
      if (rows_.ops[left] == Op::Get && rows_.immediates[left] == row.immediate &&
          expressions_.is_inside_another(left)) {
        return fmt::format("{} {}= {};", symbol, op.spelling, expressions_.operand(value, 1));
      }
    }
    return fmt::format("{} = {};", symbol, expressions_.operand(id, 0));
  }

  RowId control(RowId id) {
    const OpInfo& op = info(rows_.ops[id]);
    if (op.op == Op::Else) return otherwise(id);
    if (op.op == Op::Loop) return while_loop(id);
    if (op.op == Op::If && !ranges_.empty() && ranges_.back().next_arm == id) {
      reopen(fmt::format("}} {} {{", expressions_.operand(id, 0)));
      ranges_.push_back({.shares_brace = true});
    } else if (op.op == Op::If) {
      open(fmt::format("if {} {{", expressions_.operand(id, 0)));
      ranges_.emplace_back();
    } else if (op.op == Op::For) {
      open(fmt::format("for {} in {}..{} {{", name(id, "i"), expressions_.operand(id, 0),
                       expressions_.operand(id, 1)));
      ranges_.emplace_back();
    } else if (op.op == Op::End) {
      end();
    } else if (op.op == Op::Trap) {
      line(fmt::format("trap({});", quote(program_.traps[rows_.immediates[id]].text, '"')));
    } else {
      line(fmt::format("{}{};", op.spelling, op.notation == Notation::Call ? "()" : ""));
    }
    return id;
  }

  void end() {
    const Range range = ranges_.back();
    ranges_.pop_back();
    if (range.nests_an_arm) --nested_arms_;
    if (range.shares_brace) return;
    --indent_;
    line("}");
  }

  RowId otherwise(RowId id) {
    const RowId last = structure_.end_of(structure_.parent(id)) - 1;
    const bool ends_in_if =
        last != id && rows_.ops[last] == Op::End && rows_.ops[structure_.parent(last)] == Op::If;
    const RowId arm = ends_in_if ? structure_.parent(last) : no_row;
    if (arm == next_line(id + 1)) {
      reopen(fmt::format("}} else if {} {{", expressions_.operand(arm, 0)));
      ranges_.push_back({.shares_brace = true});
      return arm;
    }
    if (ends_in_if && nested_arms_ == most_nested_arms) {
      reopen("} else if {");
      ranges_.back().next_arm = arm;
      return id;
    }
    reopen("} else {");
    ranges_.back().nests_an_arm = ends_in_if;
    if (ends_in_if) ++nested_arms_;
    return id;
  }

  RowId while_loop(RowId id) {
    ranges_.emplace_back();
    const RowId test = next_line(id + 1);
    if (rows_.ops[test] == Op::If && rows_.ops[test + 1] == Op::Break && rows_.ops[test + 2] == Op::End) {
      // `while true` has no test, so a constant one is written out in full.
      const RowId stop = rows_.operands[0][test];
      if (rows_.ops[stop] == Op::Not && expressions_.is_inside_another(stop) &&
          !program_.constant(rows_.operands[0][stop])) {
        open(fmt::format("while {} {{", expressions_.operand(stop, 0)));
        return test + 2;
      }
    }
    open("while true {");
    return id;
  }

  const ProgramData& program_;
  const Signature& signature_;
  const Rows& rows_;
  Structure structure_;
  PrintedNames names_;
  ExpressionPrinter expressions_;
  std::vector<Range> ranges_;
  u32 nested_arms_ = 0;
  std::size_t indent_ = 0;
  std::string text_;
};

}  // namespace
}  // namespace lockstep::text

std::string lockstep::print(const Program& program) {
  const DefaultFloatMode float_mode;  // A caller's flush-to-zero would print subnormals as 0.
  return text::Printer(program).print();
}
