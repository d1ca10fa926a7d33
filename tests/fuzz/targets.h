// What must hold of each parser for any bytes. libFuzzer and the seeded mutation test share these.
#pragma once

#include <lockstep/error.h>
#include <lockstep/types.h>

#include <optional>
#include <span>
#include <vector>

namespace lockstep::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  /// Inputs to start from. Some are read from the repository, whose root must be the current folder.
  Seeds (*seeds)();
  /// Gives whether the parser accepts the input, and throws if a property does not hold.
  bool (*check)(std::string_view input);
};

extern const Target vyre_target, pattern_target, kernel_target, array_target, graph_target,
    saved_graph_target, saved_matcher_target, datalog_target, facts_target, bundle_target;

inline constexpr std::array targets = {
    &vyre_target,        &pattern_target,       &kernel_target,  &array_target, &graph_target,
    &saved_graph_target, &saved_matcher_target, &datalog_target, &facts_target, &bundle_target};

void require(bool holds, std::string_view property);

/// What `read` gives, or nothing if it refuses its input as it should.
template <class Read>
auto unless_refused(const Read& read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error& error) {
    require(error.kind() == ErrorKind::BadInput && !error.fix().empty(), error.what());
    return std::nullopt;
  }
}

/// Removes the first byte, and gives it or 0.
u8 take_byte(std::string_view& input);

/// In a folder that is removed when the program ends.
std::string scratch_path(std::string_view name);
std::string scratch_file(std::string_view name, std::string_view contents);

/// The contents of the files with this extension in and below a folder, if that exists, in a fixed order.
Seeds files_in(const std::string& folder, std::string_view extension);

}  // namespace lockstep::fuzz
