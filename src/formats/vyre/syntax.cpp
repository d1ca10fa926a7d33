#include "formats/vyre/syntax.h"

#include <fmt/core.h>

#include "support/text.h"

namespace lockstep::vyre {
namespace {

// clang-format off
constexpr std::array type_tags = {
    "an unknown type", "U32", "I32", "U64", "Vec2U32", "Vec4U32", "Bool", "Bytes", "Array", "F16", "BF16",
    "F32", "F64", "Tensor", "U8", "U16", "I8", "I16", "I64", "Handle", "Vec", "TensorShaped", "SparseCsr",
    "SparseCoo", "SparseBsr", "F8E4M3", "F8E5M2", "I4", "FP4", "NF4", "DeviceMesh", "Quantized"};
constexpr std::array binary_ops = {
    "", "Add", "Sub", "Mul", "Div", "Mod", "BitAnd", "BitOr", "BitXor", "Shl", "Shr", "Eq", "Ne", "Lt", "Gt",
    "Le", "Ge", "And", "Or", "AbsDiff", "Min", "Max", "SaturatingAdd", "SaturatingSub", "SaturatingMul",
    "Shuffle", "Ballot", "WaveReduce", "WaveBroadcast", "RotateLeft", "RotateRight", "WrappingAdd",
    "WrappingSub", "MulHigh"};
constexpr std::array unary_ops = {
    "", "Negate", "BitNot", "LogicalNot", "Popcount", "Clz", "Ctz", "ReverseBits", "Cos", "Sin", "Abs",
    "Sqrt", "Floor", "Ceil", "Round", "Trunc", "Sign", "IsNan", "IsInf", "IsFinite", "Exp", "Log", "Log2",
    "Exp2", "Tan", "Acos", "Asin", "Atan", "Tanh", "Sinh", "Cosh", "InverseSqrt", "Unpack4Low", "Unpack4High",
    "Unpack8Low", "Unpack8High", "Reciprocal"};
constexpr std::array node_kinds = {
    "Let", "Assign", "Store", "If", "Loop", "Return", "Block", "Barrier", "IndirectDispatch", "AsyncLoad",
    "AsyncWait", "Region", "AsyncStore", "Trap", "Resume", "AllReduce", "AllGather", "ReduceScatter",
    "Broadcast"};
// clang-format on

}  // namespace

std::string_view name_of(TypeTag type) { return type_tags.at(static_cast<u8>(type)); }
std::string_view name_of(BinOp op) { return binary_ops.at(static_cast<u8>(op)); }
std::string_view name_of(UnOp op) { return unary_ops.at(static_cast<u8>(op)); }
std::string_view name_of(NodeKind kind) { return node_kinds.at(static_cast<u8>(kind)); }

u32 Buffer::stride() const {
  using enum TypeTag;
  switch (storage) {
    case Array: return array_size;
    case Vec4U32: return 16;
    case U64:
    case I64:
    case F64:
    case Vec2U32: return 8;
    case U32:
    case I32:
    case F32:
    case Bool:
    case Handle: return 4;
    case U16:
    case I16:
    case F16:
    case BF16: return 2;
    default: return 1;
  }
}

std::string Module::place_of(u32 node) const {
  std::string place =
      fmt::format("statement {} ({}, at offset {})", node + 1, name_of(nodes[node].kind), nodes[node].offset);
  u32 region = nodes[node].parent;
  while (region != none && nodes[region].kind != NodeKind::Region) region = nodes[region].parent;
  return region == none ? place : place + " of the Region " + in_quotes(names[nodes[region].label]);
}

std::string Module::place_of(const Buffer& buffer) const {
  return fmt::format("the buffer {} (at offset {})", in_quotes(names[buffer.name]), buffer.offset);
}

void Module::refuse(const ErrorCode& code, std::string message, std::string fix) const {
  throw Error(code, std::move(message), std::move(fix), {.file = file_name});
}

}  // namespace lockstep::vyre
