// The error codes of Datalog. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode datalog_syntax{"A001", ErrorKind::BadInput, "Text that is not Datalog"};
inline constexpr ErrorCode datalog_unknown_name{"A002", ErrorKind::BadInput, "A relation, type, branch, column or component that is not declared"};
inline constexpr ErrorCode datalog_bad_declaration{"A003", ErrorKind::BadInput, "A name that is declared twice, or a declaration that contradicts itself"};
inline constexpr ErrorCode datalog_wrong_arity{"A004", ErrorKind::BadInput, "The wrong number of arguments, fields or columns"};
inline constexpr ErrorCode datalog_type_clash{"A005", ErrorKind::BadInput, "A value that would need two types at once, or a number that does not fit its type"};
inline constexpr ErrorCode datalog_unbound_variable{"A006", ErrorKind::BadInput, "A variable that nothing in its rule gives a value"};
inline constexpr ErrorCode datalog_unstratified{"A007", ErrorKind::BadInput, "A relation that depends on its own negation, or on an aggregate over itself"};
inline constexpr ErrorCode datalog_unsupported{"A008", ErrorKind::BadInput, "A feature of Soufflé that Lockstep does not have"};
inline constexpr ErrorCode datalog_limit{"A009", ErrorKind::BadInput, "A Datalog program that passes a limit"};
inline constexpr ErrorCode datalog_preprocessor{"A010", ErrorKind::BadInput, "A C preprocessor that is missing, or that refuses the program"};
inline constexpr ErrorCode datalog_bad_fact{"A011", ErrorKind::BadInput, "A fact that does not suit its relation"};
inline constexpr ErrorCode datalog_bad_option{"A012", ErrorKind::BadInput, "An option of `.input` or `.output` with a value that it does not take"};
inline constexpr ErrorCode datalog_out_of_memory{"A013", ErrorKind::BadInput, "A relation that outgrows the device's memory"};
inline constexpr ErrorCode datalog_no_proof{"A014", ErrorKind::Finding, "A tuple to explain that the program does not derive"};
// clang-format on

}  // namespace lockstep::codes
