#include "runtime/split_launch.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/program_data.h"
#include "runtime/codes.h"
#include "runtime/recording.h"
#include "support/text.h"

namespace lockstep::runtime {
namespace {

/// Launching a few steps too many costs less than asking after each whether the program has ended.
constexpr u32 longest_batch = 32;

u64 state_words(const lower::GridSplit& split, Extent groups) {
  const u64 per_group = u64{split.layout.invocation_words} * split.step.data().workgroup_invocations() +
                        split.layout.group_words;
  const double words =
      static_cast<double>(per_group) * groups.x * groups.y * groups.z + lower::SplitLayout::header_words;
  if (words <= static_cast<double>(all_ones(Type::U32))) return static_cast<u64>(words);
  throw Error(
      codes::unsupported_by_device,
      fmt::format("the kernel {} would keep {:.0f} GiB across its grid barriers, and the limit is 16",
                  in_quotes(split.step.name()), words * sizeof(u32) / (1 << 30)),
      "launch fewer invocations, as with `threads(resident)`, or keep less alive across the barriers.");
}

}  // namespace

void prepare_split(Recording& recording, const KernelState& kernel) {
  std::vector<backend::Binding>& bindings = recording.call.bindings;
  const u64 words = state_words(kernel.split(), recording.call.groups);
  const backend::Range state = recording.blocks.borrow(*kernel.device, words * sizeof(u32));
  recording.commands.emplace_back(backend::Fill{state, 0, sizeof(u32)});
  for (std::size_t i = 0; i < bindings.size(); ++i) {
    const Symbol& parameter = kernel.program.parameters()[i];
    if (parameter.is_zeroed())
      recording.commands.emplace_back(backend::Fill{bindings[i].range, 0, size_of(parameter.type)});
  }
  bindings.push_back({state, words});
  bindings.emplace_back();
}

void add_split_launches(Recording& recording, const KernelState& kernel) {
  const lower::GridSplit& split = kernel.split();
  if (!split.most_launches) recording.steered.push_back({recording.commands.size(), nullptr});
  for (u32 number = 0; number < split.most_launches.value_or(1); ++number) {
    recording.call.bindings.back().value = number;
    recording.add_single_launch(kernel.step());
  }
}

u32 repeat_step(const DeviceState& device, const backend::Launch& first, u32 likely_launches,
                std::vector<backend::Binding>& bindings) {
  const std::size_t count = first.bindings.size();
  bindings.resize(longest_batch * count);
  std::array<backend::Command, longest_batch + 1> commands;
  u32 launches = 0;
  u32 stops = 0;
  for (u32 batch = std::min(likely_launches, longest_batch - 2) + 2; stops == launches;
       batch = std::min(2 * batch, longest_batch)) {
    for (u32 i = 0; i < batch; ++i) {
      const std::span<backend::Binding> own = std::span(bindings).subspan(i * count, count);
      std::ranges::copy(first.bindings, own.begin());
      own.back().value = launches;
      launches = next_launch_number(launches);
      commands[i] = backend::Launch{first.executable, own, first.groups};
    }
    commands[batch] = read_stops(stops, first.bindings);
    device.submit(std::span(commands).first(batch + 1));
  }
  return stops + 1;
}

u32 next_launch_number(u32 number) {
  if (number != all_ones(Type::U32)) return number + 1;
  throw Error(codes::unsupported_by_device, "a split launch has passed 2^32 grid barriers",
              "check that the loop around the barrier ends.");
}

backend::Read read_stops(u32& stops, std::span<const backend::Binding> step_bindings) {
  const backend::Range& state = step_bindings[step_bindings.size() - 2].range;
  return {reinterpret_cast<std::byte*>(&stops), {state.memory, state.offset, sizeof stops}};
}

}  // namespace lockstep::runtime
