#include "text/builtins.h"

#include <bit>
#include <limits>
#include <unordered_map>
#include <unordered_set>

#include "text/maths_functions.h"

namespace lockstep::text {
namespace {

bool is_called(const OpInfo& op) { return op.notation == Notation::Call || op.notation == Notation::Atomic; }

/// As a load would give it. For floats it is the largest finite number, or its negative.
u64 extreme(Type type, bool is_largest) {
  if (type == Type::F64) {
    return std::bit_cast<u64>(is_largest ? std::numeric_limits<f64>::max()
                                         : std::numeric_limits<f64>::lowest());
  }
  if (is_float(type)) {
    f32 largest = std::numeric_limits<f32>::max();
    if (type == Type::F16) largest = 0x1.FFCp15F;
    if (type == Type::BF16) largest = 0x1.FEp127F;
    return std::bit_cast<u32>(is_largest ? largest : -largest);
  }
  if (!is_signed(type)) return is_largest ? all_ones(type) : 0;
  const u64 largest = all_ones(type) / 2;
  return is_largest ? largest : ~largest & all_ones(value_type(type));
}

}  // namespace

const OpInfo* op_named(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const OpInfo*> ops;
    for (const OpInfo& op : op_table()) {
      if (is_called(op) || op.notation == Notation::Axis) ops.emplace(op.spelling, &op);
    }
    return ops;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

std::optional<std::pair<Type, u64>> query_type(std::string_view query, Type type) {
  if (query == "size_of") return {{Type::U32, size_of(type)}};
  if (query == "is_float") return {{Type::Bool, is_float(type)}};
  if (query == "is_signed") return {{Type::Bool, is_signed(type)}};
  if (query == "min_value") return {{value_type(type), extreme(type, false)}};
  if (query == "max_value") return {{value_type(type), extreme(type, true)}};
  return std::nullopt;
}

std::vector<std::string_view> builtin_function_names() {
  std::vector<std::string_view> names = {
      "len",       "load",     "bitcast", "trap",  "size_of", "is_float", "is_signed",  "min_value",
      "max_value", "wrapping", "assert",  "print", "flat",    "stride",   "log_buffer", "append"};
  for (const OpInfo& op : op_table()) {
    if (is_called(op)) names.push_back(op.spelling);
  }
  names.insert(names.end(), array_function_names.begin(), array_function_names.end());
  for (const maths::Function& function : maths::functions()) names.push_back(function.name);
  return names;
}

bool is_builtin_function(std::string_view name) {
  static const std::vector<std::string_view> listed = builtin_function_names();
  static const std::unordered_set<std::string_view> names(listed.begin(), listed.end());
  return names.contains(name);
}

std::vector<std::string_view> builtin_value_names() {
  std::vector<std::string_view> names = {"lane", "inf", "nan", "true", "false", workgroup_name, threads_name};
  for (const maths::NamedNumber& constant : maths::constants) names.push_back(constant.name);
  for (const OpInfo& op : op_table()) {
    if (op.notation == Notation::Axis) names.push_back(op.spelling);
  }
  return names;
}

}  // namespace lockstep::text
