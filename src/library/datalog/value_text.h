// Values as text: `12`, `name`, `[1, nil]`, `$Leaf(2)`. Records may nest to any depth.
#pragma once

#include "library/datalog/core.h"

namespace lockstep::datalog {

/// Fact files leave symbols bare, unless a record could then not be read again. A program quotes them, and so
/// does RFC 4180 inside records.
enum class Quoting : u8 { Bare, InRecords, Always };

/// Gives false for a word that is no value of the type.
bool append_value(std::string& to, const Core& core, const Values& values, TypeId type, u64 word,
                  Quoting quoting = Quoting::Bare);

/// Reads a whole field of a fact file. Gives nothing if it is no value of the type.
std::optional<u64> parse_value(const Core& core, Values& values, TypeId type, std::string_view text);

/// Reads a tuple such as `edge(1, "a")`, or throws.
std::pair<RelationId, std::vector<u64>> parse_tuple(const Core& core, Values& values, std::string_view text);

/// How a field of this type is written, for the fix of an error.
std::string expected_form(const Core& core, TypeId type);

std::string_view trimmed(std::string_view text);

}  // namespace lockstep::datalog
