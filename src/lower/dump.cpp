#include "lower/dump.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "lower/bounds.h"
#include "lower/regions.h"
#include "lower/speculation.h"
#include "lower/unrolling.h"
#include "support/text.h"
#include "text/literal.h"

namespace lockstep::lower {
namespace {

// A chain of `else if` nests without limit, and its text would grow with the square of its length.
constexpr u32 deepest_indent = 40;

using Names = std::vector<std::string>;

// Only the names of parameters are unique, so every other symbol shows its number too.
Names names_of(const ProgramData& program) {
  Names names;
  for (const Symbol& symbol : program.symbols) {
    const bool is_unique = symbol.is_parameter() && !symbol.name.empty();
    names.push_back(printable(symbol.name) + (is_unique ? "" : fmt::format("${}", names.size())));
  }
  return names;
}

std::string snake_case(std::string_view name) {
  std::string text;
  for (const unsigned char letter : name) {
    if (std::isupper(letter) != 0 && !text.empty()) text += '_';
    text += static_cast<char>(std::tolower(letter));
  }
  return text;
}

std::string declarations(std::string_view stage, const ProgramData& program) {
  constexpr std::array kinds = {"in", "inout", "out", "scratch", "scalar", "shared", "local", "table"};
  const Extent size = program.workgroup;
  std::string text =
      fmt::format("{} {} workgroup({}, {}, {})\n", stage, printable(program.name), size.x, size.y, size.z);
  const Names names = names_of(program);
  for (SymbolId id = 0; id < names.size(); ++id) {
    const Symbol& symbol = program.symbols[id];
    if (symbol.kind == SymbolKind::Variable) continue;
    const std::string length =
        symbol.is_array() ? fmt::format("[{}]", symbol.length) : (symbol.is_buffer() ? "[]" : "");
    text += fmt::format("  {} {}: {}{}\n", kinds.at(static_cast<std::size_t>(symbol.kind)), names[id],
                        name_of(symbol.type), length);
  }
  return text;
}

struct RowPrinter {
  const ProgramData& program;
  Names names = names_of(program);
  const std::vector<RowId>* guards = nullptr;
  const std::vector<Shape>* shapes = nullptr;

  std::string print() const {
    std::string text;
    for (RowId id = 0; id < program.rows.size(); ++id) {
      text.append(2 + 2 * std::min(program.rows.depths[id], deepest_indent), ' ');
      const Type type = program.rows.types[id];
      if (type != Type::Void) text += fmt::format("%{}: {} = ", id, name_of(type));
      text += instruction(id);
      if (guards != nullptr && (*guards)[id] != no_row) text += fmt::format(" when %{}", (*guards)[id]);
      text += notes(id) + '\n';
    }
    return text;
  }

  bool has(RowId id, u8 mark) const { return (program.rows.marks[id] & mark) != 0; }

  std::string instruction(RowId id) const {
    const Row row = program.rows[id];
    const OpInfo& op = info(row.op);
    if (row.op == Op::Const) return text::literal_text(row.type, row.immediate);
    if (row.op == Op::Trap) return fmt::format("trap {}", row.immediate);
    if (op.notation == Notation::Axis) {
      constexpr std::array axes = {"x", "y", "z", "linear"};
      return fmt::format("{}.{}", op.spelling, axes.at(row.immediate));
    }
    if (row.op == Op::CallRegion) return fmt::format("call region {}", row.immediate);

    std::string text = has(id, mark::merge) ? "phi" : snake_case(op.name);
    if (op.has_symbol) text += ' ' + names[row.symbol()];
    for (std::size_t i = 0; i < row.operand_count(); ++i) {
      const bool is_index = i == 0 && is_access(row.op);
      const char* const separator = i > 0 || op.has_symbol ? ", " : " ";
      text +=
          is_index ? fmt::format("[%{}]", row.operands[i]) : fmt::format("{}%{}", separator, row.operands[i]);
    }
    return text;
  }

  std::string notes(RowId id) const {
    const Row row = program.rows[id];
    std::string text;
    const auto note = [&](bool applies, std::string_view words) {
      if (applies) text += fmt::format("{}{}", text.empty() ? "  ; " : ", ", words);
    };
    note(has(id, mark::counter), "counter");
    note(has(id, mark::in_bounds), "in bounds");
    note(has(id, mark::unmasked), "unmasked");
    note(has(id, mark::unrolled), "unroll");
    note(has(id, mark::rolled), "no unrolling");
    note(is_bare_instruction(row), "bare");
    note(is_rarely_run(row), "rarely run");
    if (shapes == nullptr || row.type == Type::Void) return text;
    const Shape& shape = (*shapes)[id];
    note(shape.is_varying(), "vector");
    note(!shape.is_varying() && shape.stride != 0, fmt::format("stride {}", shape.stride));
    return text;
  }
};

const ProgramData& program_of(const Ssa& ssa) { return ssa; }
const ProgramData& program_of(const Predicated& code) { return code.program; }

template <class Code>
std::string dump_regions(const Regions<Code>& all) {
  const RowPrinter skeleton{all.skeleton};
  std::string text = declarations("regions", all.skeleton) + "skeleton:\n" + skeleton.print();
  for (std::size_t i = 0; i < all.regions.size(); ++i) {
    const Region<Code>& region = all.regions[i];
    RowPrinter printer{program_of(region.code)};
    for (SymbolId id = 0; id < printer.names.size(); ++id) {
      printer.names[id] =
          id < region.origin.size() ? skeleton.names[region.origin[id]] : fmt::format("mask${}", id);
    }
    if constexpr (std::is_same_v<Code, Predicated>) {
      printer.guards = &region.code.guards;
      printer.shapes = &region.code.shapes;
    }
    text += fmt::format("region {}, {}:\n{}", i,
                        region.runs_once ? "once" : fmt::format("width {}", region.width), printer.print());
  }
  return text;
}

}  // namespace

std::string dump(const Source& source) {
  return declarations("source", source) + "rows:\n" + RowPrinter{source}.print();
}

std::string dump(const Ssa& ssa) { return declarations("ssa", ssa) + "rows:\n" + RowPrinter{ssa}.print(); }

std::string dump(const Predicated& code) {
  return declarations("predicated", code.program) + "rows:\n" +
         RowPrinter{.program = code.program, .guards = &code.guards}.print();
}

std::string dump(const Regions<Ssa>& regions) { return dump_regions(regions); }
std::string dump(const Regions<Predicated>& regions) { return dump_regions(regions); }

}  // namespace lockstep::lower
