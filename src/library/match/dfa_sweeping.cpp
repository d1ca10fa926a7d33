#include "library/match/dfa_sweeping.h"

namespace lockstep::match {
namespace {

constexpr std::size_t most_known_groups = 512;

/// As kernels/dfa.lk describes it.
struct Segments {
  u64 count, length;
  Buffer<u32> notes;
  const Buffer<u32>& edges;
  LOCKSTEP_FIELDS(count, length, notes, edges)
};

}  // namespace

DfaSweeping::Group& DfaSweeping::group_of(std::span<const u32> regexes) {
  const auto [place, is_new] = known_.try_emplace({regexes.begin(), regexes.end()});
  Group& group = place->second;
  if (is_new) group = {.regexes = place->first, .dfa = Dfa::of(work_.tables, regexes)};
  return group;
}

void DfaSweeping::assign(std::span<const u32> regexes) {
  groups_.clear();
  if (known_.size() > most_known_groups)
    std::erase_if(known_, [](const auto& known) { return known.first.size() > 1; });
  if (!regexes.empty()) add_groups(regexes);
}

void DfaSweeping::add_groups(std::span<const u32> regexes) {
  Group& group = group_of(regexes);
  if (group.dfa || regexes.size() == 1) return groups_.push_back(&group);
  add_groups(regexes.first(regexes.size() / 2));
  add_groups(regexes.subspan(regexes.size() / 2));
}

bool DfaSweeping::prepare(Group& group, std::span<const u64> carried) {
  if (!group.dfa) return false;
  const Tables& tables = work_.tables;
  std::vector<u64> live;
  std::vector<u32> patterns;
  for (const u32 regex : group.regexes) {
    const auto own = carried.subspan(tables.header(regex, field::Carry), tables.header(regex, field::Words));
    live.insert(live.end(), own.begin(), own.end());
    patterns.push_back(tables.header(regex, field::Pattern));
  }
  std::vector<u32> edges(leaving_edge + 1);
  for (const Side before : {Side::Newline, Side::Word, Side::Other}) {
    const std::optional<u32> state = group.dfa->state_of(live, before);
    if (!state) {
      group.dfa.reset();
      return false;
    }
    edges[static_cast<u32>(before)] = *state;
  }
  edges[static_cast<u32>(Side::FileEdge)] = group.dfa->fresh_state();

  const Device& device = work_.list.device();
  if (group.resident_states != group.dfa->size()) {
    const DfaTables host = group.dfa->tables();
    group.resident = {device.upload(host.steps), device.upload(host.pairs), device.upload(host.accepts),
                      device.upload(host.maps),  device.upload(patterns),   group.dfa->fresh_state()};
    group.resident_states = group.dfa->size();
    group.edges = device.allocate<u32>(edges.size());
  }
  work_.list.upload(group.edges, std::move(edges));
  return true;
}

std::vector<u32> DfaSweeping::record(const Window& window, const WindowBuffers& buffers) {
  std::vector<u32> left;
  if (groups_.empty()) return left;
  const std::vector<u64> carried = buffers.entering.states.read();
  for (Group* group : groups_) {
    if (prepare(*group, carried)) {
      record_group(window, buffers, *group);
    } else {
      left.insert(left.end(), group->regexes.begin(), group->regexes.end());
    }
  }
  return left;
}

void DfaSweeping::record_group(const Window& window, const WindowBuffers& buffers, const Group& group) {
  const Tuning& tuning = work_.tuning;
  const u64 most_segments = tuning.lanes == 1 ? 1 : (tuning.is_for_gpu ? 1 : 4) * u64{tuning.lanes};
  const u64 length = std::max<u64>(ceil_divide(window.length(), most_segments), tuning.shortest_segment);
  const u64 count = ceil_divide(window.length(), length);
  const Segments segments{count, length, work_.scratch.take<u32>(Slot::Notes, count * segment_note::Count),
                          group.edges};
  const u32 lanes = work_.shape.confirm_group;
  for (u32 round = 0; count > 1 && round < dfa_guesses; ++round) {
    for (const char* name : {"guess_states", "follow_guesses"}) {
      work_.record(kit::Launch(
          work_.kernels.get("dfa.lk", name, {lanes}),
          {{"window", window}, {"dfa", group.resident}, {"segments", segments}, {"round", round}}));
    }
  }
  work_.record(kit::Launch(
      work_.kernels.get("dfa.lk", "run_dfa", {lanes, work_.shape.stage}),
      {{"window", window}, {"dfa", group.resident}, {"segments", segments}, {"found", buffers.found}}));
}

void DfaSweeping::record_carry(const WindowBuffers& buffers) {
  for (const Group* group : groups_) {
    if (!group->dfa) continue;
    std::span<const u64> live = group->dfa->live_states(group->edges.read()[leaving_edge]);
    for (const u32 regex : group->regexes) {
      const u32 words = work_.tables.header(regex, field::Words);
      work_.list.upload(buffers.leaving.states.slice(work_.tables.header(regex, field::Carry), words),
                        std::vector<u64>(live.begin(), live.begin() + words));
      live = live.subspan(words);
    }
  }
}

}  // namespace lockstep::match
