// All the rules of Vyre's validator but V055 and V116. Those two guess at races, which `lockstep check`
// finds.
#include "formats/vyre/check.h"

#include <fmt/core.h>

#include <unordered_set>

#include "formats/vyre/codes.h"
#include "support/text.h"

namespace lockstep::vyre {
namespace {

using enum TypeTag;

/// What the validator believes of an expression or a variable.
struct Belief {
  TypeTag type = Unknown;
  bool is_uniform = true;
};

struct Overlooked : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Checker {
 public:
  explicit Checker(Module& module)
      : module_(module),
        buffer_of_(module.names.size(), none),
        variable_of_(module.names.size(), none),
        beliefs_(module.exprs.size()) {}

  void run() {
    declare_buffers();
    if (module_.nodes.empty()) refuse("the program", {105, "has no statements"});
    if (module_.nodes[0].kind == NodeKind::Store) refuse(module_.place_of(0), {105, "stands in no Region"});
    list(0, static_cast<u32>(module_.nodes.size()), false);
    for (const Buffer& buffer : module_.buffers) check_linearity(buffer);
  }

 private:
  [[noreturn]] void refuse(const std::string& place, const Violation& violation) const {
    module_.refuse(codes::vyre_invalid,
                   fmt::format("{} {} (Vyre's V{:03})", place, violation.problem, violation.rule),
                   "correct the program, which Vyre refuses too, and save it again.");
  }

  [[noreturn]] void refuse(u32 rule, std::string problem) const {
    if (!checks_operands_) throw Overlooked(problem);
    refuse(module_.place_of(current_), {rule, std::move(problem)});
  }

  std::string quoted(Name name) const { return in_quotes(module_.names[name]); }

  void declare_buffers() {
    std::unordered_set<u32> bindings;
    bool has_output = false;
    for (u32 id = 0; id < module_.buffers.size(); ++id) {
      const Buffer& buffer = module_.buffers[id];
      const auto require = [&](bool holds, u32 rule, const char* problem) {
        if (!holds) refuse(module_.place_of(buffer), {rule, problem});
      };
      require(buffer_of_[buffer.name] == none, 107, "has the name of another");
      require(buffer.is_shared() || bindings.insert(buffer.binding).second, 108,
              "has the binding of another");
      require(!buffer.is_output || !has_output, 22, "is a second one with is_output");
      require(!buffer.is_output || buffer.type != Array, 110, "is an output of Array elements");
      require(!buffer.starts_as_zeros() || buffer.count != 0 || buffer.range, 130,
              "is an output without a size");
      require(buffer.fits_predicate, 83, "has a count that its shape predicate does not allow");
      buffer_of_[buffer.name] = id;
      has_output |= buffer.is_output;
    }
  }

  void check_linearity(const Buffer& buffer) const {
    const bool needs_one = buffer.linearity == Linearity::Linear || buffer.linearity == Linearity::Relevant;
    if (buffer.mentions == 0 ? !needs_one : buffer.mentions == 1 || buffer.linearity > Linearity::Affine)
      return;
    refuse(module_.place_of(buffer),
           {70, fmt::format("is used {} times, against its linearity", buffer.mentions)});
  }

  /// Replaces the name with the buffer's number.
  Buffer& resolve_buffer(u32& name, u32 rule) {
    if (buffer_of_[name] == none) refuse(rule, "names the unknown buffer " + quoted(name));
    name = buffer_of_[name];
    ++module_.buffers[name].mentions;
    return module_.buffers[name];
  }

  void check_access(const Buffer& buffer, bool writes) const {
    if (buffer.type == Bytes && !buffer.allows_bytes)
      refuse(13, fmt::format("accesses the Bytes of {} without bytes_extraction", quoted(buffer.name)));
    if (writes && (buffer.access == Access::ReadOnly || buffer.access == Access::Uniform))
      refuse(63, "stores to the read-only buffer " + quoted(buffer.name));
  }

  void expect(u32 expr, TypeTag type, u32 rule, std::string_view what) const {
    const TypeTag found = beliefs_[expr].type;
    if (differ(found, type))
      refuse(rule, fmt::format("has {} of {}, not {}", what, name_of(found), name_of(type)));
  }

  void list(u32 begin, u32 end, bool is_divergent) {
    const std::size_t outer = in_scope_.size();
    for (u32 id = begin; id < end; id = module_.nodes[id].end) {
      statement(id, is_divergent);
      if (module_.nodes[id].kind == NodeKind::Return && id + 1 < end) refuse(112, "has statements after it");
    }
    leave_scope(outer);
  }

  void leave_scope(std::size_t outer) {
    for (; in_scope_.size() > outer; in_scope_.pop_back()) variable_of_[in_scope_.back()] = none;
  }

  void declare(Node& node, Belief belief) {
    const Name name = node.target;
    if (variable_of_[name] != none) {
      const Node& earlier = module_.nodes[module_.variables[variable_of_[name]].declaration];
      const bool is_sibling = node.kind == NodeKind::Let && earlier.parent == node.parent;
      refuse(is_sibling ? 32 : 8, fmt::format("declares {}, which is still in scope", quoted(name)));
    }
    node.target = variable_of_[name] = static_cast<u32>(module_.variables.size());
    module_.variables.push_back({name, current_});
    variables_.push_back(belief);
    in_scope_.push_back(name);
  }

  void operands(const Node& node) {
    for (u32 expr = node.first_expr; expr < node.end_expr; ++expr) expression(expr);
  }

  /// Vyre's validator does not look at these, so what is wrong with them matters only if they are reached.
  void unchecked_operands(Node& node) {
    checks_operands_ = false;
    try {
      operands(node);
      if (node.starts_copy()) copy(node, 65, 64).receives_copy = true;
    } catch (const Overlooked& fault) {
      module_.faults[current_] = fmt::format("the statement {}", fault.what());
      node.effects = 0;
      node.source = node.target = none;
      node.operands = {none, none};
      node.end_expr = node.first_expr;
    }
    checks_operands_ = true;
  }

  void statement(u32 id, bool is_divergent) {
    Node& node = module_.nodes[id];
    current_ = id;
    if (node.starts_copy() && module_.names[node.label].empty()) refuse(117, "has an empty tag");
    node.kind == NodeKind::Trap || node.starts_copy() ? unchecked_operands(node) : operands(node);
    const auto is_uniform = [&](u32 expr) { return expr == none || beliefs_[expr].is_uniform; };
    const bool varies = !is_uniform(node.operands[0]) || !is_uniform(node.operands[1]);

    switch (node.kind) {
      case NodeKind::Let: return declare(node, beliefs_[node.operands[0]]);
      case NodeKind::Assign: return assign(node);
      case NodeKind::Store: return store(node);
      case NodeKind::If:
        if (beliefs_[node.operands[0]].type != Bool) expect(node.operands[0], U32, 123, "a condition");
        list(id + 1, node.otherwise, is_divergent || varies);
        return list(node.otherwise, node.end, is_divergent || varies);
      case NodeKind::Loop:
        expect(node.operands[0], U32, 124, "a start");
        expect(node.operands[1], U32, 125, "an end");
        declare(node, {U32, !varies});
        list(id + 1, node.end, is_divergent || varies);
        return leave_scope(in_scope_.size() - 1);
      case NodeKind::Region:
        if (module_.names[node.label].ends_with("#self-exclusive") && !exclusive_.insert(node.label).second)
          refuse(115, "is a second Region of " + quoted(node.label));
        [[fallthrough]];
      case NodeKind::Block: return list(id + 1, node.end, is_divergent);
      case NodeKind::Barrier:
        if (node.ordering == Ordering::Relaxed) refuse(43, "has the ordering Relaxed");
        if (is_divergent) refuse(10, "stands where only some invocations may reach it");
        return;
      case NodeKind::IndirectDispatch: resolve_buffer(node.source, 127); return;
      case NodeKind::AsyncWait:
        if (module_.names[node.label].empty()) refuse(128, "has an empty tag");
        return;
      case NodeKind::AllGather:
      case NodeKind::ReduceScatter: return gather(node);
      case NodeKind::AllReduce:
      case NodeKind::Broadcast: resolve_buffer(node.source, 46); return;
      case NodeKind::AsyncLoad:
      case NodeKind::AsyncStore:
      case NodeKind::Return:
      case NodeKind::Trap:
      case NodeKind::Resume: return;
    }
  }

  /// An assignment to a buffer's name may pass, and fails when it runs. Its target is then `none`.
  void assign(Node& node) {
    const Name name = node.target;
    node.target = variable_of_[name];
    if (node.target == none) {
      if (buffer_of_[name] == none) refuse(120, "assigns to the undeclared name " + quoted(name));
      if (module_.buffers[buffer_of_[name]].access != Access::ReadWrite)
        refuse(119, "assigns to the buffer " + quoted(name));
      return;
    }
    Variable& variable = module_.variables[node.target];
    if (module_.nodes[variable.declaration].kind == NodeKind::Loop)
      refuse(11, "assigns to the loop variable " + quoted(name));
    expect(node.operands[0], variables_[node.target].type, 45, "a value");
    variable.is_assigned = true;
    variables_[node.target].is_uniform &= beliefs_[node.operands[0]].is_uniform;
  }

  void store(Node& node) {
    Buffer& buffer = resolve_buffer(node.target, 64);
    buffer.is_written = true;
    check_access(buffer, true);
    expect(node.operands[0], U32, 122, "an index");
    const TypeTag value = beliefs_[node.operands[1]].type;
    if (!may_store(buffer.type, value))
      refuse(121, fmt::format("stores {} into a buffer of {}", name_of(value), name_of(buffer.type)));
    const Expr& index = module_.exprs[node.operands[0]];
    if (index.kind == ExprKind::LitU32 && buffer.count != 0 && index.value >= buffer.count)
      refuse(36, fmt::format("stores to element {} of {}", index.value, buffer.count));
  }

  /// Gives the target.
  Buffer& copy(Node& node, u32 source_rule, u32 target_rule) {
    resolve_buffer(node.source, source_rule).is_read = true;
    Buffer& target = resolve_buffer(node.target, target_rule);
    target.is_written = true;
    return target;
  }

  void gather(Node& node) {
    const Buffer& target = copy(node, 46, 46);
    const Buffer& source = module_.buffers[node.source];
    if (source.type != target.type || source.is_shared() || target.is_shared())
      refuse(46, "needs two buffers of one element type, outside workgroup memory");
    check_access(source, false);
    check_access(target, true);
  }

  void expression(u32 id) {
    Expr& expr = module_.exprs[id];
    Belief& belief = beliefs_[id];
    belief.is_uniform = expr.effects == 0 && expr.kind != ExprKind::SubgroupSize;
    for (const u32 operand : expr.operands)
      belief.is_uniform &= operand == none || beliefs_[operand].is_uniform;
    const Typing typing = type_of(expr);
    if (typing.violation && checks_operands_) refuse(module_.place_of(current_), *typing.violation);
    belief.type = typing.type;
    if (expr.kind == ExprKind::Var) belief.is_uniform = variables_[expr.value].is_uniform;
  }

  Typing type_of(Expr& expr) {
    const auto operand = [&](std::size_t i) { return beliefs_[expr.operands[i]].type; };
    switch (expr.kind) {
      case ExprKind::LitI32: return {I32};
      case ExprKind::LitF32: return {F32};
      case ExprKind::LitBool: return {Bool};
      case ExprKind::Var:
        if (variable_of_[expr.value] == none)
          refuse(66, "uses the undeclared variable " + quoted(expr.value));
        expr.value = variable_of_[expr.value];
        return {variables_[expr.value].type == Unknown ? U32 : variables_[expr.value].type};
      case ExprKind::Load: {
        Buffer& buffer = resolve_buffer(expr.value, 65);
        buffer.is_read = true;
        if (checks_operands_) check_access(buffer, false);
        return {buffer.type};
      }
      case ExprKind::BufLen: resolve_buffer(expr.value, 67); break;
      case ExprKind::InvocationId:
      case ExprKind::WorkgroupId:
      case ExprKind::LocalId:
        if (expr.code > 2) refuse(68, fmt::format("has an id of the axis {}", expr.code));
        break;
      case ExprKind::BinOp: return binary(expr);
      case ExprKind::UnOp: return type_of_unary(static_cast<UnOp>(expr.code), operand(0));
      case ExprKind::Cast: return type_of_cast(static_cast<TypeTag>(expr.code), operand(0));
      case ExprKind::Select:
        if (!differ(operand(1), operand(2))) return {operand(1) == operand(2) ? operand(1) : Unknown};
        return {Unknown, Violation{29, fmt::format("selects between {} and {}", name_of(operand(1)),
                                                   name_of(operand(2)))}};
      case ExprKind::Atomic: atomic(expr); break;
      case ExprKind::Fma:
        if (!may_be(operand(0), F32) || !may_be(operand(1), F32) || !may_be(operand(2), F32))
          return {Unknown, Violation{28, "has an Fma of other values than F32"}};
        return {operand(0) == F32 && operand(1) == F32 && operand(2) == F32 ? F32 : Unknown};
      case ExprKind::SubgroupReduce:
        if (operand(0) == F32 && static_cast<ReduceOp>(expr.code) >= ReduceOp::And)
          return {F32, Violation{47, "has a bitwise SubgroupReduce of F32"}};
        [[fallthrough]];
      case ExprKind::SubgroupShuffle: return {operand(0)};
      case ExprKind::BufferRef: refuse(51, "has a BufferRef outside a Call");
      case ExprKind::LitU32:
      case ExprKind::Call:
      case ExprKind::SubgroupBallot:
      case ExprKind::SubgroupLocalId:
      case ExprKind::SubgroupSize: break;
    }
    return {U32};
  }

  Typing binary(const Expr& expr) const {
    const auto op = static_cast<BinOp>(expr.code);
    if ((op == BinOp::Div || op == BinOp::Mod) && is_literal_zero(expr.operands[1]))
      return {U32, Violation{44, "divides by a literal zero"}};
    return type_of_binary(op, beliefs_[expr.operands[0]].type, beliefs_[expr.operands[1]].type);
  }

  bool is_literal_zero(u32 id) const {
    const Expr& expr = module_.exprs[id];
    if (expr.kind == ExprKind::Cast) return is_literal_zero(expr.operands[0]);
    if (expr.kind == ExprKind::LitF32) return expr.value << 1 == 0;
    return (expr.kind == ExprKind::LitU32 || expr.kind == ExprKind::LitI32) && expr.value == 0;
  }

  void atomic(Expr& expr) {
    Buffer& buffer = resolve_buffer(expr.value, 61);
    buffer.is_read = buffer.is_written = buffer.has_atomics = true;
    if (buffer.access != Access::ReadWrite)
      refuse(buffer.is_shared() ? 25 : 9,
             fmt::format("has an Atomic on {}, which is not ReadWrite", quoted(buffer.name)));
    if (buffer.type != U32)
      refuse(buffer.type == Bytes ? 13 : 14,
             fmt::format("has an Atomic on {} elements", name_of(buffer.type)));
    if (expr.ordering == Ordering::GridSync) refuse(42, "has an Atomic with the ordering GridSync");
    const bool compares = static_cast<AtomicOp>(expr.code) == AtomicOp::CompareExchange;
    if (compares && expr.operands[2] == none) refuse(59, "has a CompareExchange without an expected value");
    if (!compares && expr.operands[2] != none)
      refuse(60, "has an expected value on an Atomic that takes none");
    if (!checks_operands_) return;
    expect(expr.operands[0], U32, 27, "an atomic index");
    expect(expr.operands[1], U32, 57, "an atomic value");
    if (compares) expect(expr.operands[2], U32, 58, "an expected value");
  }

  Module& module_;
  std::vector<u32> buffer_of_;    ///< By name.
  std::vector<u32> variable_of_;  ///< By name.
  std::vector<Name> in_scope_;
  std::vector<Belief> beliefs_;
  std::vector<Belief> variables_;
  std::unordered_set<Name> exclusive_;
  u32 current_ = 0;
  bool checks_operands_ = true;
};

}  // namespace

void check(Module& module) { Checker(module).run(); }

}  // namespace lockstep::vyre
