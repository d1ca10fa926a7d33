// Statements, expressions and the types of casts. What has its meaning outside the file is refused here.
#include <fmt/core.h>
#include <lockstep/program.h>

#include "formats/vyre/codes.h"
#include "formats/vyre/cursor.h"
#include "support/text.h"

namespace lockstep::vyre {
namespace {

constexpr u32 deepest_nesting = 64;
constexpr u64 longest_list = 1'000'000;
constexpr u64 most_dimensions = 4096;
constexpr u8 last_collective_op = 6;

/// Four times what one full record of the shortest terms holds. It bounds the memory for a 64 MiB file.
constexpr std::size_t most_terms = 8 << 20;

class StatementReader {
 public:
  StatementReader(Cursor& cursor, Module& module) : in_(cursor), module_(module) {}

  void statement(u32 parent, u32 depth) {
    const u32 id = static_cast<u32>(module_.nodes.size());
    Node node{.offset = in_.offset(), .parent = parent, .first_expr = next_expr()};
    const u8 tag = tag_at_depth("a statement's tag", depth);
    if (tag == extension_tag) {
      const std::string kind = quoted_name("an Opaque statement's kind");
      module_.refuse(
          codes::vyre_unsupported,
          fmt::format("statement {} (at offset {}) is the Opaque extension {}", id + 1, node.offset, kind),
          without_extensions);
    }
    if (tag > static_cast<u8>(NodeKind::Broadcast)) in_.refuse_value("a statement's tag", tag);
    if (id == limits::statements) {
      module_.refuse(codes::vyre_invalid,
                     fmt::format("the program has more than {} statements (Vyre's V019)", limits::statements),
                     "turn repeated statements into a loop, or split the program.");
    }
    node.kind = static_cast<NodeKind>(tag);
    module_.nodes.push_back(node);
    current_ = id;
    read_fields(node, depth + 1);
    node.end_expr = next_expr();
    for (const u32 operand : node.operands) {
      if (operand != none) node.effects |= module_.exprs[operand].effects;
    }
    module_.nodes[id] = node;

    if (node.is_scope() || node.kind == NodeKind::Loop || node.kind == NodeKind::If) list(id, depth + 1);
    module_.nodes[id].otherwise = static_cast<u32>(module_.nodes.size());
    if (node.kind == NodeKind::If) list(id, depth + 1);
    module_.nodes[id].end = static_cast<u32>(module_.nodes.size());
  }

 private:
  static constexpr const char* without_extensions = "write it with Vyre's own operations, and save it again.";

  u32 next_expr() const { return static_cast<u32>(module_.exprs.size()); }
  std::string quoted_name(std::string_view field) {
    const Name name = in_.name(field);
    return in_quotes(module_.names[name]);
  }

  u8 tag_at_depth(std::string_view field, u32 depth) {
    const u8 tag = in_.fixed<u8>(field);
    if (depth > deepest_nesting)
      in_.refuse(fmt::format("the program nests more than {} deep", deepest_nesting));
    return tag;
  }

  [[noreturn]] void refuse(std::string_view problem, std::string fix) const {
    module_.refuse(codes::vyre_unsupported, fmt::format("{} {}", module_.place_of(current_), problem),
                   std::move(fix));
  }

  void list(u32 parent, u32 depth) {
    for (u32 left = in_.list_length("a count of statements", longest_list); left > 0; --left)
      statement(parent, depth);
  }

  void read_fields(Node& node, u32 depth) {
    const auto operands = [&](std::size_t count) {
      for (std::size_t i = 0; i < count; ++i) node.operands[i] = expression(depth);
    };
    switch (node.kind) {
      case NodeKind::Let:
      case NodeKind::Assign: node.target = in_.name("a variable's name"); return operands(1);
      case NodeKind::Loop: node.target = in_.name("a variable's name"); return operands(2);
      case NodeKind::Store: node.target = in_.name("a buffer's name"); return operands(2);
      case NodeKind::If: return operands(1);
      case NodeKind::Return:
      case NodeKind::Block: return;
      case NodeKind::Barrier: node.ordering = ordering(); return;
      case NodeKind::IndirectDispatch:
        node.source = in_.name("a buffer's name");
        if (in_.fixed<u64>("an IndirectDispatch's offset") % 4 != 0)
          in_.refuse("an IndirectDispatch's offset is no multiple of 4 (Vyre's V126)");
        return;
      case NodeKind::AsyncLoad:
      case NodeKind::AsyncStore:
        node.source = in_.name("a buffer's name");
        node.target = in_.name("a buffer's name");
        operands(2);
        node.label = in_.name("a tag");
        return;
      case NodeKind::Trap: operands(1); [[fallthrough]];
      case NodeKind::AsyncWait:
      case NodeKind::Resume: node.label = in_.name("a tag"); return;
      case NodeKind::Region:
        node.label = in_.name("a Region's generator");
        if (in_.flag("the flag of a Region's source")) in_.name("a Region's source");
        return;
      case NodeKind::AllReduce:
      case NodeKind::AllGather:
      case NodeKind::ReduceScatter:
      case NodeKind::Broadcast: return collective(node);
    }
  }

  void collective(Node& node) {
    const auto expect_zero = [&](std::string_view field) {
      const u32 value = in_.fixed<u32>(field);
      if (value == 0) return;
      refuse(fmt::format("needs several ranks: {} is {}", field, value),
             "use group 0 and root 0, or exchange the data on the host, between launches.");
    };
    node.source = in_.name("a buffer's name");
    if (node.is_gather()) node.target = in_.name("a buffer's name");
    if (node.kind == NodeKind::AllReduce || node.kind == NodeKind::ReduceScatter)
      in_.choice<u8>("a collective's operator", 1, last_collective_op);
    if (node.kind == NodeKind::Broadcast) expect_zero("its root");
    expect_zero("its group");
  }

  Ordering ordering() { return in_.choice("a memory ordering", Ordering::Relaxed, Ordering::GridSync); }

  template <class Op>
  u8 operator_code(std::string_view field, Op last) {
    const u8 code = in_.fixed<u8>(field);
    if (code == extension_tag)
      refuse(fmt::format("uses {} that is the extension {:#x}", field, extension_id()), without_extensions);
    if (code == 0 || code > static_cast<u8>(last)) in_.refuse_value(field, code);
    return code;
  }

  u32 extension_id() {
    const u32 id = in_.fixed<u32>("an extension's id");
    if (id >> 31 == 0) in_.refuse_value("an extension's id", id);
    return id;
  }

  u32 expression(u32 depth) {
    const u8 tag = tag_at_depth("an expression's tag", depth);
    if (tag == extension_tag)
      refuse("uses the Opaque extension " + quoted_name("an Opaque expression's kind"), without_extensions);
    if (tag > static_cast<u8>(ExprKind::BufferRef)) in_.refuse_value("an expression's tag", tag);
    if (module_.exprs.size() >= most_terms)
      refuse(fmt::format("brings the program to more than {} terms", most_terms), "split the program.");

    Expr expr{.kind = static_cast<ExprKind>(tag)};
    const std::size_t operands = read_fields(expr, depth + 1);
    for (std::size_t i = 0; i < operands; ++i) expr.operands[i] = expression(depth + 1);
    for (const u32 operand : expr.operands) {
      if (operand != none) expr.effects |= module_.exprs[operand].effects;
    }
    if (expr.is_subgroup_op()) expr.effects |= does::subgroup_op;
    module_.exprs.push_back(expr);
    return next_expr() - 1;
  }

  /// Gives the number of operands that follow.
  std::size_t read_fields(Expr& expr, u32 depth) {
    switch (expr.kind) {
      case ExprKind::LitU32:
      case ExprKind::LitI32:
      case ExprKind::LitF32: expr.value = in_.fixed<u32>("a literal"); return 0;
      case ExprKind::LitBool: expr.value = in_.truth("a literal") ? 1 : 0; return 0;
      case ExprKind::Var: expr.value = in_.name("a variable's name"); return 0;
      case ExprKind::BufLen:
      case ExprKind::BufferRef: expr.value = in_.name("a buffer's name"); return 0;
      case ExprKind::Load:
        expr.effects = does::load;
        expr.value = in_.name("a buffer's name");
        return 1;
      case ExprKind::InvocationId:
      case ExprKind::LocalId: expr.effects = does::read_own_id; [[fallthrough]];
      case ExprKind::WorkgroupId: expr.code = in_.fixed<u8>("an axis"); return 0;
      case ExprKind::SubgroupLocalId: expr.effects = does::read_own_id; return 0;
      case ExprKind::SubgroupSize: return 0;
      case ExprKind::BinOp: expr.code = operator_code("a BinOp", BinOp::MulHigh); return 2;
      case ExprKind::UnOp: expr.code = operator_code("a UnOp", UnOp::Reciprocal); return 1;
      case ExprKind::Call:
        refuse(fmt::format("has a Call of {}, which is in Vyre's registry and not in the file",
                           quoted_name("a Call's operation")),
               "inline the program's calls in Vyre before saving it.");
      case ExprKind::Select:
      case ExprKind::Fma: return 3;
      case ExprKind::Cast: expr.code = static_cast<u8>(type(depth)); return 1;
      case ExprKind::Atomic: atomic(expr, depth); return 0;
      case ExprKind::SubgroupReduce:
        expr.code = static_cast<u8>(in_.choice("a SubgroupReduce's operator (Vyre before 0.6.4 wrote none)",
                                               ReduceOp::Add, ReduceOp::Xor));
        return 1;
      case ExprKind::SubgroupShuffle: return 2;
      case ExprKind::SubgroupBallot: return 1;
    }
    return 0;
  }

  void atomic(Expr& expr, u32 depth) {
    expr.effects = does::atomic;
    expr.code = operator_code("an AtomicOp", AtomicOp::LruUpdate);
    expr.ordering = ordering();
    expr.value = in_.name("a buffer's name");
    expr.operands[0] = expression(depth);
    if (in_.truth("the flag of an expected value")) expr.operands[2] = expression(depth);
    expr.operands[1] = expression(depth);
  }

  /// No cast depends on a type's fields, so only the tag is kept.
  TypeTag type(u32 depth) {
    using enum TypeTag;
    const u8 code = tag_at_depth("a type", depth);
    if (code == extension_tag)
      refuse(fmt::format("casts to the Opaque type {:#x}", extension_id()), without_extensions);
    const auto tag = static_cast<TypeTag>(code);
    if (tag == Unknown || tag > Quantized) in_.refuse_value("a type", code);
    if (tag == Quantized) read_quantization(in_, type(depth + 1), false);
    if (tag >= Vec && tag <= SparseBsr) type(depth + 1);

    u64 bytes = 0;
    if (tag == Vec) bytes = 1;
    if (tag == Array || tag == Handle) bytes = sizeof(u32);
    if (tag == SparseBsr) bytes = 2 * sizeof(u32);
    if (tag == TensorShaped || tag == DeviceMesh)
      bytes = sizeof(u32) * in_.list_length("a count of dimensions", most_dimensions);
    in_.bytes(bytes, "a type");
    return tag;
  }

  Cursor& in_;
  Module& module_;
  u32 current_ = 0;
};

}  // namespace

void read_statement(Cursor& cursor, Module& module) { StatementReader(cursor, module).statement(none, 1); }

}  // namespace lockstep::vyre
