#include "text/unknown_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <initializer_list>

#include "ir/maths.h"
#include "text/builtins.h"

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
  constexpr std::string_view reciprocal_root = "write `(1.0 / sqrt(x))`, which rounds twice.";
  constexpr std::string_view remainder = "write `(x % y)`, which has the sign of x.";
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
                      {"arcsin", "asin"},
                      {"arccos", "acos"},
                      {"arctan", "atan"},
                      {"__popc", "popcount"},
                      {"popcnt", "popcount"},
                      {"countOneBits", "popcount"}};
  const Table others = {{"rsqrt", reciprocal_root},
                        {"inversesqrt", reciprocal_root},
                        {"inverseSqrt", reciprocal_root},
                        {"pow", power_fix},
                        {"fmod", remainder},
                        {"length", elements},
                        {"size", elements},
                        {"get_global_id", "write `gid.x`, `gid.y` or `gid.z` for the axis 0, 1 or 2."},
                        {"log10",
                         "there is none, and a quotient of logarithms misses even the powers of ten. Use "
                         "`log` or `log2` if another base will do, or compute it on the host."},
                        {"atomic_sub", "add the negative, as in `atomic_add(a[i], wrapping(0 - v))`."},
                        {"atan2",
                         "there is none. Where x > 0 it is `atan(y / x)`. Where x < 0, add pi to that if y "
                         ">= 0 and subtract pi "
                         "otherwise. Where x is 0, it is pi / 2 with the sign of y, or 0 if y is 0 too."}};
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

}  // namespace

std::optional<std::string> foreign_function_fix(std::string_view name) {
  if (name.starts_with("print")) return "to see a value, store it in one more `out` buffer.";
  if (std::optional<std::string> fix = function_fix(name)) return fix;
  if (!name.ends_with('f')) return foreign_type_fix(name);
  name.remove_suffix(1);  // C's functions on `float`.
  const OpInfo* const op = op_named(name);
  if (maths::is_function(name) || (op != nullptr && op->types.contains(Type::F32)))
    return fmt::format("write `{}`.", name);
  return function_fix(name);
}

std::optional<std::string> foreign_value_fix(std::string_view name) {
  return look_up(name,
                 {{"threadIdx", "lid"}, {"blockIdx", "wid"}, {"gridDim", "groups"}, {"INFINITY", "inf"}});
}

std::optional<std::string> foreign_type_fix(std::string_view name) {
  if (name == "usize" || name == "size_t")
    return "write `u32` for an index or a length, and otherwise `u64`.";
  return look_up(name,
                 {{"int", "i32"}, {"uint", "u32"}, {"float", "f32"}, {"double", "f64"}, {"half", "f16"}});
}

std::optional<std::string> slip_fix(std::string_view name, std::span<const std::string_view> builtins) {
  const std::string typed = folded(name);
  for (const std::string_view builtin : builtins) {
    if (builtin != name && is_slip(typed, folded(builtin))) return fmt::format("did you mean `{}`?", builtin);
  }
  return std::nullopt;
}

}  // namespace lockstep::text
