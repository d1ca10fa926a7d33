#include "backends/cpu/short_rows.h"

#include "backends/cpu/emit.h"
#include "backends/cpu/executable.h"
#include "ir/signature.h"
#include "ir/size.h"
#include "lower/workgroups.h"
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

std::unique_ptr<ShortRows> ShortRows::of(const Program& program, const CodeFacts& facts,
                                         const codegen::Processor& processor) {
  // Only in an index space do the invocations past the end of a row surely do nothing.
  if (!Signature::of(program).has_index_space || program.uses(Op::Lane) ||
      !lower::ignores_its_workgroup(program.data()))
    return nullptr;
  return std::make_unique<ShortRows>(program, facts, processor);
}

ShortRows::ShortRows(Program program, const CodeFacts& facts, codegen::Processor processor)
    : program_(std::move(program)), facts_(facts), processor_(std::move(processor)) {}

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
    const ObjectCode object = emit_object(program_, processor_, room);
    return Executable(program_, object.facts, std::as_bytes(std::span(object.object_file)));
  });
}

}  // namespace lockstep::cpu
