#include "optimizer/sources.h"

#include <fmt/core.h>

#include "ir/program_data.h"
#include "library/kit/embedded.h"
#include "optimizer/arrays.h"
#include "optimizer/rule_code.h"

namespace lockstep::optimizer {
namespace {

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

void add_op_constants(std::vector<NamedConstant>& constants) {
  std::vector<u16> table;
  for (const OpInfo& op : op_table()) {
    // The kernels tell most ops apart by their properties alone.
    if (op.op == Op::Select || (op.group != OpGroup::Arithmetic && op.notation == Notation::Special))
      constants.emplace_back(std::string(op.name), op.op);
    u16& bits = table.emplace_back();
    for (u32 i = 0; i < properties.size(); ++i) bits |= u32{properties[i].holds(op)} << i;
  }
  for (u32 i = 0; i < properties.size(); ++i)
    constants.emplace_back(std::string(properties[i].name), 1U << i);
  constants.emplace_back("PROPERTIES", table);
}

std::vector<NamedConstant> kernel_constants() {
  std::vector<NamedConstant> constants = {
      {"NONE", no_row},
      {"LITERAL", literal_operand},
      {"REMOVED", u32{removed_op}},
      {"VOID", Type::Void},
      {"U32", Type::U32},
      {"I32", Type::I32},
      {"U64", Type::U64},
      {"F32", Type::F32},
      {"F64", Type::F64},
      {"F16", Type::F16},
      {"STATEMENT", u32{mark::statement}},
      {"NAMED", u32{mark::named}},
      {"DEEPEST_EXPRESSION", limits::expression_depth},
      {"MOST_STATEMENTS", limits::statements},
      {"EXCEEDS_DEPTH", exceeded::Depth},
      {"EXCEEDS_STATEMENTS", exceeded::Statements},
      {"LIMIT_FLAGS", exceeded::Count},
      {"CANONICALIZE", Pass::Canonicalize},
      {"FOLD", Pass::Fold},
      {"SIMPLIFY", Pass::Simplify},
      {"NUMBERING", Pass::Number},
      {"DEAD", Pass::Dead},
      {"REMOVED_ROWS", removed_rows_count},
      {"REMOVED_EFFECTS", removed_effects_count},
      {"TERM_WORDS", term_words},
      {"DEGREE", needs_of_row},
      {"BARRIERS", fence::Barriers},
      {"LOOP_JUMPS", fence::LoopJumps},
      {"LENGTH", array_word::Length},
      {"PLACE", array_word::Place},
      {"ELEMENT_TYPE", array_word::ElementType},
      {"ELEMENT_BYTES", array_word::ElementBytes},
      {"ARRAY_WORDS", array_word::Count},
  };
  add_op_constants(constants);
  add_rule_constants(constants);
  return constants;
}

std::string from_bits(Type type, std::string_view bits) {
  if (type == Type::F32) return fmt::format("bitcast<f32>(u32({}))", bits);
  return fmt::format("{}({})", type == Type::F64 ? "bitcast<f64>" : name_of(type), bits);
}

std::string to_bits(Type type, std::string_view value) {
  if (type == Type::Bool || type == unsigned_type(type)) return fmt::format("u64({})", value);
  return fmt::format("u64(bitcast<{}>({}))", name_of(unsigned_type(type)), value);
}

/// Spells the op, applied to the names that `fold_text` gives its operands.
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
  // A `Bitcast` needs no case, since `same` starts as the operand.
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

}  // namespace

kit::Library kernel_library(TypeSet types) {
  kit::Library library = kit::embedded_library("optimizer/kernels", kernel_constants());
  library.read_file = [types, embedded = library.read_file](const std::string& path) {
    return path == "optimizer/kernels/fold.lk" ? fold_text(types) : embedded(path);
  };
  return library;
}

}  // namespace lockstep::optimizer
