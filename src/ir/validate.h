// The parts of `validate`, in the order in which it runs them. Each takes linear time, and relies on those
// before.
#pragma once

#include "ir/program_data.h"

namespace lockstep {

/// The workgroup, the symbols, their sizes and the limits on memory.
void validate_declarations(const ProgramData& program);

/// Whether a variable or a local array must be declared before its uses, and in a block around them. Lowered
/// code need not.
enum class Declarations : u8 { Required, Optional };

/// Ranges, scopes and types.
void validate_rows(const ProgramData& program, Declarations declarations = Declarations::Required);

/// The limits on statements, expression depth and block depth.
void validate_extent(const ProgramData& program);

/// The rules for the buffers of `accumulate` and `append`. The rows are valid.
void validate_deferred_writes(const ProgramData& program);

/// Throws unless the op, the types and the symbol of one row fit the op table. `operand_types` are those of
/// its operands, or `Void` where it has none.
void check_row_types(const ProgramData& program, const Row& row, const std::array<Type, 3>& operand_types,
                     SourcePosition at);

/// Throws V001.
[[noreturn]] void refuse_malformed(const ProgramData& program, const std::string& problem, SourcePosition at);

/// What V019 limits.
u32 count_statements(const Rows& rows);

/// What V033 limits, for each row. A leaf has depth 1, and so has a named value where it is used. A row that
/// is a statement has depth 0.
std::vector<u32> expression_depths(const Rows& rows);

}  // namespace lockstep
