// The names that the language itself gives a meaning. Most come from the op table.
#pragma once

#include <lockstep/ops.h>

#include <vector>

namespace lockstep::text {

inline constexpr std::array<std::string_view, 3> array_type_names = {"vec", "mat", "array"};
inline constexpr std::array<std::string_view, 7> array_function_names = {
    "dot", "cross", "transpose", "det", "inverse", "all", "any"};

/// The value whose axes are the size of a workgroup.
inline constexpr std::string_view workgroup_name = "workgroup";
/// The value whose axes are the sizes in `threads(...)`.
inline constexpr std::string_view threads_name = "threads";

/// The op that is written `name(...)` or `name.x`, or null.
const OpInfo* op_named(std::string_view name);

/// What a query such as `size_of<T>()` gives: the type of the answer, and its bits.
std::optional<std::pair<Type, u64>> query_type(std::string_view query, Type type);

bool is_builtin_function(std::string_view name);
std::vector<std::string_view> builtin_function_names();
std::vector<std::string_view> builtin_value_names();

}  // namespace lockstep::text
