#include "runtime/plan.h"

#include "ir/evaluate.h"
#include "ir/signature.h"
#include "runtime/call.h"
#include "runtime/codes.h"
#include "runtime/interruption.h"

namespace lockstep::runtime {
namespace {

using Action = Plan::Action;
/// It holds both every `i64` and every `u64`.
using Number = __int128;

Number number_of(Type type, u64 bits) {
  return is_signed(type) ? Number{static_cast<i64>(sign_extended(type, bits))} : Number{bits};
}

Number combined(Action action, Number a, Number b) {
  using Bits = unsigned __int128;
  const bool rounds_up = b != 0 && (action == Action::FloorDivide || action == Action::Remainder) &&
                         a % b != 0 && (a < 0) != (b < 0);
  switch (action) {
    case Action::Add: return static_cast<Number>(static_cast<Bits>(a) + static_cast<Bits>(b));
    case Action::Multiply: return static_cast<Number>(static_cast<Bits>(a) * static_cast<Bits>(b));
    case Action::FloorDivide: return b == 0 ? 0 : a / b - (rounds_up ? 1 : 0);
    case Action::Remainder: return b == 0 ? 0 : a % b + (rounds_up ? b : 0);
    case Action::ShiftRight: return a >> (b & 127);
    case Action::And: return a & b;
    case Action::Or: return a | b;
    case Action::Xor: return a ^ b;
    case Action::Min: return std::min(a, b);
    case Action::Max: return std::max(a, b);
    case Action::Less: return a < b ? 1 : 0;
    case Action::Equal: return a == b ? 1 : 0;
    default: throw InternalError("a plan has an unknown instruction");
  }
}

class PlanRun {
 public:
  PlanRun(const KernelState& kernel, const Call& call, std::span<AnyBuffer> buffers)
      : kernel_(kernel),
        plan_(*kernel.plan),
        parameters_(kernel.program.parameters()),
        call_(call),
        buffers_(buffers),
        variables_(plan_.variables) {}

  void run() {
    while (next_ < plan_.instructions.size()) execute(plan_.instructions[next_++]);
  }

 private:
  Number pop() {
    const Number top = stack_.at(stack_.size() - 1);
    stack_.pop_back();
    return top;
  }

  void execute(const Plan::Instruction& instruction) {
    const u64 operand = instruction.operand;
    switch (instruction.action) {
      case Action::Constant: return stack_.push_back(static_cast<i64>(operand));
      case Action::Parameter: return stack_.push_back(value_of(operand));
      case Action::Extent: return stack_.push_back(shape_of(operand).extents.at(static_cast<u64>(pop())));
      case Action::Get: return stack_.push_back(variables_.at(operand));
      case Action::Set: variables_.at(operand) = pop(); return;
      case Action::Jump:
        Interruption::poll();  // A loop may have no launch.
        next_ = operand;
        return;
      case Action::JumpIfZero:
        if (pop() == 0) next_ = operand;
        return;
      case Action::Require:
        if (pop() == 0) refuse(plan_.refusals.at(operand));
        return;
      case Action::Launch: return launch(plan_.launches.at(operand));
      case Action::Wrap: return stack_.push_back(static_cast<i64>(pop()));
      default: {
        const Number right = pop();
        const Number left = pop();
        stack_.push_back(combined(instruction.action, left, right));
      }
    }
  }

  Number value_of(u64 parameter) const {
    const Type type = parameters_[parameter].type;
    if (!parameters_[parameter].is_buffer()) return number_of(type, call_.bindings[parameter].value);
    u64 bits = 0;
    buffers_[parameter].slice(0, 1).read(
        {type, std::as_writable_bytes(std::span(&bits, 1)).first(size_of(type))});
    return number_of(type, bits);
  }

  ArrayShape shape_of(u64 parameter) const {
    const Signature& signature = Signature::of(kernel_.program);
    if (!signature.is_list(parameter)) return call_.shape_of(parameter);
    const ArrayParameter* const array = signature.array(parameter);
    const AnyBuffer& list = buffers_[parameter];
    const u64 items = array != nullptr ? list.size_bytes() / array->element.bytes() : list.size();
    return {.axes = 1, .extents = {static_cast<u32>(items)}};
  }

  void launch(const Plan::Launch& step) {
    const Kernel& kernel = kernel_.plan_kernels.at(step.program);
    const std::span<const Symbol> taken = kernel.program().parameters();
    arguments_.assign(step.sources.size(), Grid{});
    for (std::size_t i = step.sources.size(); i-- > 0;) {
      const std::optional<u32> source = step.sources[i];
      const Type type = taken[i].type;
      if (!source) {
        arguments_[i] = Scalar{type, static_cast<u64>(pop()) & (type == Type::Bool ? 1 : all_ones(type))};
      } else if (taken[i].is_buffer()) {
        arguments_[i] = shaped(buffers_[*source], shape_of(*source));
      } else {
        arguments_[i] = Scalar{type, call_.bindings[*source].value};
      }
    }
    const Results results = kernel.run(std::span<const Argument>(arguments_));
    for (const SymbolId list : Signature::of(kernel.program()).lists)
      buffers_[step.sources.at(list).value()] = results.list(taken[list].name);
  }

  [[noreturn]] static void refuse(const Plan::Refusal& refusal) {
    throw Error(codes::unplanned_argument, refusal.problem, refusal.fix);
  }

  const KernelState& kernel_;
  const Plan& plan_;
  std::span<const Symbol> parameters_;
  const Call& call_;
  std::span<AnyBuffer> buffers_;
  std::vector<Number> variables_;
  std::vector<Number> stack_;
  std::vector<Argument> arguments_;
  u64 next_ = 0;
};

}  // namespace

void run_plan(const KernelState& kernel, const Call& call, std::span<AnyBuffer> buffers) {
  PlanRun(kernel, call, buffers).run();
}

}  // namespace lockstep::runtime
