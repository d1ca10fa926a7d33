#include "runtime/default_launch.h"

#include <fmt/format.h>

#include <algorithm>

#include "ir/codes.h"
#include "ir/size.h"
#include "ir/validity.h"
#include "runtime/leftover_work.h"
#include "support/text.h"

namespace lockstep::runtime {
namespace {

constexpr std::string_view axis_names = "xyz";

/// One more than the last axis on which the kernel asks for its position. It is 0 for a plain map, whose
/// invocations write only the elements `[gid.x]` of its results, so that any further ones would write
/// nothing.
u32 axes_to_check(const ProgramData& program) {
  if (program.threads.resident || !program.threads.axes.empty()) return 0;
  const Rows& rows = program.rows;
  u32 axes = 0;
  bool is_map = true;
  for (RowId id = 0; id < rows.size(); ++id) {
    const Op op = rows.ops[id];
    if (op == Op::GlobalId || op == Op::GroupId)
      axes = std::max(axes, static_cast<u32>(rows.immediates[id]) + 1);
    if (op == Op::Trap) is_map = false;
    if (writes_memory(op) && program.symbol_of(id).is_buffer()) {
      is_map = is_map && program.symbol_of(id).is_result() && rows.ops[rows.operands[0][id]] == Op::GlobalId;
    }
  }
  return axes == 1 && is_map ? 0 : axes;
}

class LaunchChecker {
 public:
  LaunchChecker(const Program& program, std::span<const backend::Binding> bindings, Extent groups, u32 axes)
      : program_(program), bindings_(bindings), groups_(groups), axes_(axes) {}

  void check() {
    for (u32 axis = axes_; axis-- > 0;) {
      if (leaves_work(groups_, axis)) refuse(axis);
    }
  }

 private:
  /// A number of invocations that the kernel's own bounds suggest for one axis.
  struct Suggestion {
    i64 threads;
    std::string text;
    bool is_tested;  ///< The kernel compares its position with it.
  };

  LeftoverWork leftover(Extent groups, u32 axis) {
    return find_leftover_work(program_, bindings_, groups, axis, memory_);
  }

  /// On y and z no length has a say in the default, so any further write shows that it is too small.
  bool leaves_work(Extent groups, u32 axis) {
    const LeftoverWork work = leftover(groups, axis);
    const auto is_unfinished = [&](const Bound& bound) { return work.is_unfinished(program_, bound); };
    return work.has_effect && !work.adapts && (axis > 0 || std::ranges::any_of(work.bounds, is_unfinished));
  }

  i64 invocations(u32 axis) const { return i64{groups_[axis]} * program_.workgroup()[axis]; }

  /// Nothing if a `threads` clause cannot say it.
  std::optional<std::string> end_text(const Bound& bound) const {
    const ProgramData& data = program_.data();
    try {
      if (bound.end_row == no_row)
        return size_text(data,
                         {{.op = Op::Len, .type = Type::U32, .immediate = data.rows.immediates[bound.row]}});
      const std::optional<std::string> end = size_text(data, extract_size(data, bound.end_row));
      return end && bound.is_closed ? fmt::format("({}) + 1", *end) : end;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  /// From the bounds of positions that rise by one with each invocation or workgroup, the smallest first.
  std::vector<Suggestion> suggestions(u32 axis) {
    constexpr std::size_t most_suggestions = 16;
    const u32 size = program_.workgroup()[axis];
    std::vector<Suggestion> found;
    const LeftoverWork work = leftover(groups_, axis);
    for (const Bound& bound : work.bounds) {
      if (bound.is_data || bound.launched.low < 0 || bound.beyond.low < 0 ||
          bound.end > whole_range(Type::U32).high)
        continue;
      const i64 step = bound.beyond.low - bound.launched.low;
      if ((step != invocations(axis) && step != groups_[axis]) || found.size() == most_suggestions) continue;
      const std::optional<std::string> end = end_text(bound);
      if (!end) continue;
      if (step == invocations(axis)) {
        found.push_back({bound.end, *end, bound.end_row != no_row});
      } else {
        const bool needs_brackets = end->find(' ') != std::string::npos;
        found.push_back(
            {bound.end * size, fmt::format("{} * {}", needs_brackets ? "(" + *end + ")" : *end, size), true});
      }
    }
    std::ranges::stable_sort(found, {},
                             [](const Suggestion& one) { return std::pair(one.threads, !one.is_tested); });
    return found;
  }

  /// Names the smallest launch that leaves no work.
  std::string fix_on_one_axis() {
    const u32 size = program_.workgroup().x;
    for (const auto& [threads, text, is_tested] : suggestions(0)) {
      if (threads <= invocations(0) || threads > whole_range(Type::U32).high - size) continue;
      if (leaves_work({static_cast<u32>((threads + size - 1) / size), 1, 1}, 0)) continue;
      if (is_tested) return fmt::format("write `threads({})` after the parameters.", text);
      const bool has_barrier = program_.data().uses(Op::Barrier) || program_.has_grid_barrier();
      return fmt::format(
          "write `threads({0})` after the parameters, and test `gid.x < {0}`{1}, since surplus invocations "
          "run too.",
          text, has_barrier ? " around each access but not around a barrier" : "");
    }
    return "write `threads(...)` after the parameters, with the number of invocations that the work needs.";
  }

  std::string fix_on_several_axes() {
    std::vector<std::string> sizes;
    for (u32 axis = 0; axis < axes_; ++axis) {
      std::vector<Suggestion> tested = suggestions(axis);
      std::erase_if(tested, [](const Suggestion& one) { return !one.is_tested; });
      if (tested.empty()) break;
      sizes.push_back(tested.back().text);
    }
    if (sizes.size() == axes_)
      return fmt::format("write `threads({})` after the parameters.", fmt::join(sizes, ", "));
    return fmt::format(
        "write `threads({})` after the parameters, with the number of invocations on each axis.",
        axes_ == 2 ? "X, Y" : "X, Y, Z");
  }

  [[noreturn]] void refuse(u32 axis) {
    throw Error(
        codes::short_launch,
        fmt::format("{} has no `threads(...)`, so it would run {} invocation{} in {} and leave work undone",
                    in_quotes(program_.name()), invocations(axis), invocations(axis) == 1 ? "" : "s",
                    axis_names[axis]),
        axes_ == 1 ? fix_on_one_axis() : fix_on_several_axes(), program_.locate(program_.data().position));
  }

  const Program& program_;
  std::span<const backend::Binding> bindings_;
  Extent groups_;
  u32 axes_;
  std::array<std::byte, 16384> stack_;  // Not zeroed, which would cost more than the check of a short kernel.
  std::pmr::monotonic_buffer_resource memory_{stack_.data(), stack_.size()};
};

}  // namespace

void check_default_launch(const Program& program, std::span<const backend::Binding> bindings, Extent groups) {
  std::atomic<u8>& axes = remembered_launch_axes(program);
  if (axes == unknown_launch_axes) axes = static_cast<u8>(axes_to_check(program.data()));
  if (axes != 0) LaunchChecker(program, bindings, groups, axes).check();
}

bool may_refuse_default_launch(const Program& program) { return axes_to_check(program.data()) != 0; }

}  // namespace lockstep::runtime
