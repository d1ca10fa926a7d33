#include "text/unknown_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <initializer_list>

#include "support/text.h"
#include "text/builtins.h"
#include "text/codes.h"
#include "text/maths_functions.h"
#include "text/module.h"
#include "text/scopes.h"
#include "text/standard_modules.h"

namespace lockstep::text {
namespace {

using Table = std::initializer_list<std::pair<std::string_view, std::string_view>>;

std::optional<std::string> look_up(std::string_view name, Table table,
                                   std::string_view pattern = "write `{}`.") {
  for (const auto& [foreign, own] : table) {
    if (foreign == name) return fmt::format(fmt::runtime(pattern), own);
  }
  return std::nullopt;
}

std::optional<std::string> function_fix(std::string_view name) {
  constexpr std::string_view elements = "for the number of elements, write `len(a)`.";
  const Table same = {{"__syncthreads", "barrier"},
                      {"workgroupBarrier", "barrier"},
                      {"arrayLength", "len"},
                      {"sizeof", "size_of<T>()"},
                      {"fabs", "abs"},
                      {"fmin", "min"},
                      {"fmax", "max"},
                      {"rint", "round_even"},
                      {"ln", "log"},
                      {"determinant", "det"},
                      {"arcsin", "asin"},
                      {"arccos", "acos"},
                      {"arctan", "atan"},
                      {"arctan2", "atan2"},
                      {"inversesqrt", "rsqrt"},
                      {"inverseSqrt", "rsqrt"},
                      {"__popc", "popcount"},
                      {"popcnt", "popcount"},
                      {"countOneBits", "popcount"}};
  const Table others = {
      {"length",
       "for the number of elements, write `len(a)`; for the length of a vector, add `import "
       "\"std/vector\";` to the file."},
      {"size", elements},
      {"get_global_id", "write `gid.x`, `gid.y` or `gid.z` for the axis 0, 1 or 2."},
      {"atomic_sub", "add the negative, as in `atomic_add(a[i], wrapping(0 - v))`."}};
  if (std::optional<std::string> fix = look_up(name, same)) return fix;
  return look_up(name, others, "{}");
}

std::string folded(std::string_view name) {
  std::string letters;
  for (const unsigned char c : name) {
    if (c != '_') letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

bool is_slip(std::string_view typed, std::string_view meant) {
  constexpr std::size_t shortest_with_a_gap = 7;
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(typed, meant).in1 - typed.begin());
  if (typed.size() == meant.size()) {
    return at == typed.size() || (at + 1 < typed.size() && typed[at] == meant[at + 1] &&
                                  typed[at + 1] == meant[at] && typed.substr(at + 2) == meant.substr(at + 2));
  }
  return meant.size() >= shortest_with_a_gap && typed.size() + 1 == meant.size() &&
         typed.substr(at) == meant.substr(at + 1);
}

std::optional<std::string> foreign_type_fix(std::string_view name) {
  if (name == "usize" || name == "size_t")
    return "write `u32` for an index or a length, and otherwise `u64`.";
  if (name.size() == 4 && name[3] >= '2' && name[3] <= '4') {
    if (name.starts_with("vec")) return fmt::format("write `vec<f32, {}>`.", name[3]);
    if (name.starts_with("mat"))
      return fmt::format(
          "write `mat<f32, {0}, {0}>`, but give it rows, not columns; one scalar fills all its elements.",
          name[3]);
  }
  return look_up(name,
                 {{"int", "i32"}, {"uint", "u32"}, {"float", "f32"}, {"double", "f64"}, {"half", "f16"}});
}

/// For a name from C, CUDA or a shading language.
std::optional<std::string> foreign_function_fix(std::string_view name) {
  if (name.starts_with("print")) return "write `print(\"x = {}\", x);`, with `{}` for each value.";
  if (std::optional<std::string> fix = function_fix(name)) return fix;
  if (const std::optional<std::string_view> path = standard_module_with(name))
    return fmt::format("add `import \"{}\";` to the file.", *path);
  if (!name.ends_with('f')) return foreign_type_fix(name);
  name.remove_suffix(1);  // C's functions on `float`.
  const OpInfo* const op = op_named(name);
  if (maths::function_named(name) != nullptr || (op != nullptr && op->types.contains(Type::F32)))
    return fmt::format("write `{}`.", name);
  return function_fix(name);
}

std::optional<std::string> foreign_value_fix(std::string_view name) {
  return look_up(name, {{"threadIdx", "lid"},
                        {"blockIdx", "wid"},
                        {"gridDim", "groups"},
                        {"blockDim", "workgroup"},
                        {"INFINITY", "inf"},
                        {"M_PI", "pi"},
                        {"M_E", "euler"}});
}

/// For a slip in typing one of `builtins`: in letter case or underscores, two letters swapped, or one left
/// out of a long name.
std::optional<std::string> slip_fix(std::string_view name, std::span<const std::string_view> builtins) {
  const std::string typed = folded(name);
  for (const std::string_view builtin : builtins) {
    if (builtin != name && is_slip(typed, folded(builtin))) return fmt::format("did you mean `{}`?", builtin);
  }
  return std::nullopt;
}

bool is_among(std::string_view name, const std::vector<std::string_view>& names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// The user's names, by what they name.
struct OwnNames {
  OwnNames(const Sources& sources, const Module& module, const Scopes& scopes) {
    for (const Name local : scopes.visible_names()) {
      const Binding& binding = *scopes.find(local);
      const bool is_type = std::holds_alternative<const Layout*>(binding);
      (is_type                                            ? types
       : std::holds_alternative<FunctionBinding>(binding) ? functions
                                                          : values)
          .push_back(sources.spelling(local));
    }
    const SyntaxTree& tree = module.tree();
    for (const Statement& constant : tree.constants)
      values.push_back(sources.spelling(constant.names[0].name));
    for (const Function& function : tree.functions) functions.push_back(sources.spelling(function.name));
    for (const TypeDeclaration& type : tree.types) types.push_back(sources.spelling(type.name));
  }

  std::vector<std::string_view> values;
  std::vector<std::string_view> types;
  std::vector<std::string_view> functions;
};

}  // namespace

void refuse_unknown_name(const Sources& sources, const Module& module, const Scopes& scopes, const Expr& name,
                         Wanted wanted) {
  auto [values, types, functions] = OwnNames(sources, module, scopes);
  const std::vector<std::string_view> builtin_values = builtin_value_names();
  std::vector<std::string_view> builtin_types(type_names.begin() + 1, type_names.end());
  builtin_types.insert(builtin_types.end(), array_type_names.begin(), array_type_names.end());
  std::vector<std::string_view> builtin_functions = builtin_function_names();
  builtin_functions.insert(builtin_functions.end(), builtin_types.begin(), builtin_types.end());

  const std::string_view word = sources.spelling(name.name);
  const auto misspelled = [&](std::span<const std::string_view> own,
                              std::span<const std::string_view> builtin, const std::string& otherwise) {
    return slip_fix(word, builtin).value_or(suggest(word, own, otherwise));
  };
  std::string fix;
  if (wanted == Wanted::Type) {
    fix = foreign_type_fix(word).value_or(misspelled(
        types, builtin_types,
        "use bool, u32, i32, u64, i64, f32 or f64, or for elements u8, i8, u16, i16, f16 or bf16; or "
        "declare it with `struct` or `type`."));
  } else if (wanted == Wanted::Function) {
    functions.insert(functions.end(), types.begin(), types.end());
    fix = foreign_function_fix(word).value_or(
        misspelled(functions, builtin_functions,
                   "declare it with `fn`, or import the file that does; docs/ops.md and docs/maths.md list "
                   "the built-in functions."));
    if (is_among(word, values) || is_among(word, builtin_values))
      fix = "this is a value: index it with square brackets, or multiply it with `*`.";
    for (const Function& kernel : module.tree().kernels) {
      if (kernel.name == name.name) fix = "a kernel cannot be called: move its body into an `fn`.";
    }
  } else if (wanted == Wanted::Any) {
    for (const auto* names : {&types, &functions}) values.insert(values.end(), names->begin(), names->end());
    fix = foreign_type_fix(word).value_or(
        misspelled(values, builtin_functions, "declare it, or import the file that does."));
  } else {
    fix = foreign_value_fix(word).value_or(misspelled(
        values, builtin_values, "declare it with `let` or `var` before this line, in a block around it."));
    if (is_among(word, functions) || is_among(word, types) || is_among(word, builtin_functions))
      fix = "this is a function or a type: call it, with round brackets.";
  }
  constexpr std::array nouns = {"value", "function", "type", "type, constant or function"};
  sources.fail(
      codes::unknown_name, name.at,
      fmt::format("there is no {} named {}", nouns[static_cast<std::size_t>(wanted)], in_quotes(word)), fix);
}

}  // namespace lockstep::text
