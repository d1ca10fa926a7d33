// The error codes of programs. A code never changes its meaning.
#pragma once

#include <lockstep/error.h>

namespace lockstep::codes {

// clang-format off
inline constexpr ErrorCode malformed_program{"V001", ErrorKind::BadInput, "A program table that no front end writes: unbalanced blocks, or an id that names nothing"};
inline constexpr ErrorCode type_mismatch{"V002", ErrorKind::BadInput, "A value of one type where another is needed"};
inline constexpr ErrorCode unsupported_type{"V003", ErrorKind::BadInput, "An operation or declaration with a type that it does not take"};
inline constexpr ErrorCode out_of_scope{"V004", ErrorKind::BadInput, "A value, variable or array used outside its block"};
inline constexpr ErrorCode wrong_symbol_kind{"V005", ErrorKind::BadInput, "A buffer, array, scalar or variable used as one of the others"};
inline constexpr ErrorCode write_to_read_only{"V006", ErrorKind::BadInput, "A write to an `in` buffer, a constant table or a value that is no variable"};
inline constexpr ErrorCode bad_atomic{"V007", ErrorKind::BadInput, "An atomic on anything but a 32- or 64-bit integer in a buffer or shared array"};
inline constexpr ErrorCode jump_outside_loop{"V008", ErrorKind::BadInput, "A `break` or `continue` outside a loop"};
inline constexpr ErrorCode duplicate_name{"V009", ErrorKind::BadInput, "A name declared twice"};
inline constexpr ErrorCode divergent_barrier{"V010", ErrorKind::BadInput, "A barrier that only some invocations of its scope may reach"};
inline constexpr ErrorCode bad_size_expression{"V011", ErrorKind::BadInput, "A buffer size or thread count that the host cannot compute before the launch"};
inline constexpr ErrorCode bad_workgroup{"V012", ErrorKind::BadInput, "A workgroup with no invocations, or more than 1,024"};
inline constexpr ErrorCode too_much_shared_memory{"V013", ErrorKind::BadInput, "More than 32 KiB of shared arrays"};
inline constexpr ErrorCode too_much_local_memory{"V014", ErrorKind::BadInput, "More than 16 KiB of local arrays"};
inline constexpr ErrorCode too_much_table_memory{"V015", ErrorKind::BadInput, "More than 16 MiB of constant tables"};
inline constexpr ErrorCode too_many_parameters{"V016", ErrorKind::BadInput, "More than 200 parameters"};
inline constexpr ErrorCode blocks_too_deep{"V018", ErrorKind::BadInput, "Blocks more than 256 deep"};
inline constexpr ErrorCode too_many_statements{"V019", ErrorKind::BadInput, "More than 100,000 statements after inlining"};
inline constexpr ErrorCode bad_size{"V020", ErrorKind::BadInput, "A buffer size or thread count that is negative, is 2^32 or more, or divides by zero"};
inline constexpr ErrorCode bad_grid{"V021", ErrorKind::BadInput, "A launch axis with no workgroups, or with 2^32 invocations or more"};
inline constexpr ErrorCode short_launch{"V022", ErrorKind::BadInput, "A kernel without `threads(...)` whose default launch would leave work undone"};
inline constexpr ErrorCode expression_too_deep{"V033", ErrorKind::BadInput, "An expression more than 1,024 deep"};
inline constexpr ErrorCode bad_deferred_write{"V034", ErrorKind::BadInput, "An `accumulate` or `append` on an array that does not take it, or that is written in another way too"};
inline constexpr ErrorCode trapped{"T001", ErrorKind::Finding, "The kernel reached a `trap`"};
inline constexpr ErrorCode out_of_steps{"T002", ErrorKind::Device, "The reference interpreter used up its step budget"};
inline constexpr ErrorCode other_builder{"B001", ErrorKind::BadInput, "A value of one builder used in another"};
inline constexpr ErrorCode no_builder{"B002", ErrorKind::BadInput, "An unassigned `Expr`, or an operation on C++ numbers alone"};
inline constexpr ErrorCode builder_finished{"B003", ErrorKind::BadInput, "A builder, or one of its handles, used after `finish()`"};
inline constexpr ErrorCode finish_in_block{"B004", ErrorKind::BadInput, "`finish()` inside a block"};
inline constexpr ErrorCode inexact_literal{"B005", ErrorKind::BadInput, "A C++ number that the type asked for does not hold exactly"};
inline constexpr ErrorCode stray_else{"B006", ErrorKind::BadInput, "An `else_` or `else_if` apart from its `if_`"};
inline constexpr ErrorCode unordered_operands{"B007", ErrorKind::BadInput, "Operands that the builder cannot put in the order in which they are written"};
// clang-format on

}  // namespace lockstep::codes
