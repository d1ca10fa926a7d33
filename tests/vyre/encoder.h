// Writes Vyre files for tests and benchmarks, from a short notation of three parts:
//
//   8,2 | a:ro:U32:16 out:wo:U32:16:range=4..12 | (If (Lt gx (BufLen a)) {(Store out gx (Load a gx))} {})
//
// The workgroup's size comes first. A buffer is NAME:ACCESS:TYPE:COUNT and any of `output`, `live`,
// `range=A..B`, `shape=HEX`, `linearity=N`, `predicate=HEX`, `binding=N` and `no_bytes` (clears
// bytes_extraction). Statements and expressions have Vyre's names and the format's order of fields. `7`,
// `-7i`, `0.5f`, `0x3F000000p` (a float's pattern) and `true` are literals; `gx`, `ly`, `wz`, `lane` and
// `lanes` are ids; `#HEX` is those bytes.
// `*N` after a statement makes it N.
#pragma once

#include <lockstep/types.h>

#include <span>
#include <string>

namespace lockstep::testing {

/// The statements go into one Region, unless all of them are Regions.
std::string encode_vyre(std::string_view notation, u16 version = 6);

/// The third part alone: the count of its statements, and then these.
std::string encode_statements(std::string_view notation);

/// The file with the digest that its bytes have.
std::string with_digest(std::string file);

inline std::span<const std::byte> file_bytes(std::string_view file) { return std::as_bytes(std::span(file)); }

}  // namespace lockstep::testing
