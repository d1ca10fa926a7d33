#include "library/match/filtering.h"

#include "runtime/codes.h"

namespace lockstep::match {
namespace {

/// As kernels/filter.lk describes it.
struct Chunks {
  u32 from;
  u64 turns;
  u32 rounds;
  Buffer<u8> marks;
  Buffer<u32> taken;
  LOCKSTEP_FIELDS(from, turns, rounds, marks, taken)
};

}  // namespace

Filtering::Filtering(Workspace& workspace) : work_(workspace) {
  for (const u32 length : work_.tables.literal_lengths) longest_literal_ = std::max(longest_literal_, length);
}

// A copy of the filter fills all the shared memory that a kernel may have. A device that needs some for its
// subgroup ops refuses that kernel, and then reads the filter from its buffer.
const Kernel& Filtering::search_kernel() {
  try {
    return work_.kernels.get(
        "filter.lk", "search",
        {work_.shape.search_group, !work_.tuning.is_for_gpu, work_.shape.stage, copies_filter_});
  } catch (const Error& error) {
    if (!copies_filter_ || error.code() != codes::unsupported_by_device.id) throw;
  }
  copies_filter_ = false;
  return search_kernel();
}

void Filtering::record_search(const Window& window, const WindowBuffers& buffers) {
  const Tuning& tuning = work_.tuning;
  const u32 from = window.first - std::min(window.first, longest_literal_ - 1);
  const u64 marks_of_a_chunk = u64{tuning.mark_rounds} * work_.shape.search_group;
  const u64 count = ceil_divide(window.last - from, positions_of_a_mark * marks_of_a_chunk);
  const u64 groups = std::min<u64>(count, tuning.searchers);
  const Chunks chunks{.from = from,
                      .turns = 2 * count / groups,  // A workgroup that is quick may take twice its share.
                      .rounds = tuning.mark_rounds,
                      .marks = work_.scratch.take<u8>(Slot::Marks, groups * marks_of_a_chunk),
                      .taken = work_.scratch.take<u32>(Slot::ChunkTickets, first_ticket + groups)};
  work_.list.fill(chunks.taken.slice(0, first_ticket), 0);
  work_.record(kit::Launch(search_kernel(), {{"window", window},
                                             {"grams", work_.resident.grams},
                                             {"chunks", chunks},
                                             {"is_swept", buffers.is_swept},
                                             {"hits", buffers.hits},
                                             {"found", buffers.found}}));
}

void Filtering::record(const Window& window, const WindowBuffers& buffers) {
  if (!work_.tables.entries.empty()) record_search(window, buffers);
  if (work_.tables.regexes() == 0) return;
  const u32 block = work_.tuning.block_bytes;
  work_.record(
      kit::Launch(work_.kernels.get("confirm.lk", "seed"), {{"first", window.first},
                                                            {"last", window.last},
                                                            {"block", block},
                                                            {"blocks", ceil_divide(window.length(), block)},
                                                            {"goes_on", window.goes_on},
                                                            {"headers", work_.resident.automata.headers},
                                                            {"unfiltered", work_.resident.unfiltered},
                                                            {"is_swept", buffers.is_swept},
                                                            {"carried", buffers.entering.states},
                                                            {"hits", buffers.hits},
                                                            {"totals", buffers.found.totals}}));
}

}  // namespace lockstep::match
