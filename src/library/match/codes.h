// The error codes of scanning. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode malformed_pattern{"L010", ErrorKind::BadInput, "A regular expression with a syntax error, or with a form that dialects read differently"};
inline constexpr ErrorCode unsupported_pattern{"L011", ErrorKind::BadInput, "A back-reference, a look-around, or other syntax that scanning does not have"};
inline constexpr ErrorCode empty_match{"L012", ErrorKind::BadInput, "A pattern that matches the empty string"};
inline constexpr ErrorCode pattern_too_large{"L013", ErrorKind::BadInput, "A pattern past a limit on its length, depth or states"};
inline constexpr ErrorCode too_many_patterns{"L014", ErrorKind::BadInput, "More patterns than a set holds"};
inline constexpr ErrorCode bad_pattern_file{"L015", ErrorKind::BadInput, "A pattern file without patterns, in UTF-16 without a byte order mark, or with white space at the end of a line"};
inline constexpr ErrorCode bad_saved_patterns{"L016", ErrorKind::BadInput, "A saved matcher that is damaged, of another version, or none at all"};
inline constexpr ErrorCode bad_file_ends{"L017", ErrorKind::BadInput, "File ends that fall, or whose last is not the end of the text"};
inline constexpr ErrorCode too_many_waiting_spans{"L018", ErrorKind::BadInput, "More spans than fit in memory and in a temporary file wait for one whose end is still open"};
inline constexpr ErrorCode misused_stream{"L019", ErrorKind::BadInput, "A scan that goes on after it has finished or failed, or beside another of its matcher; a file that is added in the middle of another"};
inline constexpr ErrorCode bad_glob{"L020", ErrorKind::BadInput, "A glob that is malformed, or has too many alternatives"};
inline constexpr ErrorCode bad_rule_file{"L021", ErrorKind::BadInput, "A rule file that is not TOML, or has a key or a value that scanning does not take"};
inline constexpr ErrorCode bad_rule{"L022", ErrorKind::BadInput, "A rule without a name or with another's, with nothing to match, or with a group that its pattern lacks"};
inline constexpr ErrorCode search_too_large{"L023", ErrorKind::BadInput, "A rule's match that takes too much memory to settle"};
inline constexpr ErrorCode no_file_found{"L024", ErrorKind::BadInput, "Folders and globs that give `find_in_files` no file"};
// clang-format on

}  // namespace lockstep::codes
