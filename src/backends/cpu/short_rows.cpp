#include "backends/cpu/short_rows.h"

#include "backends/cpu/executable.h"
#include "ir/size.h"
#include "runtime/interruption.h"
#include "support/fork.h"

namespace lockstep::cpu {
namespace {

using namespace std::chrono_literals;

// In a shorter launch the lanes hardly matter.
constexpr auto shortest_counted_launch = 50us;
// About what compiling takes.
constexpr auto time_for_any_kernel = 15ms;
constexpr auto time_for_a_row = 30us;

}  // namespace

ShortRows::ShortRows(Program program, const CodeFacts& facts, Compile compile)
    : program_(std::move(program)), facts_(facts), compile_(std::move(compile)) {}

ShortRows::~ShortRows() = default;

u32 ShortRows::room_for_row(const backend::Launch& launch) const {
  if (launch.groups[facts_.row_axis] * program_.workgroup()[facts_.row_axis] > facts_.workgroup.x) return 0;
  const u32 row = std::max(threads_on_axis(program_, facts_.row_axis, launch.bindings), 1U);
  if (row > subgroup_size / 2) return 0;
  const u32 room = std::bit_ceil(row);
  return room < facts_.workgroup.x ? room : 0;
}

void ShortRows::add_time(u32 room, std::chrono::nanoseconds time) const {
  if (time < shortest_counted_launch) return;
  const std::chrono::nanoseconds lost(version(room).lost_nanoseconds += time.count());
  if (lost < time_for_any_kernel + time_for_a_row * program_.data().rows.size()) return;
  version(room).code.get([&] {
    const ForkDelay delay;
    const runtime::Interruption::Shield shield;
    return Executable(program_, compile_(room), 1);
  });
}

}  // namespace lockstep::cpu
