// A Vyre program as its file has it. The enumerations have Vyre's names and the format's numbers.
#pragma once

#include <lockstep/error.h>
#include <lockstep/types.h>

#include <map>
#include <span>
#include <vector>

#include "support/name_table.h"

namespace lockstep::vyre {

inline constexpr u32 none = NameTable::absent;

/// The tag of an extension, among statements, expressions, operators and types alike.
inline constexpr u8 extension_tag = 0x80;

// clang-format off
enum class TypeTag : u8 {
  Unknown, U32, I32, U64, Vec2U32, Vec4U32, Bool, Bytes, Array, F16, BF16, F32, F64, Tensor, U8, U16, I8, I16,
  I64, Handle, Vec, TensorShaped, SparseCsr, SparseCoo, SparseBsr, F8E4M3, F8E5M2, I4, FP4, NF4, DeviceMesh,
  Quantized
};
enum class BinOp : u8 {
  Add = 1, Sub, Mul, Div, Mod, BitAnd, BitOr, BitXor, Shl, Shr, Eq, Ne, Lt, Gt, Le, Ge, And, Or, AbsDiff, Min,
  Max, SaturatingAdd, SaturatingSub, SaturatingMul, Shuffle, Ballot, WaveReduce, WaveBroadcast, RotateLeft,
  RotateRight, WrappingAdd, WrappingSub, MulHigh
};
enum class UnOp : u8 {
  Negate = 1, BitNot, LogicalNot, Popcount, Clz, Ctz, ReverseBits, Cos, Sin, Abs, Sqrt, Floor, Ceil, Round,
  Trunc, Sign, IsNan, IsInf, IsFinite, Exp, Log, Log2, Exp2, Tan, Acos, Asin, Atan, Tanh, Sinh, Cosh,
  InverseSqrt, Unpack4Low, Unpack4High, Unpack8Low, Unpack8High, Reciprocal
};
enum class AtomicOp : u8 {
  Add = 1, Or, And, Xor, Min, Max, Exchange, CompareExchange, CompareExchangeWeak, FetchNand, LruUpdate
};
enum class ReduceOp : u8 { Add = 1, Mul, Min, Max, And, Or, Xor };
enum class Ordering : u8 { Relaxed, Acquire, Release, AcqRel, SeqCst, GridSync };
enum class Access : u8 { ReadOnly, ReadWrite, Uniform, Workgroup, WriteOnly };
enum class Linearity : u8 { Linear, Affine, Relevant, Unrestricted };
enum class ExprKind : u8 {
  LitU32, LitI32, LitBool, Var, Load, BufLen, InvocationId, WorkgroupId, LocalId, BinOp, UnOp, Call, Select,
  Cast, Atomic, LitF32, Fma, SubgroupReduce, SubgroupShuffle, SubgroupBallot, SubgroupLocalId, SubgroupSize,
  BufferRef
};
enum class NodeKind : u8 {
  Let, Assign, Store, If, Loop, Return, Block, Barrier, IndirectDispatch, AsyncLoad, AsyncWait, Region,
  AsyncStore, Trap, Resume, AllReduce, AllGather, ReduceScatter, Broadcast
};
// clang-format on

std::string_view name_of(TypeTag type);
std::string_view name_of(BinOp op);
std::string_view name_of(UnOp op);
std::string_view name_of(NodeKind kind);

/// Indexes `Module::names`. Equal strings have equal numbers.
using Name = u32;

/// What an expression or its operands do beyond arithmetic.
namespace does {
inline constexpr u8 load = 1;
inline constexpr u8 atomic = 2;
inline constexpr u8 subgroup_op = 4;
inline constexpr u8 read_own_id = 8;
}  // namespace does

struct Expr {
  ExprKind kind = ExprKind::LitU32;
  u8 code = 0;  ///< An operator, a cast's `TypeTag`, or an axis.
  u8 effects = 0;
  Ordering ordering = Ordering::Relaxed;
  /// A literal's bits, or a `Name`, which `check` replaces with the number of its buffer or variable.
  u32 value = 0;
  std::array<u32, 3> operands = {none, none, none};  ///< Of an `Atomic`: index, value, expected.

  bool is_subgroup_op() const { return kind >= ExprKind::SubgroupReduce && kind <= ExprKind::SubgroupBallot; }
};

/// A statement. Those inside it follow it directly, up to `end`.
struct Node {
  NodeKind kind = NodeKind::Return;
  Ordering ordering = Ordering::Relaxed;
  u8 effects = 0;  ///< Of its own expressions.
  u32 offset = 0;  ///< In the file.
  u32 parent = none;
  u32 otherwise = 0;  ///< The first statement of an `If`'s second arm; `end` for other kinds.
  u32 end = 0;
  /// The variable or buffer that it writes, and the buffer that it copies: as `Expr::value`.
  u32 target = none;
  u32 source = none;
  Name label = none;  ///< A tag, or a `Region`'s generator.
  std::array<u32, 2> operands = {none, none};
  u32 first_expr = 0;
  u32 end_expr = 0;

  bool starts_copy() const {
    return (kind == NodeKind::AsyncLoad || kind == NodeKind::AsyncStore) && source != none;
  }
  bool is_scope() const { return kind == NodeKind::Block || kind == NodeKind::Region; }
  bool is_gather() const { return kind == NodeKind::AllGather || kind == NodeKind::ReduceScatter; }
};

struct ByteRange {
  u64 begin = 0;
  u64 end = 0;
};

struct Buffer {
  Name name = 0;
  u32 offset = 0;
  u32 binding = 0;
  u32 count = 0;  ///< 0 if the data gives it.
  bool is_output = false;
  bool is_live_out = false;
  bool allows_bytes = false;
  bool fits_predicate = true;
  std::optional<ByteRange> range;
  Linearity linearity = Linearity::Unrestricted;
  Access access = Access::ReadOnly;
  TypeTag type = TypeTag::U32;
  TypeTag storage = TypeTag::U32;  ///< `type`, unless that is `Quantized`.
  u32 array_size = 0;

  // Found by `check`.
  u32 mentions = 0;
  bool is_read = false;
  bool is_written = false;
  bool has_atomics = false;
  bool receives_copy = false;

  bool is_shared() const { return access == Access::Workgroup; }
  bool starts_as_zeros() const {
    return is_shared() || is_output || access == Access::WriteOnly ||
           (access == Access::ReadWrite && is_live_out);
  }
  bool is_returned() const { return !is_shared() && (starts_as_zeros() || access == Access::ReadWrite); }
  /// The bytes from one element to the next.
  u32 stride() const;
  bool has_two_in_a_byte() const { return storage >= TypeTag::I4 && storage <= TypeTag::NF4; }
  u64 declared_bytes() const { return has_two_in_a_byte() ? (u64{count} + 1) / 2 : u64{count} * stride(); }
};

struct Variable {
  Name name = 0;
  u32 declaration = 0;  ///< Its `Let` or `Loop`.
  bool is_assigned = false;
};

struct Module {
  std::string file_name;
  NameTable names;  ///< They point into the file.
  Name entry_label = none;
  Extent workgroup;
  std::vector<Buffer> buffers;
  std::vector<Node> nodes;
  std::vector<Expr> exprs;          ///< Each after its operands.
  std::vector<Variable> variables;  ///< Found by `check`.
  /// Traps and copies with operands that Vyre's validator overlooks and its interpreter fails at, and why.
  /// `check` takes their operands away.
  std::map<u32, std::string> faults;

  std::span<const Expr> exprs_of(const Node& node) const {
    return std::span(exprs).subspan(node.first_expr, node.end_expr - node.first_expr);
  }

  /// As in "statement 7 (Store, at offset 312) of the Region `scan`".
  std::string place_of(u32 node) const;
  std::string place_of(const Buffer& buffer) const;

  [[noreturn]] void refuse(const ErrorCode& code, std::string message, std::string fix) const;
};

/// Decodes a binary file and checks its digest. The bytes must outlast the module.
Module read_module(std::string_view file, const std::string& file_name);

/// Applies Vyre's validator, and resolves the names of buffers and variables.
void check(Module& module);

}  // namespace lockstep::vyre
