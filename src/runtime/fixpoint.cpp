#include <fmt/core.h>
#include <lockstep/commands.h>
#include <lockstep/repeat.h>

#include <bit>

#include "runtime/call.h"
#include "runtime/codes.h"
#include "support/text.h"

namespace lockstep {
namespace {

using runtime::Access;

/// Records one pass: the launch, the copies, and the read of whether anything changed.
class Pass {
 public:
  Pass(const Kernel& kernel, const FixpointOptions& options, std::span<const Argument> given)
      : kernel_(kernel),
        list_(kernel.device()),
        flag_(kernel.device().allocate<u32>(1)),
        compares_(options.changed_flag.empty()) {
    const Program& program = kernel.program();
    std::vector<Argument> arguments(given.begin(), given.end());
    if (!compares_) {
      find(options.changed_flag, "the flag", &Symbol::is_result);
      arguments.push_back(named(options.changed_flag, flag_));
    }
    list_.fill(flag_, 0).launch(kernel, arguments);
    call_.match(program, arguments, Access::state(kernel)->resident_groups);

    for (const Feedback& feedback : options.feedback) add_feedback(feedback);
    bool watches_something = !compares_ || !options.feedback.empty();
    for (u32 i = 0; compares_ && i < program.parameters().size(); ++i) {
      if (program.parameters()[i].kind != SymbolKind::InOut) continue;
      const AnyBuffer& buffer = *call_.buffer(i);
      const AnyBuffer snapshot = kernel.device().allocate(buffer.type(), buffer.size());
      CommandList(kernel.device()).copy(snapshot, buffer).submit();
      add_comparing_copy(snapshot, buffer);
      watches_something = true;
    }
    if (!watches_something) {
      throw Error(codes::bad_fixpoint,
                  fmt::format("no pass of {} can affect the next", in_quotes(program.name())),
                  "give the kernel an `inout` buffer, or name a feedback from a result to an `in` buffer.");
    }
    list_.read(changed_, flag_);
  }

  /// Whether it changed something.
  bool run() {
    list_.submit();
    return changed_[0] != 0;
  }

 private:
  template <class Predicate>
  u32 find(const std::string& name, std::string_view role, Predicate suits) const {
    const std::optional<u32> index = kernel_.program().find_parameter(name);
    if (index && std::invoke(suits, kernel_.program().parameters()[*index])) return *index;
    throw Error(codes::bad_fixpoint,
                fmt::format("the kernel has no parameter {} that can be {}", in_quotes(name), role),
                "name an `out` or `inout` parameter as the flag or a feedback's source, and an `in` one as "
                "its target.");
  }

  void add_feedback(const Feedback& feedback) {
    const AnyBuffer& from = *call_.buffer(find(feedback.from, "a feedback's source", &Symbol::is_result));
    const AnyBuffer& to = *call_.buffer(find(feedback.to, "a feedback's target", &Symbol::is_read_only));
    const runtime::Subject target{"the feedback's target", feedback.to};
    runtime::require_type(target, to.type(), from.type());
    runtime::require_length(target, to.size(), from.size());
    if (compares_) {
      add_comparing_copy(to, from);
    } else {
      list_.copy(to, from);
    }
  }

  /// Compares bits, as a NaN that stays is no change, and -0 in place of +0 is one.
  void add_comparing_copy(const AnyBuffer& to, const AnyBuffer& from) {
    constexpr std::array unsigned_types = {Type::U8, Type::U16, Type::U32, Type::U64};
    const auto width = static_cast<std::size_t>(std::countr_zero(size_of(to.type())));
    const Type bits = unsigned_types[width];
    const runtime::KernelState& state = *Access::state(kernel_);
    const Kernel& copy = state.comparing_copies[width].get([&] {
      return load_kernel(state.device, state.source,
                         state.source->helper({runtime::Helper::ComparingCopy{bits}}));
    });
    list_.launch(copy, to.reinterpret(bits), from.reinterpret(bits), flag_);
  }

  const Kernel& kernel_;
  CommandList list_;
  Buffer<u32> flag_;
  bool compares_;
  runtime::Call call_;  // Refers to the constructor's arguments.
  std::array<u32, 1> changed_{};
};

}  // namespace

Fixpoint run_to_fixpoint(const Kernel& kernel, const FixpointOptions& options,
                         std::span<const Argument> arguments) {
  Pass pass(kernel, options, arguments);
  Fixpoint outcome;
  while (!outcome.converged && outcome.passes < options.max_passes) {
    ++outcome.passes;
    outcome.converged = !pass.run();
    outcome.changed |= !outcome.converged;
  }
  return outcome;
}

}  // namespace lockstep
