// The syntax tree. Names are not resolved and nothing is typed until a kernel is expanded.
#pragma once

#include <memory_resource>

#include "text/sources.h"

namespace lockstep::text {

enum class ExprKind : u8 {
  Number,    ///< `text`, after a minus sign if `is_negative`.
  Bool,      ///< `text`.
  String,    ///< `name`.
  Name,      ///< `name`. A type such as `vec<f32, 3>` has its generic arguments as operands.
  Member,    ///< `operands[0].name`, or `operands[0].text` for the number of a tuple's member.
  Index,     ///< `operands[0][operands[1], ...]`.
  Call,      ///< `name<...>(...)`: the first `generic_count` operands stand in the angle brackets.
  Field,     ///< `name: operands[0]`, an argument of a call that builds a record.
  Operator,  ///< `op`, prefix or infix.
  Product,   ///< `operands[0] @ operands[1]`, the matrix product.
  Logical,   ///< `&&` or `||`, with `op` as `And` or `Or`.
  Tuple,     ///< `(operands...)`.
  Array,     ///< `[operands...]`: an array value, or a table's elements.
};

struct Expr {
  ExprKind kind = ExprKind::Name;
  Op op = Op::Const;
  bool is_negative = false;
  bool is_builtin = false;  ///< Written `::name`, which no user's name hides.
  u16 height = 1;
  u16 generic_count = 0;
  Name name = 0;
  SourcePosition at;
  std::string_view text;
  std::span<const Expr*> operands;

  std::span<const Expr* const> generics() const { return operands.first(generic_count); }
  std::span<const Expr* const> arguments() const { return operands.subspan(generic_count); }
};

/// `T`, `T[]`, `T[length]`, `T[,]` or `T[rows, columns]`, perhaps after `in`, `inout`, `out` or `scratch`,
/// and after `strided` and `packed`.
struct TypeSyntax {
  const Expr* element = nullptr;  ///< Null where no type is written.
  const Expr* length = nullptr;
  std::span<const Expr*> inner_extents{};  ///< Of the axes after the first. Null where `length` is.
  bool is_array = false;
  bool is_strided = false;
  bool is_packed = false;
  std::optional<SymbolKind> access;

  u32 axes() const { return 1 + static_cast<u32>(inner_extents.size()); }
  const Expr* extent(u32 axis) const { return axis == 0 ? length : inner_extents[axis - 1]; }
};

struct Declared {
  Name name = 0;
  SourcePosition at;
  TypeSyntax type;
};

enum class StatementKind : u8 {
  Let,       ///< `names = value`.
  Var,       ///< `names = value`, or an array or a zero with no value.
  Shared,    ///< `names[0]`.
  Const,     ///< `names[0] = value`, which may be a table.
  Assign,    ///< `target = value`, or `target op= value`.
  Call,      ///< `value`.
  If,        ///< `arms`; an `else` has no condition.
  ConstIf,   ///< As `If`. A bare block is one with only an `else`.
  For,       ///< `names[0] in target..value`, perhaps with `step`, and `arms[0]`.
  ConstFor,  ///< As `For`, but unrolled.
  While,     ///< `arms[0]`.
  Break,
  Continue,
  Return,  ///< Perhaps `value`.
};

struct Statement;
using Block = std::span<const Statement>;

struct Arm {
  const Expr* condition = nullptr;
  std::vector<Statement> body;
  std::vector<Statement> prelude;  ///< Of `else if { prelude } condition { body }`.
};

struct Statement {
  StatementKind kind = StatementKind::Call;
  bool has_return = false;  ///< It is a `return`, or holds one.
  bool is_counted = true;   ///< The `return` that stands for `= value;` is no statement of the source.
  std::optional<Op> op;
  SourcePosition at;
  std::vector<Declared> names;
  const Expr* target = nullptr;
  const Expr* value = nullptr;
  const Expr* step = nullptr;
  std::vector<Arm> arms;
};

enum class GenericKind : u8 { Type, Constant, Function };

struct Generic : Declared {
  GenericKind kind = GenericKind::Type;
  const Expr* fallback = nullptr;
};

/// A function or a kernel.
struct Function {
  Name name = 0;
  SourcePosition at;
  std::vector<Generic> generics;
  std::vector<Declared> parameters;
  std::vector<TypeSyntax> results;
  std::vector<const Expr*> workgroup;
  std::vector<const Expr*> threads;
  std::vector<Declared> indices;  ///< Of `over(...)`, whose bounds are `threads`. Both have x first.
  bool is_checked = false;
  std::vector<const Expr*> log;
  std::vector<Statement> body;
};

/// A record, `struct name<generics> { fields }`, or another name for a type, `type name = alias;`.
struct TypeDeclaration {
  Name name = 0;
  SourcePosition at;
  std::vector<Generic> generics;
  std::vector<Declared> fields;
  TypeSyntax alias;
};

/// What any number of files declare. Its parts never move, and point at each other.
struct SyntaxTree {
  std::pmr::monotonic_buffer_resource memory;  ///< Of the expressions and their lists of operands.
  u64 expressions = 0;
  std::deque<Function> functions;
  std::deque<Function> kernels;
  std::deque<Statement> constants;
  std::deque<TypeDeclaration> types;
  std::deque<const Expr*> imports;
};

/// Adds a file's declarations to the tree.
void parse_declarations(Sources& sources, u32 file, SyntaxTree& tree);

/// Reads a file that holds `name` or `name<arguments>`, as a call with no arguments.
const Expr& parse_kernel_choice(Sources& sources, u32 file, SyntaxTree& tree);

}  // namespace lockstep::text
