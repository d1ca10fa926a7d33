#include "optimizer/sources.h"

#include <fmt/core.h>

#include "ir/program_data.h"
#include "optimizer/rule_code.h"
#include "support/embedded.h"
#include "text/expander.h"

namespace lockstep::optimizer {
namespace {

constexpr std::string_view folder = "optimizer/kernels/";
constexpr std::array value_types = {Type::Bool, Type::U32, Type::I32, Type::U64,
                                    Type::I64,  Type::F32, Type::F64};

struct Property {
  std::string_view name;
  bool (*holds)(const OpInfo& op);
};

// clang-format off
constexpr auto properties = std::to_array<Property>({
  {"SOURCE",       [](const OpInfo& op) { return op.group == OpGroup::Source; }},
  {"ARITHMETIC",   [](const OpInfo& op) { return op.group == OpGroup::Arithmetic; }},
  {"COMMUTES",     [](const OpInfo& op) { return op.group == OpGroup::Arithmetic && op.is_commutative; }},
  {"TAKES_COUNT",  [](const OpInfo& op) { return op.operands == "Tu"; }},
  {"EFFECT",       [](const OpInfo& op) { return op.has_effect; }},
  {"NAMES_SYMBOL", [](const OpInfo& op) { return op.has_symbol; }},
  {"READS",        [](const OpInfo& op) { return op.has_symbol && !op.is_pure && !op.has_effect; }},
  {"WRITES",       [](const OpInfo& op) { return op.has_symbol && op.has_effect && op.op != Op::AtomicLoad; }},
  {"OPENS",        [](const OpInfo& op) { return opens_range(op.op); }},
  {"JUMP",         [](const OpInfo& op) { return is_jump(op.op); }},
  {"BARRIER",      [](const OpInfo& op) { return is_barrier(op.op) || op.op == Op::SubgroupBarrier; }},
});
// clang-format on

std::string op_table_text() {
  std::string text;
  const auto define = [&](std::string_view name, auto value) {
    text += fmt::format("const {} = {};\n", name, static_cast<u32>(value));
  };
  std::string table = "const PROPERTIES: u16[] = [";
  for (const OpInfo& op : op_table()) {
    // The kernels tell most ops apart by their properties alone.
    if (op.op == Op::Select || (op.group != OpGroup::Arithmetic && op.notation == Notation::Special))
      define(op.name, op.op);
    u32 bits = 0;
    for (u32 i = 0; i < properties.size(); ++i) bits |= u32{properties[i].holds(op)} << i;
    table += fmt::format("{}{}", op.op == Op{} ? "" : ", ", bits);
  }
  for (u32 i = 0; i < properties.size(); ++i) define(properties[i].name, 1U << i);
  define("NONE", no_row);
  define("LITERAL", literal_operand);
  define("REMOVED", removed_op);
  define("VOID", Type::Void);
  define("U32", Type::U32);
  define("I32", Type::I32);
  define("U64", Type::U64);
  define("F32", Type::F32);
  define("F64", Type::F64);
  define("F16", Type::F16);
  define("STATEMENT", mark::statement);
  define("NAMED", mark::named);
  define("DEEPEST_EXPRESSION", limits::expression_depth);
  define("MOST_STATEMENTS", limits::statements);
  define("CANONICALIZE", Pass::Canonicalize);
  define("FOLD", Pass::Fold);
  define("SIMPLIFY", Pass::Simplify);
  define("NUMBERING", Pass::Number);
  define("DEAD", Pass::Dead);
  define("REMOVED_ROWS", removed_rows_count);
  define("REMOVED_EFFECTS", removed_effects_count);
  return text + table + "];\n";
}

std::string from_bits(Type type, std::string_view bits) {
  if (type == Type::F32) return fmt::format("bitcast<f32>(u32({}))", bits);
  return fmt::format("{}({})", type == Type::F64 ? "bitcast<f64>" : name_of(type), bits);
}

std::string to_bits(Type type, std::string_view value) {
  if (type == Type::Bool || type == unsigned_type(type)) return fmt::format("u64({})", value);
  return fmt::format("u64(bitcast<{}>({}))", name_of(unsigned_type(type)), value);
}

/// The op on the names that `fold_text` gives to its operands.
std::string expression(const OpInfo& op) {
  const auto operand = [&](std::size_t i) {
    if (op.operands[i] == 'T') return std::string_view("xyz").substr(i, 1);
    return std::string_view(op.operands[i] == 'b' ? "a != 0" : "u32(b)");
  };
  if (op.notation == Notation::Infix) return fmt::format("x {} {}", op.spelling, operand(1));
  if (op.notation == Notation::Prefix) return fmt::format("{}x", op.spelling);
  std::string text(op.spelling);
  for (std::size_t i = 0; i < op.operands.size(); ++i) text.append(i == 0 ? "(" : ", ").append(operand(i));
  return text + ")";
}

std::string folds_of_type(Type type, TypeSet types) {
  std::string text = fmt::format("let (x, y, z) = ({}, {}, {});\nvar same = x;\n", from_bits(type, "a"),
                                 from_bits(type, "b"), from_bits(type, "c"));
  std::string other_types;
  for (const OpInfo& op : op_table()) {
    if (op.group != OpGroup::Arithmetic || op.result == 'R' || !op.types.contains(type)) continue;
    const auto number = static_cast<u32>(op.op);
    if (op.result == 'T') {
      text += fmt::format("if op == {} {{ same = {}; }}\n", number, expression(op));
    } else {
      other_types += fmt::format("if op == {} {{ bits = u64({}); }}\n", number, expression(op));
    }
  }
  // So far a `Bitcast` has its result, which is the operand's bits.
  text += fmt::format("bits = {};\n{}if op == {} {{\n", to_bits(type, "same"), other_types,
                      static_cast<u32>(Op::Convert));
  for (const Type result : value_types) {
    if (result == type || !types.contains(result)) continue;
    text += fmt::format("if result_type == {} {{ bits = {}; }}\n", static_cast<u32>(result),
                        to_bits(result, fmt::format("{}(x)", name_of(result))));
  }
  return text + "}\n";
}

/// Constant folding executes the op itself, so it has no arithmetic of its own that could differ.
std::string fold_text(TypeSet types) {
  std::string text =
      "fn fold(op: u32, type: u32, result_type: u32, a: u64, b: u64, c: u64) -> u64 {\nvar bits = a;\n";
  for (const Type type : value_types) {
    if (types.contains(type))
      text += fmt::format("if type == {} {{\n{}}}\n", static_cast<u32>(type), folds_of_type(type, types));
  }
  return text + "return bits;\n}\n";
}

std::optional<std::string> read_source(const std::string& path, TypeSet types) {
  const std::string_view name = std::string_view(path).substr(folder.size());
  if (name == "op_table.lk") return op_table_text();
  if (name == "fold.lk") return fold_text(types);
  if (name == "rule_layout.lk") return rule_layout_text();
  return std::optional<std::string>(embedded_file(path));
}

/// Formats of the group.
constexpr std::array<std::string_view, step_count> kernel_names = {"check_limits<{}>",
                                                                   "search_neighbours<{}>",
                                                                   "ask_for_blocks",
                                                                   "link_blocks",
                                                                   "ask_for_effects",
                                                                   "find_values<{}>",
                                                                   "rewrite",
                                                                   "list_needs",
                                                                   "sweep"};

text::Module read_module(text::Sources& sources, TypeSet types) {
  const std::string path = fmt::format("{}passes.lk", folder);
  const auto read_import = [&](const std::string& file) { return read_source(file, types); };
  return {sources, embedded_file(path).value(), {.file_name = path, .read_import = read_import}};
}

}  // namespace

StepSource::StepSource(TypeSet types) : types_(types), module_(read_module(sources_, types)) {}

Program StepSource::program(Step step, u32 group) {
  const std::string name = fmt::format(fmt::runtime(kernel_names[static_cast<std::size_t>(step)]), group);
  const auto [kernel, generics] =
      module_.choose_kernel(step == Step::Neighbours && group == 1 ? "walk_neighbours" : name);
  return text::Expander(sources_, module_, text::Origin::User).expand(kernel, generics);
}

}  // namespace lockstep::optimizer
