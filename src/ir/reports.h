// Index checks, `assert` and `print` as plain rows, which write to a hidden buffer of `u64`: the log.
//
// Invocations are numbered through the launch, x fastest. One that fails writes the number of its site and
// then its values, 32 bits to a word, and returns. Each word is an `atomic_max` whose upper half is the
// complement of the invocation's number. So whatever the schedule, the words that the first failing
// invocation wrote are the ones that remain.
//
// `print` reserves words with an `atomic_add`, and stores its invocation, its site and its values there. The
// host sorts the lines by invocation. A line that finds no room records its invocation instead, and the host
// drops all later lines, so that what it shows has no gaps.
//
// Sites count from 1 in the log, so that a word of zeros means no failure, or the end of the lines.
//
// The text of a site has a placeholder such as `{f32}` for each value. `{x}`, `{y}`, `{z}` and `{gid}` are
// the invocation's position. `{{` is a brace.
#pragma once

#include "ir/row_writer.h"

namespace lockstep {

inline constexpr u32 max_assert_values = 16;

/// Indices of words.
namespace log_layout {
inline constexpr u32 failure = 0;
inline constexpr u32 reserved_words = failure + 1 + 2 * max_assert_values;
inline constexpr u32 first_dropped = reserved_words + 1;
inline constexpr u32 first_line = first_dropped + 1;
inline constexpr u32 words = first_line + (1 << 17);
}  // namespace log_layout

/// `text`, such that a site shows it as it is.
std::string without_placeholders(std::string_view text);
std::string placeholder_for(Type type);

/// The text of a site for a user's format, in which each `{}` takes one of `values`, and `{{` and `}}` are
/// braces. Throws V002 at `location()` if they do not fit together.
std::string site_text(std::string_view format, std::span<const std::string> values,
                      const std::function<SourceLocation()>& location);

/// The start of the text of a site that reports an index and then an extent. `axis` is absent if the array
/// has only one.
std::string bad_index_text(Type index, std::string_view array, std::optional<u32> axis);

/// The invocation's number, in a launch that has only its first `axes`. `workgroup_size` gives a constant.
RowId invocation_number(const RowWriter& write, u32 axes, const std::function<RowId(u32)>& workgroup_size);

struct Report {
  SymbolId log;
  u32 site;
  RowId invocation;
  std::span<const TypedRow> values;
};

/// Records the failure, and ends the invocation.
void write_failure(const RowWriter& write, const Report& report);
void write_line(const RowWriter& write, const Report& report);

}  // namespace lockstep
